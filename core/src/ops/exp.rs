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
//! | The reduction          | 0.005      | 0.001         | 0.394      | 0.005      | 0.001         | 0.394      |
//! | Polynomial and table   | 0.032      | 0.075         | 0.075      | 0.003      | 0.045         | 0.045      |
//! | Their roundings        | 0.004      | 0.130         | 0.286      | 0.004      | 0.130         | 0.475      |
//! | The last rounding      | 0.500      | 0.500         | 0.500      | 0.500      | 0.500         | 0.500      |
//! | In all, with a margin  | 0.541      | 0.707         | 1.258      | 0.513      | 0.676         | 1.416      |
//! | With subnormal results | 0.771      | 0.854         | 1.258      | 0.757      | 0.838         | 1.416      |
//!
//! <!-- end -->

use super::{
    CaseName, Description, Export, Family, Signature, Slot, Taken,
    planner::{Claim, FAST_ULP, Planner, Sequence},
};
use crate::{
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
    let power = match base {
        BaseLog::TWO => Exponential::of(x),
        _ => Exponential::of_product(x.into(), base.shortened().words(x)),
    };
    with_edge(power.is_normal(), power.normal(), || power.anywhere())
}

/// b^x within 4 ulp. This serves softmax, so a masked operand may stay on the ordinary path.
fn approximately(x: Float, base: BaseLog) -> Float {
    let power = match base {
        BaseLog::TWO => Exponential::of(x),
        _ => Exponential::of_product_approximately(x.into(), base.shortened().words(x)),
    };
    let is_masked =
        if x.builder().primitives.selects_masks { power.vanishes() } else { x.builder().int(1, 0) };
    with_edge(power.is_normal() | is_masked, power.normal().replaced_if(is_masked, 0.0), || power.anywhere())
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
