//! Compares truepow with its peers on the same kernels. docs/performance.md states each method.

pub mod bundle;
mod chart;
pub mod compile_time;
pub mod counts;
pub mod cpu;
pub mod docs;
mod inputs;
pub mod judge;
mod kernels;
mod sass;
mod subject;
pub mod tables;

pub use inputs::Distribution;
pub use subject::Subject;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use std::process::Command;
use truepow_runtime::report::{self, Timing};

/// The cases that stand for the rest: in charts, and where none is named.
pub const HEADLINE: [&str; 14] = [
    "f32:pow",
    "f64:pow",
    "f16:pow",
    "bf16:pow",
    "f32:exp2",
    "f64:exp2",
    "f32:exp",
    "f32:10000^x",
    "f32:0.999^x",
    "f32:x^1.5",
    "f32:x^2.2",
    "f32:powi-i32",
    "f64:powi-i32",
    "i32:ipowi",
];

/// Whatever has been measured. `truepow-gpu` writes one that has only `gpu`.
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Report {
    /// The processor that `cpu`, `compile` and `pass` were timed on.
    pub processor: String,
    /// Machine instructions for a GPU.
    pub counts: Vec<counts::Row>,
    /// Throughput on the CPU.
    pub cpu: Vec<Timing>,
    /// The time from MLIR to PTX.
    pub compile: Vec<compile_time::Compilation>,
    /// The time and memory of the pass.
    pub pass: Vec<compile_time::Rewrite>,
    /// Accuracy and timings on a GPU.
    pub gpu: Option<report::Report>,
}

/// Runs a tool, and gives its output.
fn run(command: &mut Command) -> anyhow::Result<String> {
    let name = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {name}"))?;
    ensure!(output.status.success(), "{name} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8(output.stdout)?)
}
