//! A report as tables, for the terminal and for the docs alike.

use super::{Contender, Measurements, counts::Count};
use std::collections::BTreeMap;
use strum::VariantArray;
use truepow_runtime::report::{self, Timing};

/// Text in rows and columns.
#[derive(serde::Serialize)]
pub struct Sheet {
    /// What the figures are.
    pub title: String,
    /// The first is the header.
    pub rows: Vec<Vec<String>>,
}

/// The subjects of one case, in one setting.
#[derive(Clone)]
struct Comparison {
    case: String,
    /// The architecture and the distribution, or the distribution and the workload.
    setting: Vec<String>,
    /// Each subject's cost, if it has a fixed one, and its cell.
    cells: BTreeMap<String, (Option<f64>, String)>,
    /// A cost below this is noise.
    least: f64,
}

impl Comparison {
    fn of_counts(report: &Measurements) -> Vec<Self> {
        let cell = |count: &Count| {
            let turn =
                if count.looping > 0.0 { format!(", loop {:.0}", count.looping) } else { String::new() };
            let text = format!(
                "{:.1} {} ({:.0}, {}r{turn})",
                count.slots, count.pipe, count.instructions, count.registers
            );
            ((count.looping == 0.0).then_some(count.slots), text)
        };
        let comparison = |row: &super::counts::CountRow| Self {
            case: row.case.clone(),
            setting: vec![row.arch.clone(), row.inputs.clone()],
            cells: row.subjects.iter().map(|(subject, count)| (subject.clone(), cell(count))).collect(),
            // The copy's subtraction may be off by part of an instruction.
            least: 0.5,
        };
        report.counts.iter().map(comparison).collect()
    }

    fn of_timings(timings: &[Timing]) -> Vec<Self> {
        let comparison = |timing: &Timing| Self {
            case: timing.case.clone(),
            setting: vec![timing.inputs.clone(), timing.workload.clone()],
            cells: timing
                .picoseconds
                .iter()
                .map(|(subject, &time)| (subject.clone(), (Some(time), digits(time))))
                .collect(),
            least: 0.0,
        };
        timings.iter().map(comparison).collect()
    }

    /// The cost of the best peer that keeps subnormals, over that of truepow's default tier.
    fn speedup(&self) -> Option<f64> {
        let cost = |subject: Contender| self.cells.get(&subject.to_string()).map(|cell| cell.0);
        let peers = [Contender::Libdevice, Contender::Libmvec, Contender::Sleef, Contender::Stock]
            .into_iter()
            .filter_map(cost);
        let best = peers.collect::<Option<Vec<_>>>()?.into_iter().reduce(f64::min)?;
        let ours = cost(Contender::default_for(&self.case.parse().ok()?))??;
        (ours.min(best) >= self.least).then_some(best / ours)
    }
}

/// Three significant digits, or a whole number.
fn digits(number: f64) -> String {
    let decimals = (2.0 - number.log10().floor()).clamp(0.0, 3.0) as usize;
    format!("{number:.decimals$}")
}

fn table(title: impl Into<String>, header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Sheet {
    Sheet {
        title: title.into(),
        rows: [header.iter().map(|&name| name.into()).collect()].into_iter().chain(rows).collect(),
    }
}

/// A column for each named part of the setting, and for each subject that occurs.
fn compared(title: String, settings: &[&str], comparisons: &[Comparison]) -> Sheet {
    let subjects = Contender::VARIANTS.iter().map(Contender::to_string);
    let subjects: Vec<_> =
        subjects.filter(|subject| comparisons.iter().any(|row| row.cells.contains_key(subject))).collect();
    let header =
        [&["case"], settings, &subjects.iter().map(String::as_str).collect::<Vec<_>>(), &["ratio"]].concat();
    let row = |row: &Comparison| {
        let cells =
            subjects.iter().map(|subject| row.cells.get(subject).map_or("-".into(), |cell| cell.1.clone()));
        let ratio = row.speedup().map_or("-".into(), |ratio| format!("{ratio:.2}"));
        [row.case.clone()]
            .into_iter()
            .chain(row.setting[..settings.len()].to_vec())
            .chain(cells)
            .chain([ratio])
            .collect()
    };
    table(title, &header, comparisons.iter().map(row))
}

fn counts(comparisons: &[Comparison]) -> Sheet {
    let title =
        "Slots an element on the busiest pipe (instructions, registers). These are counts, not timings.";
    compared(title.into(), &["arch", "inputs"], comparisons)
}

fn cpu(report: &Measurements, comparisons: &[Comparison]) -> Sheet {
    let vector = report.cpu.first().map_or("", |timing| &timing.workload);
    compared(
        format!("Picoseconds an element on one core ({}, {vector}).", report.processor),
        &["inputs"],
        comparisons,
    )
}

fn gpu(gpu: &report::GpuReport, comparisons: &[Comparison]) -> Sheet {
    compared(
        format!("Picoseconds an operation on a whole {} ({}).", gpu.device, gpu.arch),
        &["inputs", "workload"],
        comparisons,
    )
}

fn gpu_accuracy(gpu: &report::GpuReport) -> Sheet {
    let subjects: Vec<_> = Contender::VARIANTS
        .iter()
        .map(Contender::to_string)
        .filter(|subject| gpu.accuracy.iter().any(|row| row.subject == *subject))
        .collect();
    let header =
        [vec!["case", "inputs", "reference"], subjects.iter().map(String::as_str).collect()].concat();
    let cell = |row: &report::ErrorRow| {
        let worst = if row.worst >= super::filter::WRONG { "wrong".into() } else { digits(row.worst.into()) };
        if row.breaches > Some(0) { format!("{worst} BREACH") } else { worst }
    };
    let row = |rows: &[report::ErrorRow]| {
        let inputs = format!("{} {}", if rows[0].exhaustive { "all" } else { "sampled" }, rows[0].inputs);
        let cells = subjects
            .iter()
            .map(|subject| rows.iter().find(|row| row.subject == *subject).map_or("-".into(), cell));
        [rows[0].case.clone(), inputs, rows[0].reference.clone()].into_iter().chain(cells).collect()
    };
    let agreement = gpu.agrees_with_model.iter().map(|(instruction, agrees)| {
        format!(" {instruction} {} the model.", if *agrees { "agrees with" } else { "DIFFERS from" })
    });
    let title =
        format!("The worst error in ulp on {}. {}{}", gpu.device, probe(gpu), agreement.collect::<String>());
    let title = gpu.failures.iter().fold(title, |title, failure| format!("{title} Not run: {failure}."));
    table(title, &header, gpu.accuracy.chunk_by(|a, b| a.case == b.case).map(row))
}

fn probe(gpu: &report::GpuReport) -> String {
    match (&gpu.ex2_inexact_at[..], &gpu.ex2_ftz_inexact_at[..]) {
        ([], []) => "ex2.approx is exact at every integer.".into(),
        (plain, flushing) => {
            format!("ex2.approx is inexact at the integers {plain:?}, and its ftz form at {flushing:?}.")
        }
    }
}

fn compile(report: &Measurements) -> Sheet {
    let rows = report.compile.iter().map(|row| {
        vec![
            row.ops.to_string(),
            digits(row.truepow),
            digits(row.stock),
            format!("{:.2}", row.stock / row.truepow),
        ]
    });
    table(
        format!("Seconds from MLIR to PTX ({}).", report.processor),
        &["powf ops", "truepow", "stock", "ratio"],
        rows,
    )
}

fn pass(report: &Measurements) -> Sheet {
    let rows = report.pass.iter().map(|row| {
        let (ops, added) = (row.ops as f64, (row.megabytes - row.idle_megabytes).max(0.0));
        let figures = [row.seconds, row.seconds * 1e6 / ops, row.megabytes, added * 1e3 / ops];
        [row.ops.to_string()].into_iter().chain(figures.map(digits)).collect()
    });
    let header = ["powf ops", "seconds", "microseconds an op", "peak MB", "kB added an op"];
    table(format!("The pass, as a whole run of truepow-opt ({}).", report.processor), &header, rows)
}

/// Where truepow has a fixed cost and a peer loops, the exponents that the peer does in fewer instructions.
fn behind_loops(report: &Measurements) -> Sheet {
    let line = |row: &super::counts::CountRow| {
        let ours = row.subjects.get(&Contender::Faithful.to_string()).filter(|ours| ours.looping == 0.0)?;
        let peers = row.subjects.values().filter(|peer| peer.looping > 0.0);
        let bits = peers
            .map(|peer| ((ours.instructions - peer.instructions) / peer.looping).ceil())
            .reduce(f64::max)?;
        (bits >= 1.0).then(|| vec![row.case.clone(), format!("0 to {}", bits.exp2() - 1.0)])
    };
    let rows =
        report.counts.iter().filter(|row| row.arch == "sm_90" && row.inputs == "ordinary").filter_map(line);
    table("Where a peer's loop takes fewer instructions on sm_90.", &["case", "exponents"], rows)
}

/// Every table that the report has figures for, by name.
pub fn all(report: &Measurements) -> Vec<(&'static str, Sheet)> {
    let on_gpu = report.gpu.iter().flat_map(|found| {
        [("gpu-accuracy", gpu_accuracy(found)), ("gpu", gpu(found, &Comparison::of_timings(&found.timings)))]
    });
    let tables = [
        ("counts", counts(&Comparison::of_counts(report))),
        ("loops", behind_loops(report)),
        ("cpu", cpu(report, &Comparison::of_timings(&report.cpu))),
        ("compile", compile(report)),
        ("pass", pass(report)),
    ];
    tables.into_iter().chain(on_gpu).filter(|(_, table)| table.rows.len() > 1).collect()
}
