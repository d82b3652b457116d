//! Conversions between any two formats. Each is exact or rounds once, and keeps subnormals.

use super::{
    CaseName, Description, Export, Family, Operation, Signature, Slot, Taken,
    description::{BF16, SCALE, SINGLE},
    planner::Sequence,
};
use crate::format::Format;

const NARROWING: &str = "%r = arith.truncf %x{mode} : {x} to {r}";
const FROM_SINGLE: CaseName = CaseName::new("narrow", &[Slot::Fixed(SINGLE)], NARROWING);
const ENCODING: CaseName = CaseName {
    result: Slot::Fixed(SCALE),
    usual_types: &[SINGLE, BF16],
    ..CaseName::new("e8m0-encode", &[Slot::Named], NARROWING).on_wide_floats()
};

/// A conversion that hosts get right, if they have its types.
pub const OTHER: Description = Description {
    family: Family::None,
    functions: &[],
    signature: Signature::None,
    taken: Taken::Never,
    usual_tier: None,
    manual: None,
    cases: &[CaseName {
        takes: |ty| ty.format().is_some() && ty.bits() < 32,
        usual_types: &[],
        ..FROM_SINGLE
    }],
    exports: &[],
    sequence: |planner| {
        let value = planner.cast(planner.float(0), planner.format(), planner.request.rounding);
        let is_copy = planner.request.arguments[0].ty == planner.request.result;
        planner.finish(Sequence::rounded(value, if is_copy { "a copy" } else { "conversion" }))
    },
};

pub const OF_BF16: Description = Description {
    family: Family::Bf16,
    taken: Taken::InPlainCode,
    manual: Some([
        "`arith.truncf` and `llvm.fptrunc` to bf16; on a GPU also the widening to f64",
        "[Below](#bf16)",
    ]),
    cases: &[CaseName { takes: |ty| ty == BF16, usual_types: &[BF16], ..FROM_SINGLE }],
    ..OTHER
};

pub const OF_SCALE: Description = Description {
    family: Family::E8m0,
    taken: Taken::Always,
    manual: Some(["`arith.extf` and `truncf` on `f8E8M0FNU`", "[Below](#e8m0)"]),
    cases: &[
        CaseName {
            usual_types: &[SINGLE, BF16],
            ..CaseName::new("e8m0-decode", &[Slot::Fixed(SCALE)], "%r = arith.extf %x : {x} to {r}")
                .on_wide_floats()
        },
        ENCODING,
        CaseName { name: "e8m0-encode-{}", usual_values: &["upward", "nearest"], ..ENCODING },
    ],
    exports: &[
        Export::of_our_own(&["e8m0_decode"], "e8m0-decode", &[SINGLE]),
        Export::of_our_own(&["e8m0_encode"], "e8m0-encode", &[SINGLE]),
        Export::of_our_own(&["e8m0_encode_nearest"], "e8m0-encode-nearest", &[SINGLE]),
        Export::of_our_own(&["e8m0_encode_upward"], "e8m0-encode-upward", &[SINGLE]),
        Export {
            saturates: true,
            ..Export::of_our_own(&["e8m0_encode_upward_saturating"], "e8m0-encode-upward", &[SINGLE])
        },
    ],
    ..OTHER
};

impl Operation {
    /// The conversion from one format to another.
    pub fn cast(from: Option<Format>, to: Option<Format>) -> Self {
        match (from, to) {
            (Some(Format::E8M0), _) | (_, Some(Format::E8M0)) => Self::ScaleCast,
            (Some(from), Some(Format::BF16)) if from.bits() > 16 => Self::Bf16Cast,
            (Some(Format::BF16), Some(Format::F64)) => Self::Bf16Cast,
            _ => Self::Cast,
        }
    }

    /// Whether it is a conversion.
    pub fn is_cast(self) -> bool {
        matches!(self, Self::Cast | Self::Bf16Cast | Self::ScaleCast)
    }
}
