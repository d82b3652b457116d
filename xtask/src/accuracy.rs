//! The tables of docs/accuracy.md: one for each tier, with a row a case and a column a device.

use crate::{
    files::{Files, markdown},
    tool,
};
use anyhow::ensure;
use serde::Deserialize;
use std::collections::BTreeMap;
use truepow_core::cases::Case;

const PAGE: &str = "docs/accuracy.md";
const COLUMNS: [(&str, &str); 3] = [("model", "NVPTX model"), ("cpu", "CPU"), ("cuda", "GPU")];

/// The cells of each case, by column title.
type Cells = BTreeMap<String, BTreeMap<String, String>>;

/// What is read of a report from `truepow verify --json`.
#[derive(Deserialize)]
struct Verified {
    tier: String,
    device: String,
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

/// Verifies each case with these flags, and records it at once. A cell is the worst of a device's subjects.
pub fn record(files: &Files, patterns: &[String], flags: &[String]) -> anyhow::Result<()> {
    ensure!(
        !flags.iter().any(|flag| flag.starts_with("--shard")),
        "a shard is only part of a sweep, so it cannot be recorded"
    );
    // A page that cannot be read should not cost a sweep.
    files.read(PAGE)?;
    for Case { name, .. } in Case::select(patterns)? {
        let arguments: Vec<_> =
            ["verify", &name].into_iter().chain(flags.iter().map(String::as_str)).collect();
        let reports: Vec<Verified> = tool::json(&arguments)?;
        files.update(PAGE, &format!("verify: {}", reports[0].tier), |old| {
            let mut cells = read(old);
            for (device, title) in COLUMNS {
                let badness = |report: &&Verified| (report.breaches > 0, report.worst.ulp.map(f64::to_bits));
                let worst = reports.iter().filter(|report| report.device == device).rev().max_by_key(badness);
                cells
                    .entry(name.clone())
                    .or_default()
                    .extend(worst.map(|report| (title.into(), cell(report))));
            }
            write(&cells)
        })?;
        ensure!(reports.iter().all(|report| report.breaches == 0), "the contract is broken by {name}");
    }
    Ok(())
}

fn cell(Verified { tier, exhaustive, inputs, breaches, worst, .. }: &Verified) -> String {
    let sweep = if *exhaustive { "**exhaustive**".into() } else { format!("sampled ({inputs})") };
    let place = worst.operands.iter().map(|operand| &operand["value"][..]).collect::<Vec<_>>().join(", ");
    match (&tier[..], worst.ulp.filter(|_| *breaches == 0)) {
        (_, None) => format!("BREACH at {place}; {sweep}"),
        // Their error is half an ulp at most, and says nothing.
        ("correct" | "exact", _) => sweep,
        (_, Some(ulp)) => format!("{:.4} at {place}; {sweep}", (ulp * 1e4).floor() / 1e4),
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
