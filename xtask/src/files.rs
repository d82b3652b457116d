//! Keeps generated files, and the generated parts of others, up to date.

use anyhow::{Context, ensure};
use std::{fs, path::Path};

const END: &str = "<!-- end -->";

/// The checkout.
#[derive(clap::Args)]
pub struct Files {
    /// Write nothing, and fail if a file would change
    #[arg(long, global = true)]
    check: bool,
    /// The checkout's folder
    #[arg(long, global = true, default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/.."), hide_default_value = true)]
    root: Box<Path>,
}

impl Files {
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn read(&self, path: &str) -> anyhow::Result<String> {
        fs::read_to_string(self.root.join(path)).with_context(|| format!("cannot read {path}"))
    }

    /// Leaves a file that has this text already untouched, so that nothing is rebuilt.
    pub fn write(&self, path: &str, text: &str) -> anyhow::Result<()> {
        if self.read(path).is_ok_and(|old| old == text) {
            return Ok(());
        }
        ensure!(!self.check, "{path} is out of date; run this command without --check");
        fs::write(self.root.join(path), text).with_context(|| format!("cannot write {path}"))
    }

    /// The lines between `<!-- NAME -->` and `<!-- end -->`.
    pub fn part(&self, path: &str, name: &str) -> anyhow::Result<String> {
        let text = self.read(path)?;
        Ok(split(&text, path, name)?[1].to_owned())
    }

    /// Replaces such lines, which `change` gets. In a comment, each line starts as the marker's does.
    pub fn update(&self, path: &str, name: &str, change: impl FnOnce(&str) -> String) -> anyhow::Result<()> {
        let text = self.read(path)?;
        let [before, old, after] = split(&text, path, name)?;
        let lead = before.rsplit('\n').next().unwrap_or_default();
        let new: String =
            change(old).lines().map(|line| format!("{lead}{line}").trim_end().to_owned() + "\n").collect();
        self.write(path, &format!("{before}<!-- {name} -->\n{new}{lead}{END}{after}"))
    }
}

/// The text before a part's first marker, between the two, and after the last.
fn split<'t>(text: &'t str, path: &str, name: &str) -> anyhow::Result<[&'t str; 3]> {
    let parts = text
        .split_once(&format!("<!-- {name} -->\n"))
        .and_then(|(before, rest)| Some((before, rest.split_once(END)?)));
    let (before, (part, after)) =
        parts.with_context(|| format!("{path} has no lines <!-- {name} --> and {END}"))?;
    Ok([before, part, after])
}

/// A Markdown table, whose first row has the titles.
pub fn markdown(rows: &[Vec<String>]) -> String {
    let line = |cells: &Vec<String>| format!("| {} |\n", cells.join(" | "));
    format!(
        "{}{}|\n{}",
        line(&rows[0]),
        "|---".repeat(rows[0].len()),
        rows[1..].iter().map(line).collect::<String>()
    )
}
