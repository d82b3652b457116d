//! x^y = 2^(y log2|x|), or something shorter for a constant operand.
//!
//! A relative error e in the logarithm costs |y log2 x| ln(2) e of the result, which is largest near
//! overflow and underflow.
//!
//! <!-- budget: log2 and exp2 -->
//!
//! | Error in ulp           | f32 tables | f32 no tables | f32 `fast` | f64 tables | f64 no tables | f64 `fast` |
//! |------------------------|------------|---------------|------------|------------|---------------|------------|
//! | The logarithm, times y | 0.310      | 0.017         | 0.310      | 0.055      | 0.042         | 0.042      |
//! | The reduction          | 0.033      | 0.136         | 0.520      | 0.007      | 0.001         | 0.394      |
//! | Polynomial and table   | 0.059      | 0.075         |            | 0.003      | 0.045         | 0.045      |
//! | Their roundings        | 0.033      | 0.130         |            | 0.004      | 0.130         | 0.475      |
//! | The instruction        |            |               | 2.500      |            |               |            |
//! | The last rounding      | 0.500      | 0.500         |            | 0.500      | 0.500         | 0.500      |
//! | In all, with a margin  | 0.935      | 0.859         | 3.337      | 0.570      | 0.717         | 1.457      |
//! | With subnormal results | 0.968      | 0.930         | 3.337      | 0.785      | 0.859         | 1.457      |
//!
//! <!-- end -->
//!
//! The rare region has tiers, so that everyday operands leave early: zero goes first, a negative base
//! with a whole exponent reuses the ordinary result, and a result out of range rescales it. Only a
//! subnormal base starts again, or a huge whole exponent that is an integer or has a negative base.

use super::{
    CaseName, Description, Export, Family, Signature, Slot, Taken, exp,
    planner::{Claim, Planner, Sequence},
};
use crate::{
    format::Format,
    graph::{Float, Form},
    modes::Accuracy,
    numerics::{
        base_log::BaseLog,
        chain,
        exp2::{Exponential, accurate_product},
        exponent::Exponent,
        log2::{log2_accurate, log2_anywhere, log2_normal},
        scaling::{is_normal, is_positive_normal, least_normal, power_of_two, stand_in, with_sign},
    },
};

/// The constant exponents that get a function of their own in the exports.
pub const SHORT_EXPONENTS: &[&str] = &["1", "2", "3", "4", "-1", "-2", "0.5", "-0.5", "1.5"];
const MLIR: &str = "%r = math.powf %x, %y : {x}";

pub const POW: Description = Description {
    family: Family::Pow,
    functions: &["pow", "powf"],
    signature: Signature::Binary,
    taken: Taken::Always,
    usual_tier: Some(Accuracy::Faithful),
    manual: Some(["`math.powf`, `llvm.intr.pow`", "[Constants](#constants) get shorter sequences"]),
    cases: &[
        CaseName::new("pow", &[Slot::Named, Slot::Named], MLIR),
        CaseName {
            usual_values: &["2", "10", "10000", "0.999"],
            ..CaseName::new("{}^x", &[Slot::Constant, Slot::Named], MLIR)
        },
        CaseName {
            usual_values: &["2", "3", "4", "7", "-1", "-2", "0.5", "-0.5", "1.5", "2.2"],
            ..CaseName::new("x^{}", &[Slot::Named, Slot::Constant], MLIR)
        },
    ],
    exports: &[Export {
        short_forms: &[(1, SHORT_EXPONENTS), (0, &["2", "10", "10000"])],
        ..Export::of_libdevice(&["pow"])
    }],
    sequence: |planner| {
        let [x, y] = [0, 1].map(|index| planner.wide(index, planner.working()));
        planner.finish(power(planner, x, Exponent::Real(y)))
    },
};

/// x^y, before it is narrowed.
pub fn power<'g>(planner: &Planner<'g>, x: Float<'g>, y: Exponent<'g>) -> Sequence<Float<'g>> {
    let with_special_cases = |magnitude| y.parity().apply_special_cases(x, y.rounded(), Some(magnitude));
    let is_extreme =
        |operand: Float| operand.constant().is_some_and(|value| !value.is_finite() || value == 0.0);
    if is_extreme(x) || is_extreme(y.rounded()) || x.abs().constant() == Some(1.0) {
        return Sequence::rounded(with_special_cases(x.like(1.0)), "special values");
    }
    match (x.constant(), y) {
        (Some(2.0), Exponent::Integer(n, working)) => {
            Sequence::rounded(power_of_two(n, working, false), "bits")
        }
        // A short form would round in its own way.
        _ if planner.request.is_only_reproducible() => by_logarithm(planner, x, y),
        (Some(base), Exponent::Real(y)) => exp::power(planner, BaseLog::of(base), y)
            .map(|magnitude| if base > 0.0 { magnitude } else { with_special_cases(magnitude) }),
        _ => planner.at_tier(estimate(planner, x, y), || accurate_product(log2_accurate(x), y.exact())),
    }
}

/// The power of a base that is not constant, before any rounding test.
fn estimate<'g>(planner: &Planner<'g>, x: Float<'g>, y: Exponent<'g>) -> Sequence<Float<'g>> {
    let (format, short) = (planner.format(), y.rounded().constant().filter(|&y| chain::takes(y)));
    match (short, planner.hardware().filter(|_| format != Format::F32)) {
        // f64 holds the square of any narrower number.
        (Some(2.0), _) if planner.rounds_correctly() => Sequence::rounded(x * x, "square"),
        (Some(y), _) => match chain::shortcut(x, y) {
            Some(value) => Sequence::new(value, "constant exponent", Claim::Below(1.0)),
            None => Sequence::new(chain::power(x, y), "constant exponent", planner.claim(Claim::Proved)),
        },
        (None, Some(hardware)) => {
            Sequence::new(hardware.pow(x, y, format), "lg2.approx and ex2.approx", Claim::Below(1.0))
        }
        (None, None) => by_logarithm(planner, x, y),
    }
}

fn by_logarithm<'g>(planner: &Planner<'g>, x: Float<'g>, y: Exponent<'g>) -> Sequence<Float<'g>> {
    Sequence::new(pow(x, y, planner.may_approximate()), "log2 and exp2", planner.claim(Claim::Proved))
}

/// x^y in f32 or f64. With `approximate`, the error may reach 4 ulp.
fn pow<'g>(x: Float<'g>, y: Exponent<'g>, approximate: bool) -> Float<'g> {
    let builder = x.builder();
    if builder.form == Form::General {
        return general(x, y);
    }
    let raise = if approximate { Exponential::of_product_approximately } else { Exponential::of_product };
    let power = raise(y.rounded().into(), log2_normal(x));
    let normal = power.normal();
    // All constant exponents share one helper.
    let variable = y.as_variable();
    let edge = || {
        let y = variable;
        let is_zero = x.bits().eq(0) & y.rounded().gt(least_normal(x));
        builder.rare("pow_sign", !is_zero, x.like(0.0), || {
            let (is_small_integer, sign) = y.if_small_integer(x);
            builder.rare(
                "pow_range",
                !(is_small_integer & is_normal(x) & power.is_normal()),
                with_sign(normal, sign),
                || {
                    let is_usable =
                        (is_small_integer | !x.bits().lt(0)) & is_normal(x) & y.fits() & power.is_finite();
                    builder
                        .rare("pow_special", !is_usable, with_sign(power.anywhere(), sign), || special(x, y))
                },
            )
        })
    };
    let (ordinary, is_usable) = match y.free_sign(x) {
        Some(sign) => (with_sign(normal, sign), is_normal(x)),
        None => (normal, is_positive_normal(x)),
    };
    builder.rare("pow_edge", !(power.is_normal() & y.fits() & is_usable), ordinary, edge)
}

/// For a base that is not normal, an exponent that is huge or NaN, or a negative base and no small integer.
fn special<'g>(x: Float<'g>, y: Exponent<'g>) -> Float<'g> {
    let is_subnormal = x.abs().lt(least_normal(x)) & !stand_in(x).eq(0.0);
    let limit = y.parity().apply_special_cases(x, y.rounded(), None);
    let is_negative = x.lt(0.0) & is_normal(x) & y.parity().is_integer;
    x.builder().rare("pow_general", is_subnormal | is_negative | !y.fits(), limit, || general(x, y))
}

fn general<'g>(x: Float<'g>, y: Exponent<'g>) -> Float<'g> {
    let magnitude = Exponential::of_product(y.exact(), log2_anywhere(x)).anywhere();
    y.parity().apply_special_cases(x, y.rounded(), Some(magnitude))
}
