//! The binary exponent of x, as an i32.
//!
//! As in CUDA, a zero or a NaN gives the least integer, and an infinity the largest.

use super::{CaseName, Description, Export, Family, Signature, Slot, Taken, planner::Sequence};
use crate::{graph::Type, numerics::scaling::Normalised};

/// Neither MLIR nor LLVM has such an op, and no library has the function for vectors or for bf16.
const MLIR: &str = r#"%r = llvm.call_intrinsic "llvm.ilogb"(%x) : ({x}) -> {r}"#;

pub const ILOGB: Description = Description {
    family: Family::Ilogb,
    functions: &["ilogb"],
    signature: Signature::ToInteger,
    taken: Taken::Always,
    usual_tier: None,
    manual: Some([
        "Calls to `ilogb`; for any shape, `llvm.call_intrinsic \"llvm.ilogb\"`, which only truepow reads",
        "A zero or a NaN gives the least i32, and an infinity the largest",
    ]),
    cases: &[CaseName {
        result: Slot::Fixed(Type::Int(32)),
        ..CaseName::new("ilogb", &[Slot::Named], MLIR).on_wide_floats()
    }],
    exports: &[Export::of_libdevice(&["ilogb"])],
    sequence: |planner| {
        let x = planner.widened(0);
        let parts = Normalised::new(x);
        let extreme = x.builder().int(32, i32::MIN.into()).replaced_if(x.abs().eq(f64::INFINITY), i32::MAX);
        Sequence::rounded(extreme.replaced_if(parts.is_regular(), parts.exponent.resize(32)).0, "bits")
    },
};
