//! Compares truepow with its peers on the same kernels. docs/performance.md states each method.

mod bundle;
mod command;
mod compile_time;
mod contender;
mod counts;
mod cpu;
mod filter;
mod inputs;
mod kernels;
mod nvcc;
mod pipes;
mod sass;
mod tables;
mod verdicts;
mod warps;

pub use command::BenchCommand;

use anyhow::{Context, ensure};
use contender::Contender;
use inputs::Distribution;
use serde::{Deserialize, Serialize};
use std::process::Command;
use truepow_runtime::report::{self, Timing};

/// Whatever has been measured. `truepow-gpu` writes one that has only `gpu`.
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Measurements {
    /// The processor that `cpu`, `compile` and `pass` were timed on.
    pub processor: String,
    /// Machine instructions for a GPU.
    pub counts: Vec<counts::CountRow>,
    /// Throughput on the CPU.
    pub cpu: Vec<Timing>,
    /// The time from MLIR to PTX.
    pub compile: Vec<compile_time::CompileTime>,
    /// The time and memory of the pass.
    pub pass: Vec<compile_time::PassRun>,
    /// Accuracy and timings on a GPU.
    pub gpu: Option<report::GpuReport>,
}

impl Measurements {
    /// Takes over the figures of a later report.
    fn add(&mut self, later: Self) -> anyhow::Result<()> {
        if !later.processor.is_empty() {
            self.processor = later.processor;
        }
        self.counts.extend(later.counts);
        self.cpu.extend(later.cpu);
        self.compile.extend(later.compile);
        self.pass.extend(later.pass);
        match (&mut self.gpu, later.gpu) {
            (Some(gpu), Some(more)) => {
                ensure!(
                    gpu.device == more.device,
                    "the reports are from {} and {}; show them apart",
                    gpu.device,
                    more.device
                );
                gpu.accuracy.extend(more.accuracy);
                gpu.timings.extend(more.timings);
                gpu.failures.extend(more.failures);
            }
            (_, more) => self.gpu = self.gpu.take().or(more),
        }
        Ok(())
    }
}

/// Runs a tool, and gives its output.
fn run(command: &mut Command) -> anyhow::Result<String> {
    let name = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {name}"))?;
    ensure!(output.status.success(), "{name} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8(output.stdout)?)
}
