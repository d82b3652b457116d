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
//! | The reduction          | 0.033      | 0.001         | 0.394      | 0.005      | 0.001         | 0.394      |
//! | Polynomial and table   | 0.058      | 0.075         | 0.075      | 0.003      | 0.045         | 0.045      |
//! | Their roundings        | 0.033      | 0.130         | 0.286      | 0.004      | 0.130         | 0.475      |
//! | The last rounding      | 0.500      | 0.500         | 0.500      | 0.500      | 0.500         | 0.500      |
//! | In all, with a margin  | 0.624      | 0.707         | 1.258      | 0.513      | 0.676         | 1.416      |
//! | With subnormal results | 0.812      | 0.854         | 1.258      | 0.757      | 0.838         | 1.416      |
//!
//! <!-- end -->

use super::{
    CaseName, Description, Export, Family, Signature, Slot, Taken,
    planner::{Claim, FAST_ULP, Planner, Sequence},
};
use crate::{
    format::Format,
    graph::{Bool, Float, Form},
    modes::Accuracy,
    numerics::{
        base_log::BaseLog,
        exp2::{Exponential, accurate_product},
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
    sequence: |planner| {
        planner.finish(power(planner, BaseLog::natural(), planner.wide(0, planner.working())))
    },
};

/// b^x, before it is narrowed.
pub fn power<'g>(planner: &Planner<'g>, base: BaseLog, x: Float<'g>) -> Sequence<Float<'g>> {
    let (format, is_exp2) = (planner.format(), base == BaseLog::TWO);
    let (value, name, claim) = match planner.hardware() {
        Some(hardware) if is_exp2 => {
            (hardware.exp2(x, format), "ex2.approx", Claim::Below(hardware.exp2_error()))
        }
        Some(hardware) => (hardware.exp(x, base, format), "scaled ex2.approx", Claim::Below(FAST_ULP)),
        None => {
            let value = if planner.may_approximate() { approximately(x, base) } else { faithfully(x, base) };
            (value, if is_exp2 { "exp2" } else { "constant base" }, Claim::Proved)
        }
    };
    planner.at_tier(Sequence::new(value, name, planner.claim(claim)), || {
        accurate_product(base.words(x), x.into())
    })
}

/// b^x in f32 or f64.
pub fn faithfully(x: Float, base: BaseLog) -> Float {
    if base != BaseLog::TWO {
        let power = Exponential::of_product(x.into(), base.shortened().words(x));
        return with_edge(power.is_normal(), power.normal(), || power.anywhere());
    }
    // Attention kernels call f32 exp2 on masked scores.
    with_masks(Exponential::of(x), x.format() == Format::F32 && x.builder().primitives.has_warps)
}

/// b^x within 4 ulp. This serves softmax.
fn approximately(x: Float, base: BaseLog) -> Float {
    let power = match base {
        BaseLog::TWO => Exponential::of(x),
        _ => Exponential::of_product_approximately(x.into(), base.shortened().words(x)),
    };
    with_masks(power, x.builder().primitives.selects_masks)
}

/// With `selects`, a masked operand, such as -inf, stays on the ordinary path, which costs that two instructions.
fn with_masks(power: Exponential, selects: bool) -> Float {
    let is_masked = power.vanishes() & power.normal().builder().int(1, selects.into());
    let ordinary = if selects {
        power.is_normal().select(power.normal(), power.normal().like(0.0))
    } else {
        power.normal()
    };
    with_edge(power.is_normal() | is_masked, ordinary, || power.anywhere())
}

/// The ordinary value where that is right, and elsewhere one that is right anywhere.
pub fn with_edge<'g>(
    is_ordinary: Bool<'g>,
    ordinary: Float<'g>,
    anywhere: impl FnOnce() -> Float<'g>,
) -> Float<'g> {
    match ordinary.builder() {
        builder if builder.form == Form::General => anywhere(),
        builder => builder.rare("exp_edge", !is_ordinary, ordinary, anywhere),
    }
}
