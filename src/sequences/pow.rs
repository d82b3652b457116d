//! x^y = 2^(y log2|x|), for a real or an integer y.
//!
//! A relative error e in the logarithm costs |y log2 x| ln(2) e of the result, which is largest near
//! overflow and underflow. docs/accuracy.md composes the bound from the two cores.
//!
//! The rare region has three tiers, so that everyday operands leave early: negative and zero bases
//! reuse the ordinary result, results out of range rescale it, and only a subnormal base starts again.

use super::exponent::Exponent;
use crate::{
    graph::{Float, Form},
    numerics::{
        exp2::Power,
        log2::{log2_anywhere, log2_normal},
        scaling::{least_normal, stand_in},
    },
};

/// x^y in f32 or f64. With `approximate`, an f32 on NVPTX takes 2^z from the hardware.
pub fn pow<'g>(x: Float<'g>, y: Exponent<'g>, approximate: bool) -> Float<'g> {
    let builder = x.builder();
    if builder.form == Form::General {
        return general(x, y);
    }
    let raise = if approximate { Power::of_product_approximately } else { Power::of_product };
    let power = raise(y.rounded().into(), log2_normal(x));
    let normal = power.normal();
    let is_ordinary =
        |base: Float<'g>| power.is_normal() & base.ge(least_normal(x)) & base.lt(f64::INFINITY) & y.fits();

    let any_sign = || {
        let parity = y.parity();
        builder.rare("pow_edge", !is_ordinary(x.abs()), parity.apply(x, normal), || {
            let rescaled = parity.apply_special_cases(x, y.rounded(), power.anywhere());
            let is_subnormal = x.abs().lt(least_normal(x)) & !stand_in(x).eq(0.0);
            builder.rare("pow_general", is_subnormal | !y.fits(), rescaled, || general(x, y))
        })
    };
    if y.parity().is_known_integer() {
        any_sign()
    } else {
        builder.rare("pow_edge", !is_ordinary(x), normal, any_sign)
    }
}

fn general<'g>(x: Float<'g>, y: Exponent<'g>) -> Float<'g> {
    let magnitude = Power::of_product(y.exact(), log2_anywhere(x)).anywhere();
    y.parity().apply_special_cases(x, y.rounded(), magnitude)
}
