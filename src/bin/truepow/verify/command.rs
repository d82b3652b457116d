//! `truepow verify`

use super::{Scope, Verifier, plot::plot, report::Outcome};
use anyhow::ensure;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::path::PathBuf;
use truepow::{cases::Case, files};

#[derive(clap::Args)]
pub struct VerifyCommand {
    /// Cases such as f32:pow, bf16:x^0.5 or f64:1.7^x, or patterns such as 'f16:*' [default: all]
    #[arg(value_name = "CASE", default_value = "*", hide_default_value = true)]
    patterns: Vec<String>,
    /// Print the reports as JSON
    #[arg(long)]
    json: bool,
    /// Draw error against input
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    settings: Scope,
}

impl VerifyCommand {
    pub fn execute(self) -> anyhow::Result<()> {
        let cases = Case::select(&self.patterns)?;
        let mut verifier = Verifier::new(self.settings)?;
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%, {eta} left")?;
        verifier.progress = ProgressBar::new(1).with_style(style).with_finish(ProgressFinish::AndClear);
        verifier.profiles = self.plot.is_some();
        let mut reports = Vec::new();
        for (number, case) in (1..).zip(&cases) {
            verifier.progress.reset();
            verifier.progress.set_message(format!("{number}/{} {}", cases.len(), case.name));
            reports.extend(verifier.verify(case)?);
        }
        drop(verifier);
        if self.json {
            crate::print(&(serde_json::to_string_pretty(&reports)? + "\n"))?;
        } else {
            let header = Outcome::HEADER.map(String::from).to_vec();
            crate::print(&crate::table([header].into_iter().chain(reports.iter().map(Outcome::cells))))?;
        }
        if let Some(path) = &self.plot {
            files::write(path, plot(&reports)?.as_bytes())?;
        }
        let mut broken: Vec<_> =
            reports.iter().filter(|report| report.breaches > 0).map(|report| &report.case[..]).collect();
        broken.dedup();
        ensure!(broken.is_empty(), "the contract is broken by {}", broken.join(", "));
        Ok(())
    }
}
