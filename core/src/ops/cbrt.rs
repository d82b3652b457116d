//! The cube root: the power 1/3, with an exponent of two words. Its budget is that of pow.rs.

use super::{CaseName, Description, Export, Family, Signature, Slot, Taken, pow};
use crate::{modes::Accuracy, numerics::exponent::Exponent};

pub const CBRT: Description = Description {
    family: Family::Cbrt,
    functions: &["cbrt"],
    signature: Signature::Unary,
    taken: Taken::IfAskedFor,
    usual_tier: Some(Accuracy::Faithful),
    manual: Some(["`math.cbrt`", ""]),
    cases: &[CaseName::new("cbrt", &[Slot::Named], "%r = math.cbrt %x : {x}")],
    exports: &[Export::of_libdevice(&["cbrt"])],
    sequence: |planner| pow::sequence(planner, |format| Exponent::root(planner.builder, format, 3)),
};
