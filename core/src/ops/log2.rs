//! The logarithm in base 2, whose budget is in log.rs; and its floor and ceiling, which are exact.

use super::{
    CaseName, Description, Export, Family, Signature, Slot, Taken,
    description::{DOUBLE, SINGLE},
    log,
    planner::{Planner, Sequence},
};
use crate::{
    graph::{Float, Int, Value},
    modes::Accuracy,
    numerics::{
        logarithm::{Base, with_special_cases},
        scaling::{Lifted, is_positive_normal, low_word_bits, with_sign},
    },
};

pub const LOG2: Description = Description {
    family: Family::Log2,
    functions: &["log2"],
    signature: Signature::Unary,
    taken: Taken::Always,
    usual_tier: Some(Accuracy::Faithful),
    manual: Some(["`math.log2`, `llvm.intr.log2`", "[Whole only at a power of two](#logarithms-and-scales)"]),
    cases: &[CaseName::new("log2", &[Slot::Named], "%r = math.log2 %x : {x}")],
    exports: &[Export::of_libdevice(&["log2"])],
    sequence: |planner| log::sequence(planner, Base::Two),
};

/// What a pass makes of `floor(log2 x)`.
pub const FLOOR: Description = Description {
    functions: &[],
    signature: Signature::None,
    usual_tier: None,
    manual: None,
    cases: &[CaseName::new(
        "floor-log2",
        &[Slot::Named],
        "%l = math.log2 %x : {x}\n  %r = math.floor %l : {x}",
    )
    .on_wide_floats()],
    exports: &[Export::of_our_own(&["floor_log2"], "floor-log2", &[SINGLE, DOUBLE])],
    sequence: |planner| whole_log2(planner, false),
    ..LOG2
};

/// What it makes of `ceil(log2 x)`.
pub const CEILING: Description = Description {
    cases: &[CaseName::new(
        "ceil-log2",
        &[Slot::Named],
        "%l = math.log2 %x : {x}\n  %r = math.ceil %l : {x}",
    )
    .on_wide_floats()],
    exports: &[Export::of_our_own(&["ceil_log2"], "ceil-log2", &[SINGLE, DOUBLE])],
    sequence: |planner| whole_log2(planner, true),
    ..FLOOR
};

/// Less the bits of 1, a float's bits are its logarithm in fixed point, which is exact at powers of two.
fn whole_log2<'g>(planner: &Planner<'g>, is_upward: bool) -> Sequence<Value<'g>> {
    let x = planner.widened(0);
    let (format, low_bits) = (x.format(), low_word_bits(x.format()));
    let height = |size: Float<'g>| size.bits() - format.power_of_two(0);
    let exponent = |size| {
        let rounded = height(size) + if is_upward { format.fraction_mask() } else { 0 };
        (rounded >> low_bits).resize(32).shr_signed(format.fraction_bits() - low_bits)
    };
    // Just below 1, the ceiling is -0.
    let float = |n: Int<'g>| {
        with_sign(n.to_float(format), height(x) & if is_upward { format.sign_mask() } else { 0 })
    };
    let value = x.builder().redo("log2_edge", !is_positive_normal(x), float(exponent(x)), || {
        let Lifted { size, is_tiny } = Lifted::new(x);
        with_special_cases(
            x,
            float(exponent(size).replaced_if(is_tiny, exponent(size) + format.min_exponent())),
        )
    });
    planner.finish(Sequence::rounded(
        value,
        if is_upward { "its ceiling, from bits" } else { "its floor, from bits" },
    ))
}
