//! x^n for a float x and a signed integer n of any width. Its sequences and their budgets are those of pow.rs.

use super::{
    CaseName, Description, Export, Family, Signature, Slot, Taken,
    description::{DOUBLE, SINGLE},
    pow,
};
use crate::{modes::Accuracy, numerics::exponent::Exponent};

/// Under an integer exponent, only the base 2 has a shorter sequence.
const SHORT_FORMS: &[(usize, &[&str])] = &[(1, pow::SHORT_EXPONENTS), (0, &["2"])];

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
        Export { case: "powi-i32", short_forms: SHORT_FORMS, ..Export::of_libdevice(&["powi"]) },
        Export {
            symbols: &["powi64"],
            short_forms: SHORT_FORMS,
            ..Export::of_header("powi", "powi-i64", &[SINGLE, DOUBLE])
        },
    ],
    sequence: |planner| pow::sequence(planner, |format| Exponent::Integer(planner.int(1), format)),
};
