//! `truepow compile`

use anyhow::ensure;
use std::{io::IsTerminal, path::PathBuf};
use truepow::{CompileOptions, Emit, Source, files};

#[derive(clap::Args)]
pub struct Arguments {
    /// MLIR text or bytecode, or - for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Where the output goes, or - for standard output
    #[arg(short, long, default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    options: CompileOptions,
}

impl Arguments {
    pub fn execute(self) -> anyhow::Result<()> {
        let is_for_terminal = self.output.as_os_str() == "-" && std::io::stdout().is_terminal();
        ensure!(
            self.options.emit != Emit::Cubin || !is_for_terminal,
            "a cubin is not text; name a file with -o"
        );
        let compiled = truepow::compile(&Source::read(&self.file)?, &self.options)?;
        compiled.diagnostics.iter().for_each(|diagnostic| eprintln!("{diagnostic}"));
        Ok(files::write(&self.output, &compiled.output)?)
    }
}
