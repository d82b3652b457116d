//! `truepow bench`

#[derive(clap::Args)]
pub struct Arguments {}

impl Arguments {
    pub fn execute(self) -> anyhow::Result<()> {
        anyhow::bail!("`truepow bench` is not written yet")
    }
}
