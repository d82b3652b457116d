//! The natural logarithm, and what all logarithms share.
//!
//! No tier is shorter than `faithful`, as each must be exact where the result is representable. The f32 sequences
//! are swept. In f64, the logarithm in base 2 has two words, and a constant of two words changes the base:
//!
//! <!-- budget: logarithm -->
//!
//! | Error in ulp            | f64 tables | f64 no tables | f64 `fast` |
//! |-------------------------|------------|---------------|------------|
//! | The logarithm in base 2 | 0.091      | 0.001         | 0.091      |
//! | The change of base      | 0.001      | 0.001         | 0.001      |
//! | The last rounding       | 0.500      | 0.500         | 0.500      |
//! | In all, with a margin   | 0.592      | 0.502         | 0.592      |
//! | With subnormal results  | 0.796      | 0.751         | 0.796      |
//!
//! <!-- end -->

use super::{
    CaseName, Description, Export, Family, Signature, Slot, Taken,
    planner::{Claim, Planner, Sequence},
};
use crate::{
    format::Format,
    graph::Value,
    modes::Accuracy,
    numerics::logarithm::{Base, close_logarithm, logarithm, logarithm_to_round},
};

pub const LOG: Description = Description {
    family: Family::Log,
    functions: &["log"],
    signature: Signature::Unary,
    taken: Taken::IfAskedFor,
    usual_tier: Some(Accuracy::Faithful),
    manual: Some(["`math.log`, `llvm.intr.log`", ""]),
    cases: &[CaseName::new("log", &[Slot::Named], "%r = math.log %x : {x}")],
    exports: &[Export::of_libdevice(&["log"])],
    sequence: |planner| sequence(planner, Base::E),
};

/// The logarithm of the request's operand.
pub fn sequence<'g>(planner: &Planner<'g>, base: Base) -> Sequence<Value<'g>> {
    let plain = || {
        let (x, format) = (planner.wide(0, planner.working()), planner.format());
        planner.finish(match (planner.hardware().filter(|_| format != Format::F32), format) {
            (Some(hardware), _) => {
                let log = hardware.log2(x, format);
                let value =
                    if base == Base::Two { log } else { log * base.of_two(planner.builder).words(x).hi };
                Sequence::new(value, "lg2.approx", Claim::Below(1.0))
            }
            _ if planner.rounds_correctly() => {
                Sequence::rounded(logarithm_to_round(x, base), "two f64 words")
            }
            (_, Format::F64) if base == Base::Two => {
                Sequence::new(logarithm(x, base), "logarithm", Claim::ProvedBeforeStep)
            }
            (_, Format::F64) => Sequence::new(logarithm(x, base), "logarithm", Claim::Proved),
            _ => Sequence::new(logarithm(x, base), "logarithm", Claim::Below(1.0)),
        })
    };
    planner.closely_or(|otherwise| Some(close_logarithm(planner.float(0), base, otherwise)), plain)
}
