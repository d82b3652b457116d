//! MPFR decides on the results that a GPU's filter picked out.

use super::{Contender, filter::WRONG};
use crate::verify::{Judge, Verdict};
use anyhow::{Context, ensure};
use truepow::{Options, cases::Case};
use truepow_runtime::report::{ErrorRow, GpuReport, Suspect};

/// Replaces each row's estimated error, and the filter's opinion of it, with the judge's.
pub fn decide(report: &mut GpuReport) -> anyhow::Result<()> {
    report
        .accuracy
        .iter_mut()
        .try_for_each(|row| decide_row(row).with_context(|| format!("cannot judge {}", row.case)))
}

fn decide_row(row: &mut ErrorRow) -> anyhow::Result<()> {
    let (case, contender): (Case, Contender) = (row.case.parse()?, row.subject.parse()?);
    let judge = Judge::new(&case, &Options { accuracy: contender.accuracy(), ..Options::default() })?;
    let (mut worst, mut breaches) = (None::<(Verdict, &Suspect)>, 0);
    for suspect in &row.suspects {
        ensure!(suspect.operands.len() == case.inputs().len(), "a result has the wrong number of operands");
        let columns: Vec<_> = suspect.operands.iter().map(std::slice::from_ref).collect();
        let verdict = judge.reference(&columns).exact_verdict(0, suspect.result, false);
        breaches += u64::from(verdict.is_breach);
        if worst.is_none_or(|(known, _)| verdict > known) {
            worst = Some((verdict, suspect));
        }
    }
    let (verdict, suspect) = worst.context("it has no results")?;
    (row.worst, row.worst_at) = ((verdict.ulp as f32).min(WRONG), suspect.operands.clone());
    // The suspects are the worst that the filter saw, so if they all pass, the rest do.
    row.breaches = row.breaches.map(|counted| if breaches == 0 { 0 } else { counted.max(breaches) });
    Ok(())
}
