//! `truepow export`

use std::path::PathBuf;
use truepow::{
    Options,
    export::{Language, export},
    files,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// What to write
    #[arg(long)]
    format: Language,
    /// Where the output goes, or - for standard output
    #[arg(short, long, default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    options: Options,
}

impl Arguments {
    pub fn execute(self) -> anyhow::Result<()> {
        Ok(files::write(&self.output, export(self.format, &self.options)?.as_bytes())?)
    }
}
