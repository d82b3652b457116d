//! The few operations that each target does in its own way.

use crate::{
    format::Format,
    graph::{Float, Ptx},
};

/// 1/x within 1 ulp, where x and the result are normal.
pub fn reciprocal(x: Float) -> Float {
    if !x.builder().is_nvptx() {
        return x.like(1.0) / x;
    }
    let estimate = x.ptx(Ptx::Reciprocal, &[]);
    if x.format() == Format::F32 {
        return estimate;
    }
    // 1/(1 - e) = 1 + e + e^2 + O(2^-60)
    let e = (-x).fma(estimate, 1.0);
    estimate.fma(e.fma(e, e), estimate)
}

/// 1/sqrt(x) for a positive normal x: within 2.2 units of roundoff, or 4 where a host approximates both steps.
pub fn reciprocal_root(x: Float) -> Float {
    if !x.builder().is_nvptx() {
        return x.like(1.0) / x.sqrt();
    }
    let estimate = x.ptx(Ptx::ReciprocalRoot, &[]);
    if x.format() == Format::F32 {
        return estimate;
    }
    // 1/sqrt(1 - e) = 1 + e/2 + 3e^2/8 + O(2^-58)
    let e = (-(x * estimate)).fma(estimate, 1.0);
    (estimate * e).fma(e.fma(0.375, 0.5), estimate)
}
