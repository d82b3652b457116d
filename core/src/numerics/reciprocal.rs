//! Reciprocals and roots, from a target's estimates where it has them.

use super::{coefficients::polynomial, double::horner};
use crate::{
    format::Format,
    graph::{Builder, Float, Form},
};

/// Whether a plain division and a plain root round correctly, and are the target's quickest way.
///
/// The general form leaves them to the host, which may approximate them, as libdevice does.
pub fn are_rounded(builder: &Builder) -> bool {
    builder.primitives.estimates.is_none() && builder.form != Form::General
}

/// The relative error that the proofs allow [`reciprocal`], in units of roundoff: 2^-24 in f32, 2^-53 in f64.
pub fn reciprocal_roundoffs(format: Format) -> f64 {
    if format == Format::F32 { 2.0 } else { 1.1 }
}

/// The same for [`reciprocal_root`].
pub fn root_roundoffs(format: Format) -> f64 {
    if format == Format::F32 { 4.01 } else { 2.5 }
}

/// 1/x within the error of the target's estimate, where x and the result are normal.
pub fn rough_reciprocal(x: Float) -> Float {
    let estimates = x.builder().primitives.estimates;
    estimates
        .map_or_else(|| x.like(1.0) / x, |estimates| x.apply(estimates.reciprocal, &[]).labelled("estimate"))
}

/// 1/x, where x and the result are normal.
pub fn reciprocal(x: Float) -> Float {
    let inverse = rough_reciprocal(x);
    let is_rough = x.format() == Format::F64 && x.builder().primitives.estimates.is_some();
    if is_rough { refined(inverse, x) } else { inverse }.labelled("reciprocal")
}

/// The same for an x between 1 + sqrt(1/2) and 1 + sqrt(2).
///
/// Where the target is not known it is a polynomial, as a GPU's division has a branch and twice the instructions.
/// An f64 takes that in every portable form, so that they all give the same bits.
pub fn reciprocal_near_two(x: Float) -> Float {
    let builder = x.builder();
    if builder.primitives.estimates.is_some() || x.format() == Format::F32 && are_rounded(builder) {
        return reciprocal(x);
    }
    let mut inverse = horner(x, &polynomial("reciprocal", x)).labelled("seed");
    if x.format() == Format::F64 {
        inverse = inverse.fma((-x).fma(inverse, 1.0), inverse).labelled("estimate");
    }
    refined(inverse, x).labelled("reciprocal")
}

/// A reciprocal with three times the digits: 1/(1 - e) = 1 + e + e^2 + O(e^3).
fn refined<'g>(inverse: Float<'g>, x: Float<'g>) -> Float<'g> {
    let e = (-x).fma(inverse, 1.0);
    inverse.fma(e.fma(e, e), inverse)
}

/// 1/sqrt(x), for a positive normal x.
pub fn reciprocal_root(x: Float) -> Float {
    let inverse = match x
        .builder()
        .primitives
        .estimates
        .map(|estimates| x.apply(estimates.reciprocal_root, &[]).labelled("estimate"))
    {
        None => x.like(1.0) / x.sqrt(),
        Some(estimate) if x.format() == Format::F32 => estimate,
        Some(estimate) => {
            // 1/sqrt(1 - e) = 1 + e/2 + 3e^2/8 + O(e^3)
            let e = (-(x * estimate)).fma(estimate, 1.0);
            (estimate * e).fma(e.fma(0.375, 0.5), estimate)
        }
    };
    inverse.labelled("root")
}
