//! Applies an E8M0 scale. Each result is exact or rounds once, and nothing divides.

use super::{
    CaseName, Description, Export, Family, Signature, Slot, Taken,
    description::{BF16, DOUBLE, SCALE, SINGLE},
    ldexp::{ldexp, with_exponent},
    planner::{Planner, Sequence},
};
use crate::{
    format::{Format, Rounding},
    graph::{Float, Type, Value},
    modes::DenormalMode,
    numerics::{
        scale::Scale,
        scaling::{Lifted, sign, with_sign},
    },
};

const DIVIDING: CaseName = CaseName {
    usual_types: &[SINGLE, BF16],
    ..CaseName::new(
        "e8m0-divide",
        &[Slot::Named, Slot::Fixed(SCALE)],
        "%s = arith.extf %y : {y} to {x}\n  %r = arith.divf %x, %s : {x}",
    )
    .on_wide_floats()
};
const EXTENDING: CaseName = CaseName {
    takes: |ty| [SINGLE, DOUBLE].contains(&ty),
    usual_types: &[SINGLE],
    ..CaseName::new(
        "e8m0-scale",
        &[Slot::Fixed(Type::Float(Format::F16)), Slot::Fixed(SCALE)],
        "%r = arith.scaling_extf %x, %y : {x}, {y} to {r}",
    )
};

/// x / s, for a scale that is first widened to x's format.
pub const DIVISION: Description = Description {
    family: Family::E8m0,
    functions: &[],
    signature: Signature::None,
    taken: Taken::Always,
    usual_tier: None,
    manual: Some(["`arith.divf` by a widened scale", "[Below](#e8m0)"]),
    cases: &[
        CaseName { name: "e8m0-reciprocal", operands: &[Slot::One, Slot::Fixed(SCALE)], ..DIVIDING },
        DIVIDING,
    ],
    exports: &[
        Export::of_our_own(&["e8m0_reciprocal"], "e8m0-reciprocal", &[SINGLE]),
        Export::of_our_own(&["e8m0_divide"], "e8m0-divide", &[SINGLE]),
    ],
    sequence: |planner| planner.finish(Sequence::rounded(quotient(planner), "reciprocal scale")),
};

/// x s, from any formats. s is first narrowed to E8M0.
pub const EXTENSION: Description = Description {
    manual: Some(["`arith.scaling_extf`", "[Below](#e8m0)"]),
    cases: &[
        EXTENDING,
        CaseName {
            name: "e8m0-multiply",
            operands: &[Slot::Named, Slot::Fixed(SCALE)],
            usual_types: &[],
            ..EXTENDING
        },
    ],
    exports: &[Export::of_our_own(&["e8m0_multiply"], "e8m0-multiply", &[SINGLE])],
    sequence: |planner| scaled(planner, scale(planner)),
    ..DIVISION
};

/// x / s, from any formats. s is first narrowed to E8M0.
pub const TRUNCATION: Description = Description {
    manual: Some(["`arith.scaling_truncf`", "[Below](#e8m0)"]),
    cases: &[],
    exports: &[],
    sequence: |planner| scaled(planner, scale(planner).reciprocal()),
    ..DIVISION
};

fn scale<'g>(planner: &Planner<'g>) -> Scale<'g> {
    Scale::new(planner.cast(planner.float(1), Format::E8M0, None))
}

/// Widening the scale may make it zero or infinite, and the division must then do as it would with those.
fn quotient<'g>(planner: &Planner<'g>) -> Float<'g> {
    let format = planner.format();
    let (x, scale) = (planner.wide(0, format.working()), Scale::new(planner.float(1)));
    let keeps_subnormals = planner.request.denormals.of(format) == DenormalMode::default();
    let least = if keeps_subnormals { format.least_exponent() } else { format.min_exponent() };
    let mut quotient = product(x, scale.reciprocal());
    if least > Format::E8M0.min_exponent() {
        let over_zero = with_sign(Lifted::new(x).size * f64::INFINITY, sign(x));
        quotient = quotient.replaced_if(scale.exponent.lt(least), over_zero);
    }
    if format.max_exponent() < Format::E8M0.max_exponent() {
        quotient = quotient.replaced_if(scale.exponent.gt(format.max_exponent()) & !scale.is_nan, x * 0.0);
    }
    quotient
}

fn scaled<'g>(planner: &Planner<'g>, scale: Scale<'g>) -> Sequence<Value<'g>> {
    let (from, to, rounding) = (planner.float(0).format(), planner.format(), planner.request.rounding);
    // A product that overflows or is rounded as a subnormal would narrow wrongly in these cases alone.
    let must_be_exact = rounding.is_some_and(|mode| mode != Rounding::ToNearestEven)
        || to == Format::E8M0
        || (from, to) == (Format::F32, Format::BF16);
    let product = if must_be_exact {
        let has_full_range = to.exponent_bits() == Format::F32.exponent_bits();
        exact_product(
            planner.wide(0, if has_full_range { Format::F64 } else { from.working_with(to) }),
            scale,
        )
    } else {
        product(planner.wide(0, from.working_with(to)), scale)
    };
    planner.finish(Sequence::rounded(planner.cast(product, to, rounding), "scaled conversion"))
}

/// x s in f32 or f64.
fn product<'g>(x: Float<'g>, scale: Scale<'g>) -> Float<'g> {
    match (x.constant(), x.builder().primitives.unflushed) {
        (Some(1.0), _) => scale.value(x.format()),
        (_, Some(unflushed)) => x.apply(unflushed.product, &[scale.value(x.format())]),
        (_, None) => ldexp(x, scale.exponent).replaced_if(scale.is_nan, f64::NAN),
    }
}

/// x s exactly, unless that is far outside every narrower format: then another number that is.
fn exact_product<'g>(x: Float<'g>, scale: Scale<'g>) -> Float<'g> {
    let format = x.format();
    let sum = |exponent| {
        (scale.exponent.resize(format.bits()) + exponent).clamp(format.min_exponent(), format.max_exponent())
    };
    with_exponent(x, sum).replaced_if(scale.is_nan, f64::NAN)
}
