//! `truepow bench`

use anyhow::Context;
use clap::builder::RangedU64ValueParser;
use std::{fs, path::PathBuf};
use strum::VariantArray;
use truepow::{
    Arch,
    bench::{Distribution, HEADLINE, Report, bundle, compile_time, counts, cpu, docs, tables},
    cases::{Case, UnknownCase},
    device::{Device, DeviceChoice},
};

const ARCHS: [&str; 4] = ["sm_80", "sm_89", "sm_90", "sm_100"];
const COMPILED_OPS: [usize; 3] = [1, 10, 1000];
const REWRITTEN_OPS: [usize; 2] = [3000, 30_000];

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    /// Cases such as f32:pow or 'f16:*', or '*' for all [default: the main ones]
    cases: Vec<String>,
    /// What to measure [default: counts, cpu and any gpu; if no case is named, compile and pass too]
    #[arg(long, value_delimiter = ',')]
    only: Vec<Part>,
    /// The architectures to count for
    #[arg(long, value_delimiter = ',', default_values = ARCHS)]
    arch: Vec<Arch>,
    /// The operands to time [default: all that a case has]
    #[arg(long, value_delimiter = ',', default_values_t = Distribution::VARIANTS.to_vec(), hide_default_value = true)]
    inputs: Vec<Distribution>,
    /// The powf ops in each kernel for compile and pass [default: 1,10,1000 and 3000,30000]
    #[arg(long, value_delimiter = ',', value_parser = RangedU64ValueParser::<usize>::new().range(1..=100_000))]
    sizes: Option<Vec<usize>>,
    /// Print JSON, and no tables
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// Machine instructions and registers for a GPU, beside libdevice
    Counts,
    /// Throughput beside libmvec and SLEEF
    Cpu,
    /// Accuracy and timings on this machine's GPU, beside libdevice
    Gpu,
    /// The time from MLIR to PTX, beside the stock tools
    Compile,
    /// The time and memory of the pass
    Pass,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Write the kernels that truepow-gpu checks and times on a machine with no LLVM
    Bundle {
        /// The folder to write
        folder: PathBuf,
        /// Cases such as f32:pow or 'f16:*' [default: all, the main ones first]
        cases: Vec<String>,
        /// The GPU's architecture
        #[arg(long, default_value_t)]
        arch: Arch,
    },
    /// Bring the tables and charts of the performance page up to date
    Docs {
        /// Reports from --json or truepow-gpu [default: measure all that needs no GPU]
        reports: Vec<PathBuf>,
        /// The page
        #[arg(long, default_value = "docs/performance.md")]
        page: PathBuf,
    },
}

impl Arguments {
    pub fn execute(self) -> anyhow::Result<()> {
        match &self.action {
            Some(Action::Bundle { folder, cases, arch }) => {
                let cases = if cases.is_empty() { every_case() } else { Case::select(cases) }?;
                bundle::make(&cases, Distribution::VARIANTS, *arch)?.write(folder)
            }
            Some(Action::Docs { reports, page }) if reports.is_empty() => {
                // A page that cannot be refreshed should be found before minutes of measuring.
                docs::refresh(page, &[])?;
                docs::refresh(page, &[measure_for_docs()?])
            }
            Some(Action::Docs { reports, page }) => {
                let read = |path: &PathBuf| {
                    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
                    serde_json::from_slice(&bytes)
                        .with_context(|| format!("{} is not a report", path.display()))
                };
                docs::refresh(page, &reports.iter().map(read).collect::<anyhow::Result<Vec<_>>>()?)
            }
            None => {
                let report = self.measure()?;
                let show = |table: tables::Table| format!("{}\n{}", table.title, crate::table(table.rows));
                crate::print(&match self.json {
                    true => serde_json::to_string_pretty(&report)? + "\n",
                    false => tables::all(&report).into_iter().map(show).collect::<Vec<_>>().join("\n"),
                })?;
                report.gpu.map_or(Ok(()), |gpu| gpu.verdict())
            }
        }
    }

    fn measure(&self) -> anyhow::Result<Report> {
        let cases = if self.cases.is_empty() { Case::select(&HEADLINE) } else { Case::select(&self.cases) }?;
        let is_default = |part| self.cases.is_empty() || !matches!(part, Part::Compile | Part::Pass);
        let wants = |part| self.only.contains(&part) || self.only.is_empty() && is_default(part);
        let mut report = Report { processor: cpu::processor(), ..Report::default() };
        if wants(Part::Counts) {
            report.counts = counts::measure(&cases, &self.arch)?;
        }
        if wants(Part::Cpu) {
            report.cpu = cpu::measure(&cases, &self.inputs)?;
        }
        if wants(Part::Compile) {
            report.compile = compile_time::compilations(self.sizes.as_deref().unwrap_or(&COMPILED_OPS))?;
        }
        if wants(Part::Pass) {
            report.pass = compile_time::rewrites(self.sizes.as_deref().unwrap_or(&REWRITTEN_OPS))?;
        }
        match wants(Part::Gpu).then(|| Device::open(DeviceChoice::Cuda)) {
            Some(Ok(Device::Cuda(gpu, arch))) => {
                let bundle = bundle::make(&cases, &self.inputs, arch)?;
                // SAFETY: the manifest was made together with its kernels.
                report.gpu = Some(unsafe { truepow_runtime::measure(&gpu, &bundle, |_| Ok(())) }?);
            }
            Some(Err(error)) if self.only.is_empty() => eprintln!("no GPU timings: {error}"),
            Some(Err(error)) => return Err(error),
            _ => {}
        }
        Ok(report)
    }
}

fn every_case() -> Result<Vec<Case>, UnknownCase> {
    Case::select(&[&HEADLINE[..], &["*"]].concat())
}

/// The page has the main cases in every setting, and the others in one.
fn measure_for_docs() -> anyhow::Result<Report> {
    let cases = every_case()?;
    let (main, others) = cases.split_at(HEADLINE.len());
    let archs = ARCHS.iter().map(|name| name.parse()).collect::<Result<Vec<_>, _>>()?;
    let mut report = Report {
        processor: cpu::processor(),
        counts: counts::measure(main, &archs)?,
        cpu: cpu::measure(main, Distribution::VARIANTS)?,
        compile: compile_time::compilations(&COMPILED_OPS)?,
        pass: compile_time::rewrites(&REWRITTEN_OPS)?,
        gpu: None,
    };
    report.counts.extend(counts::measure(others, &[Arch::default()])?);
    report.cpu.extend(cpu::measure(others, &[Distribution::Ordinary])?);
    Ok(report)
}
