//! `truepow bench`

use super::{Distribution, Measurements, bundle, compile_time, counts, cpu, tables, verdicts};
use crate::device::{Device, DeviceChoice};
use anyhow::Context;
use clap::builder::RangedU64ValueParser;
use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};
use strum::VariantArray;
use truepow::{Arch, cases::Case};

const ARCHS: [&str; 4] = ["sm_80", "sm_89", "sm_90", "sm_100"];
const COMPILED_OPS: [usize; 3] = [1, 10, 1000];
const REWRITTEN_OPS: [usize; 2] = [3000, 30_000];

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct BenchCommand {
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
    /// The operands to count and time [default: all that a case has]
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
        /// Only the main cases
        #[arg(long, conflicts_with = "cases")]
        main: bool,
        /// The GPU's architecture
        #[arg(long, default_value_t)]
        arch: Arch,
    },
    /// Print the tables of saved reports, once MPFR has judged the results that a GPU picked out
    Show {
        /// Reports from --json or truepow-gpu
        #[arg(required = true)]
        reports: Vec<PathBuf>,
        /// Print the tables as JSON
        #[arg(long)]
        json: bool,
    },
}

impl BenchCommand {
    pub fn execute(self) -> anyhow::Result<()> {
        match &self.action {
            Some(Action::Bundle { folder, cases, main, arch }) => {
                let cases = match (main, cases.is_empty()) {
                    (true, _) => Case::select(&Case::MAIN),
                    (_, true) => Case::select(&[&Case::MAIN[..], &["*"]].concat()),
                    _ => Case::select(cases),
                }?;
                bundle::make(&cases, Distribution::VARIANTS, *arch)?.write(folder)
            }
            Some(Action::Show { reports, json }) => {
                let mut whole = Measurements::default();
                reports.iter().try_for_each(|path| whole.add(read(path)?))?;
                anyhow::ensure!(
                    whole.gpu.is_some() || !tables::all(&whole).is_empty(),
                    "the reports have no figures"
                );
                whole.gpu.iter_mut().try_for_each(verdicts::decide)?;
                show(
                    &whole,
                    json.then(|| serde_json::to_string_pretty(&BTreeMap::from_iter(tables::all(&whole))))
                        .transpose()?,
                )
            }
            None => {
                let report = self.measure()?;
                show(&report, self.json.then(|| serde_json::to_string_pretty(&report)).transpose()?)
            }
        }
    }

    fn measure(&self) -> anyhow::Result<Measurements> {
        let cases =
            if self.cases.is_empty() { Case::select(&Case::MAIN) } else { Case::select(&self.cases) }?;
        let is_default = |part| self.cases.is_empty() || !matches!(part, Part::Compile | Part::Pass);
        let wants = |part| self.only.contains(&part) || self.only.is_empty() && is_default(part);
        let mut report = Measurements { processor: cpu::processor(), ..Measurements::default() };
        if wants(Part::Counts) {
            report.counts = counts::measure(&cases, &self.arch, &self.inputs)?;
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
                report.gpu.iter_mut().try_for_each(verdicts::decide)?;
            }
            Some(Err(error)) if self.only.is_empty() => eprintln!("no GPU timings: {error}"),
            Some(Err(error)) => return Err(error),
            _ => {}
        }
        Ok(report)
    }
}

fn read(path: &Path) -> anyhow::Result<Measurements> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    serde_json::from_slice(&bytes).with_context(|| format!("{} is not a report", path.display()))
}

/// Prints the JSON if there is any, and otherwise the tables. Fails if a GPU broke the contract.
fn show(report: &Measurements, json: Option<String>) -> anyhow::Result<()> {
    let text = |(_, table): (_, tables::Sheet)| format!("{}\n{}", table.title, crate::table(table.rows));
    let tables = || tables::all(report).into_iter().map(text).collect::<Vec<_>>().join("\n");
    crate::print(&json.map_or_else(tables, |json| json + "\n"))?;
    report.gpu.as_ref().map_or(Ok(()), |gpu| gpu.verdict())
}
