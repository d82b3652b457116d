//! Reciprocals and roots, from a target's estimates where it has them.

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
    let mut inverse = rough_reciprocal(x);
    if x.format() == Format::F64 && x.builder().primitives.estimates.is_some() {
        // 1/(1 - e) = 1 + e + e^2 + O(e^3)
        let e = (-x).fma(inverse, 1.0);
        inverse = inverse.fma(e.fma(e, e), inverse);
    }
    inverse.labelled("reciprocal")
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
