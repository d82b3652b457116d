//! x^y = 2^(y log2|x|), for any operands.
//!
//! What is not ordinary is sorted in tiers, so that everyday operands leave early. A zero base, and a negative one
//! with a whole exponent, take a few instructions inline. A result out of range rescales the ordinary one. Only a
//! subnormal base starts again, or a huge whole exponent that is an integer or has a negative base.

use super::{
    exp2::{Exponential, Precision},
    exp2_close::{CLOSE_EXP2_ERROR, CLOSE_EXP2_REACH, CloseExponential},
    exponent::Exponent,
    log2::{TABLE_LOG2_ERROR, log2_anywhere, log2_coarse, log2_normal},
    rounding_test::{LARGEST_DOUBT, is_certain},
    scaling::{is_normal, is_positive_normal, is_subnormal, least_normal, with_sign},
};
use crate::graph::{Bool, Float, Form};

/// x^y in f32 or f64.
pub fn pow<'g>(x: Float<'g>, y: Exponent<'g>, precision: Precision) -> Float<'g> {
    let builder = x.builder();
    if builder.form == Form::General {
        return general(x, y, precision);
    }
    let log = if precision == Precision::Coarse { log2_coarse(x, true).into() } else { log2_normal(x) };
    let power = Exponential::of_product(y.words(), log, precision);
    with_everyday_bases(x, y, power.normal(), power.is_normal(), |y| {
        let (is_small_integer, odd) = y.if_small_integer();
        let is_usable = (is_small_integer | !x.bits().lt(0)) & is_normal(x) & y.fits() & power.is_finite();
        let signed = with_sign(power.anywhere(), odd & x.bits());
        builder.rare("pow_special", !is_usable, signed, || special(x, y, precision))
    })
}

/// x^y rounded to f32, from two words where they are enough.
pub fn close_pow<'g>(x: Float<'g>, y: Exponent<'g>, otherwise: &dyn Fn() -> Float<'g>) -> Float<'g> {
    let close = CloseExponential::new(y.words(), Some(log2_normal(x)));
    // The logarithm's error, times y ln 2.
    let (each, size) = (TABLE_LOG2_ERROR * std::f64::consts::LN_2, y.rounded().abs());
    let is_small = size.lt(((LARGEST_DOUBT - CLOSE_EXP2_ERROR) / each - CLOSE_EXP2_REACH).floor());
    let is_rounded =
        is_certain(close.power, CLOSE_EXP2_ERROR, &[(each, size), (each, close.nearest.value.abs())]);
    with_everyday_bases(x, y, close.power.hi, close.is_in_reach() & is_small & is_rounded, |_| otherwise())
}

/// x^y, from a magnitude that is right for a normal x where `is_right` holds. That must not be where it is at the
/// ends of the normal range. `anywhere` takes y, and gives the same bits wherever the magnitude is right.
fn with_everyday_bases<'g>(
    x: Float<'g>,
    y: Exponent<'g>,
    magnitude: Float<'g>,
    is_right: Bool<'g>,
    anywhere: impl FnOnce(Exponent<'g>) -> Float<'g>,
) -> Float<'g> {
    let (builder, is_in_range) = (x.builder(), is_right & y.fits());
    // The logarithm takes a base that is not normal for one just beyond the range. A whole exponent keeps it there,
    // or else is zero and gives 1, as it should. So does any exponent of 1 or more in size.
    let (ordinary, is_usable) = match y.free_sign(x) {
        Some(sign) if y.is_never_small() => (with_sign(magnitude, sign), is_in_range),
        Some(sign) => (with_sign(magnitude, sign), is_in_range & is_normal(x)),
        None if y.is_never_small() => (magnitude, is_in_range & !x.bits().lt(0)),
        None => (magnitude, is_in_range & is_positive_normal(x)),
    };
    // All constant exponents share one helper.
    let variable = y.as_variable();
    builder.mend(!is_usable, ordinary, || {
        let is_zero = x.bits().eq(0) & y.rounded().gt(least_normal(x));
        let (is_signed, signed) = match y {
            // What is in range and yet not usable has a negative base, or else the exponent is zero.
            Exponent::Real(_) if y.free_sign(x).is_none() => {
                let (is_small_integer, odd) = y.if_small_integer();
                let negative = (magnitude.bits() + odd).as_float(x.format());
                (is_usable | is_in_range & is_small_integer, negative.replaced_if(is_usable, ordinary))
            }
            _ => (is_usable, ordinary),
        };
        builder
            .redo("pow_edge", !(is_signed | is_zero), signed.replaced_if(is_zero, 0.0), || anywhere(variable))
    })
}

/// For a base that is not normal, an exponent that is huge or NaN, or a negative base and no small integer.
fn special<'g>(x: Float<'g>, y: Exponent<'g>, precision: Precision) -> Float<'g> {
    let is_negative = x.bits().lt(0) & is_normal(x) & y.parity().is_integer;
    let limit = y.with_special_cases(x, None);
    x.builder()
        .rare("pow_general", is_subnormal(x) | is_negative | !y.fits(), limit, || general(x, y, precision))
}

fn general<'g>(x: Float<'g>, y: Exponent<'g>, precision: Precision) -> Float<'g> {
    let exponent = y.for_extremes_of(x);
    let power = match precision {
        Precision::Coarse => {
            Exponential::of_product(exponent.rounded().into(), log2_coarse(x, false).into(), precision)
        }
        _ => Exponential::of_product(exponent.exact(), log2_anywhere(x), Precision::Faithful),
    };
    y.with_sign_or_nan(x, power.anywhere())
}
