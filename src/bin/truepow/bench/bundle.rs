//! Makes the bundle that `truepow-gpu` runs.

use super::{
    Contender, Distribution,
    contender::Platform,
    filter::Filter,
    kernels::{self, CHAIN_LENGTH, internal},
};
use anyhow::Context;
use rayon::prelude::*;
use std::collections::HashMap;
use truepow::{
    Arch, CompileOptions, Options, Source,
    cases::Case,
    elementwise::{KERNEL, compile_kernel},
    targets::sfu,
    toolkit,
};
use truepow_runtime::{
    bundle::{self, Bundle, Manifest, Pattern},
    progress,
};

/// The operands in a file: enough that the warps of a multiprocessor all differ.
const PATTERN: usize = 4096;

/// A case's files, before they are named.
struct Parts {
    filter: Filter,
    filter_ptx: Vec<u8>,
    /// The stream kernel, and any chain kernel.
    subjects: Vec<(Contender, Vec<u8>, Option<Vec<u8>>)>,
}

/// Names for contents, so that equal files are kept once.
#[derive(Default)]
struct Contents(HashMap<Vec<u8>, String>);

/// Compiles every subject of every case.
pub fn make(cases: &[Case], distributions: &[Distribution], arch: Arch) -> anyhow::Result<Bundle> {
    let options = CompileOptions {
        arch,
        libdevice: toolkit::find("nvvm/libdevice/libdevice.10.bc"),
        ..CompileOptions::default()
    };
    let (bar, mut files) = (progress("bundle", cases.len()), Contents::default());
    let compile = |case: &Case| {
        Parts::new(case, &options)
            .with_context(|| format!("cannot bundle {}", case.name))
            .inspect(|_| bar.inc(1))
    };
    let parts: Vec<_> = cases.par_iter().with_max_len(1).map(compile).collect::<anyhow::Result<_>>()?;
    let cases =
        cases.iter().zip(parts).map(|(case, parts)| parts.file(case, distributions, &mut files)).collect();
    Ok(Bundle {
        manifest: Manifest {
            arch: arch.to_string(),
            entry: KERNEL.into(),
            hashes: sfu::HASHES.map(|(name, hash)| (name.into(), hash)).into(),
            cases,
        },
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
            let (compiled, _) = compile_kernel(&source, entry, &CompileOptions { pass, ..options.clone() })?;
            anyhow::Ok(compiled.output)
        };
        let forms = [Contender::Tables, Contender::NoTables].into_iter().filter(|_| case.has_tiers());
        let kernels = |subject: Contender| {
            let function = |lanes| subject.function(case, lanes, Platform::Gpu);
            let chain =
                || ptx(internal(&function(1)?, "apply") + &kernels::chain(case), "chain", subject.options());
            let chain = (subject != Contender::Copy).then(chain).transpose()?;
            anyhow::Ok((subject, ptx(function(lanes(case))?, "apply", subject.options())?, chain))
        };
        let subjects = Contender::all(case, Platform::Gpu).into_iter().chain(forms).chain([Contender::Copy]);
        let filter = Filter::new(case)?;
        Ok(Self {
            filter_ptx: ptx(filter.module.clone(), "filter", filter.options.clone())?,
            filter,
            subjects: subjects.map(kernels).collect::<Result<_, _>>()?,
        })
    }

    fn file(self, case: &Case, distributions: &[Distribution], files: &mut Contents) -> bundle::Trial {
        let mut subjects = Vec::<bundle::Entrant>::new();
        for (subject, stream, chain) in self.subjects {
            let mut name = |bytes, kind| files.name(bytes, format!("{}.{subject}.{kind}.ptx.gz", case.name));
            let (stream, chain) = (name(stream, "stream"), chain.map(|chain| name(chain, "chain")));
            let limit = Filter::limit(case, subject);
            let is_same = |other: &&mut bundle::Entrant| {
                (&other.stream, &other.chain, other.limit.is_some()) == (&stream, &chain, limit.is_some())
            };
            match subjects.iter_mut().find(is_same) {
                Some(same) => {
                    same.names.push(subject.to_string());
                    same.limit = same.limit.zip(limit).map(|(a, b)| a.min(b));
                }
                None => {
                    subjects.push(bundle::Entrant { names: vec![subject.to_string()], stream, chain, limit })
                }
            }
        }
        let (sweeps, exhaustive) =
            self.filter.sweeps(case, |k, seeds| files.name(seeds, format!("{}.seeds.{k}.gz", case.name)));
        let inputs = distributions.iter().filter_map(|distribution| {
            let arrays = distribution.arrays(case, PATTERN)?.into_iter().enumerate();
            let names =
                arrays.map(|(k, array)| files.name(array, format!("{}.{distribution}.{k}.bin", case.name)));
            Some(Pattern { name: distribution.to_string(), files: names.collect() })
        });
        bundle::Trial {
            name: case.name.clone(),
            operand_bytes: case.inputs().iter().map(|ty| ty.bytes()).collect(),
            result_bytes: case.result.bytes(),
            lanes: lanes(case),
            chain_length: CHAIN_LENGTH,
            subjects,
            inputs: inputs.collect(),
            filter: files.name(self.filter_ptx, format!("{}.filter.ptx.gz", case.name)),
            reference: self.filter.reference.into(),
            sweeps,
            exhaustive,
        }
    }
}

impl Contents {
    /// scp would take a colon for a host's.
    fn name(&mut self, bytes: Vec<u8>, proposal: String) -> String {
        self.0.entry(bytes).or_insert_with(|| proposal.replace(':', "-")).clone()
    }
}
