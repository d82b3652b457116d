//! `truepow verify`

use anyhow::{Context, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::{
    fs,
    path::{Path, PathBuf},
};
use truepow::{
    cases::Case,
    files,
    verify::{self, Report, Settings, Verifier},
};

#[derive(clap::Args)]
pub struct Arguments {
    /// Cases such as f32:pow, bf16:x^0.5 or f64:1.7^x, or patterns such as 'f16:*' [default: all]
    #[arg(value_name = "CASE", default_value = "*", hide_default_value = true)]
    patterns: Vec<String>,
    /// Print the reports as JSON
    #[arg(long)]
    json: bool,
    /// Draw error against input
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// Update the tables of a page such as docs/accuracy.md after each case
    #[arg(long, value_name = "FILE.md", conflicts_with = "shard")]
    record: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
}

impl Arguments {
    pub fn execute(self) -> anyhow::Result<()> {
        let cases = Case::select(&self.patterns)?;
        let mut verifier = Verifier::new(self.settings)?;
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%, {eta} left")?;
        verifier.progress = ProgressBar::new(1).with_style(style).with_finish(ProgressFinish::AndClear);
        verifier.profiles = self.plot.is_some();
        let record = |reports: &[Report]| self.record.as_deref().map_or(Ok(()), |page| update(page, reports));
        // A page that cannot be written should not cost a sweep.
        record(&[])?;
        let mut reports = Vec::new();
        for (number, case) in (1..).zip(&cases) {
            verifier.progress.reset();
            verifier.progress.set_message(format!("{number}/{} {}", cases.len(), case.name));
            let found = verifier.verify(case)?;
            record(&found)?;
            reports.extend(found);
        }
        drop(verifier);
        if self.json {
            crate::print(&(serde_json::to_string_pretty(&reports)? + "\n"))?;
        } else {
            let header = Report::HEADER.map(String::from).to_vec();
            crate::print(&crate::table([header].into_iter().chain(reports.iter().map(Report::cells))))?;
        }
        if let Some(path) = &self.plot {
            files::write(path, verify::plot(&reports)?.as_bytes())?;
        }
        let mut broken: Vec<_> =
            reports.iter().filter(|report| report.breaches > 0).map(|report| &report.case[..]).collect();
        broken.dedup();
        ensure!(broken.is_empty(), "the contract is broken by {}", broken.join(", "));
        Ok(())
    }
}

fn update(page: &Path, reports: &[Report]) -> anyhow::Result<()> {
    let text = fs::read_to_string(page).with_context(|| format!("cannot read {}", page.display()))?;
    let text = verify::record(&text, reports).with_context(|| format!("cannot update {}", page.display()))?;
    Ok(files::write(page, text.as_bytes())?)
}
