//! The names under which libraries and LLVM have truepow's operations.

use crate::{format::Format, options::Family};

/// A function that computes one of the operations.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Callee {
    /// What it computes.
    pub family: Family,
    /// The format that its name states, if truepow has that one.
    pub format: Option<Format>,
    /// Whether the name is C's, which a program may use for a function of its own.
    pub is_plain: bool,
    /// Whether it is an approximation, as `__nv_fast_powf` is.
    pub is_approximation: bool,
    /// Why truepow has no sequence for it.
    pub obstacle: Option<&'static str>,
}

/// The family for a name that C, LLVM and MLIR share.
pub fn family(stem: &str) -> Option<Family> {
    Some(match stem {
        "exp2" => Family::Exp2,
        "exp" => Family::Exp,
        "exp10" => Family::Exp10,
        "pow" | "powf" => Family::Pow,
        "powi" | "pown" | "fpowi" => Family::Powi,
        "ipowi" => Family::Ipowi,
        "ldexp" | "scalbn" | "scalbln" => Family::Ldexp,
        _ => return None,
    })
}

impl Callee {
    /// Reads a symbol of libdevice, ROCm's OCML, LLVM, its runtime, or the C library.
    pub fn parse(symbol: &str) -> Option<Self> {
        if let Some(name) = symbol.strip_prefix("__nv_") {
            let exact = name.strip_prefix("fast_");
            Some(Self { is_approximation: exact.is_some(), ..Self::with_suffix(exact.unwrap_or(name))? })
        } else if let Some(name) = symbol.strip_prefix("__ocml_") {
            Self::of_ocml(name)
        } else if let Some(name) = symbol.strip_prefix("llvm.") {
            Self::of_llvm(name)
        } else if let Some(name) = symbol.strip_prefix("__") {
            match name {
                "powisf2" => Self::new("powi", Some(Format::F32)),
                "powidf2" => Self::new("powi", Some(Format::F64)),
                _ => Self::with_suffix(name.strip_suffix("_finite")?),
            }
        } else {
            let callee = Self::with_suffix(symbol).filter(|callee| callee.family != Family::Ipowi)?;
            Some(Self { is_plain: true, ..callee })
        }
    }

    fn new(stem: &str, format: Option<Format>) -> Option<Self> {
        Some(Self { family: family(stem)?, format, is_plain: false, is_approximation: false, obstacle: None })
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
        let callee =
            Self::new(stem.strip_suffix('r').unwrap_or(stem), suffix.trim_start_matches('2').parse().ok())?;
        let obstacle = (stem == "powr").then_some("powr has special cases of its own; call pow in its place");
        Some(Self { is_approximation: exact.is_some(), obstacle, ..callee })
    }

    fn of_llvm(name: &str) -> Option<Self> {
        let (name, obstacle) = match name.strip_prefix("experimental.constrained.") {
            Some(name) => (name, Some(CONSTRAINED)),
            None => (name, None),
        };
        Some(Self { obstacle, ..Self::new(name.split('.').next()?, None)? })
    }
}

/// Why strict floating point is left alone.
pub const CONSTRAINED: &str = "it depends on the rounding mode and sets the exception flags, which truepow's sequences do \
                               not; run truepow before the code is made strict, or drop that from this op";
