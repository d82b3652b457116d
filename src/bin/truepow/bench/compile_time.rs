//! Times the compilers as whole processes, as a user meets them.

use super::{kernels, run};
use anyhow::Context;
use serde::{Deserialize, Serialize};
use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, Instant},
};
use truepow::toolkit;
use truepow_runtime::{interleaved_medians, progress};

const ROUNDS: usize = 9;
const BUDGET: Duration = Duration::from_secs(3);

/// The time from a kernel of `math.powf` ops to PTX for sm_90.
#[derive(Debug, Deserialize, Serialize)]
pub struct CompileTime {
    /// How many ops.
    pub ops: usize,
    /// The seconds of `truepow compile`.
    pub truepow: f64,
    /// The seconds of MLIR's and LLVM's own tools, with libdevice.
    pub stock: f64,
}

/// What `truepow-opt` takes for a kernel of `math.powf` ops.
#[derive(Debug, Deserialize, Serialize)]
pub struct PassRun {
    /// How many ops.
    pub ops: usize,
    /// To read, rewrite, verify and write bytecode.
    pub seconds: f64,
    /// Peak resident memory.
    pub megabytes: f64,
    /// The same with no pass, most of which is the libraries.
    pub idle_megabytes: f64,
}

/// Times `truepow compile`, which is this program, beside the stock tools.
pub fn compilations(sizes: &[usize]) -> anyhow::Result<Vec<CompileTime>> {
    let missing = "cannot find libdevice; set CUDA_HOME to a CUDA toolkit, or run `pip install nvidia-nvvm`";
    let libdevice = fs::canonicalize(toolkit::find("nvvm/libdevice/libdevice.10.bc").context(missing)?)?;
    let truepow = std::env::current_exe()?;
    each_kernel("compile time", sizes, |ops, folder| {
        let ours = || tool(folder, &truepow, "compile in.mlir --arch sm_90 -o out.ptx").map(drop);
        let [truepow, stock] = medians([&ours, &|| stock(folder, &libdevice)])?;
        Ok(CompileTime { ops, truepow, stock })
    })
}

fn stock(folder: &Path, libdevice: &Path) -> anyhow::Result<()> {
    let lowered = tool(folder, "mlir-opt-22", "in.mlir --convert-gpu-to-nvvm --reconcile-unrealized-casts")?;
    // mlir-translate takes a gpu.module only at the top level.
    let inner = lowered.trim().strip_prefix("module {").and_then(|rest| rest.strip_suffix('}'));
    fs::write(folder.join("lowered.mlir"), inner.context("mlir-opt-22 gave no module")?)?;
    tool(folder, "mlir-translate-22", "lowered.mlir --no-implicit-module --mlir-to-llvmir -o kernel.ll")?;
    let link = ["--only-needed", "--internalize", "-o", "linked.bc", "kernel.ll"];
    run(Command::new("llvm-link-22").current_dir(folder).args(link).arg(libdevice))?;
    tool(folder, "opt-22", "-O2 -mtriple=nvptx64-nvidia-cuda -mcpu=sm_90 linked.bc -o optimised.bc")?;
    tool(folder, "llc-22", "-O2 -mcpu=sm_90 optimised.bc -o stock.ptx")?;
    anyhow::ensure!(
        fs::read_to_string(folder.join("stock.ptx"))?.contains(".entry powers"),
        "the stock tools gave no kernel"
    );
    Ok(())
}

/// Times the `truepow-opt` beside this program.
pub fn rewrites(sizes: &[usize]) -> anyhow::Result<Vec<PassRun>> {
    let program: PathBuf = std::env::current_exe()?.with_file_name("truepow-opt");
    each_kernel("the pass", sizes, |ops, folder| {
        // A child's own figure would include the memory of this process, which it starts out with.
        let opt = |flags: &[&str], record: &str| {
            let mut time = Command::new("time");
            time.current_dir(folder).args(["-f", "%M", "-o", record]).arg(&program);
            run(time.args(["in.mlir", "--emit-bytecode", "-o", "/dev/null"]).args(flags)).map(drop)
        };
        let megabytes =
            |record| anyhow::Ok(fs::read_to_string(folder.join(record))?.trim().parse::<f64>()? * 1024e-6);
        opt(&[], "idle")?;
        let [seconds] = medians([&|| opt(&["--truepow=target=nvptx"], "busy")])?;
        Ok(PassRun { ops, seconds, megabytes: megabytes("busy")?, idle_megabytes: megabytes("idle")? })
    })
}

/// Runs a job in a folder that has a kernel of each size in turn, as `in.mlir`.
fn each_kernel<T>(
    name: &'static str,
    sizes: &[usize],
    job: impl Fn(usize, &Path) -> anyhow::Result<T>,
) -> anyhow::Result<Vec<T>> {
    let folder = tempfile::tempdir()?;
    let one = |&ops| {
        fs::write(folder.path().join("in.mlir"), kernels::powers(ops))?;
        job(ops, folder.path())
    };
    progress(name, sizes.len()).wrap_iter(sizes.iter()).map(one).collect()
}

fn tool(folder: &Path, program: impl AsRef<Path>, arguments: &str) -> anyhow::Result<String> {
    run(Command::new(program.as_ref()).current_dir(folder).args(arguments.split(' ')))
}

/// In seconds. A job that uses up the budget by itself is timed once, with no warm-up.
fn medians<const N: usize>(jobs: [&dyn Fn() -> anyhow::Result<()>; N]) -> anyhow::Result<[f64; N]> {
    let medians = interleaved_medians(&jobs, 1..=ROUNDS, BUDGET, |job| {
        let start = Instant::now();
        job().map(|()| start.elapsed().as_secs_f64())
    })?;
    Ok(medians[..].try_into()?)
}
