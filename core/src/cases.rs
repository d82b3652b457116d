//! Names for single operations, such as `f32:pow` or `bf16:x^0.5`, which tests and tools share.

use crate::{
    format::{Format, Rounding},
    graph::Type,
    literal::{self, show_bits},
    modes::choose,
    ops::{CaseName, Slot},
    options::Options,
    plan::{Argument, Operation, Request},
};
use std::str::FromStr;
use strum::VariantArray;
use wildmatch::WildMatch;

/// One operation on scalar types, with its constant operands.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Case {
    /// As in `f32:10000^x`.
    pub name: String,
    /// What it computes.
    pub operation: Operation,
    /// Its operands, constant or not.
    pub arguments: Vec<Argument>,
    /// The type of its result.
    pub result: Type,
    /// The rounding that it names.
    pub rounding: Option<Rounding>,
    /// Its ops, as in [`CaseName::mlir`].
    pub mlir: &'static str,
}

/// A name that is no case.
#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "unknown case '{0}'; cases look like f32:pow, f16:exp2, f64:x^2.2, f32:10^x, f32:powi-i32 or i32:ipowi"
)]
pub struct UnknownCase(String);

impl Case {
    /// The cases that stand for the rest: in charts, and where none is named.
    pub const MAIN: [&str; 16] = [
        "f32:pow",
        "f64:pow",
        "f16:pow",
        "bf16:pow",
        "f32:exp2",
        "f64:exp2",
        "f32:exp",
        "f32:10000^x",
        "f32:0.999^x",
        "f32:x^1.5",
        "f32:x^2.2",
        "f32:powi-i32",
        "f64:powi-i32",
        "i32:ipowi",
        "f32:log2",
        "f64:log2",
    ];

    /// The cases that the tools run by default, type by type. Any other constant, format or width can be named too.
    pub fn all() -> Vec<Self> {
        let floats = [Format::F32, Format::F64, Format::F16, Format::BF16].map(Type::Float);
        let of_type = |ty: Type| {
            let usual = patterns().filter(move |(_, pattern)| pattern.usual_types.contains(&ty));
            usual.flat_map(move |(_, pattern)| {
                pattern
                    .usual_values
                    .iter()
                    .map(move |value| format!("{ty}:{}", pattern.name.replace("{}", value)))
            })
        };
        let names = floats.into_iter().chain([8, 16, 32, 64].map(Type::Int)).flat_map(of_type);
        names.map(|name| name.parse().expect("a valid case")).collect()
    }

    /// The cases for names and for wildcards over [`Self::all`], each once.
    pub fn select(patterns: &[impl AsRef<str>]) -> Result<Vec<Self>, UnknownCase> {
        let mut cases = Vec::new();
        for pattern in patterns.iter().map(AsRef::as_ref) {
            let mut found: Vec<_> =
                Self::all().into_iter().filter(|case| WildMatch::new(pattern).matches(&case.name)).collect();
            if found.is_empty() {
                found.push(pattern.parse()?);
            }
            found.retain(|case| !cases.contains(case));
            cases.extend(found);
        }
        Ok(cases)
    }

    /// The types of the operands that are not constant.
    pub fn inputs(&self) -> Vec<Type> {
        self.arguments
            .iter()
            .filter(|argument| argument.constant.is_none())
            .map(|argument| argument.ty)
            .collect()
    }

    /// Whether the tiers and the tables make a difference.
    pub fn has_tiers(&self) -> bool {
        self.operation.description().usual_tier.is_some()
    }

    /// Whether every input can be run and judged. An f64 result needs MPFR, which is too slow for 2^32 rows.
    pub fn can_be_swept(&self) -> bool {
        self.input_bits() <= 32 && self.result != Type::Float(Format::F64)
    }

    /// The width of all its inputs.
    pub fn input_bits(&self) -> u32 {
        self.inputs().iter().map(|ty| ty.bits()).sum()
    }

    /// The request for its sequence, in the tuned form on the portable target.
    pub fn request(&self, options: &Options) -> Request {
        Request {
            rounding: self.rounding,
            ..Request::new(self.operation, self.arguments.clone(), self.result, options)
        }
    }

    /// A `func.func @apply` of the inputs, on scalars or on vectors of more than one lane.
    pub fn function(&self, lanes: usize) -> String {
        let shaped = |ty: Type| if lanes == 1 { ty.to_string() } else { format!("vector<{lanes}x{ty}>") };
        let (mut parameters, mut body) = (Vec::new(), String::new());
        for (name, argument) in ["%x", "%y"].into_iter().zip(&self.arguments) {
            let ty = shaped(argument.ty);
            match argument.constant.map(|bits| show_bits(bits, argument.ty)) {
                None => parameters.push(format!("{name}: {ty}")),
                Some(bits) if lanes == 1 => body += &format!("  {name} = arith.constant {bits} : {ty}\n"),
                Some(bits) => body += &format!("  {name} = arith.constant dense<{bits}> : {ty}\n"),
            }
        }
        let [x, y] = [0, self.arguments.len() - 1].map(|index| shaped(self.arguments[index].ty));
        let (result, parameters) = (shaped(self.result), parameters.join(", "));
        let mode = self.rounding.map_or(String::new(), |mode| format!(" {mode}").replace('-', "_"));
        let ops = self
            .mlir
            .replace("{i32}", &shaped(Type::Int(32)))
            .replace("{x}", &x)
            .replace("{y}", &y)
            .replace("{r}", &result)
            .replace("{mode}", &mode);
        format!("func.func @apply({parameters}) -> {result} {{\n{body}  {ops}\n  return %r : {result}\n}}\n")
    }

    /// The case that a name stands for under one pattern.
    fn matching(name: &str, operation: Operation, pattern: &CaseName) -> Option<Self> {
        let (ty, rest) = name.split_once(':')?;
        let ty = ty.parse().ok().filter(|&ty: &Type| ty.bits() <= 64 && (pattern.takes)(ty))?;
        let value = match pattern.name.split_once("{}") {
            Some((before, after)) => Some(rest.strip_prefix(before)?.strip_suffix(after)?),
            None if rest == pattern.name => None,
            None => return None,
        };
        let argument = |slot: &Slot| match *slot {
            Slot::Named => Some(ty.into()),
            Slot::Constant => Some(Argument { ty, constant: Some(literal::parse(value?, ty).ok()?) }),
            Slot::One => Some(Argument { ty, constant: Some(literal::parse("1", ty).ok()?) }),
            Slot::Integer => {
                Some(Type::Int(value?.parse().ok().filter(|bits| (1..=64).contains(bits))?).into())
            }
            Slot::Fixed(ty) => Some(ty.into()),
        };
        let is_for_slot = pattern.operands.iter().any(|slot| matches!(slot, Slot::Constant | Slot::Integer));
        Some(Self {
            name: name.to_owned(),
            operation,
            arguments: pattern.operands.iter().map(argument).collect::<Option<_>>()?,
            result: argument(&pattern.result)?.ty,
            rounding: value.filter(|_| !is_for_slot).map(|mode| choose("rounding", mode)).transpose().ok()?,
            mlir: pattern.mlir,
        })
    }
}

fn patterns() -> impl Iterator<Item = (Operation, &'static CaseName)> {
    let of = |&operation: &Operation| {
        operation.description().cases.iter().map(move |pattern| (operation, pattern))
    };
    Operation::VARIANTS.iter().flat_map(of)
}

impl FromStr for Case {
    type Err = UnknownCase;

    fn from_str(name: &str) -> Result<Self, UnknownCase> {
        let found = patterns().find_map(|(operation, pattern)| Self::matching(name, operation, pattern));
        found.ok_or_else(|| UnknownCase(name.to_owned()))
    }
}
