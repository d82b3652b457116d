//! The logarithm in base 10. Its budget is in log.rs.

use super::{CaseName, Description, Export, Family, Signature, Slot, Taken, log};
use crate::{modes::Accuracy, numerics::logarithm::Base};

pub const LOG10: Description = Description {
    family: Family::Log10,
    functions: &["log10"],
    signature: Signature::Unary,
    taken: Taken::IfAskedFor,
    usual_tier: Some(Accuracy::Faithful),
    manual: Some(["`math.log10`, `llvm.intr.log10`", ""]),
    cases: &[CaseName::new("log10", &[Slot::Named], "%r = math.log10 %x : {x}")],
    exports: &[Export::of_libdevice(&["log10"])],
    sequence: |planner| log::sequence(planner, Base::Ten),
};
