//! `truepow compile`

use crate::flags::{PassFlags, one_of};
use anyhow::ensure;
use std::{io::IsTerminal, path::PathBuf};
use truepow::{Arch, CompileOptions, Emit, Source, files};

#[derive(clap::Args)]
pub struct CompileCommand {
    /// MLIR text or bytecode, LLVM IR text or bitcode, or - for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Where the output goes, or - for standard output
    #[arg(short, long, default_value = "-")]
    output: PathBuf,
    /// The GPU architecture
    #[arg(long, default_value_t)]
    arch: Arch,
    /// The stage at which to stop: MLIR just after the pass, optimised LLVM IR, PTX, or machine code from ptxas
    #[arg(long, default_value_t, value_parser = one_of::<Emit>())]
    emit: Emit,
    /// libdevice.10.bc, for math ops that are not truepow's [default: from CUDA_HOME or NVIDIA's pip wheel]
    #[arg(long, value_name = "FILE")]
    libdevice: Option<PathBuf>,
    #[command(flatten)]
    options: PassFlags,
}

impl CompileCommand {
    pub fn execute(self) -> anyhow::Result<()> {
        let is_for_terminal = self.output.as_os_str() == "-" && std::io::stdout().is_terminal();
        ensure!(self.emit != Emit::Cubin || !is_for_terminal, "a cubin is not text; name a file with -o");
        let options = CompileOptions {
            arch: self.arch,
            emit: self.emit,
            libdevice: self.libdevice,
            pass: self.options.0,
        };
        let compiled = truepow::compile(&Source::read(&self.file)?, &options)?;
        compiled.diagnostics.iter().for_each(|diagnostic| eprintln!("{diagnostic}"));
        Ok(files::write(&self.output, &compiled.output)?)
    }
}
