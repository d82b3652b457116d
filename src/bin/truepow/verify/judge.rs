//! Judges columns of results. An f64 estimate passes nearly all of them, and MPFR settles the rest.

use super::{
    contract::Contract,
    oracle::Oracle,
    ruler::{PLACES, Position, Ruler, ULP},
};
use anyhow::Context;
use multiversion::multiversion;
use truepow::{Accuracy, Format, Options, cases::Case, graph::Type};

/// How far an estimate may be from the true value, out of [`ULP`]: eight times its error bound.
const DOUBT: i64 = ULP >> 16;
/// In place of the error of a result that the filter could not pass.
const UNSETTLED: u32 = u32::MAX;

/// Holds the results of one case to its contract.
pub struct Judge {
    /// What is computed.
    pub oracle: Oracle,
    /// None where the result is an integer or a scale, and so has one right code.
    contract: Option<Contract>,
    /// Whether f64 has the precision and the range to estimate in.
    estimates: bool,
}

/// The judgement of one result. A breach is worse than any result that is allowed.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Verdict {
    /// Whether it breaks the contract.
    pub is_breach: bool,
    /// Its distance from the true value, in steps between codes. A wrong sign or NaN is infinitely far.
    pub ulp: f64,
}

/// What is right for some rows of inputs. It can judge any number of subjects.
pub struct Reference<'a> {
    judge: &'a Judge,
    inputs: &'a [&'a [u64]],
    values: [Vec<f64>; 2],
    estimates: Vec<f64>,
    windows: Windows,
}

/// For each row, a run of codes that are surely allowed.
struct Windows {
    first: Vec<u64>,
    count: Vec<u64>,
    /// From the first code to the true value, out of [`ULP`].
    offset: Vec<i32>,
}

impl Judge {
    /// The judge of a case under these options.
    pub fn new(case: &Case, options: &Options) -> anyhow::Result<Self> {
        let oracle = Oracle::new(case, options).with_context(|| format!("{} has no oracle", case.name))?;
        let format = case.result.format().filter(|&format| format != Format::E8M0);
        let mut types = case.arguments.iter().map(|argument| argument.ty).chain([case.result]);
        Ok(Self {
            oracle,
            contract: format.map(|format| Contract::new(case, format, options)),
            estimates: types.all(|ty| ty != Type::Float(Format::F64)),
        })
    }

    /// The tier, or none for an operation that has one right result.
    pub fn tier(&self) -> Option<Accuracy> {
        self.contract?.tier
    }

    /// The greatest error in ulp, or none for an operation that has one right result.
    pub fn limit(&self) -> Option<f64> {
        self.tier().and(self.contract).map(|contract| contract.limit())
    }

    /// Works out what is right for a column of bits for each input.
    pub fn reference<'a>(&'a self, inputs: &'a [&'a [u64]]) -> Reference<'a> {
        let rows = inputs[0].len();
        let Some(contract) = self.contract else {
            let windows =
                Windows { first: self.oracle.codes(inputs), count: vec![1; rows], offset: vec![0; rows] };
            return Reference {
                judge: self,
                inputs,
                values: Default::default(),
                estimates: Vec::new(),
                windows,
            };
        };
        let values = self.oracle.values(inputs);
        let estimates = if self.estimates { self.oracle.estimates(&values) } else { Vec::new() };
        let mut windows = Windows { first: vec![0; rows], count: vec![0; rows], offset: vec![0; rows] };
        if self.estimates && contract.has_plain_codes() {
            open_windows(contract, &values, &estimates, &mut windows);
            return Reference { judge: self, inputs, values, estimates, windows };
        }
        for row in 0..rows {
            let (truth, doubt) = match estimates.get(row) {
                Some(&estimate) => (contract.ruler.place(estimate), DOUBT),
                None => (self.oracle.exact(&contract.ruler, inputs, &values, row), 0),
            };
            let is_pinned = contract.is_pinned(values[0][row], values[1][row], false);
            (windows.first[row], windows.count[row], windows.offset[row]) =
                any_window(&contract, truth, is_pinned, doubt);
        }
        Reference { judge: self, inputs, values, estimates, windows }
    }
}

impl Reference<'_> {
    /// Judges every result. `visit` gets the row and verdict of each breach, and of each error above `floor` ulp.
    ///
    /// `on_paper` is for results from the ends of the approximate instructions' documented error.
    pub fn judge(&self, results: &[u64], on_paper: bool, floor: f64, mut visit: impl FnMut(usize, Verdict)) {
        assert_eq!(results.len(), self.windows.first.len(), "a result for each row");
        let ruler = self.judge.contract.map(|contract| contract.ruler);
        let (errors, largest) = filter(ruler, &self.windows, results);
        let threshold = ((floor * ULP as f64) as i64).min(i64::from(UNSETTLED) - 1);
        if i64::from(largest) <= threshold {
            return;
        }
        for (row, &error) in errors.iter().enumerate().filter(|&(_, &error)| i64::from(error) > threshold) {
            let verdict = match error {
                UNSETTLED => self.settle(row, results[row], on_paper),
                _ => Verdict { is_breach: false, ulp: f64::from(error) / ULP as f64 },
            };
            if verdict.is_breach || verdict.ulp > floor {
                visit(row, verdict);
            }
        }
    }

    fn settle(&self, row: usize, code: u64, on_paper: bool) -> Verdict {
        // A sweep of broken code would take hours if every breach went to MPFR.
        let plainly = self.judge.contract.zip(self.estimates.get(row)).map(|(contract, &estimate)| {
            self.verdict(&contract, contract.ruler.place(estimate), -DOUBT, row, code, on_paper)
        });
        plainly.filter(|verdict| verdict.is_breach).unwrap_or_else(|| self.exact_verdict(row, code, on_paper))
    }

    /// Judges one result by MPFR alone.
    pub fn exact_verdict(&self, row: usize, code: u64, on_paper: bool) -> Verdict {
        match self.judge.contract.zip(self.truth(row)) {
            Some((contract, truth)) => self.verdict(&contract, truth, 0, row, code, on_paper),
            None if code == self.windows.first[row] => Verdict::default(),
            None => Verdict { is_breach: true, ulp: f64::INFINITY },
        }
    }

    /// Where a row's true value lies, if the result is a float.
    pub fn truth(&self, row: usize) -> Option<Position> {
        Some(self.judge.oracle.exact(&self.judge.contract?.ruler, self.inputs, &self.values, row))
    }

    /// The code that rounding a row's true value gives.
    pub fn nearest(&self, row: usize) -> u64 {
        match self.judge.contract.zip(self.truth(row)) {
            Some((contract, truth)) => any_window(&contract, truth, true, 0).0,
            None => self.windows.first[row],
        }
    }

    fn verdict(
        &self,
        contract: &Contract,
        truth: Position,
        doubt: i64,
        row: usize,
        code: u64,
        on_paper: bool,
    ) -> Verdict {
        let is_pinned = contract.is_pinned(self.values[0][row], self.values[1][row], on_paper);
        let is_allowed = contract.allows(truth, is_pinned, doubt, code);
        Verdict { is_breach: !is_allowed, ulp: contract.error(truth, is_allowed, code) }
    }
}

/// A row of [`Windows`], for a contract with plain codes.
#[inline(always)]
fn plain_window(contract: &Contract, truth: Position, is_pinned: bool, doubt: i64) -> (u64, u64, i32) {
    let Ruler { overflow, nan, .. } = contract.ruler;
    let (lowest, highest) = contract.magnitudes(truth, is_pinned, doubt);
    let share = if truth.below < overflow { truth.share } else { 0 };
    let offset = ((truth.below.min(overflow) - lowest) << PLACES) + share;
    let window = (truth.sign | lowest as u64, (highest + 1 - lowest) as u64, offset as i32);
    if truth.is_nan { (nan, 1, 0) } else { window }
}

/// A row of [`Windows`], also where flushing or the format turns some codes into others.
fn any_window(contract: &Contract, truth: Position, is_pinned: bool, doubt: i64) -> (u64, u64, i32) {
    let window @ (_, count, _) = plain_window(contract, truth, is_pinned, doubt);
    let (lowest, highest) = contract.magnitudes(truth, is_pinned, doubt);
    let code = |magnitude| contract.code(truth.sign, magnitude);
    if truth.is_nan || (lowest..=highest).all(|magnitude| code(magnitude) == truth.sign + magnitude as u64) {
        window
    } else {
        (code(lowest), u64::from(count > 0 && code(lowest) == code(highest)), 0)
    }
}

#[multiversion(targets("x86_64+avx512bw+avx512dq+avx512vl", "x86_64+avx2+fma"))]
fn open_windows(contract: Contract, values: &[Vec<f64>; 2], estimates: &[f64], windows: &mut Windows) {
    let rows = estimates.iter().zip(&values[0]).zip(&values[1]);
    let windows = windows.first.iter_mut().zip(&mut windows.count).zip(&mut windows.offset);
    for (((&estimate, &x), &y), ((first, count), offset)) in rows.zip(windows) {
        let (truth, is_pinned) = (contract.ruler.place(estimate), contract.is_pinned(x, y, false));
        (*first, *count, *offset) = plain_window(&contract, truth, is_pinned, DOUBT);
    }
}

/// The error of each result out of [`ULP`], or [`UNSETTLED`], and the largest of them.
#[multiversion(targets("x86_64+avx512bw+avx512dq+avx512vl", "x86_64+avx2+fma"))]
fn filter(ruler: Option<Ruler>, windows: &Windows, results: &[u64]) -> (Vec<u32>, u32) {
    let (mut errors, mut largest) = (vec![0; results.len()], 0);
    let windows = windows.first.iter().zip(&windows.count).zip(&windows.offset);
    for ((error, &code), ((&first, &count), &offset)) in errors.iter_mut().zip(results).zip(windows) {
        let index = ruler.map_or(code, |ruler| ruler.canonical(code)).wrapping_sub(first);
        let distance = ((index as i32) << PLACES).wrapping_sub(offset).unsigned_abs();
        *error = if index < count { distance } else { UNSETTLED };
        largest = largest.max(*error);
    }
    (errors, largest)
}
