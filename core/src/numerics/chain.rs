//! x^y for a constant y that is a small integer, or half of one.
//!
//! Square and multiply in two words, with a residual step for a root or a reciprocal.
//!
//! <!-- budget: constant exponent -->
//!
//! | Error in ulp                  | f32   | f64   |
//! |-------------------------------|-------|-------|
//! | Products, root and reciprocal | 0.002 | 0.001 |
//! | Flushed low words             | 0.001 | 0.001 |
//! | The last rounding             | 0.500 | 0.500 |
//! | In all, with a margin         | 0.503 | 0.502 |
//! | With subnormal results        | 0.752 | 0.751 |
//!
//! <!-- end -->

use super::{
    double::Double,
    exponent::{DECISIVE, Exponent},
    reciprocal::{are_rounded, reciprocal, reciprocal_root},
    scaling::{Lifted, Normalised, low_word_bits, operand_size, scale},
};
use crate::graph::{Bool, Float, Form, Unflushed};

/// Beyond this a mantissa's power leaves f32's range.
pub const LARGEST_EXPONENT: f64 = 32.0;
/// Beyond this the chain is longer than the logarithm and exponential.
const MOST_PRODUCTS: u32 = 6;
/// The ordinary path keeps a low word so many binades above the subnormals, where flushing cannot hurt it.
pub const FLUSHING_MARGIN: i64 = 22;

const PRODUCT: [&str; 2] = ["chain.product.hi", "chain.product.lo"];

/// Whether [`power`] takes this exponent.
pub fn takes(y: f64) -> bool {
    let whole = y.abs() as u32;
    let products = whole.max(1).ilog2() + whole.count_ones() + u32::from(y.fract() != 0.0);
    y != 0.0 && (2.0 * y).fract() == 0.0 && y.abs() <= LARGEST_EXPONENT && products <= MOST_PRODUCTS + 1
}

/// The relative error that the proofs allow the two words of an f32 [`chain`]. Its low words grow with y.
pub fn close_error(y: f64) -> f64 {
    (y.abs() + 3.0).powi(2) / (1u64 << 41) as f64
}

/// x^y in f32 or f64, if it takes so few instructions that it needs no chain. It is faithful.
pub fn shortcut(x: Float, y: f64) -> Option<Float> {
    let power = match (y, x.builder().primitives.unflushed) {
        (1.0, _) => x,
        (2.0, Some(unflushed)) => x.apply(unflushed.product, &[x]),
        (3.0, Some(unflushed)) => cube(x, unflushed),
        _ => return None,
    };
    Some(power.labelled("chain.shortcut"))
}

/// x^y in f32 or f64, for an exponent whose value is y.
pub fn power<'g>(x: Float<'g>, exponent: Exponent<'g>, y: f64) -> Float<'g> {
    let general = || exponent.with_sign_or_nan(x, magnitude(x, y));
    match x.builder() {
        builder if builder.form == Form::General => general(),
        builder => {
            let power = chain(x, y).hi;
            builder.rare("power_edge", !is_ordinary(x, y, power), power, general)
        }
    }
}

/// x^3 with no branch. The square is rounded toward zero, so it never overflows and its residual is
/// never negative. A residual product that underflows loses half an ulp: the error is just below 1.
fn cube(x: Float, Unflushed { product, product_toward_zero, fma, max, .. }: Unflushed) -> Float {
    let square = x.apply(product_toward_zero, &[x]);
    // For an infinite x the residual is NaN. The least subnormal replaces it, where a zero would bring it back.
    let least = x.bits().like(1).as_float(x.format());
    let residual = x.apply(fma, &[x, -square]).apply(max, &[least]);
    square.apply(fma, &[x, residual.apply(product, &[x])])
}

/// Whether no word of the chain that gave this power overflowed, or underflowed enough to matter.
pub fn is_ordinary<'g>(x: Float<'g>, y: f64, power: Float<'g>) -> Bool<'g> {
    let format = x.format();
    let room = -format.min_exponent() - i64::from(format.fraction_bits()) - FLUSHING_MARGIN;
    let reach = (room as f64 / y.abs().max(1.0)).floor();
    if y > 0.0 && y.fract() == 0.0 {
        // Zeros are everyday inputs, and products get them right. This is +0 for them, negative for any other
        // |x| below 2^-reach, and not finite after an overflow, so one comparison does it all.
        let size = if y % 2.0 == 0.0 { power } else { operand_size(power) };
        let excess = operand_size(x).fma(-(reach * (1.0 - y)).exp2(), size);
        let low_bits = low_word_bits(format);
        return (excess.bits() >> low_bits).resize(32).below(format.exponent_mask() >> low_bits);
    }
    let size = if y.fract() == 0.0 { x.abs() } else { x };
    size.gt((-reach).exp2()) & size.lt(reach.exp2())
}

/// |x|^y, unless x is NaN.
fn magnitude(x: Float, y: f64) -> Float {
    let is_decisive = y.abs() >= DECISIVE;
    let mut magnitude = if y.fract() == 0.0 {
        let Normalised { mantissa, exponent } =
            if is_decisive { Normalised::of_normal(x) } else { Normalised::new(x) };
        scale(chain(mantissa, y).hi, exponent * y as i64)
    } else {
        let (mantissa, half) = Normalised::new(x).for_root();
        scale(chain(mantissa, y).hi, half * (2.0 * y) as i64)
    };
    if !is_decisive {
        let lifted = Lifted::new(x);
        let limit = lifted.size.bits() ^ if y < 0.0 { x.format().exponent_mask() } else { 0 };
        magnitude = magnitude.replaced_if(lifted.is_extreme(), limit.as_float(x.format()));
    }
    magnitude
}

/// x^y where [`is_ordinary`] holds: the result, and what its last rounding dropped.
pub fn chain(x: Float, y: f64) -> Double {
    unlabelled_chain(x.labelled("chain.x"), y).labelled(["chain.result", "chain.rest"])
}

fn unlabelled_chain(x: Float, y: f64) -> Double {
    let (whole, is_rounded) = (y.abs() as u32, are_rounded(x.builder()));
    let (a, b) = match y {
        -1.0 if is_rounded => return (x.like(1.0) / x).into(),
        0.5 if is_rounded => return x.sqrt().into(),
        -1.0 => return inverse(x.into()),
        -0.5 => return inverse_root(x),
        0.5 => {
            let (root, residual, half_inverse) = root_parts(x);
            return Double::corrected(root, residual, half_inverse);
        }
        _ if y.fract() != 0.0 => {
            let (root, residual, half_inverse) = root_parts(x);
            (
                whole_power(x, whole),
                Double::new(root, residual * half_inverse).labelled(["chain.root.hi", "chain.root.lo"]),
            )
        }
        _ => last_factors(x, whole),
    };
    if y < 0.0 { inverse(a.times(b).labelled(PRODUCT)) } else { a.times_rounded(b) }
}

fn whole_power(x: Float, n: u32) -> Double {
    if n == 1 {
        return x.into();
    }
    let (a, b) = last_factors(x, n);
    a.times(b).labelled(PRODUCT)
}

/// Two factors of x^n, for n >= 2.
fn last_factors(x: Float, n: u32) -> (Double, Double) {
    if n % 2 == 1 {
        (whole_power(x, n - 1), x.into())
    } else {
        (whole_power(x, n / 2), whole_power(x, n / 2))
    }
}

/// 1 / x
fn inverse(x: Double) -> Double {
    let estimate = reciprocal(x.hi);
    let shortfall = x.add_cross_terms((-estimate).into(), x.hi.fma(-estimate, 1.0));
    Double::corrected(estimate, estimate, shortfall)
}

/// sqrt(x) = root + residual * half_inverse
fn root_parts(x: Float) -> (Float, Float, Float) {
    let estimate = reciprocal_root(x);
    let root = x * estimate;
    (root, (-root).fma(root, x), estimate * 0.5)
}

fn inverse_root(x: Float) -> Double {
    let estimate = reciprocal_root(x);
    let root = Double::from(x).times(estimate.into());
    let shortfall = root.add_cross_terms((-estimate).into(), root.hi.fma(-estimate, 1.0));
    Double::corrected(estimate, estimate * 0.5, shortfall)
}
