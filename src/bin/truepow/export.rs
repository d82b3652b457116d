//! `truepow export`

#[derive(clap::Args)]
pub struct Arguments {}

impl Arguments {
    pub fn execute(self) -> anyhow::Result<()> {
        anyhow::bail!("`truepow export` is not written yet")
    }
}
