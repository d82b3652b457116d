//! `truepow export`

use crate::flags::{PassFlags, one_of};
use std::path::PathBuf;
use truepow::{
    export::{Language, export},
    files,
};

#[derive(clap::Args)]
pub struct ExportCommand {
    /// A header for nvcc and NVRTC, or an LLVM IR library that defines libdevice's names
    #[arg(long, value_parser = one_of::<Language>())]
    format: Language,
    /// Where the output goes, or - for standard output
    #[arg(short, long, default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    options: PassFlags,
}

impl ExportCommand {
    pub fn execute(self) -> anyhow::Result<()> {
        Ok(files::write(&self.output, export(self.format, &self.options.0)?.as_bytes())?)
    }
}
