//! The measures of error, and their limits.

use anyhow::{Result, ensure};
use rayon::prelude::*;
use std::collections::BTreeMap;
use truepow_core::Format;

/// Covers products of errors, the roundings of this program's own sums, and flushed subnormals.
pub const MARGIN: f64 = 1.002;
/// Every sequence ends with this term.
pub const LAST_ROUNDING: (&str, f64) = ("The last rounding", 0.5);

/// The unit of roundoff. An ulp is at least this much of a normal number.
pub fn roundoff(format: Format) -> f64 {
    0.5f64.powi(format.fraction_bits() as i32 + 1)
}

/// The interval of numbers up to a magnitude.
pub fn both(size: f64) -> [f64; 2] {
    [-size, size]
}

/// What is known of a number in two words.
#[derive(Clone, Copy, Default)]
pub struct WordBounds {
    /// The relative error of their sum.
    pub error: f64,
    /// |lo / hi|
    pub low: f64,
    /// The absolute error of their sum, over 1 plus its magnitude.
    pub mixed: f64,
}

impl WordBounds {
    pub fn new(error: f64, low: f64) -> Self {
        Self { error, low, mixed: error }
    }

    pub fn worse(self, other: Self) -> Self {
        Self {
            error: self.error.max(other.error),
            low: self.low.max(other.low),
            mixed: self.mixed.max(other.mixed),
        }
    }

    /// Bounds that hold on every piece of a domain.
    pub fn over<Piece: Send>(
        pieces: Vec<Piece>,
        prove: impl Fn(Piece) -> Result<Self> + Send + Sync,
    ) -> Result<Self> {
        pieces.into_par_iter().map(prove).try_reduce(Self::default, |a, b| Ok(a.worse(b)))
    }
}

/// An error, term by term.
#[derive(Clone, Debug, Default)]
pub struct ErrorSum(pub Vec<(&'static str, f64)>);

impl ErrorSum {
    pub fn total(&self) -> f64 {
        self.0.iter().map(|term| term.1).sum::<f64>() * MARGIN
    }

    pub fn worse(self, other: Self) -> Self {
        if other.total() > self.total() || other.total().is_nan() { other } else { self }
    }

    /// For a sum in ulp: the error of a subnormal result, which is rounded again, to at least one bit fewer.
    pub fn if_subnormal(&self) -> f64 {
        LAST_ROUNDING.1 + self.total() / 2.0
    }

    /// For a sum in ulp: the error of any result, rounded up to three places.
    pub fn ulp(&self) -> f64 {
        rounded_up(self.total().max(self.if_subnormal()))
    }
}

/// A bound with three decimal places.
pub fn rounded_up(bound: f64) -> f64 {
    (bound * 1e3).ceil() / 1e3
}

/// A relative error as a power of two, rounded up.
pub fn as_power(error: f64) -> String {
    format!("2^{:.1}", (error.log2() * 10.0).ceil() / 10.0)
}

/// The worst relative error of each part that has a limit of its own, and that limit.
#[derive(Default)]
pub struct PartErrors(pub BTreeMap<String, (ErrorSum, f64)>);

impl PartErrors {
    /// Fails if the error reaches the limit.
    pub fn record(&mut self, name: &str, error: ErrorSum, limit: f64) -> Result<()> {
        let total = error.total();
        ensure!(
            total < limit,
            "{name} has an error of {}, and its limit is {}",
            as_power(total),
            as_power(limit)
        );
        let (worst, _) = self.0.remove(name).unwrap_or_default();
        self.0.insert(name.to_owned(), (worst.worse(error), limit));
        Ok(())
    }

    /// The same for an error of one term.
    pub fn record_total(&mut self, name: &str, error: f64, limit: f64) -> Result<()> {
        self.record(name, ErrorSum(vec![("All", error)]), limit)
    }
}
