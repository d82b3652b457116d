//! The files, and parts of files, that are made from the source.

use crate::files::{Files, markdown};
use anyhow::{Context, ensure};
use std::process::Command;
use strum::VariantArray;
use truepow_core::{
    Options,
    export::{Language, export},
    ops::Operation,
};

/// The Python package carries these, so that installing it needs no Rust or LLVM.
const EXPORTS: [(Language, &str); 2] =
    [(Language::Cuda, "python/truepow/include/truepow.cuh"), (Language::Llvm, "python/truepow/truepow.ll")];

pub fn write(files: &Files) -> anyhow::Result<()> {
    for (language, path) in EXPORTS {
        files.write(path, &export(language, &Options::default())?)?;
    }
    let example = files.read("core/src/ops/exp10.rs")?;
    files.update("docs/architecture.md", "exp10", |_| format!("```rust,ignore\n{example}```"))?;
    files.update("docs/operations.md", "operations", |_| operations())
}

/// A change too small to break a bound still differs from the recipe.
pub fn coefficients(files: &Files) -> anyhow::Result<()> {
    let run = Command::new("sollya")
        .arg(files.root().join("recipes/coefficients.sollya"))
        .output()
        .context("cannot run sollya")?;
    ensure!(run.status.success(), "sollya failed: {}", String::from_utf8_lossy(&run.stderr));
    files.write("core/src/numerics/coefficients.txt", &String::from_utf8(run.stdout)?)
}

fn operations() -> String {
    let row = |operation: &Operation| {
        let description = operation.description();
        let [ops, notes] = description.manual?;
        let tier = description.usual_tier.map_or("one right result".into(), |tier| format!("`{tier}`"));
        Some(vec![ops.into(), format!("`{}`", description.family), tier, notes.into()])
    };
    let titles = ["MLIR", "`ops=`", "Usual tier", "Notes"].map(String::from).to_vec();
    markdown(&[titles].into_iter().chain(Operation::VARIANTS.iter().filter_map(row)).collect::<Vec<_>>())
}
