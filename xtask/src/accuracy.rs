//! The tables of docs/results/accuracy.md: one for each tier, with a row a case and a column a device.
//!
//! A cell ends in a comment with the digest of the sequences that were run.

use crate::{
    digest::digest,
    files::{Files, markdown},
    tool,
};
use anyhow::ensure;
use serde::Deserialize;
use std::collections::BTreeMap;
use strum::VariantArray;
use truepow_core::{Accuracy, Options, cases::Case, ops::Operation};

const PAGE: &str = "docs/results/accuracy.md";
const COLUMNS: [(&str, &str); 3] = [("model", "NVPTX model"), ("cpu", "CPU"), ("cuda", "GPU")];
/// The record must have these. A GPU is not always to be had.
const DEVICES: [&str; 2] = ["model", "cpu"];
const BREACH: &str = "BREACH";
const EXHAUSTIVE: &str = "**exhaustive**";

#[derive(clap::Args)]
pub struct Sweeps {
    /// Cases such as f32:pow or 'f16:*'
    #[arg(default_value = "*")]
    cases: Vec<String>,
    /// Where to run
    #[arg(long, value_delimiter = ',', default_values = DEVICES, value_parser = COLUMNS.map(|column| column.0))]
    device: Vec<String>,
    /// The tiers
    #[arg(long, value_delimiter = ',', default_value = "faithful,fast,correct")]
    accuracy: Vec<Accuracy>,
    /// Only sample the cases that could be swept, which takes seconds and not minutes
    #[arg(long)]
    sampled: bool,
    /// The random rows of any other case
    #[arg(long, default_value = "1000000")]
    samples: String,
}

/// The cells of each case, by column title.
type Cells = BTreeMap<String, BTreeMap<String, String>>;

/// What is read of a report from `truepow verify --json`.
#[derive(Deserialize)]
struct Verified {
    tier: String,
    approximation: Option<String>,
    exhaustive: bool,
    inputs: u64,
    breaches: u64,
    worst: Peak,
}

#[derive(Deserialize)]
struct Peak {
    /// None is infinite.
    ulp: Option<f64>,
    operands: Vec<BTreeMap<String, String>>,
}

/// One cell of the record.
struct Run {
    case: Case,
    tier: Accuracy,
    device: &'static str,
    title: &'static str,
    stamp: String,
}

/// Verifies each case whose record is missing, stale or weaker, and records it at once.
pub fn record(files: &Files, sweeps: &Sweeps) -> anyhow::Result<()> {
    let runs = runs(&Case::select(&sweeps.cases)?, &sweeps.accuracy);
    for run in runs.iter().filter(|run| sweeps.device.iter().any(|name| name == run.device)) {
        if run.recorded(files)?.is_none_or(|cell| !run.is_enough(&cell, sweeps.sampled)) {
            run.verify(files, sweeps)?;
        }
    }
    Ok(())
}

/// Fails unless the record has today's sequences, and a sweep of each that can have one.
pub fn check(files: &Files) -> anyhow::Result<()> {
    let mut lacking = Vec::new();
    for run in runs(&Case::all(), Accuracy::VARIANTS) {
        if run.recorded(files)?.map_or(DEVICES.contains(&run.device), |cell| !run.is_enough(&cell, false)) {
            lacking.push(format!("{} ({}, {})", run.case.name, run.table(), run.device));
        }
    }
    ensure!(
        lacking.is_empty(),
        "the record is stale or incomplete for {}; run `make sweeps`",
        lacking.join(", ")
    );
    Ok(())
}

/// The cells for these cases. A sequence that `fast` shares with `faithful` is held to the stricter tier alone.
fn runs(cases: &[Case], tiers: &[Accuracy]) -> Vec<Run> {
    let mut runs = Vec::new();
    for (&tier, case) in tiers.iter().flat_map(|tier| cases.iter().map(move |case| (tier, case))) {
        let stamps = |tier| {
            let options = Options { accuracy: Some(tier), ..Options::default() };
            COLUMNS.map(|(device, _)| format!("<!-- {} -->", digest(case, &options, device != "cpu")))
        };
        let is_own = match tier {
            Accuracy::Faithful => true,
            Accuracy::Correct => case.has_tiers(),
            Accuracy::Fast => stamps(tier) != stamps(Accuracy::Faithful),
        };
        let run = |((device, title), stamp)| Run { case: case.clone(), tier, device, title, stamp };
        runs.extend(is_own.then(|| COLUMNS.into_iter().zip(stamps(tier)).map(run)).into_iter().flatten());
    }
    runs
}

impl Run {
    fn table(&self) -> String {
        if self.case.has_tiers() { self.tier.to_string() } else { "exact".into() }
    }

    fn part(&self) -> String {
        format!("verify: {}", self.table())
    }

    fn recorded(&self, files: &Files) -> anyhow::Result<Option<String>> {
        let row = read(&files.part(PAGE, &self.part())?).remove(&self.case.name);
        Ok(row.and_then(|mut row| row.remove(self.title)).filter(|cell| !cell.is_empty()))
    }

    fn is_enough(&self, cell: &str, may_sample: bool) -> bool {
        let is_thorough = may_sample || cell.contains(EXHAUSTIVE) || !self.case.can_be_swept();
        cell.ends_with(&self.stamp) && !cell.starts_with(BREACH) && is_thorough
    }

    fn verify(&self, files: &Files, sweeps: &Sweeps) -> anyhow::Result<()> {
        let (name, tier) = (&self.case.name, self.tier.to_string());
        let mut arguments = vec!["verify", name, "--device", self.device, "--accuracy", &tier];
        arguments.extend(["--samples", &sweeps.samples]);
        arguments.extend((!sweeps.sampled).then_some("--exhaustive"));
        // On NVPTX, scalars and vectors share the tuned form.
        arguments.extend((self.device != "cpu").then_some("--shape=scalar"));
        // The proofs cover the ends of the documented errors for a correct power, and those runs take longest.
        let is_logarithm = matches!(self.case.operation, Operation::Log2 | Operation::Log | Operation::Log10);
        let is_proved = self.tier == Accuracy::Correct && !is_logarithm && self.case.input_bits() == 32;
        arguments.extend((is_proved && !sweeps.sampled).then_some("--approximation=hardware"));
        let reports: Vec<Verified> = tool::json(&arguments)?;
        files.update(PAGE, &self.part(), |old| {
            let mut cells = read(old);
            let new = format!("{} {}", cell(&reports), self.stamp);
            cells.entry(name.clone()).or_default().insert(self.title.into(), new);
            write(&cells)
        })?;
        ensure!(reports.iter().all(|report| report.breaches == 0), "the contract is broken by {name}");
        Ok(())
    }
}

/// The worst of a device's subjects, and for the model that of the hardware's own approximations.
fn cell(reports: &[Verified]) -> String {
    let badness = |report: &&Verified| (report.breaches > 0, report.worst.ulp.map(f64::to_bits));
    let Verified { tier, exhaustive, inputs, breaches, worst, .. } =
        reports.iter().rev().max_by_key(badness).expect("a report");
    let sweep = if *exhaustive { EXHAUSTIVE.into() } else { format!("sampled ({inputs})") };
    let place = worst.operands.iter().map(|operand| &operand["value"][..]).collect::<Vec<_>>().join(", ");
    let cut = |ulp: f64| format!("{:.4}", (ulp * 1e4).floor() / 1e4);
    let hardware = reports.iter().find(|report| report.approximation.as_deref() == Some("hardware"));
    let hardware = hardware.and_then(|report| report.worst.ulp).map(|ulp| format!("; hardware {}", cut(ulp)));
    match (&tier[..], worst.ulp.filter(|_| *breaches == 0)) {
        (_, None) => format!("{BREACH} at {place}; {sweep}"),
        // Their error is half an ulp at most, and says nothing.
        ("correct" | "exact", _) => sweep,
        (_, Some(ulp)) => format!("{} at {place}{}; {sweep}", cut(ulp), hardware.unwrap_or_default()),
    }
}

fn read(text: &str) -> Cells {
    let cells =
        |line: &str| line.trim_matches('|').split('|').map(|cell| cell.trim().to_owned()).collect::<Vec<_>>();
    let mut rows = text.trim().lines().map(cells);
    let titles = rows.next().unwrap_or_default();
    let entry = |row: Vec<String>| {
        (row[0].trim_matches('`').to_owned(), titles.iter().cloned().zip(row).skip(1).collect())
    };
    rows.skip(1).map(entry).collect()
}

fn write(cells: &Cells) -> String {
    let titles = COLUMNS.map(|(_, title)| title.to_owned()).into_iter();
    let titles: Vec<_> = titles.filter(|title| cells.values().any(|row| row.contains_key(title))).collect();
    let (usual, mut cases) = (Case::all(), Vec::from_iter(cells));
    cases.sort_by_key(|(name, _)| usual.iter().position(|case| &case.name == *name).unwrap_or(usual.len()));
    let mut rows = vec![[&["Case".to_owned()], &titles[..]].concat()];
    for (case, row) in cases {
        let cells = titles.iter().map(|title| row.get(title).cloned().unwrap_or_default());
        rows.push([format!("`{case}`")].into_iter().chain(cells).collect());
    }
    markdown(&rows)
}
