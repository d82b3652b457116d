//! Correct rounding for f32 and narrower formats, in two stages.
//!
//! A 16-bit result reaches them only where an f32 estimate is in doubt: see ops/planner.rs. So does an f32 result
//! where f64 is slow, from an estimate in two words.
//!
//! The first is the faithful f64 sequence. Its result rounds as the true value does unless it is
//! within an ulp of the midpoint between two results. Then the second stage computes the power in two
//! words, and takes anything within 2^-88 of the midpoint to be that midpoint. docs/proofs.md has the
//! argument. The second stage's relative error is:
//!
//! <!-- budget: second stage -->
//!
//! | Term                   | Below    |
//! |------------------------|----------|
//! | The logarithm, times y | 2^-93.1  |
//! | That product           | 2^-92.8  |
//! | The exponential        | 2^-103.2 |
//! | In all                 | 2^-92.0  |
//!
//! <!-- end -->

use super::{
    double::Double,
    exp2::exp2_accurate,
    scaling::{sign, with_sign},
};
use crate::{
    format::Format,
    graph::{Bool, Float},
};

/// An estimate within so many f64 steps of a midpoint is in doubt: one for its error, and one for aligning it.
const DOUBT: i64 = 2;

/// The name of every sequence that ends in [`settle`] starts so.
pub const SEQUENCE: &str = "f64 and a rounding test";

/// That of a sequence that ends in [`is_certain`], with one of the former as its rare region.
pub const CLOSE_SEQUENCE: &str = "two f32 words and a rounding test";

/// The largest relative error that [`is_certain`] takes.
pub const LARGEST_DOUBT: f64 = 1.0 / (1u64 << 30) as f64;

/// A relative distance, as a power of two.
pub const TIE_EXPONENT: f64 = -88.0;

/// An f64 that rounds to `format` as the true value does.
///
/// `estimate` is faithful, and `log2` gives the logarithm of the true magnitude. Without
/// `subnormals`, the result is right only where it is normal.
pub fn settle<'g>(
    estimate: Float<'g>,
    format: Format,
    subnormals: bool,
    log2: impl FnOnce() -> Double<'g>,
) -> Float<'g> {
    let is_close = is_near_midpoint(estimate.labelled("first stage"), DOUBT, format, subnormals);
    estimate
        .builder()
        .rare("accurate", is_close, estimate, || with_sign(accurate(log2(), format), sign(estimate)))
}

/// Whether a normal f32 is the true value rounded, given what its rounding dropped and a bound on their sum's
/// relative error. That bound is the sum of a constant and of products of a constant with a value.
///
/// This is Ziv's test: the low word is enlarged by the error's share of half an ulp, which is at least 2^-25, and
/// must still round away.
pub fn is_certain<'g>(estimate: Double<'g>, error: f64, more: &[(f64, Float<'g>)]) -> Bool<'g> {
    let Double { hi, lo: Some(lo) } = estimate else { unreachable!() };
    // A share s needs the factor 1/(1 - s). The rest of the margin covers the roundings here and in the low word.
    let share = 25f64.exp2() * (1.0 + 2.0 * LARGEST_DOUBT * 25f64.exp2());
    let factor =
        more.iter().fold(hi.like(1.0 + share * error), |sum, &(each, count)| count.fma(share * each, sum));
    lo.fma(factor, hi).eq(hi)
}

/// Whether an f32 or f64 is within `doubt` of its own steps of a midpoint between two numbers of `format`.
pub fn is_near_midpoint(estimate: Float, doubt: i64, format: Format, subnormals: bool) -> Bool {
    // Adding the least normal number puts the subnormals' midpoints on that binade's. It may round by half an ulp.
    let (size, least_normal) = (estimate.abs(), (format.min_exponent() as f64).exp2());
    let aligned = if subnormals && format.min_exponent() > estimate.format().min_exponent() {
        size + size.like(0.0).replaced_if(size.lt(least_normal), least_normal)
    } else {
        estimate
    };
    let dropped = estimate.format().fraction_bits() - format.fraction_bits();
    let low = aligned.bits().resize(if dropped <= 32 { 32 } else { 64 });
    ((low - ((1i64 << (dropped - 1)) - doubt)) & ((1i64 << dropped) - 1)).below(2 * doubt + 1)
}

/// 2^z: the nearest point of a grid that holds every midpoint, moved one f64 step toward the true value.
fn accurate(z: Double, format: Format) -> Float {
    let (Double { hi, lo: Some(lo) }, exponent) = exp2_accurate(z) else { unreachable!() };
    let step = 1i64 << (Format::F64.fraction_bits() - format.fraction_bits() - 1);
    let point = (hi.bits() + step / 2) & -step;
    let distance = (hi - point.as_float(Format::F64)) + lo;
    let tie = hi * TIE_EXPONENT.exp2();
    let nudged = point.replaced_if(distance.gt(tie), point + 1).replaced_if(distance.lt(-tie), point - 1);
    (nudged + (exponent << Format::F64.fraction_bits())).as_float(Format::F64)
}
