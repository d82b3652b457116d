//! 2^x, for a real or an integer x.
//!
//! x = n + f exactly, so the error is that of the exp2 core alone. That leaves f32 room for Horner's
//! rule with no second word. At `fast`, a target's approximate instruction serves f32 instead.
//!
//! <!-- budget: exp2 -->
//!
//! | Error in ulp           | f32   | f64 tables | f64 no tables | f64 `fast` |
//! |------------------------|-------|------------|---------------|------------|
//! | Polynomial and table   | 0.075 | 0.138      | 0.045         | 0.138      |
//! | Their roundings        | 0.286 | 0.033      | 0.101         | 0.033      |
//! | The last rounding      | 0.500 | 0.500      | 0.500         | 0.500      |
//! | In all, with a margin  | 0.863 | 0.671      | 0.647         | 0.671      |
//! | With subnormal results | 0.932 | 0.836      | 0.824         | 0.836      |
//!
//! <!-- end -->

use super::{
    CaseName, Description, Export, Family, Signature, Slot, Taken,
    description::{DOUBLE, SINGLE},
    exp,
    planner::{Claim, Planner, Sequence},
};
use crate::{
    graph::{Float, Type, Value},
    modes::{Accuracy, Flush},
    numerics::{
        base_log::BaseLog,
        exp2::Exponential,
        nearest::Nearest,
        rounding_test,
        scaling::{power_of_two, unclamped_power_of_two},
    },
};

pub const EXP2: Description = Description {
    family: Family::Exp2,
    functions: &["exp2"],
    signature: Signature::Unary,
    taken: Taken::Always,
    usual_tier: Some(Accuracy::Faithful),
    manual: Some(["`math.exp2`, `llvm.intr.exp2`", "Exact at integers"]),
    cases: &[CaseName::new("exp2", &[Slot::Named], "%r = math.exp2 %x : {x}")],
    exports: &[Export::of_libdevice(&["exp2"])],
    sequence: exp2,
};

/// What a pass makes of `exp2(sitofp n)`, in a format of 16 bits or more.
pub const OF_INTEGER: Description = Description {
    family: Family::Exp2,
    functions: &[],
    signature: Signature::None,
    taken: Taken::Always,
    usual_tier: None,
    manual: None,
    cases: &[CaseName::new(
        "2^int",
        &[Slot::Fixed(Type::Int(32))],
        "%n = arith.sitofp %x : {x} to {r}\n  %r = math.exp2 %n : {r}",
    )
    .on_wide_floats()],
    exports: &[],
    sequence: |planner| {
        Sequence::rounded(power_of_two(planner.int(0), planner.format(), flushes(planner)).0, "bits")
    },
};

/// What it makes of `exp2` of any other whole number. For a fraction, this gives 2 to the nearest one.
pub const OF_WHOLE: Description = Description {
    cases: &[CaseName {
        usual_types: &[SINGLE, DOUBLE],
        ..CaseName::new("2^whole", &[Slot::Named], "%n = math.roundeven %x : {x}\n  %r = math.exp2 %n : {x}")
            .on_wide_floats()
    }],
    exports: &[Export::of_our_own(&["exp2_whole"], "2^whole", &[SINGLE, DOUBLE])],
    sequence: |planner| {
        let x = planner.widened(0);
        let (format, lowest) = (x.format(), x.format().least_exponent() as f64 - 1.0);
        // A NaN is clamped too: a shift by its bits would be undefined in C++.
        let (raised, highest) = (x.replaced_if(!x.gt(lowest), lowest), format.max_exponent() as f64 + 1.0);
        let n = Nearest::new(raised.replaced_if(raised.gt(highest), highest), None, 0).whole();
        planner.finish(Sequence::rounded(
            unclamped_power_of_two(n, format, false).replaced_if(x.is_nan(), f64::NAN),
            "bits",
        ))
    },
    ..OF_INTEGER
};

fn flushes(planner: &Planner) -> bool {
    planner.request.denormals.of(planner.format()).output != Flush::Ieee
}

fn exp2<'g>(planner: &Planner<'g>) -> Sequence<Value<'g>> {
    if !flushes(planner) {
        return exp::sequence(planner, BaseLog::two(planner.builder));
    }
    // Flushing is built in, where it saves work. A subnormal operand gives 1 either way.
    let x = Float(planner.argument(0));
    planner.closely_or(
        |otherwise| Some(exp::closely(x, BaseLog::two(planner.builder), otherwise)),
        || flushing(planner, planner.cast(x, planner.working(), None)).map(|value| planner.nearest(value).0),
    )
}

/// 2^x, but zero where that is subnormal.
fn flushing<'g>(planner: &Planner<'g>, x: Float<'g>) -> Sequence<Float<'g>> {
    let format = planner.format();
    let underflows = || x.lt(format.min_exponent() as f64);
    if let Some(hardware) = planner.hardware() {
        let claim = planner.claim(Claim::Below(hardware.exp2_error()));
        return Sequence::new(hardware.exp2_flushing(x, format), "ex2.approx, flushing", claim);
    }
    if planner.rounds_correctly() {
        let settled = rounding_test::settle(
            exp::in_software(x, BaseLog::two(planner.builder), planner.precision()),
            format,
            false,
            || x.into(),
        );
        return Sequence::rounded(
            settled.replaced_if(underflows(), 0.0),
            "f64 and a rounding test, flushing",
        );
    }
    let value = if format.min_exponent() == x.format().min_exponent() {
        let power = Exponential::of(x, planner.precision());
        let edge = || power.normal_or_above().replaced_if(underflows(), 0.0);
        exp::with_masks(power.normal(), power.is_normal(), underflows, edge)
    } else {
        exp::in_software(x, BaseLog::two(planner.builder), planner.precision()).replaced_if(underflows(), 0.0)
    };
    Sequence::new(value, "exp2, flushing", planner.claim(Claim::Proved))
}
