//! Runs an f32 logarithm on every input of a range.

use super::{errors::WordBounds, flat::Pair, memo::Memo, slice::Slice};
use anyhow::{Context, Result};
use std::ops::Range;
use truepow_core::graph::{Approximation, Graph, Machine};

/// Covers the error of the reference, which is the C library's f64 log2.
const REFERENCE_ERROR: f64 = 1e-14;
/// Inputs for one thread at a time.
const BLOCK: usize = 1 << 14;
/// A reciprocal within 2^-23 is no more steps than this from the nearest.
const MOST_STEPS: u32 = 3;

/// The worst error of the table's logarithm, whose slice is cut at x. A reciprocal at either end of its error picks
/// every row that any can.
pub fn table(slice: &Slice, log: Pair, inputs: Range<f32>) -> Result<WordBounds> {
    sweep(slice, log, inputs, &[Approximation::Low, Approximation::High], |x| vec![x])
}

/// The same for the series, whose slice is cut at m, at the reciprocal of m + 1, and at e, which is zero.
///
/// It tries every reciprocal that is within 2^-23.
pub fn series(slice: &Slice, log: Pair, inputs: Range<f32>) -> Result<WordBounds> {
    sweep(slice, log, inputs, &[Approximation::Hardware], |block| {
        let rows =
            block.into_iter().flat_map(|m| reciprocals((m + 1.0) as f32).map(move |inverse| (m, inverse)));
        let (m, inverse): (Vec<_>, Vec<_>) = rows.unzip();
        let e = vec![0.0; m.len()];
        vec![m, inverse, e]
    })
}

/// `columns` gives the values of the cuts for a block of inputs. The first is the logarithm's operand.
fn sweep(
    slice: &Slice,
    log: Pair,
    inputs: Range<f32>,
    ends: &[Approximation],
    columns: fn(Vec<f64>) -> Vec<Vec<f64>>,
) -> Result<WordBounds> {
    static SWEPT: Memo<(Graph, Range<u32>), WordBounds> = Memo::new();
    let (codes, lo) =
        (inputs.start.to_bits()..inputs.end.to_bits(), log.lo.context("the logarithm has one word")?);
    let sweep_block = |start: u32| {
        let columns =
            columns((start..codes.end).take(BLOCK).map(|bits| f32::from_bits(bits).into()).collect());
        let columns: Vec<_> = columns.iter().map(Vec::as_slice).collect();
        let rows = ends.iter().flat_map(|&approximation| {
            let [hi, lo] = [log.hi, lo]
                .map(|word| slice.run_on(Machine { approximation, flushes: false }, word, &columns));
            columns[0].iter().zip(hi).zip(lo).map(|((&x, hi), lo)| measure(x, hi, lo))
        });
        Ok(rows.fold(WordBounds::default(), WordBounds::worse))
    };
    SWEPT.get((slice.graph().clone(), codes.clone()), || {
        WordBounds::over(codes.clone().step_by(BLOCK).collect(), sweep_block)
    })
}

fn reciprocals(divisor: f32) -> impl Iterator<Item = f64> {
    let nearest = divisor.recip().to_bits();
    (nearest - MOST_STEPS..=nearest + MOST_STEPS)
        .map(|bits| f64::from(f32::from_bits(bits)))
        .filter(move |inverse| (inverse * f64::from(divisor) - 1.0).abs() <= f64::from(f32::EPSILON))
}

fn measure(x: f64, hi: f64, lo: f64) -> WordBounds {
    let error = ((hi + lo) / x.log2() - 1.0).abs() + REFERENCE_ERROR;
    match (x, hi, lo) {
        (1.0, 0.0, 0.0) => WordBounds::default(),
        _ if error.is_nan() => WordBounds::new(f64::INFINITY, 0.0),
        _ => WordBounds { error, low: (lo / hi).abs(), mixed: error / (1.0 + x.log2().abs().recip()) },
    }
}
