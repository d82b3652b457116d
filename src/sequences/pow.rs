//! x^y = 2^(y log2|x|), for a real or an integer y.
//!
//! A relative error e in the logarithm costs |y log2 x| ln(2) e of the result, which is largest near
//! overflow and underflow. docs/proofs.md composes the bound from the two cores.
//!
//! The rare region has tiers, so that everyday operands leave early: zero goes first, a negative base
//! reuses the ordinary result, a result out of range rescales it, and only a subnormal base starts again.

use super::exponent::Exponent;
use crate::{
    graph::{Float, Form},
    numerics::{
        exp2::Power,
        log2::{log2_anywhere, log2_normal},
        scaling::{is_normal, is_positive_normal, least_normal, stand_in, with_sign},
    },
};

/// x^y in f32 or f64. With `approximate`, the error may reach 4 ulp.
pub fn pow<'g>(x: Float<'g>, y: Exponent<'g>, approximate: bool) -> Float<'g> {
    let builder = x.builder();
    if builder.form == Form::General {
        return general(x, y);
    }
    let raise = if approximate { Power::of_product_approximately } else { Power::of_product };
    let power = raise(y.rounded().into(), log2_normal(x));
    let normal = power.normal();
    // All constant exponents share one helper.
    let variable = y.as_variable();
    let edge = || {
        let y = variable;
        let is_zero = x.bits().eq(0) & y.rounded().gt(least_normal(x));
        builder.rare("pow_sign", !is_zero, x.like(0.0), || {
            let (parity, is_usable) = (y.parity(), is_normal(x) & y.fits());
            builder.rare("pow_range", !(is_usable & power.is_normal()), parity.apply(x, normal), || {
                let rescaled = parity.apply(x, power.anywhere());
                builder.rare("pow_special", !(is_usable & power.is_finite()), rescaled, || special(x, y))
            })
        })
    };
    let (ordinary, is_usable) = match y.free_sign(x) {
        Some(sign) => (with_sign(normal, sign), is_normal(x)),
        None => (normal, is_positive_normal(x)),
    };
    builder.rare("pow_edge", !(power.is_normal() & y.fits() & is_usable), ordinary, edge)
}

/// For a base that is not normal, or an exponent that is huge or NaN.
fn special<'g>(x: Float<'g>, y: Exponent<'g>) -> Float<'g> {
    let is_subnormal = x.abs().lt(least_normal(x)) & !stand_in(x).eq(0.0);
    let limit = y.parity().apply_special_cases(x, y.rounded(), None);
    x.builder().rare("pow_general", is_subnormal | !y.fits(), limit, || general(x, y))
}

fn general<'g>(x: Float<'g>, y: Exponent<'g>) -> Float<'g> {
    let magnitude = Power::of_product(y.exact(), log2_anywhere(x)).anywhere();
    y.parity().apply_special_cases(x, y.rounded(), Some(magnitude))
}
