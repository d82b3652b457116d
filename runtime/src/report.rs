//! What a GPU made of a bundle.

use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, path::Path};

/// Everything that was measured on one GPU.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct GpuReport {
    /// The GPU's name.
    pub device: String,
    /// The architecture that the PTX was for.
    pub arch: String,
    /// The integers from -149 to 127 at which `ex2.approx.f32` is not exact.
    pub ex2_inexact_at: Vec<i32>,
    /// The same for `ex2.approx.ftz.f32`, from -126.
    pub ex2_ftz_inexact_at: Vec<i32>,
    /// Whether each approximate instruction gave the model's bits, for all of its inputs.
    pub agrees_with_model: BTreeMap<String, bool>,
    /// One for each case and subject.
    pub accuracy: Vec<ErrorRow>,
    /// One for each case, distribution and workload.
    pub timings: Vec<Timing>,
    /// Why each case that could not be run failed.
    pub failures: Vec<String>,
}

/// The error of one implementation of one case.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct ErrorRow {
    /// As in `f32:pow`.
    pub case: String,
    /// The implementation.
    pub subject: String,
    /// What it was compared with.
    pub reference: String,
    /// How many inputs it was run on.
    pub inputs: u64,
    /// Whether those are all that there are.
    pub exhaustive: bool,
    /// The greatest error, in ulp. It is the filter's estimate, until `truepow bench show` has MPFR decide.
    pub worst: f32,
    /// The bits of operands that give it.
    pub worst_at: Vec<u64>,
    /// The worst results of different launches, the worst first.
    pub suspects: Vec<Suspect>,
    /// How many errors were above the limit, if there is one.
    pub breaches: Option<u64>,
}

/// A result that the filter picked out.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Suspect {
    /// The bits of each operand.
    pub operands: Vec<u64>,
    /// The result's bits.
    pub result: u64,
    /// The filter's estimate of its error, in ulp.
    pub estimate: f32,
}

/// The implementations of one case, timed side by side.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Timing {
    /// As in `f32:pow`.
    pub case: String,
    /// The distribution of the operands.
    pub inputs: String,
    /// The kind of kernel.
    pub workload: String,
    /// The median time for one operation, by implementation.
    pub picoseconds: BTreeMap<String, f64>,
}

impl GpuReport {
    /// Writes JSON of the shape that `truepow bench --json` prints.
    pub fn save(&self, path: &Path) -> anyhow::Result<()> {
        crate::files::write(path, &serde_json::to_vec_pretty(&BTreeMap::from([("gpu", self)]))?)
    }

    /// Fails if a case could not be run, or a result was out of bounds.
    pub fn verdict(&self) -> anyhow::Result<()> {
        let breaches = self.accuracy.iter().filter(|row| row.breaches > Some(0)).map(|row| {
            let place: Vec<_> = row.worst_at.iter().map(|bits| format!("{bits:#x}")).collect();
            format!("{} ({}) is {} ulp off at {}", row.case, row.subject, row.worst, place.join(", "))
        });
        let problems: Vec<_> = self.failures.iter().cloned().chain(breaches).collect();
        anyhow::ensure!(problems.is_empty(), "{}", problems.join("\n"));
        Ok(())
    }
}
