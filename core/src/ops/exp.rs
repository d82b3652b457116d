//! e^x, and b^x for any other constant base.
//!
//! log2(b) is found in two words while compiling, so nearly all of the error is that of the exp2 core.
//! At `fast`, a target's approximate instruction serves f32: numerics/approximate.rs has that budget.
//!
//! <!-- budget: constant base -->
//!
//! | Error in ulp           | f32 tables | f32 no tables | f32 `fast` | f64 tables | f64 no tables | f64 `fast` |
//! |------------------------|------------|---------------|------------|------------|---------------|------------|
//! | The logarithm, times y | 0.001      | 0.001         | 0.001      | 0.001      | 0.001         | 0.001      |
//! | The reduction          | 0.033      | 0.001         | 0.394      | 0.033      | 0.001         | 0.394      |
//! | Polynomial and table   | 0.058      | 0.075         | 0.075      | 0.138      | 0.045         | 0.045      |
//! | Their roundings        | 0.033      | 0.169         | 0.286      | 0.033      | 0.169         | 0.475      |
//! | The last rounding      | 0.500      | 0.500         | 0.500      | 0.500      | 0.500         | 0.500      |
//! | In all, with a margin  | 0.624      | 0.746         | 1.258      | 0.705      | 0.715         | 1.416      |
//! | With subnormal results | 0.812      | 0.873         | 1.258      | 0.853      | 0.858         | 1.416      |
//!
//! <!-- end -->

use super::{
    CaseName, Description, Export, Family, Signature, Slot, Taken,
    planner::{Claim, FAST_ULP, Planner, Sequence},
};
use crate::{
    format::Format,
    graph::{Bool, Float, Value},
    modes::Accuracy,
    numerics::{
        base_log::BaseLog,
        exp2::{Exponential, Precision, accurate_product},
        exp2_close::{CLOSE_EXP2_ERROR, CloseExponential},
        rounding_test::is_certain,
        scaling::with_underflow,
    },
};

pub const EXP: Description = Description {
    family: Family::Exp,
    functions: &["exp"],
    signature: Signature::Unary,
    taken: Taken::IfAskedFor,
    // It has no exact case to lose.
    usual_tier: Some(Accuracy::Fast),
    manual: Some(["`math.exp`, `llvm.intr.exp`", ""]),
    cases: &[CaseName::new("exp", &[Slot::Named], "%r = math.exp %x : {x}")],
    exports: &[Export::of_libdevice(&["exp"])],
    sequence: |planner| sequence(planner, BaseLog::named(planner.builder, "log2_e.f64")),
};

/// b^x, where x is the request's last operand.
pub fn sequence<'g>(planner: &Planner<'g>, base: BaseLog<'g>) -> Sequence<Value<'g>> {
    let last = planner.request.arguments.len() - 1;
    planner.closely_or(
        |otherwise| Some(closely(planner.float(last), base, otherwise)),
        || planner.finish(power(planner, base, planner.wide(last, planner.working()))),
    )
}

/// b^x rounded to f32, from two words where they are enough.
pub fn closely<'g>(x: Float<'g>, base: BaseLog<'g>, otherwise: &dyn Fn() -> Float<'g>) -> Float<'g> {
    let close = CloseExponential::new(x.into(), (!base.is_two()).then(|| base.words(x)));
    let is_right = close.is_in_reach() & is_certain(close.power, CLOSE_EXP2_ERROR, &[]);
    with_masks(close.power.hi, is_right, || close.nearest.vanishes(), otherwise)
}

/// b^x, before it is narrowed.
pub fn power<'g>(planner: &Planner<'g>, base: BaseLog<'g>, x: Float<'g>) -> Sequence<Float<'g>> {
    let (format, is_exp2) = (planner.format(), base.is_two());
    let (value, name, claim) = match planner.hardware() {
        Some(hardware) if is_exp2 => (
            hardware.exp2(x, planner.destination.format().unwrap_or(format)),
            "ex2.approx",
            Claim::Below(hardware.exp2_error()),
        ),
        Some(hardware) => (hardware.exp(x, base, format), "scaled ex2.approx", Claim::Below(FAST_ULP)),
        None if planner.precision() == Precision::Coarse => {
            (coarsely(x, base, format), "clamped exp2", Claim::Proved)
        }
        None => (
            in_software(x, base, planner.precision()),
            if is_exp2 { "exp2" } else { "constant base" },
            Claim::Proved,
        ),
    };
    planner.at_tier(Sequence::new(value, name, planner.claim(claim)), || {
        accurate_product(base.words(x), x.into())
    })
}

/// b^x for a result in a format of 16 bits or fewer. A clamp leaves it so short that it needs no branch.
fn coarsely<'g>(x: Float<'g>, base: BaseLog<'g>, format: Format) -> Float<'g> {
    let z = if base.is_two() { x } else { x * base.words(x).hi };
    let (lowest, highest) = (format.least_exponent() as f64 - 2.0, format.max_exponent() as f64 + 1.0);
    let raised = z.replaced_if(z.lt(lowest), lowest);
    let bits = Exponential::of(raised.replaced_if(raised.gt(highest), highest), Precision::Coarse).bits();
    if format != Format::BF16 {
        return bits.as_float(Format::F32).replaced_if(z.is_nan(), f64::NAN);
    }
    // A faithful result may break a tie either way, and downward takes one sum.
    let dropped = Format::F32.bits() - format.bits();
    let rounded = with_underflow(bits, Format::F32).bits() + ((1 << (dropped - 1)) - 1);
    // With a constant for the NaN, LLVM would select between bf16 values, which x86 does a lane at a time.
    let nan = z.bits() | Format::F32.nan().expect("f32 has one");
    (rounded.replaced_if(z.is_nan(), nan) >> dropped).resize(format.bits()).as_float(format)
}

/// b^x in f32 or f64.
pub fn in_software<'g>(x: Float<'g>, base: BaseLog<'g>, precision: Precision) -> Float<'g> {
    let power = match base.is_two() {
        true => Exponential::of(x, precision),
        false => Exponential::of_product(x.into(), base.shortened().words(x), precision),
    };
    with_masks(power.normal(), power.is_normal(), || power.vanishes(), || power.anywhere())
}

/// `ordinary` where it is right, and else `anywhere`. Attention and softmax take the power of masked scores, such as
/// -inf, so a result that vanishes needs no call.
pub fn with_masks<'g>(
    ordinary: Float<'g>,
    is_right: Bool<'g>,
    vanishes: impl FnOnce() -> Bool<'g>,
    anywhere: impl FnOnce() -> Float<'g>,
) -> Float<'g> {
    let builder = ordinary.builder();
    builder.mend(!is_right, ordinary, || {
        builder.redo("exp_edge", !(is_right | vanishes()), ordinary.replaced_if(!is_right, 0.0), anywhere)
    })
}
