//! Makes the bundle that `truepow-gpu` runs.

use super::{
    Distribution, Subject,
    judge::{self, Judge},
    kernels::{self, CHAIN_LENGTH, internal},
    subject::{Platform, is_inexact},
};
use crate::{
    Arch, CompileOptions, Options, Source,
    cases::Case,
    target::{compile_elementwise, driver, toolkit},
};
use anyhow::Context;
use rayon::prelude::*;
use std::collections::HashMap;
use truepow_runtime::{
    bundle::{self, Bundle, Inputs, Manifest},
    progress,
};

/// The operands in a file: enough that the warps of a multiprocessor all differ.
const PATTERN: usize = 4096;

/// A case's files, before they are named.
struct Parts {
    judge: Vec<u8>,
    /// The stream kernel, and any chain kernel.
    subjects: Vec<(Subject, Vec<u8>, Option<Vec<u8>>)>,
}

/// Names for contents, so that equal files are kept once.
#[derive(Default)]
struct Files(HashMap<Vec<u8>, String>);

/// Compiles every subject of every case.
pub fn make(cases: &[Case], distributions: &[Distribution], arch: Arch) -> anyhow::Result<Bundle> {
    let options = CompileOptions {
        arch,
        libdevice: toolkit::find("nvvm/libdevice/libdevice.10.bc"),
        ..CompileOptions::default()
    };
    let (bar, mut files) = (progress("bundle", cases.len()), Files::default());
    let compile = |case: &Case| {
        Parts::new(case, &options)
            .with_context(|| format!("cannot bundle {}", case.name))
            .inspect(|_| bar.inc(1))
    };
    let parts: Vec<_> = cases.par_iter().with_max_len(1).map(compile).collect::<anyhow::Result<_>>()?;
    let cases =
        cases.iter().zip(parts).map(|(case, parts)| parts.file(case, distributions, &mut files)).collect();
    Ok(Bundle {
        manifest: Manifest { arch: arch.to_string(), entry: driver::NAME.into(), cases },
        files: files.0.into_iter().map(|(bytes, name)| (name, bytes)).collect(),
    })
}

/// A thread of a stream kernel loads 16 bytes at once, as a tuned kernel would.
fn lanes(case: &Case) -> usize {
    case.inputs().iter().chain([&case.result]).map(|ty| 16 / ty.bytes()).fold(8, usize::min)
}

impl Parts {
    fn new(case: &Case, options: &CompileOptions) -> anyhow::Result<Self> {
        let ptx = |module: String, entry: &str, pass: Options| {
            let source = Source::new(&case.name, internal(&module, entry))?;
            let (compiled, _) =
                compile_elementwise(&source, entry, &CompileOptions { pass, ..options.clone() })?;
            anyhow::Ok(compiled.output)
        };
        let forms = [Subject::Tables, Subject::NoTables].into_iter().filter(|_| is_inexact(case));
        let kernels = |subject: Subject| {
            let function = |lanes| subject.function(case, lanes, Platform::Gpu);
            let chain =
                || ptx(internal(&function(1)?, "apply") + &kernels::chain(case), "chain", subject.options());
            let chain = (subject != Subject::Copy).then(chain).transpose()?;
            anyhow::Ok((subject, ptx(function(lanes(case))?, "apply", subject.options())?, chain))
        };
        let subjects = Subject::all(case, Platform::Gpu).into_iter().chain(forms).chain([Subject::Copy]);
        let judge = Judge::new(case);
        Ok(Self {
            judge: ptx(judge.module, "judge", judge.options)?,
            subjects: subjects.map(kernels).collect::<Result<_, _>>()?,
        })
    }

    fn file(self, case: &Case, distributions: &[Distribution], files: &mut Files) -> bundle::Case {
        let mut subjects = Vec::<bundle::Subject>::new();
        for (subject, stream, chain) in self.subjects {
            let mut name = |bytes, kind| files.name(bytes, format!("{}.{subject}.{kind}.ptx.gz", case.name));
            let (stream, chain) = (name(stream, "stream"), chain.map(|chain| name(chain, "chain")));
            let limit = Judge::limit(case, subject);
            let is_same = |other: &&mut bundle::Subject| {
                (&other.stream, &other.chain, other.limit.is_some()) == (&stream, &chain, limit.is_some())
            };
            match subjects.iter_mut().find(is_same) {
                Some(same) => {
                    same.names.push(subject.to_string());
                    same.limit = same.limit.zip(limit).map(|(a, b)| a.min(b));
                }
                None => {
                    subjects.push(bundle::Subject { names: vec![subject.to_string()], stream, chain, limit })
                }
            }
        }
        let inputs = distributions.iter().filter_map(|distribution| {
            let arrays = distribution.arrays(case, PATTERN)?.into_iter().enumerate();
            let names =
                arrays.map(|(k, array)| files.name(array, format!("{}.{distribution}.{k}.bin", case.name)));
            Some(Inputs { name: distribution.to_string(), files: names.collect() })
        });
        let (sweeps, exhaustive) = judge::sweeps(case);
        bundle::Case {
            name: case.name.clone(),
            operand_bytes: case.inputs().iter().map(|ty| ty.bytes()).collect(),
            result_bytes: case.result.bytes(),
            lanes: lanes(case),
            chain_length: CHAIN_LENGTH,
            subjects,
            inputs: inputs.collect(),
            judge: files.name(self.judge, format!("{}.judge.ptx.gz", case.name)),
            reference: Judge::new(case).reference.into(),
            sweeps,
            exhaustive,
        }
    }
}

impl Files {
    /// scp would take a colon for a host's.
    fn name(&mut self, bytes: Vec<u8>, proposal: String) -> String {
        self.0.entry(bytes).or_insert_with(|| proposal.replace(':', "-")).clone()
    }
}
