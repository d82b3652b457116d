//! Counts machine instructions, which needs NVIDIA's tools and no GPU. A count is not a timing.

use super::{
    Contender, Distribution,
    contender::Platform,
    kernels::{self, COUNTED_ELEMENTS},
    nvcc,
    pipes::{Pipe, WARP},
    run,
    sass::Listing,
    warps,
};
use anyhow::Context;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, fs, path::Path, process::Command};
use strum::VariantArray;
use truepow::{
    Arch, CompileOptions, Emit, Source,
    cases::Case,
    compile,
    graph::unpack,
    plan::{Argument, Request, plan},
    toolkit,
};
use truepow_runtime::progress;

/// nvdisasm is slow to start, so kernels go to it in batches.
const BATCH: usize = 16;
/// The warps whose operands are drawn.
const WARPS: usize = 256;

/// The subjects of one case on one architecture, and one kind of operands.
#[derive(Debug, Deserialize, Serialize)]
pub struct CountRow {
    /// As in `f32:pow`.
    pub case: String,
    /// As in `sm_90`.
    pub arch: String,
    /// The kind of operands.
    pub inputs: String,
    /// By subject.
    pub subjects: BTreeMap<String, Count>,
}

/// What one element takes, beyond a copy.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Count {
    /// Instructions issued, with one turn of any loop.
    pub instructions: f64,
    /// Those of them that are in a loop.
    pub looping: f64,
    /// Issue slots: the time that they take on the busiest pipe.
    pub slots: f64,
    /// That pipe.
    pub pipe: Pipe,
    /// The registers of the whole kernel.
    pub registers: u32,
}

/// A whole kernel's path.
struct PathCost {
    /// The slots on each pipe.
    slots: Vec<f64>,
    looping: usize,
    registers: u32,
}

/// Counts every subject of every case.
pub fn measure(
    cases: &[Case],
    archs: &[Arch],
    distributions: &[Distribution],
) -> anyhow::Result<Vec<CountRow>> {
    let missing =
        "cannot find nvdisasm; set CUDA_HOME to a CUDA toolkit, or run `pip install nvidia-cuda-nvdisasm`";
    let nvdisasm = toolkit::find("bin/nvdisasm").context(missing)?;
    let mut batches = Vec::new();
    for (&arch, &subject) in
        archs.iter().flat_map(|arch| Contender::VARIANTS.iter().map(move |subject| (arch, subject)))
    {
        let applies = |case: &&Case| match subject {
            Contender::Copy => true,
            Contender::Nvcc => nvcc::has(case),
            _ => Contender::all(case, Platform::Gpu).contains(&subject),
        };
        let cases: Vec<_> = cases.iter().filter(applies).collect();
        batches.extend(cases.chunks(BATCH).map(|cases| (arch, subject, cases.to_vec())));
    }
    let bar = progress("instructions", batches.len());
    let count = |(arch, subject, cases): &(Arch, Contender, Vec<&Case>)| {
        let tallies = tally(&nvdisasm, *arch, *subject, cases)
            .with_context(|| format!("cannot count {subject} for {arch}"))?;
        bar.inc(1);
        Ok(cases
            .iter()
            .zip(tallies)
            .map(|(case, tally)| (*arch, case.name.clone(), *subject, tally))
            .collect())
    };
    let tallies: Vec<Vec<_>> =
        batches.par_iter().with_max_len(1).map(count).collect::<anyhow::Result<_>>()?;
    let row = |&(arch, case, distribution): &(Arch, &Case, Distribution)| {
        let arrays = distribution.arrays(case, WARPS * WARP)?;
        let own = tallies.iter().flatten().filter(|found| (found.0, &found.1) == (arch, &case.name));
        let (copies, others): (Vec<_>, Vec<_>) = own.partition(|found| found.2 == Contender::Copy);
        let subjects = others.iter().map(|(.., subject, tally)| {
            (subject.to_string(), tally.beyond(&copies[0].3, &in_warps(case, *subject, arch, &arrays)))
        });
        let [case, arch, inputs] = [case.name.clone(), arch.to_string(), distribution.to_string()];
        Some(CountRow { case, arch, inputs, subjects: subjects.collect() })
    };
    let mut settings = Vec::new();
    for (&arch, case) in archs.iter().flat_map(|arch| cases.iter().map(move |case| (arch, case))) {
        settings.extend(distributions.iter().map(|&distribution| (arch, case, distribution)));
    }
    Ok(settings.par_iter().filter_map(row).collect())
}

/// Writes a cubin with a kernel `kN` for case N.
fn assemble(arch: Arch, subject: Contender, cases: &[&Case], cubin: &Path) -> anyhow::Result<()> {
    if subject == Contender::Nvcc {
        return nvcc::compile(cases, arch, cubin);
    }
    let mut module = String::new();
    // LLVM specialises a library function for its only caller. With these, no count depends on its batch.
    if matches!(subject, Contender::Libdevice | Contender::LibdeviceFtz) {
        for name in ["f32", "f64"] {
            let function = subject.function(&format!("{name}:pow").parse()?, 1, Platform::Gpu)?;
            module += &format!("gpu.module @caller_{name} {{ {function} }}\n");
        }
    }
    for (number, case) in cases.iter().enumerate() {
        // Volatile loads stay even if they are unused, so the copy needs no instruction to mix them.
        let function = match subject {
            Contender::Copy => kernels::copy(case, 1, 1),
            _ => subject.function(case, 1, Platform::Gpu)?,
        };
        module += &kernels::counted(&format!("k{number}"), case, &function);
    }
    let options =
        CompileOptions { arch, emit: Emit::Cubin, pass: subject.options(), ..CompileOptions::default() };
    Ok(fs::write(cubin, compile(&Source::new("kernels", module)?, &options)?.output)?)
}

fn tally(nvdisasm: &Path, arch: Arch, subject: Contender, cases: &[&Case]) -> anyhow::Result<Vec<PathCost>> {
    let cubin = tempfile::NamedTempFile::new()?;
    assemble(arch, subject, cases, cubin.path())?;
    let text = run(Command::new(nvdisasm).arg("--no-dataflow").arg(cubin.path()))?;
    let listing = Listing::new(&text);
    let tally = |kernel: &str| {
        let path = listing.ordinary_path(kernel)?;
        let slots = Pipe::VARIANTS
            .iter()
            .map(|pipe| path.opcodes.iter().map(|opcode| pipe.slots(opcode, arch)).sum());
        Some(PathCost {
            slots: slots.collect(),
            looping: path.looping,
            registers: listing.registers(kernel)?,
        })
    };
    let found = cases.iter().enumerate().map(|(number, case)| {
        tally(&format!("k{number}"))
            .with_context(|| format!("no ordinary path through the machine code of {}", case.name))
    });
    found.collect()
}

impl PathCost {
    /// `more` is what an element costs on each pipe that the ordinary path's machine code does not show.
    fn beyond(&self, copy: &Self, more: &[f64]) -> Count {
        let each = |total: f64| total.max(0.0) / COUNTED_ELEMENTS as f64;
        let slots =
            |pipe: Pipe| each(self.slots[pipe as usize] - copy.slots[pipe as usize]) + more[pipe as usize];
        let pipe =
            *Pipe::VARIANTS.iter().rev().max_by(|&&a, &&b| slots(a).total_cmp(&slots(b))).expect("a pipe");
        let (instructions, looping) = (slots(Pipe::Issue), each(self.looping as f64));
        Count { instructions, looping, slots: slots(pipe), pipe, registers: self.registers }
    }
}

/// The slots for tables and rare regions. The general form has neither, and a peer's other paths are not known.
fn in_warps(case: &Case, subject: Contender, arch: Arch, arrays: &[Vec<u8>]) -> Vec<f64> {
    if subject.accuracy().is_none() || subject == Contender::Linalg {
        return vec![0.0; Pipe::VARIANTS.len()];
    }
    let (request, mut arrays) =
        (Request { target: arch.target(), ..case.request(&subject.options()) }, arrays.iter());
    let column = |argument: &Argument| match argument.constant {
        Some(bits) => vec![bits; WARPS * WARP],
        None => unpack(arrays.next().expect("one for each input"), argument.ty.bytes()),
    };
    warps::beyond_ordinary(
        &plan(&request).graph,
        &case.arguments.iter().map(column).collect::<Vec<_>>(),
        arch,
    )
}
