//! libdevice as nvcc compiles it, which is not as LLVM does.

use super::{kernels::COUNTED_ELEMENTS, run};
use anyhow::Context;
use std::{fs, path::Path, process::Command};
use truepow::{Arch, Format, cases::Case, graph::Type, ops::Signature, toolkit};

/// Whether the case is one of CUDA's functions on f32 or f64, with no constant operand.
pub fn has(case: &Case) -> bool {
    let is_plain = matches!(case.operation.description().signature, Signature::Unary | Signature::Binary);
    is_plain
        && case.result.format().is_some()
        && case.result.bits() >= 32
        && case.inputs().len() == case.arguments.len()
}

/// Writes a cubin whose kernel `kN` is to case N what [`super::kernels::counted`] gives.
pub fn compile(cases: &[&Case], arch: Arch, cubin: &Path) -> anyhow::Result<()> {
    let kernel = |(number, case): (usize, &&Case)| {
        let (ty, suffix) =
            if case.result == Type::Float(Format::F64) { ("double", "") } else { ("float", "f") };
        let (name, operands) =
            (case.operation.description().functions[0], ["x", "x, y"][case.arguments.len() - 1]);
        let loads = ["x = xs[i]", "x = xs[i], y = ys[i]"][case.arguments.len() - 1];
        format!(
            "extern \"C\" __global__ void k{number}(volatile {ty} *xs, volatile {ty} *ys, volatile {ty} *results) {{
               unsigned first = threadIdx.x * {COUNTED_ELEMENTS};
               xs += first, ys += first, results += first;
               #pragma unroll
               for (int i = 0; i < {COUNTED_ELEMENTS}; i++) {{ {ty} {loads}; results[i] = {name}{suffix}({operands}); }}
             }}\n"
        )
    };
    let missing = "cannot find nvcc; set CUDA_HOME to a CUDA toolkit, or run `pip install nvidia-cuda-nvcc`";
    let (nvcc, source) =
        (toolkit::find("bin/nvcc").context(missing)?, tempfile::Builder::new().suffix(".cu").tempfile()?);
    fs::write(&source, cases.iter().enumerate().map(kernel).collect::<String>())?;
    run(Command::new(nvcc).args(["-cubin", &format!("-arch={arch}"), "-o"]).args([cubin, source.path()]))
        .map(drop)
}
