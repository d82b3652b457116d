//! `truepow export`

use crate::flags::PassFlags;
use anyhow::ensure;
use std::{io::IsTerminal, path::PathBuf};
use truepow::{
    export::{Language, export},
    files,
};

#[derive(clap::Args)]
pub struct ExportCommand {
    /// What to write
    #[arg(long, value_enum)]
    format: Format,
    /// Where the output goes, or - for standard output
    #[arg(short, long, default_value = "-")]
    output: PathBuf,
    /// NVIDIA's libdevice.10.bc, for that format [default: from CUDA_HOME or NVIDIA's pip wheel]
    #[arg(long, value_name = "FILE")]
    libdevice: Option<PathBuf>,
    #[command(flatten)]
    options: PassFlags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// A header for CUDA, HIP and the host
    Cuda,
    /// An LLVM IR library that defines libdevice's names
    Llvm,
    /// The same as bitcode, for clang and CuTe DSL
    Bitcode,
    /// The same as text that libNVVM reads
    Nvvm,
    /// NVIDIA's libdevice, with truepow's functions in place of its own
    Libdevice,
}

impl ExportCommand {
    pub fn execute(self) -> anyhow::Result<()> {
        let (options, is_binary) =
            (&self.options.0, matches!(self.format, Format::Bitcode | Format::Libdevice));
        let is_for_terminal = self.output.as_os_str() == "-" && std::io::stdout().is_terminal();
        ensure!(!is_binary || !is_for_terminal, "bitcode is not text; name a file with -o");
        ensure!(
            self.libdevice.is_none() || self.format == Format::Libdevice,
            "--libdevice is for --format libdevice"
        );
        let bytes = match self.format {
            Format::Cuda => export(Language::Cuda, options)?.into(),
            Format::Llvm => export(Language::Llvm, options)?.into(),
            Format::Nvvm => export(Language::Nvvm, options)?.into(),
            Format::Bitcode => truepow::export_bitcode(options)?,
            Format::Libdevice => truepow::export_libdevice(options, self.libdevice.as_deref())?,
        };
        Ok(files::write(&self.output, &bytes)?)
    }
}
