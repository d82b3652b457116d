//! Proves the error bounds of the graphs that `plan` returns, and writes them down. See docs/proofs.md.

// Each module imports only from those above it.
mod memo;

mod errors;
mod terms;

mod tools;

mod flat;
mod gappa;

mod operands;
mod slice;

mod reciprocal;
mod sweep;

mod exp2;
mod log2_series;
mod log2_table;
mod product;

mod chain;
mod logarithm;

mod close;
mod second_stage;

mod requests;
mod sequence;

mod ledger;

#[cfg(test)]
mod tests;

use crate::files::Files;
use anyhow::{Context, Result};
use ledger::Ledger;
use truepow_core::{
    numerics::rounding_test,
    plan::{Plan, plan},
};

const MANUAL: &str = "docs/proofs.md";
/// Each sequence, and the file that opens with its budget.
const BUDGETS: [(&str, &str); 5] = [
    ("exp2", "core/src/ops/exp2.rs"),
    ("constant base", "core/src/ops/exp.rs"),
    ("log2 and exp2", "core/src/ops/pow.rs"),
    ("logarithm", "core/src/ops/log.rs"),
    ("constant exponent", "core/src/numerics/chain.rs"),
];

/// Writes nothing unless every proof holds.
pub fn run(files: &Files) -> Result<()> {
    let ledger = prove_all()?;
    println!("{}\n{}", ledger.sequence_table(), ledger.part_table());
    files.write("core/src/bounds.txt", &ledger.bounds())?;
    for (sequence, path) in BUDGETS {
        files.update(path, &format!("budget: {sequence}"), |_| ledger.budget(sequence))?;
    }
    files.update("core/src/numerics/rounding_test.rs", "budget: second stage", |_| {
        ledger.second_stage_budget()
    })?;
    files.update(MANUAL, "sequences", |_| ledger.sequence_table())?;
    files.update(MANUAL, "parts", |_| ledger.part_table())
}

/// A correctly rounded logarithm has none, and is swept.
fn has_second_stage(plan: &Plan) -> bool {
    let is_close =
        plan.sequence == rounding_test::CLOSE_SEQUENCE && plan.graph.labelled("log.result").is_none();
    is_close || plan.sequence.starts_with(rounding_test::SEQUENCE)
}

fn prove_all() -> Result<Ledger> {
    let mut ledger = Ledger::default();
    for (name, request) in requests::all()? {
        let (plan, failure) = (plan(&request), || format!("cannot prove {name}"));
        if let Some(proof) = plan.proof.clone() {
            let error = sequence::prove(&request, &plan.graph, &mut ledger.parts).with_context(failure)?;
            ledger.record(proof, request.result.to_string(), plan.sequence, error);
        } else if has_second_stage(&plan) {
            sequence::prove_rounding_test(&request, &plan.graph, &mut ledger.parts).with_context(failure)?;
        }
    }
    Ok(ledger)
}
