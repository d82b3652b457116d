//! The tables and charts of docs/results/performance.md. A part that no report has figures for stays as it is.

use crate::{
    chart,
    files::{Files, markdown},
    tool,
};
use serde::Deserialize;
use std::collections::BTreeMap;
use truepow_core::cases::Case;

const PAGE: &str = "docs/results/performance.md";
/// Below this ratio truepow is listed as slower. Timings differ by about as much from run to run.
const SLOWER: f64 = 0.95;
/// The tables that compare with peers: the setting in which each has all cases, and the title of its chart.
const COMPARED: [(&str, &[&str], &str); 3] = [
    ("counts", &["sm_90", "ordinary"], "Slots on the busiest pipe of sm_90 (counts, not timings)"),
    ("cpu", &["ordinary"], "Time on a CPU"),
    ("gpu", &["ordinary", "chain"], "Compute-bound time on a GPU"),
];

/// A table from `truepow bench show --json`. A comparison's row has the case, the setting, the costs and the ratio.
#[derive(Deserialize)]
struct Shown {
    title: String,
    rows: Vec<Row>,
}

type Row = Vec<String>;

/// Writes the parts that the reports have. With none, it measures all that needs no GPU.
pub fn refresh(files: &Files, reports: &[String]) -> anyhow::Result<()> {
    // A page that cannot be read should be found before minutes of measuring.
    files.read(PAGE)?;
    let folder = tempfile::tempdir()?;
    let reports = if reports.is_empty() { measure(folder.path())? } else { reports.to_vec() };
    let arguments: Vec<_> = ["bench", "show"].into_iter().chain(reports.iter().map(String::as_str)).collect();
    for (name, table) in tool::json::<BTreeMap<String, Shown>>(&arguments)? {
        let text = match COMPARED.iter().find(|part| part.0 == name) {
            Some(&(_, setting, title)) => table.compared(files, &name, setting, title)?,
            None if name == "gpu-accuracy" => table.folded("Accuracy on the GPU", &table.rows[1..]),
            None => table.with(&table.rows[1..]),
        };
        files.update(PAGE, &name, |_| text.trim_end().into())?;
    }
    Ok(())
}

/// The page has the main cases in every setting, and the others in one.
fn measure(folder: &std::path::Path) -> anyhow::Result<Vec<String>> {
    let others =
        Case::all().into_iter().map(|case| case.name).filter(|name| !Case::MAIN.contains(&&name[..]));
    let others = others.collect::<Vec<_>>().join(" ");
    let runs = [
        "--only counts,cpu,compile,pass --arch sm_90".into(),
        "--only counts --arch sm_80,sm_89,sm_100 --inputs ordinary".into(),
        format!("{others} --only counts,cpu --arch sm_90 --inputs ordinary"),
    ];
    let save = |(number, flags): (usize, &String)| {
        let path = folder.join(number.to_string());
        std::fs::write(
            &path,
            tool::output(&format!("bench --json {flags}").split(' ').collect::<Vec<_>>())?,
        )?;
        Ok(path.display().to_string())
    };
    runs.iter().enumerate().map(save).collect()
}

impl Shown {
    /// A chart, the main cases in the main setting, the cases that lose, and then the other rows, folded.
    fn compared(&self, files: &Files, name: &str, setting: &[&str], title: &str) -> anyhow::Result<String> {
        let rank = |row: &Row| Case::MAIN.iter().position(|&case| case == row[0]);
        let (usual, others): (Vec<_>, Vec<_>) =
            self.rows[1..].iter().cloned().partition(|row| row[1..=setting.len()] == *setting);
        let (mut main, rest): (Vec<_>, Vec<_>) = usual.into_iter().partition(|row| rank(row).is_some());
        main.sort_by_key(rank);
        let others: Vec<_> = others.into_iter().filter(|row| rank(row).is_some()).collect();
        let bars: Vec<_> = main.iter().filter_map(|row| Some((row[0].clone(), ratio(row)?))).collect();
        let (file, mut text) = (format!("performance-{name}.svg"), String::new());
        if !bars.is_empty() {
            files.write(
                &format!("docs/results/{file}"),
                &chart::ratios(title, "best peer / truepow: further right is better", &bars)?,
            )?;
            text = format!("![The ratio for each main case]({file})\n\n");
        }
        Ok(text
            + &self.with(&main)
            + &slower(&[&main[..], &others, &rest].concat(), setting.len())
            + &self.folded("The main cases in other settings", &others)
            + &self.folded("The other cases", &rest))
    }

    /// The table with these rows, and the columns that they have figures in.
    fn with(&self, rows: &[Row]) -> String {
        let is_used = |&column: &usize| rows.is_empty() || rows.iter().any(|row| row[column] != "-");
        let cut = |row: &Row| (0..row.len()).filter(is_used).map(|column| row[column].clone()).collect();
        format!(
            "{}\n\n{}\n",
            self.title,
            markdown(&self.rows[..1].iter().chain(rows).map(cut).collect::<Vec<_>>())
        )
    }

    fn folded(&self, summary: &str, rows: &[Row]) -> String {
        match rows {
            [] => String::new(),
            _ => format!("<details><summary>{summary}</summary>\n\n{}</details>\n\n", self.with(rows)),
        }
    }
}

fn ratio(row: &Row) -> Option<f64> {
    row.last()?.parse().ok()
}

/// The cases that lose, by setting.
fn slower(rows: &[Row], setting_columns: usize) -> String {
    let mut settings = BTreeMap::<_, Vec<_>>::new();
    for row in rows.iter().filter(|row| ratio(row).is_some_and(|ratio| ratio < SLOWER)) {
        settings.entry(row[1..=setting_columns].join(", ")).or_default().push(format!("`{}`", row[0]));
    }
    let lines: String =
        settings.iter().map(|(setting, cases)| format!("- {setting}: {}\n", cases.join(", "))).collect();
    if lines.is_empty() {
        lines
    } else {
        format!("**Where truepow is behind** (a ratio below {SLOWER}):\n\n{lines}\n")
    }
}
