//! What a target may offer beyond plain arithmetic, by meaning. A sequence asks for these, never for the target.

use super::Type;
use crate::format::Format;
use std::{
    fmt,
    hash::{Hash, Hasher},
};

/// One machine instruction, which no host fuses and no function attribute makes flush.
pub struct Instruction {
    /// Its inline assembly, in which `$0` is the result, `$1` the first operand and `{type}` the result's type.
    pub assembly: &'static str,
    /// What it is, if a language has a name of its own for that. A compiler can do more with such a name.
    pub builtin: Option<Builtin>,
    /// The documented error of an approximate instruction in a format. Where it is listed says in which measure.
    pub error: Option<fn(Format) -> f64>,
    /// Computes a column of results from up to three of operands.
    pub model: fn(Setup, [&[u64]; 3], &mut [u64]),
}

/// An operation that languages have a name for.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Builtin {
    /// a + b
    Sum,
    /// a - b
    Difference,
    /// a * b
    Product {
        /// Whether a spelling that may flush will do.
        may_flush: bool,
    },
    /// An f32 to the bits of a bf16, in an i32.
    NarrowingToBf16,
}

/// How a model runs.
#[derive(Clone, Copy, Debug)]
pub struct Setup {
    /// Whether the operands are f64.
    pub is_double: bool,
    /// Where an approximate instruction lands.
    pub approximation: Approximation,
}

/// Where the approximate instructions land.
#[derive(
    Clone, Copy, Debug, Default, strum::Display, strum::EnumString, Eq, PartialEq, strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
pub enum Approximation {
    /// Where the hardware's do.
    #[default]
    Hardware,
    /// At the upper end of their documented error.
    High,
    /// At the lower end.
    Low,
}

/// All that a target offers.
#[derive(Clone, Copy, Debug)]
pub struct Primitives {
    /// Arithmetic that names its rounding.
    pub unfused: Option<Unfused>,
    /// Arithmetic that keeps subnormals, even in flushing code.
    pub unflushed: Option<Unflushed>,
    /// Approximate functions.
    pub estimates: Option<Estimates>,
    /// Conversions of E8M0.
    pub scales: Option<ScaleConversions>,
    /// An f32 to the bits of a bf16 in an i32, to nearest, keeping subnormals.
    pub to_bf16: Option<&'static Instruction>,
    /// An f32 to an i32, saturating, and an i32 to an f32. Both round toward zero.
    pub truncations: Option<[&'static Instruction; 2]>,
    /// a & b on i32, which the compiler cannot see through.
    pub opaque_and: Option<&'static Instruction>,
    /// A copy of a truth value, which it cannot see through either.
    pub opaque_truth: Option<&'static Instruction>,
    /// The width of the narrowest integer product that costs no more than a wider one.
    pub narrowest_product: u32,
    /// Whether f64 arithmetic may be far slower than f32: on most GPUs it takes 64 times as long.
    pub has_slow_doubles: bool,
    /// Whether its compiler makes an address or a constant anew after every branch, unless it is pinned.
    pub needs_pins: bool,
}

/// Arithmetic that no host can fuse.
#[derive(Clone, Copy, Debug)]
pub struct Unfused {
    /// a + b
    pub sum: &'static Instruction,
    /// a - b
    pub difference: &'static Instruction,
    /// a * b
    pub product: &'static Instruction,
}

/// Arithmetic that cannot be made to flush.
#[derive(Clone, Copy, Debug)]
pub struct Unflushed {
    /// |a|
    pub abs: &'static Instruction,
    /// a * b
    pub product: &'static Instruction,
    /// a * b, rounded toward zero.
    pub product_toward_zero: &'static Instruction,
    /// a * b + c
    pub fma: &'static Instruction,
    /// a * b + c in f32, clamped to [0, 1]. NaN gives 0.
    pub fma_saturating: &'static Instruction,
    /// The greater of a and b, ignoring a NaN.
    pub max: &'static Instruction,
    /// The square root, to nearest.
    pub sqrt: &'static Instruction,
    /// f32 to f64.
    pub to_double: &'static Instruction,
    /// f64 to f32, to nearest.
    pub to_single: &'static Instruction,
}

/// Approximate functions. All but `log2` flush.
#[derive(Clone, Copy, Debug)]
pub struct Estimates {
    /// 2^a in f32. Its error is in ulp from the true value.
    pub exp2: &'static Instruction,
    /// log2(a) in f32. Its error is absolute, or relative where the result exceeds 1.
    pub log2: &'static Instruction,
    /// The same, but a subnormal counts as zero, which is shorter.
    pub log2_flushing: &'static Instruction,
    /// 1/a. Its error is relative.
    pub reciprocal: &'static Instruction,
    /// 1/sqrt(a). Its error is relative.
    pub reciprocal_root: &'static Instruction,
}

/// Conversions of E8M0, on a pair of codes in an i16.
#[derive(Clone, Copy, Debug)]
pub struct ScaleConversions {
    /// To the bits of two bf16, in an i32.
    pub decode: &'static Instruction,
    /// From a nonnegative f32: by whether it rounds up and not toward zero, then by whether overflow gives 0xFE.
    pub encode: [[&'static Instruction; 2]; 2],
}

impl Primitives {
    /// Those of a target that has nothing but plain arithmetic and an fma.
    pub const NONE: Self = Self {
        unfused: None,
        unflushed: None,
        estimates: None,
        scales: None,
        to_bf16: None,
        truncations: None,
        opaque_and: None,
        opaque_truth: None,
        narrowest_product: 8,
        has_slow_doubles: false,
        needs_pins: false,
    };
}

impl Instruction {
    /// Ends the inline assembly of every instruction, so that a later stage can tell that it is pure.
    pub const MARK: &str = " // truepow";

    /// Its assembly for a result of this type.
    pub fn text(&self, result: Type) -> String {
        self.assembly.replace("{type}", &result.to_string())
    }
}

impl PartialEq for Instruction {
    fn eq(&self, other: &Self) -> bool {
        (self.assembly, self.builtin) == (other.assembly, other.builtin)
    }
}

impl Eq for Instruction {}

impl Hash for Instruction {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.assembly.hash(state);
    }
}

impl fmt::Debug for Instruction {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.assembly)
    }
}
