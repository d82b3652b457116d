//! x^n for a float x and a signed integer n of any width. Its sequences and their budgets are those of pow.rs.

use super::{
    CaseName, Description, Export, Family, Signature, Slot, Taken,
    description::{DOUBLE, SINGLE},
    pow,
};
use crate::{modes::Accuracy, numerics::exponent::Exponent};

pub const POWI: Description = Description {
    family: Family::Powi,
    functions: &["powi", "fpowi", "pown"],
    signature: Signature::WithInteger,
    taken: Taken::Always,
    usual_tier: Some(Accuracy::Faithful),
    manual: Some(["`math.fpowi`, `llvm.intr.powi`", "Any exponent width. Parity comes from the integer."]),
    cases: &[CaseName {
        usual_values: &["32", "64"],
        ..CaseName::new("powi-i{}", &[Slot::Named, Slot::Integer], "%r = math.fpowi %x, %y : {x}, {y}")
    }],
    exports: &[
        Export { case: "powi-i32", has_short_forms: true, ..Export::of_libdevice(&["powi"]) },
        Export {
            symbols: &["powi64"],
            has_short_forms: true,
            ..Export::of_header("powi", "powi-i64", &[SINGLE, DOUBLE])
        },
    ],
    sequence: |planner| pow::sequence(planner, |format| Exponent::Integer(planner.int(1), format)),
};
