//! The `truepow-gpu` command.

use anyhow::ensure;
use clap::Parser;
use std::{path::PathBuf, process::ExitCode};
use truepow_runtime::{Gpu, bundle::Bundle, measure};
use wildmatch::WildMatch;

/// Checks and times, on this machine's GPU, a bundle from `truepow bench bundle`
#[derive(Parser)]
#[command(name = "truepow-gpu", version)]
struct GpuCommand {
    /// The bundle's folder
    bundle: PathBuf,
    /// The cases to run, with * as a wildcard
    #[arg(default_value = "*")]
    cases: Vec<String>,
    /// Where the report goes. It is brought up to date after each case
    #[arg(short, long, default_value = "gpu.json")]
    output: PathBuf,
}

fn main() -> ExitCode {
    match GpuCommand::try_parse().map(|arguments| arguments.execute()) {
        Ok(Ok(())) => ExitCode::SUCCESS,
        Ok(Err(error)) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
        Err(message) => {
            message.print().ok();
            ExitCode::from(u8::from(message.use_stderr()))
        }
    }
}

impl GpuCommand {
    fn execute(&self) -> anyhow::Result<()> {
        let mut bundle = Bundle::read(&self.bundle)?;
        let (cases, patterns) =
            (&mut bundle.manifest.cases, self.cases.iter().map(|text| WildMatch::new(text)));
        for pattern in patterns.clone() {
            ensure!(
                cases.iter().any(|case| pattern.matches(&case.name)),
                "the bundle has no case '{pattern}'"
            );
        }
        cases.retain(|case| patterns.clone().any(|pattern| pattern.matches(&case.name)));
        // SAFETY: a bundle is code that the user has chosen to run.
        let report = unsafe { measure(&Gpu::open()?, &bundle, |report| report.save(&self.output)) }?;
        let (sweeps, timings) = (report.accuracy.len(), report.timings.len());
        eprintln!("{}: {sweeps} sweeps and {timings} timings on {}", self.output.display(), report.device);
        report.verdict()
    }
}
