//! The `truepow-gpu` command.

use anyhow::{Context, ensure};
use clap::Parser;
use std::{
    fs::{self, Permissions},
    io::Write,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::ExitCode,
};
use truepow_runtime::{Gpu, bundle::Bundle, measure, report::Report};
use wildmatch::WildMatch;

/// Checks and times, on this machine's GPU, a bundle from `truepow bench bundle`
#[derive(Parser)]
#[command(name = "truepow-gpu", version)]
struct Arguments {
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
    match Arguments::try_parse().map(|arguments| arguments.execute()) {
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

impl Arguments {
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
        let output = self.output.display();
        let save =
            |report: &Report| write(&self.output, report).with_context(|| format!("cannot write {output}"));
        // SAFETY: a bundle is code that the user has chosen to run.
        let report = unsafe { measure(&Gpu::open()?, &bundle, save) }?;
        let (sweeps, timings) = (report.accuracy.len(), report.timings.len());
        eprintln!("{output}: {sweeps} sweeps and {timings} timings on {}", report.device);
        report.verdict()
    }
}

/// Replaces the file at once, with the shape of `truepow bench --json`.
fn write(path: &Path, report: &Report) -> anyhow::Result<()> {
    ensure!(fs::metadata(path).ok().is_none_or(|existing| existing.is_file()), "it is not a plain file");
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let mut file = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(path.parent().unwrap_or(&path))
        .map_err(|error| std::io::Error::from(error.kind()))?;
    file.write_all(&serde_json::to_vec_pretty(&serde_json::json!({ "gpu": report }))?)?;
    Ok(file.persist(path).map(drop)?)
}
