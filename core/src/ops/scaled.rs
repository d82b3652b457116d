//! x s and x / s, where a pass knows the float s to be a scale: a power of two, or else +0, infinity or NaN.
//!
//! The result is IEEE's, even in code that flushes x, s or the result. This is the program's own arithmetic, so no
//! denormal mode applies to it.

use super::{
    CaseName, Description, Family, Signature, Slot, Taken,
    ldexp::with_exponent,
    planner::{Planner, Sequence},
};
use crate::{
    format::Format,
    graph::{Float, Type, Value},
    numerics::scaling::{
        Lifted, Normalised, exponent_field, flush, is_normal, is_zero, power_of_two, sign, with_sign,
    },
};

/// The case of an op of arith, with 2^n for the scale.
macro_rules! case {
    ($name:literal, $op:literal) => {
        CaseName::new(
            $name,
            &[Slot::Named, Slot::Fixed(Type::Int(32))],
            concat!(
                "%n = arith.sitofp %y : {y} to {x}\n  %s = math.exp2 %n : {x}\n  %r = arith.",
                $op,
                " %x, %s : {x}"
            ),
        )
        .on_wide_floats()
    };
}

pub const PRODUCT: Description = Description {
    family: Family::E8m0,
    functions: &[],
    signature: Signature::None,
    taken: Taken::Always,
    usual_tier: None,
    manual: Some([
        "`arith.mulf`, `arith.divf`, `llvm.fmul` and `llvm.fdiv` by a scale",
        "[Below](#logarithms-and-scales)",
    ]),
    cases: &[case!("times-2^int", "mulf")],
    exports: &[],
    sequence: |planner| apply(planner, Use::Factor),
};

/// For a scale whose reciprocal is finite, as that of every E8M0 is.
pub const QUOTIENT: Description =
    Description { manual: None, cases: &[], sequence: |planner| apply(planner, Use::Divisor), ..PRODUCT };

/// For any scale.
pub const WIDE_QUOTIENT: Description = Description {
    cases: &[case!("over-2^int", "divf")],
    sequence: |planner| apply(planner, Use::AnyDivisor),
    ..QUOTIENT
};

#[derive(Clone, Copy, PartialEq)]
enum Use {
    Factor,
    Divisor,
    AnyDivisor,
}

/// A case's second operand is the scale's exponent.
fn apply<'g>(planner: &Planner<'g>, role: Use) -> Sequence<Value<'g>> {
    let format = planner.format();
    let scale = match planner.request.arguments[1].ty {
        Type::Float(_) => Float(planner.argument(1)),
        Type::Int(_) => {
            flush(power_of_two(planner.int(1), format, false), planner.request.denormals.of(format).output)
        }
    };
    let [x, scale] =
        [Float(planner.argument(0)), scale].map(|operand| planner.cast(operand, format.working(), None));
    let value = match (x.builder().primitives.unflushed, role) {
        (Some(unflushed), Use::Factor) => x.apply(unflushed.product, &[scale]),
        (Some(unflushed), Use::AnyDivisor) if format != Format::F16 => {
            // A subnormal scale is raised first, and x with it. If that overflows, so does the quotient.
            let lift = x
                .like(1.0)
                .replaced_if(exponent_field(scale).eq(0), f64::from(x.format().fraction_bits()).exp2());
            let [x, scale] = [x, scale].map(|operand| operand.apply(unflushed.product, &[lift]));
            x.apply(unflushed.product, &[reciprocal(scale)])
        }
        (Some(unflushed), _) => x.apply(unflushed.product, &[reciprocal(scale)]),
        (None, _) => {
            // Had an operand been flushed, the result would be zero, infinite or NaN.
            let plain = if role == Use::Factor { x * scale } else { x / scale };
            let is_right = is_normal(plain) | is_zero(x) & plain.eq(0.0);
            x.builder().redo("scale_edge", !is_right, plain, || in_integers(x, scale, role))
        }
    };
    Sequence::rounded(planner.nearest(value).0, "scale")
}

/// 1 / s, for a scale that is at least half of the least normal number, or is zero, infinite or NaN.
fn reciprocal(scale: Float) -> Float {
    let (format, bits) = (scale.format(), scale.bits());
    let (infinity, largest) = (format.exponent_mask(), format.power_of_two(format.max_exponent()));
    // The reciprocal of the largest scale is the subnormal of one leading bit.
    let regular = (bits.like(largest) - (bits & infinity)).max(1i64 << (format.fraction_bits() - 1));
    let extreme = bits.replaced_if(bits.below(infinity + 1), bits ^ infinity);
    extreme.replaced_if((bits - 1).below(infinity - 1), regular).as_float(format)
}

fn in_integers<'g>(x: Float<'g>, scale: Float<'g>, role: Use) -> Float<'g> {
    let parts = Normalised::new(scale);
    let (exponent, factor) =
        if role == Use::Factor { (parts.exponent, scale) } else { (-parts.exponent, reciprocal(scale)) };
    let extreme = with_sign(Lifted::new(x).size * factor, sign(x));
    parts.is_regular().select(with_exponent(x, |own| own + exponent), extreme)
}
