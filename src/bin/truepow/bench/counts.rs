//! Counts machine instructions, which needs NVIDIA's tools and no GPU. A count is not a timing.

use super::{
    Contender,
    contender::Platform,
    kernels::{self, COUNTED_ELEMENTS},
    run,
    sass::Listing,
};
use anyhow::Context;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, fs, path::Path, process::Command};
use strum::VariantArray;
use truepow::{Arch, CompileOptions, Emit, Source, cases::Case, compile, toolkit};
use truepow_runtime::progress;

/// nvdisasm is slow to start, so kernels go to it in batches.
const BATCH: usize = 16;
/// Instructions that take the special-function pipe, at 16 a clock on a multiprocessor that issues 128.
const SPECIAL: [&str; 5] = ["MUFU", "F2F", "F2I", "I2F", "FRND"];
const DOUBLE: [&str; 5] = ["DADD", "DMUL", "DFMA", "DSETP", "DMNMX"];

/// The subjects of one case on one architecture.
#[derive(Debug, Deserialize, Serialize)]
pub struct CountRow {
    /// As in `f32:pow`.
    pub case: String,
    /// As in `sm_90`.
    pub arch: String,
    /// By subject.
    pub subjects: BTreeMap<String, Count>,
}

/// What one ordinary element takes, beyond a copy.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Count {
    /// Instructions issued, with one turn of any loop.
    pub instructions: f64,
    /// Those of them that are in a loop.
    pub looping: f64,
    /// Issue slots: the instructions, or the time that they take on a slow pipe, if that is more.
    pub slots: f64,
    /// The registers of the whole kernel.
    pub registers: u32,
}

/// A whole kernel's path.
struct PathCost {
    /// All instructions, then those on the special-function pipe, on the FP64 pipe and in loops.
    instructions: [usize; 4],
    registers: u32,
}

/// Counts every subject of every case.
pub fn measure(cases: &[Case], archs: &[Arch]) -> anyhow::Result<Vec<CountRow>> {
    let missing =
        "cannot find nvdisasm; set CUDA_HOME to a CUDA toolkit, or run `pip install nvidia-cuda-nvdisasm`";
    let nvdisasm = toolkit::find("bin/nvdisasm").context(missing)?;
    let mut batches = Vec::new();
    for (&arch, &subject) in
        archs.iter().flat_map(|arch| Contender::VARIANTS.iter().map(move |subject| (arch, subject)))
    {
        let applies = |case: &&Case| {
            subject == Contender::Copy || Contender::all(case, Platform::Gpu).contains(&subject)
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
    let row = |(&arch, case): (&Arch, &Case)| {
        let own = tallies.iter().flatten().filter(|found| (found.0, &found.1) == (arch, &case.name));
        let (copies, others): (Vec<_>, Vec<_>) = own.partition(|found| found.2 == Contender::Copy);
        let subjects =
            others.iter().map(|(.., subject, tally)| (subject.to_string(), tally.beyond(&copies[0].3, arch)));
        CountRow { case: case.name.clone(), arch: arch.to_string(), subjects: subjects.collect() }
    };
    Ok(archs.iter().flat_map(|arch| cases.iter().map(move |case| (arch, case))).map(row).collect())
}

fn tally(nvdisasm: &Path, arch: Arch, subject: Contender, cases: &[&Case]) -> anyhow::Result<Vec<PathCost>> {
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
    let cubin = tempfile::NamedTempFile::new()?;
    fs::write(&cubin, compile(&Source::new("kernels", module)?, &options)?.output)?;
    let text = run(Command::new(nvdisasm).arg("--no-dataflow").arg(cubin.path()))?;
    let listing = Listing::new(&text);
    let tally = |kernel: &str| {
        let path = listing.ordinary_path(kernel)?;
        let on = |pipe: [&str; 5]| {
            path.opcodes
                .iter()
                .filter(|opcode| pipe.contains(&opcode.split('.').next().unwrap_or(opcode)))
                .count()
        };
        Some(PathCost {
            instructions: [path.opcodes.len(), on(SPECIAL), on(DOUBLE), path.looping],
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
    fn beyond(&self, copy: &Self, arch: Arch) -> Count {
        let [instructions, special, double, looping] = std::array::from_fn(|kind| {
            self.instructions[kind].saturating_sub(copy.instructions[kind]) as f64 / COUNTED_ELEMENTS as f64
        });
        // The data-centre parts give 32 or 64 FP64 results a clock, and all others 2.
        let double_slots = match arch.to_string().trim_end_matches(['a', 'f']) {
            "sm_80" => 4.0,
            "sm_90" | "sm_100" => 2.0,
            _ => 64.0,
        };
        let slots = instructions.max(8.0 * special).max(double_slots * double);
        Count { instructions, looping, slots, registers: self.registers }
    }
}
