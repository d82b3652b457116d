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
use truepow_core::{Accuracy, Options, cases::Case};

const PAGE: &str = "docs/results/accuracy.md";
const COLUMNS: [(&str, &str); 3] = [("model", "NVPTX model"), ("cpu", "CPU"), ("cuda", "GPU")];
const TABLES: [&str; 4] = ["faithful", "correct", "fast", "exact"];
const EXHAUSTIVE: &str = "**exhaustive**";

#[derive(clap::Args)]
pub struct Sweeps {
    /// Cases such as f32:pow or 'f16:*'
    #[arg(default_value = "*")]
    cases: Vec<String>,
    /// Where to run
    #[arg(long, value_delimiter = ',', default_value = "model,cpu", value_parser = COLUMNS.map(|column| column.0))]
    device: Vec<String>,
    /// The tier
    #[arg(long, default_value = "faithful")]
    accuracy: Accuracy,
    /// Run every input, of cases that have at most 2^32
    #[arg(long)]
    exhaustive: bool,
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

/// Verifies each case whose record is stale or weaker, and records it at once.
pub fn record(files: &Files, sweeps: &Sweeps) -> anyhow::Result<()> {
    let (tier, options) =
        (sweeps.accuracy.to_string(), Options { accuracy: Some(sweeps.accuracy), ..Options::default() });
    for case in Case::select(&sweeps.cases)? {
        for (device, title) in
            COLUMNS.into_iter().filter(|column| sweeps.device.iter().any(|name| name == column.0))
        {
            let stamp = stamp(&case, &options, device);
            let is_enough =
                |cell: &String| cell.ends_with(&stamp) && (cell.contains(EXHAUSTIVE) || !sweeps.exhaustive);
            let tables = [table(files, &tier)?, table(files, "exact")?];
            if tables.iter().filter_map(|cells| cells.get(&case.name)?.get(title)).any(is_enough) {
                continue;
            }
            let mut arguments = vec![
                "verify",
                &case.name,
                "--device",
                device,
                "--accuracy",
                &tier,
                "--samples",
                &sweeps.samples,
            ];
            arguments.extend(sweeps.exhaustive.then_some("--exhaustive"));
            // On NVPTX, scalars and vectors share the tuned form.
            arguments.extend((device != "cpu").then_some("--shape=scalar"));
            let reports: Vec<Verified> = tool::json(&arguments)?;
            files.update(PAGE, &format!("verify: {}", reports[0].tier), |old| {
                let mut cells = read(old);
                cells
                    .entry(case.name.clone())
                    .or_default()
                    .insert(title.into(), format!("{} {stamp}", cell(&reports)));
                write(&cells)
            })?;
            ensure!(
                reports.iter().all(|report| report.breaches == 0),
                "the contract is broken by {}",
                case.name
            );
        }
    }
    Ok(())
}

/// Fails if any recorded run was of other sequences than today's.
pub fn check(files: &Files) -> anyhow::Result<()> {
    let mut stale = Vec::new();
    for tier in TABLES {
        let options =
            Options { accuracy: tier.parse().ok().or(Some(Accuracy::Faithful)), ..Options::default() };
        for (name, row) in table(files, tier)? {
            let case = name.parse()?;
            let is_stale = |&(device, title): &(&str, &str)| {
                row.get(title)
                    .is_some_and(|cell| !cell.is_empty() && !cell.ends_with(&stamp(&case, &options, device)))
            };
            stale.extend(
                COLUMNS.into_iter().filter(is_stale).map(|(device, _)| format!("{name} ({tier}, {device})")),
            );
        }
    }
    ensure!(
        stale.is_empty(),
        "these sequences have changed since they were run: {}; run `make sweeps`",
        stale.join(", ")
    );
    Ok(())
}

fn stamp(case: &Case, options: &Options, device: &str) -> String {
    format!("<!-- {} -->", digest(case, options, device != "cpu"))
}

fn table(files: &Files, tier: &str) -> anyhow::Result<Cells> {
    Ok(read(&files.part(PAGE, &format!("verify: {tier}"))?))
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
        (_, None) => format!("BREACH at {place}; {sweep}"),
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
