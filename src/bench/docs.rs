//! Rewrites the generated parts of docs/performance.md, and its charts.
//!
//! A part lies between `<!-- NAME -->` and `<!-- /NAME -->`. One that no report has figures for stays as it is.

use super::{
    HEADLINE, Report, Subject, chart,
    counts::Row,
    tables::{self, Comparison, Table},
};
use crate::files;
use anyhow::Context;
use std::{fs, path::Path};

/// Below this ratio truepow is listed as slower. Timings differ by about as much from run to run.
const SLOWER: f64 = 0.95;

/// A part of the page, and its chart.
struct Part {
    name: &'static str,
    text: String,
    chart: Option<String>,
}

/// Brings the page up to date. Where two reports have the same part, the later one wins.
pub fn refresh(page: &Path, reports: &[Report]) -> anyhow::Result<()> {
    let mut text = fs::read_to_string(page).with_context(|| format!("cannot read {}", page.display()))?;
    let mut charts = Vec::new();
    for report in reports {
        for part in parts(report)? {
            let [open, close] = ["", "/"].map(|slash| format!("<!-- {slash}{} -->", part.name));
            let around =
                text.split_once(&open).and_then(|(before, rest)| Some((before, rest.split_once(&close)?.1)));
            let (before, after) =
                around.with_context(|| format!("{} has no {open} and {close}", page.display()))?;
            let file = format!("performance-{}.svg", part.name);
            let image = part
                .chart
                .as_ref()
                .map_or(String::new(), |_| format!("![The ratio for each main case]({file})\n\n"));
            text = format!("{before}{open}\n{image}{}\n{close}{after}", part.text.trim_end());
            charts.extend(part.chart.map(|chart| (page.with_file_name(file), chart)));
        }
    }
    charts.iter().try_for_each(|(path, chart)| files::write(path, chart.as_bytes()))?;
    Ok(files::write(page, text.as_bytes())?)
}

fn parts(report: &Report) -> anyhow::Result<Vec<Part>> {
    let mut parts = Vec::new();
    let (counts, cpu) = (Comparison::of_counts(report), Comparison::of_timings(&report.cpu));
    if !counts.is_empty() {
        let title = "Issue slots on sm_90 (counts, not timings)";
        parts.push(Part::compared("counts", title, &counts, &["sm_90"], tables::counts)?);
        parts.push(Part { name: "loops", text: behind_loops(report), chart: None });
    }
    if let Some(first) = report.cpu.first() {
        let title = format!("Time on a CPU ({}, {})", report.processor, first.workload);
        parts.push(Part::compared("cpu", &title, &cpu, &["ordinary"], |rows| tables::cpu(report, rows))?);
    }
    for (name, table) in [("compile", tables::compile(report)), ("pass", tables::pass(report))] {
        parts.extend((table.rows.len() > 1).then(|| Part { name, text: markdown(&table), chart: None }));
    }
    if let Some(gpu) = &report.gpu {
        let (title, timings) =
            (format!("Compute-bound time on {}", gpu.device), Comparison::of_timings(&gpu.timings));
        let mut part =
            Part::compared("gpu", &title, &timings, &["ordinary", "chain"], |rows| tables::gpu(gpu, rows))?;
        part.text += &folded("Accuracy on the GPU", &tables::gpu_accuracy(gpu));
        part.text.extend(gpu.failures.iter().map(|failure| format!("Not run: {failure}\n\n")));
        parts.push(part);
    }
    Ok(parts)
}

impl Part {
    /// The main cases in the main setting, then the cases that lose, then the other rows, folded.
    fn compared(
        name: &'static str,
        title: &str,
        rows: &[Comparison],
        setting: &[&str],
        table: impl Fn(&[Comparison]) -> Table,
    ) -> anyhow::Result<Self> {
        let is_headline = |row: &Comparison| HEADLINE.contains(&&*row.case);
        let (main, others): (Vec<_>, Vec<_>) =
            rows.iter().cloned().partition(|row| row.setting[..setting.len()] == *setting);
        let (mut headline, rest): (Vec<_>, Vec<_>) = main.iter().cloned().partition(is_headline);
        headline.sort_by_key(|row| HEADLINE.iter().position(|&name| name == row.case));
        let bars: Vec<_> =
            headline.iter().filter_map(|row| Some((row.case.clone(), row.speedup()?))).collect();
        let chart = (!bars.is_empty())
            .then(|| chart::ratios(title, "best peer / truepow: further right is better", &bars));

        let shown: Vec<_> = others.into_iter().filter(is_headline).collect();
        let mut text =
            markdown(&table(&headline)) + &slower(&[headline, shown.clone(), rest.clone()].concat());
        text += &folded("The main cases in other settings", &table(&shown));
        text += &folded("The other cases", &table(&rest));
        Ok(Self { name, text, chart: chart.transpose()? })
    }
}

/// The cases that lose, by setting.
fn slower(rows: &[Comparison]) -> String {
    let mut settings = Vec::<(String, Vec<String>)>::new();
    for row in rows.iter().filter(|row| row.speedup().is_some_and(|ratio| ratio < SLOWER)) {
        let (setting, case) = (row.setting.join(", "), format!("`{}`", row.case));
        match settings.iter_mut().find(|(known, _)| *known == setting) {
            Some((_, cases)) => cases.push(case),
            None => settings.push((setting, vec![case])),
        }
    }
    let lines: String =
        settings.iter().map(|(setting, cases)| format!("- {setting}: {}\n", cases.join(", "))).collect();
    if lines.is_empty() {
        lines
    } else {
        format!("**Where truepow is behind** (a ratio below {SLOWER}):\n\n{lines}\n")
    }
}

/// For each case in which truepow has a fixed cost and a peer loops, the exponents that the peer does in fewer instructions.
fn behind_loops(report: &Report) -> String {
    let line = |row: &Row| {
        let ours = row.subjects.get(&Subject::Faithful.to_string()).filter(|ours| ours.looping == 0.0)?;
        let peers = row.subjects.values().filter(|peer| peer.looping > 0.0);
        let bits = peers
            .map(|peer| ((ours.instructions - peer.instructions) / peer.looping).ceil())
            .reduce(f64::max)?;
        (bits >= 1.0).then(|| format!("- `{}`: exponents from 0 to {}\n", row.case, bits.exp2() - 1.0))
    };
    let lines: String = report.counts.iter().filter(|row| row.arch == "sm_90").filter_map(line).collect();
    if lines.is_empty() { "- none".into() } else { lines }
}

fn markdown(table: &Table) -> String {
    let line = |cells: &Vec<String>| format!("| {} |\n", cells.join(" | "));
    let (header, rows) = (&table.rows[0], table.rows[1..].iter().map(line).collect::<String>());
    format!("{}\n\n{}{}|\n{rows}\n", table.title, line(header), "|---".repeat(header.len()))
}

fn folded(summary: &str, table: &Table) -> String {
    match table.rows.len() {
        1 => String::new(),
        _ => format!("<details><summary>{summary}</summary>\n\n{}</details>\n\n", markdown(table)),
    }
}
