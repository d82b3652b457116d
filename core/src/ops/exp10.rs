//! 10^x. Its budget is that of any constant base, in exp.rs.

use super::{CaseName, Description, Export, Family, Signature, Slot, Taken, exp};
use crate::{format::Format, modes::Accuracy, numerics::base_log::BaseLog};

pub const EXP10: Description = Description {
    family: Family::Exp10,
    functions: &["exp10"],
    signature: Signature::Unary,
    taken: Taken::Always,
    usual_tier: Some(Accuracy::Faithful),
    manual: Some(["`llvm.intr.exp10`", ""]),
    cases: &[
        CaseName::new("exp10", &[Slot::Named], "%r = llvm.intr.exp10(%x) : ({x}) -> {x}").on_wide_floats()
    ],
    exports: &[Export::of_libdevice(&["exp10"])],
    sequence: |planner| exp::sequence(planner, BaseLog::of(planner.builder.float(Format::F64, 10.0))),
};
