//! x^y = 2^(y log2|x|), or something shorter for a constant operand.
//!
//! A relative error e in the logarithm costs |y log2 x| ln(2) e of the result, which is largest near
//! overflow and underflow.
//!
//! <!-- budget: log2 and exp2 -->
//!
//! | Error in ulp           | f32 tables | f32 no tables | f32 `fast` | f64 tables | f64 no tables | f64 `fast` |
//! |------------------------|------------|---------------|------------|------------|---------------|------------|
//! | The logarithm, times y | 0.310      | 0.101         | 0.310      | 0.196      | 0.149         | 0.149      |
//! | The reduction          | 0.055      | 0.136         | 0.520      | 0.055      | 0.001         | 0.394      |
//! | Polynomial and table   | 0.059      | 0.075         |            | 0.138      | 0.045         | 0.045      |
//! | Their roundings        | 0.033      | 0.169         |            | 0.033      | 0.169         | 0.475      |
//! | The instruction        |            |               | 2.500      |            |               |            |
//! | The last rounding      | 0.500      | 0.500         |            | 0.500      | 0.500         | 0.500      |
//! | In all, with a margin  | 0.957      | 0.982         | 3.337      | 0.922      | 0.863         | 1.564      |
//! | With subnormal results | 0.979      | 0.991         | 3.337      | 0.961      | 0.932         | 1.564      |
//!
//! <!-- end -->

use super::{
    CaseName, Description, Export, Family, Signature, Slot, Taken, exp,
    planner::{Claim, Planner, Sequence},
};
use crate::{
    format::Format,
    graph::{Float, Graph, Value},
    modes::Accuracy,
    numerics::{
        base_log::BaseLog,
        chain,
        exp2::{Precision, accurate_product},
        exponent::Exponent,
        log2::log2_accurate,
        power::{close_pow, pow},
        rounding_test::is_certain,
        scaling::power_of_two,
    },
};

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
    exports: &[Export { has_short_forms: true, ..Export::of_libdevice(&["pow"]) }],
    sequence: |planner| {
        let general = || sequence(planner, |format| Exponent::Real(planner.wide(1, format)));
        if planner.request.awaits_constant_base { of_later_constant(planner, general) } else { general() }
    },
};

/// The sequence of a constant base, for one that is not known yet. All that depends on the base alone folds once it is.
fn of_later_constant<'g>(
    planner: &Planner<'g>,
    general: impl FnOnce() -> Sequence<Value<'g>>,
) -> Sequence<Value<'g>> {
    Float(planner.argument(0)).labelled(Graph::LATER_CONSTANT);
    let x = planner.float(0);
    let is_usable = (x.bits() - 1).below(x.format().exponent_mask() - 1) & !x.bits().eq(x.like(1.0).bits());
    exp::sequence(planner, BaseLog::of(x))
        .map(|power| planner.builder.rare("pow_any", !is_usable, power, || general().value))
}

/// The power of the request's first operand. `exponent` gives the second, for a base in some format.
pub fn sequence<'g>(planner: &Planner<'g>, exponent: impl Fn(Format) -> Exponent<'g>) -> Sequence<Value<'g>> {
    // One product rounds a square correctly.
    if planner.rounds_correctly()
        && planner.format() == Format::F32
        && exponent(Format::F32).rounded().constant() == Some(2.0)
        && let Some(square) = chain::shortcut(planner.float(0), 2.0)
    {
        return planner.finish(Sequence::rounded(square, "square"));
    }
    planner.closely_or(
        |otherwise| closely(planner, exponent(Format::F32), otherwise),
        || planner.finish(power(planner, planner.wide(0, planner.working()), exponent(planner.working()))),
    )
}

/// Whether a constant operand leaves nothing to compute.
fn is_trivial(x: Float, y: Exponent) -> bool {
    let is_extreme =
        |operand: Float| operand.constant().is_some_and(|value| !value.is_finite() || value == 0.0);
    is_extreme(x) || is_extreme(y.rounded()) || x.abs().constant() == Some(1.0)
}

/// x^y rounded to f32, from two words where they are enough. None if nothing needs rounding.
fn closely<'g>(
    planner: &Planner<'g>,
    y: Exponent<'g>,
    otherwise: &dyn Fn() -> Float<'g>,
) -> Option<Float<'g>> {
    let x = planner.float(0);
    Some(match (x.constant(), y, y.rounded().constant().filter(|&y| chain::takes(y))) {
        (Some(2.0), Exponent::Integer(..), _) | (.., Some(1.0)) => return None,
        _ if is_trivial(x, y) => return None,
        (Some(base), Exponent::Real(y), _) if base > 0.0 => exp::closely(y, BaseLog::of(x), otherwise),
        (_, exponent, Some(y)) => {
            let power = chain::chain(x, y);
            let is_right = chain::is_ordinary(x, y, power.hi) & is_certain(power, chain::close_error(y), &[]);
            if let Exponent::Root(..) = exponent {
                return Some(planner.builder.redo("root_double", !is_right, power.hi, otherwise));
            }
            // The helper is long, so all exponents share one.
            let variable = Float(planner.builder.as_variable(x.like(y).0));
            planner.builder.redo("power_double", !is_right, power.hi, || {
                let y = Exponent::Real(planner.cast(variable, Format::F64, None));
                Float(planner.finish(self::power(planner, planner.wide(0, Format::F64), y)).value)
            })
        }
        _ => close_pow(x, y, otherwise),
    })
}

/// x^y, before it is narrowed.
fn power<'g>(planner: &Planner<'g>, x: Float<'g>, y: Exponent<'g>) -> Sequence<Float<'g>> {
    let with_special_cases = |magnitude| y.with_special_cases(x, Some(magnitude));
    if is_trivial(x, y) {
        return Sequence::rounded(with_special_cases(x.like(1.0)), "special values");
    }
    match (x.constant(), y) {
        (Some(2.0), Exponent::Integer(n, working)) => {
            Sequence::rounded(power_of_two(n, working, false), "bits")
        }
        // A short form would round in its own way.
        _ if planner.request.is_only_reproducible() => by_logarithm(planner, x, y),
        (Some(base), Exponent::Real(y)) => exp::power(planner, BaseLog::of(x), y).map(|magnitude| {
            if base > 0.0 { magnitude } else { with_special_cases(planner.cast(magnitude, x.format(), None)) }
        }),
        _ => planner.at_tier(estimate(planner, x, y), || accurate_product(log2_accurate(x), y.exact())),
    }
}

/// The power of a base that is not constant, before any rounding test.
fn estimate<'g>(planner: &Planner<'g>, x: Float<'g>, y: Exponent<'g>) -> Sequence<Float<'g>> {
    let (format, short) = (planner.format(), y.rounded().constant().filter(|&y| chain::takes(y)));
    match (short, planner.hardware().filter(|_| format != Format::F32)) {
        // f64 holds the square of any narrower number.
        (Some(2.0), _) if planner.rounds_correctly() => Sequence::rounded(x * x, "square"),
        (Some(value), _) => match chain::shortcut(x, value) {
            Some(value) => Sequence::new(value, "constant exponent", Claim::Below(1.0)),
            None => {
                Sequence::new(chain::power(x, y, value), "constant exponent", planner.claim(Claim::Proved))
            }
        },
        (None, Some(hardware)) => {
            Sequence::new(hardware.pow(x, y, format), "lg2.approx and ex2.approx", Claim::Below(1.0))
        }
        (None, None) => by_logarithm(planner, x, y),
    }
}

fn by_logarithm<'g>(planner: &Planner<'g>, x: Float<'g>, y: Exponent<'g>) -> Sequence<Float<'g>> {
    // A root that is representable is exact in every tier.
    let precision = match (planner.precision(), y) {
        (Precision::Fast, Exponent::Root(..)) => Precision::Faithful,
        (precision, _) => precision,
    };
    Sequence::new(pow(x, y, precision), "log2 and exp2", planner.claim(Claim::Proved))
}
