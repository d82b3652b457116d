//! `cargo xtask`: the jobs of those who work on truepow.

mod accuracy;
mod chart;
mod digest;
mod files;
mod generated;
mod performance;
mod proofs;
mod tool;

use clap::Parser;

/// Proves truepow's bounds, and writes its generated files and the tables of its docs
#[derive(Parser)]
#[command(name = "cargo xtask")]
struct TaskCommand {
    #[command(subcommand)]
    task: Task,
    #[command(flatten)]
    files: files::Files,
}

#[derive(clap::Subcommand)]
enum Task {
    /// Prove the bound of each planned sequence, and write it where the planner and the docs read it
    Proofs,
    /// Write the Python package's header and library, and what the docs quote of the operations
    Generate,
    /// Write the polynomials and tables from their Sollya recipe
    Coefficients,
    /// Run `truepow verify` on each case that has changed, and record it in docs/results/accuracy.md
    Accuracy(accuracy::Sweeps),
    /// Fail if a sequence has changed since that record, or was only sampled where it could be swept
    Current,
    /// Bring the tables and charts of docs/results/performance.md up to date
    Performance {
        /// Reports from `truepow bench --json` or truepow-gpu [default: measure all that needs no GPU]
        reports: Vec<String>,
    },
}

fn main() -> anyhow::Result<()> {
    let TaskCommand { task, files } = TaskCommand::parse();
    match task {
        Task::Proofs => proofs::run(&files),
        Task::Generate => generated::write(&files),
        Task::Coefficients => generated::coefficients(&files),
        Task::Accuracy(sweeps) => accuracy::record(&files, &sweeps),
        Task::Current => accuracy::check(&files),
        Task::Performance { reports } => performance::refresh(&files, &reports),
    }
}
