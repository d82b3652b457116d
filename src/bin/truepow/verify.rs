//! `truepow verify`

#[derive(clap::Args)]
pub struct Arguments {}

impl Arguments {
    pub fn execute(self) -> anyhow::Result<()> {
        anyhow::bail!("`truepow verify` is not written yet")
    }
}
