//! What is said of an operation. No field has a default, so an operation cannot leave a step out.

use super::{
    Family, Operation,
    planner::{Planner, Sequence},
};
use crate::{
    format::Format,
    graph::{Type, Value},
    modes::Accuracy,
};
use strum::VariantArray;

pub(super) const SINGLE: Type = Type::Float(Format::F32);
pub(super) const DOUBLE: Type = Type::Float(Format::F64);
pub(super) const BF16: Type = Type::Float(Format::BF16);
pub(super) const SCALE: Type = Type::Float(Format::E8M0);
/// The floats of 16 bits or more.
pub(super) const WIDE: &[Type] = &[SINGLE, DOUBLE, Type::Float(Format::F16), BF16];

/// One operation.
pub struct Description {
    /// Its name in `ops=`.
    pub family: Family,
    /// Its names as a function of C, LLVM and MLIR's `math`, without a suffix for the type. The first is the usual one.
    pub functions: &'static [&'static str],
    /// What a call by such a name must look like.
    pub signature: Signature,
    /// When a pass takes it from its host.
    pub taken: Taken,
    /// Its tier where none is named, or none if it has one right result.
    pub usual_tier: Option<Accuracy>,
    /// Its row of the manual: the MLIR that it matches, and what to know of it. An operation with no row has none.
    pub manual: Option<[&'static str; 2]>,
    /// How tools and tests name it.
    pub cases: &'static [CaseName],
    /// Its functions in the CUDA header and the LLVM library.
    pub exports: &'static [Export],
    /// Builds its graph.
    pub(crate) sequence: for<'g> fn(&Planner<'g>) -> Sequence<Value<'g>>,
}

/// The operands and the result of a function.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Signature {
    /// One of the result's type.
    Unary,
    /// Two of the result's type.
    Binary,
    /// One of the result's type, and a signed integer.
    WithInteger,
    /// One float, and the result is an integer.
    ToInteger,
    /// One float. The result has its type, and an integer goes beside it or through a pointer.
    Split,
    /// No library has it.
    None,
}

/// When a pass takes an operation from its host, unless `ops=` says.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Taken {
    /// Hosts get it wrong, or do it slowly.
    Always,
    /// Hosts get it right enough, and match patterns on it. So a tier must be named, or the code must flush.
    IfAskedFor,
    /// Only CPUs get it wrong, and on arrays it is part of ops that hosts know by name.
    InPlainCode,
    /// Hosts get it right, or have no such type.
    Never,
}

/// A pattern for the names of cases, as in `f32:x^{}`, less the type before the colon.
#[derive(Clone, Copy)]
pub struct CaseName {
    /// `{}` stands for what a slot takes from the name, or else for a rounding mode.
    pub name: &'static str,
    /// The operation's operands.
    pub operands: &'static [Slot],
    /// Its result.
    pub result: Slot,
    /// The types that may stand before the colon.
    pub takes: fn(Type) -> bool,
    /// Those for which the tools run it by default.
    pub usual_types: &'static [Type],
    /// What they put for `{}`.
    pub usual_values: &'static [&'static str],
    /// Ops that compute `%r` from `%x` and `%y`. `{x}`, `{y}` and `{r}` are their types, `{i32}` is that in their
    /// shape, and `{mode}` any rounding.
    pub mlir: &'static str,
}

/// An operand or the result of a case.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Slot {
    /// It has the type before the colon.
    Named,
    /// The same, and it is the constant in the name.
    Constant,
    /// The same, and it is 1.
    One,
    /// An integer of the width in the name.
    Integer,
    /// It has this type.
    Fixed(Type),
}

/// A function that is exported for several types.
#[derive(Clone, Copy)]
pub struct Export {
    /// Its name in the header.
    pub name: &'static str,
    /// The case that it computes, less the type.
    pub case: &'static str,
    /// Those types.
    pub types: &'static [Type],
    /// Its names in the LLVM library, for types of 32 bits or more. An f32 adds `f`.
    pub symbols: &'static [&'static str],
    /// Whether libdevice has those names too, after `__nv_`.
    pub is_in_libdevice: bool,
    /// Whether it is a power, and so has shorter sequences for constant operands.
    pub has_short_forms: bool,
    /// Whether it saturates whatever `e8m0-overflow` says.
    pub saturates: bool,
}

impl CaseName {
    /// A case on any float type, whose result has that type.
    pub(super) const fn new(name: &'static str, operands: &'static [Slot], mlir: &'static str) -> Self {
        let takes = |ty: Type| ty.format().is_some();
        Self { name, operands, result: Slot::Named, takes, usual_types: WIDE, usual_values: &[""], mlir }
    }

    /// The same case, on floats of 16 bits or more alone.
    pub(super) const fn on_wide_floats(self) -> Self {
        Self { takes: |ty| WIDE.contains(&ty), ..self }
    }
}

impl Export {
    /// One of libdevice's functions, under its names there. The first also names its case.
    pub(super) const fn of_libdevice(symbols: &'static [&'static str]) -> Self {
        Self { symbols, is_in_libdevice: true, ..Self::of_header(symbols[0], symbols[0], WIDE) }
    }

    /// A function that the LLVM library lacks.
    pub(super) const fn of_header(name: &'static str, case: &'static str, types: &'static [Type]) -> Self {
        Self {
            name,
            case,
            types,
            symbols: &[],
            is_in_libdevice: false,
            has_short_forms: false,
            saturates: false,
        }
    }

    /// A function that libdevice lacks, under its one name in both languages.
    pub(super) const fn of_our_own(
        name: &'static [&'static str; 1],
        case: &'static str,
        types: &'static [Type],
    ) -> Self {
        Self { symbols: name, ..Self::of_header(name[0], case, types) }
    }
}

impl Operation {
    /// The operation that has this name as a function.
    pub fn named(function: &str) -> Option<Self> {
        Self::VARIANTS.iter().copied().find(|operation| operation.description().functions.contains(&function))
    }
}
