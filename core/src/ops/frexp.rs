//! x as a fraction between 1/2 and 1 in size, times a power of two. Both parts are exact.
//!
//! Zeros, infinities and NaNs are their own fractions, and have the exponent 0.

use super::{
    CaseName, Description, Export, Family, Signature, Slot, Taken, description::WIDE, ldexp::with_exponent,
    planner::Sequence,
};
use crate::{graph::Type, numerics::scaling::Normalised};

/// Gives one part of the intrinsic's result.
macro_rules! part {
    ($index:literal) => {
        concat!(
            r#"%pair = llvm.call_intrinsic "llvm.frexp"(%x) : ({x}) -> !llvm.struct<({x}, {i32})>"#,
            "\n  %r = llvm.extractvalue %pair[",
            $index,
            "] : !llvm.struct<({x}, {i32})>"
        )
    };
}

pub const FRACTION: Description = Description {
    family: Family::Frexp,
    functions: &["frexp"],
    signature: Signature::Split,
    taken: Taken::Always,
    usual_tier: None,
    manual: Some(["`llvm.intr.frexp`", "The exponent of a zero, an infinity or a NaN is 0"]),
    cases: &[CaseName::new("frexp-fraction", &[Slot::Named], part!(0)).on_wide_floats()],
    exports: &[Export {
        symbols: &["frexp_fraction"],
        ..Export::of_header("frexp_fraction", "frexp-fraction", WIDE)
    }],
    sequence: |planner| {
        planner.finish(Sequence::rounded(
            with_exponent(planner.widened(0), |exponent| exponent.like(-1)),
            "bits",
        ))
    },
};

/// The other part.
pub const EXPONENT: Description = Description {
    functions: &[],
    signature: Signature::None,
    manual: None,
    cases: &[CaseName {
        result: Slot::Fixed(Type::Int(32)),
        ..CaseName::new("frexp-exponent", &[Slot::Named], part!(1)).on_wide_floats()
    }],
    exports: &[Export {
        symbols: &["frexp_exponent"],
        ..Export::of_header("frexp_exponent", "frexp-exponent", WIDE)
    }],
    sequence: |planner| {
        let parts = Normalised::new(planner.widened(0));
        let exponent = (parts.exponent + 1).replaced_if(!parts.is_regular(), 0);
        Sequence::rounded(exponent.resize(planner.request.result.bits()).0, "bits")
    },
    ..FRACTION
};
