//! The names under which libraries and LLVM have truepow's operations.

use crate::{
    format::Format,
    ops::{Operation, Signature},
};

/// A function that computes one of the operations.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Callee {
    /// What it computes.
    pub operation: Operation,
    /// The format that its name states, if truepow has that one.
    pub format: Option<Format>,
    /// Whether the name is C's, which a program may use for a function of its own.
    pub is_plain: bool,
    /// Whether it is an approximation, as `__nv_fast_powf` is.
    pub is_approximation: bool,
    /// Why truepow has no sequence for it.
    pub obstacle: Option<&'static str>,
}

/// The type of a call's operand or result, in any IR. `S` tells shapes apart, and a scalar has none.
#[derive(Clone, Debug, PartialEq)]
pub enum Passed<S> {
    /// Floats, with their format if truepow has that one.
    Float(Option<Format>, Option<S>),
    /// Integers of this width.
    Integer(u32, Option<S>),
    /// An address.
    Pointer,
    /// A struct.
    Fields(Vec<Self>),
    /// Anything else.
    Other,
}

impl Callee {
    /// Whether a call has the types that the name stands for. Nothing else verifies that.
    pub fn takes<S: PartialEq>(self, operands: &[Passed<S>], result: &Passed<S>) -> bool {
        use Passed::{Fields, Float, Integer, Pointer};
        let Some((x @ Float(format, shape), others)) = operands.split_first() else { return false };
        self.format.is_none_or(|named| *format == Some(named))
            && match (self.operation.description().signature, others, result) {
                (Signature::Unary, [], _) => result == x,
                (Signature::Binary, [y], _) => result == x && y == x,
                (Signature::WithInteger, [Integer(_, of_n)], _) => {
                    result == x && (of_n.is_none() || of_n == shape)
                }
                (Signature::ToInteger, [], Integer(32, of_result)) => of_result == shape,
                (Signature::Split, [Pointer], _) => result == x && shape.is_none(),
                (Signature::Split, [], Fields(parts)) => {
                    matches!(&parts[..], [fraction, Integer(_, of_n)] if fraction == x && of_n == shape)
                }
                _ => false,
            }
    }

    /// Reads a symbol of libdevice, ROCm's OCML, LLVM, its runtime, or the C library.
    pub fn parse(symbol: &str) -> Option<Self> {
        if let Some(name) = symbol.strip_prefix("__nv_") {
            let exact = name.strip_prefix("fast_");
            Some(Self { is_approximation: exact.is_some(), ..Self::with_suffix(exact.unwrap_or(name))? })
        } else if let Some(name) = symbol.strip_prefix("__ocml_") {
            Self::of_ocml(name)
        } else if let Some(name) = symbol.strip_prefix("llvm.") {
            Self::of_llvm(name)
        } else if let Some(name) = symbol.strip_prefix("_Z") {
            Some(Self {
                obstacle: Some("its name is mangled; run truepow before ops become such calls"),
                ..Self::of_mangled(name)?
            })
        } else if let Some(name) = symbol.strip_prefix("__") {
            match name {
                "powisf2" => Self::new("powi", Some(Format::F32)),
                "powidf2" => Self::new("powi", Some(Format::F64)),
                _ => Self::with_suffix(name.strip_suffix("_finite")?),
            }
        } else {
            Some(Self { is_plain: true, ..Self::with_suffix(symbol)? })
        }
    }

    fn new(stem: &str, format: Option<Format>) -> Option<Self> {
        let (stem, obstacle) = match stem {
            "pow10" => ("exp10", None),
            "powr" => ("pow", Some("powr has special cases of its own; call pow in its place")),
            "scalb" => ("ldexp", Some("its exponent is a float; call ldexp in its place")),
            "cpow" | "cexp" => {
                (&stem[1..], Some("its operands are complex; write it with the complex dialect"))
            }
            _ => (stem, None),
        };
        let operation = Operation::named(stem)
            .filter(|operation| operation.description().signature != Signature::None)?;
        Some(Self { operation, format, is_plain: false, is_approximation: false, obstacle })
    }

    /// A function of a vector library, as in `GVdN8vv_powf`, or of OpenCL, as in `3powff`.
    fn of_mangled(name: &str) -> Option<Self> {
        if name.starts_with("GV") {
            return Self::with_suffix(name.split_once('_')?.1);
        }
        let (length, rest) = name.split_at(name.find(|letter: char| !letter.is_ascii_digit())?);
        Self::new(rest.get(..length.parse().ok()?)?.trim_start_matches("__spirv_ocl_"), None)
    }

    /// A name with one of C's suffixes for the type.
    fn with_suffix(name: &str) -> Option<Self> {
        let [half, single, double] = [Format::F16, Format::F32, Format::F64].map(Some);
        let suffixes = [
            ("f", single),
            ("", double),
            ("l", None),
            ("f16", half),
            ("f32", single),
            ("f64", double),
            ("f128", None),
        ];
        suffixes.into_iter().find_map(|(suffix, format)| Self::new(name.strip_suffix(suffix)?, format))
    }

    fn of_ocml(name: &str) -> Option<Self> {
        let exact = name.strip_prefix("native_");
        let (stem, suffix) = exact.unwrap_or(name).split_once('_')?;
        Some(Self {
            is_approximation: exact.is_some(),
            ..Self::new(stem, suffix.trim_start_matches('2').parse().ok())?
        })
    }

    fn of_llvm(name: &str) -> Option<Self> {
        let (name, obstacle) = match name.strip_prefix("experimental.constrained.") {
            Some(name) => (name, Some(CONSTRAINED)),
            None => (name, None),
        };
        Some(Self { obstacle, ..Self::new(name.split('.').next()?, None)? })
    }
}

/// The attributes of an LLVM function that say which instructions it may use.
pub const TARGET_KEYS: [&str; 2] = ["target-cpu", "target-features"];

/// Why strict floating point is left alone.
pub const CONSTRAINED: &str = "it depends on the rounding mode and sets the exception flags, which truepow's sequences do \
                               not; run truepow before the code is made strict, or drop that from this op";
