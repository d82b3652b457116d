//! Keeps the tables of a Markdown page up to date: one for each tier, with a row a case and a column a device.

use super::{report::Report, subject::Route};
use crate::cases::Case;
use anyhow::{Context, ensure};
use std::collections::BTreeMap;

const COLUMNS: [(Route, &str); 3] =
    [(Route::Model, "NVPTX model"), (Route::Cpu, "CPU"), (Route::Cuda, "GPU")];
const END: &str = "<!-- end -->";

/// The cells of each case, by column title.
type Table = BTreeMap<String, BTreeMap<String, String>>;

/// The page with the cells of one case's reports replaced. Each cell is the worst of a device's subjects.
///
/// A tier's table lies between the lines `<!-- verify: TIER -->` and `<!-- end -->`.
pub fn record(page: &str, reports: &[Report]) -> anyhow::Result<String> {
    let Some(Report { case, tier, shard, .. }) = reports.first() else { return Ok(page.into()) };
    ensure!(shard.is_none(), "a shard is only part of a sweep, so it cannot be recorded");
    let start = format!("<!-- verify: {tier} -->");
    let parts = page.split_once(&start).and_then(|(before, rest)| Some((before, rest.split_once(END)?)));
    let (before, (old, after)) = parts.with_context(|| format!("the page has no lines {start} and {END}"))?;
    let mut table = read(old);
    for (route, title) in COLUMNS {
        let badness =
            |report: &&Report| (report.breaches > 0, report.worst.as_ref().map(|worst| worst.ulp.to_bits()));
        if let Some(report) = reports.iter().filter(|report| report.device == route).rev().max_by_key(badness)
        {
            table.entry(case.clone()).or_default().insert(title.into(), cell(report));
        }
    }
    Ok(format!("{before}{start}\n{}{END}{after}", write(&table)))
}

fn cell(report: &Report) -> String {
    let worst = report.worst.as_ref().expect("a whole sweep has rows");
    let sweep =
        if report.exhaustive { "**exhaustive**".into() } else { format!("sampled ({})", report.inputs) };
    match &report.tier[..] {
        _ if report.breaches > 0 => format!("BREACH at {}; {sweep}", worst.place()),
        // Their error is half an ulp at most, and says nothing.
        "correct" | "exact" => sweep,
        _ => format!("{} at {}; {sweep}", worst.error(), worst.place()),
    }
}

fn read(text: &str) -> Table {
    let cells =
        |line: &str| line.trim_matches('|').split('|').map(|cell| cell.trim().to_owned()).collect::<Vec<_>>();
    let mut rows = text.trim().lines().map(cells);
    let titles = rows.next().unwrap_or_default();
    let entry = |row: Vec<String>| {
        let case = row[0].trim_matches('`').to_owned();
        (case, titles.iter().cloned().zip(row).skip(1).collect())
    };
    rows.skip(1).map(entry).collect()
}

fn write(table: &Table) -> String {
    let titles = COLUMNS.map(|(_, title)| title).into_iter();
    let titles: Vec<_> =
        titles.filter(|&title| table.values().any(|cells| cells.contains_key(title))).collect();
    let (usual, mut rows) = (Case::all(), Vec::from_iter(table));
    rows.sort_by_key(|(name, _)| usual.iter().position(|case| &case.name == *name).unwrap_or(usual.len()));
    let mut text = format!("| Case | {} |\n|---|{}\n", titles.join(" | "), "---|".repeat(titles.len()));
    for (case, cells) in rows {
        let cells: Vec<_> = titles.iter().map(|&title| cells.get(title).map_or("", String::as_str)).collect();
        text += &format!("| `{case}` | {} |\n", cells.join(" | "));
    }
    text
}
