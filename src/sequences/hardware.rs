//! Powers from NVPTX's approximate instructions, in f32: the `fast` tier, and results of 16 bits or fewer.
//!
//! `ex2.approx` is within 2.5 ulp of f32, which is nothing to a 16-bit result. `lg2.approx` has an
//! absolute error of 2^-22, so a cubic replaces it near 1, where y can be large.

use super::{exp::BaseLog, exponent::Exponent};
use crate::{
    format::Format,
    graph::{Float, Ptx},
    numerics::{coefficients::polynomial_for, double::horner, scaling::with_sign},
};

/// 2^z for a result in `format`.
pub fn exp2(z: Float, format: Format) -> Float {
    if !reaches_subnormals(format) {
        return z.ptx(Ptx::Exp2, &[]);
    }
    // The instruction flushes, even a result that its error takes just below 2^-126. The sum is exact.
    let is_tiny = z.lt(-125.0);
    let raised = z.unless(is_tiny, z + 32.0).ptx(Ptx::Exp2, &[]);
    raised.unless(is_tiny, raised.ptx(Ptx::Mul, &[z.like((-32f64).exp2())]))
}

/// 2^x for an x in `format`, with zero for a result that is subnormal there.
pub fn exp2_flushing(x: Float, format: Format) -> Float {
    match format {
        Format::F32 => x.ptx(Ptx::Exp2, &[]),
        // The nudge keeps 2^-126 from being flushed, and is lost in narrowing.
        Format::BF16 => (x + (-16f64).exp2()).ptx(Ptx::Exp2, &[]),
        _ => x.ptx(Ptx::Exp2, &[]).unless(x.lt(format.min_exponent() as f64), 0.0),
    }
}

/// b^x for a result in `format`.
///
/// For f32, x log2(b) = n + f, with n clamped to the normal exponents. The two roundings of f add at
/// most 0.7 ulp to the instruction's 2.5.
pub fn exp(x: Float, base: BaseLog, format: Format) -> Float {
    if base == BaseLog::TWO {
        return exp2(x, format);
    }
    if format != Format::F32 {
        return exp2(x * base.words(x).hi, format);
    }
    let (log, lowest, span) = (base.words_of_one_sign(x), -126.0, 253.0);
    let share = x.ptx(Ptx::FmaSaturating, &[log.hi / span, x.like(-lowest / span)]);
    // The low bits hold the exponent field of 2^n.
    let shift = 1.5 * 23f64.exp2() + 1.0;
    let shifted = share.fma(span, shift);
    let f = log.add_cross_terms(x.into(), x.fma(log.hi, x.like(shift - lowest) - shifted));
    f.ptx(Ptx::Exp2, &[]).ptx(Ptx::Mul, &[(shifted.bits() << 23).as_float(format)])
}

/// x^y for operands and a result of 16 bits or fewer. The logarithm's error adds at most 0.2 ulp.
pub fn pow<'g>(x: Float<'g>, y: Exponent<'g>, format: Format) -> Float<'g> {
    let (size, flushes) = (x.ptx(Ptx::Abs, &[]), !reaches_subnormals(format));
    let mut log = size.ptx(Ptx::Log2 { flushes }, &[]);
    if !y.rounded().constant().is_some_and(|y| y.abs() <= 256.0) {
        let d = size - 1.0;
        log = log.unless(d.abs().lt((-5f64).exp2()), d * horner(d, &polynomial_for("log2_near_one", d)));
    }
    // The instruction flushes, so a result that may be subnormal is the square of one that is not.
    let z = y.rounded() * if flushes { log } else { log * 0.5 };
    let power = z.ptx(Ptx::Exp2, &[]);
    let magnitude = if flushes { power } else { power.ptx(Ptx::Mul, &[power]) };
    // Zeros and infinities come out right, but for 0 times infinity.
    let (ordinary, is_special) = match y.free_sign(x) {
        Some(sign) => (with_sign(magnitude, sign), z.is_nan()),
        None => (magnitude, z.is_nan() | x.bits().lt(0)),
    };
    let special = || y.parity().apply_special_cases(x, y.rounded(), Some(magnitude));
    x.builder().rare("pow_special", is_special, ordinary, special)
}

fn reaches_subnormals(format: Format) -> bool {
    format.min_exponent() <= Format::F32.min_exponent()
}
