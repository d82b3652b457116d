//! 1/sqrt(x): the power -1/2, with the special values of a root. Its budget is in numerics/chain.rs.

use super::{CaseName, Description, Export, Family, Signature, Slot, Taken, pow};
use crate::{modes::Accuracy, numerics::exponent::Exponent};

pub const RSQRT: Description = Description {
    family: Family::Rsqrt,
    functions: &["rsqrt"],
    signature: Signature::Unary,
    taken: Taken::IfAskedFor,
    usual_tier: Some(Accuracy::Faithful),
    manual: Some(["`math.rsqrt`", ""]),
    cases: &[CaseName::new("rsqrt", &[Slot::Named], "%r = math.rsqrt %x : {x}")],
    exports: &[Export::of_libdevice(&["rsqrt"])],
    sequence: |planner| pow::sequence(planner, |format| Exponent::root(planner.builder, format, -2)),
};
