//! Names for single operations, such as `f32:pow` or `bf16:x^0.5`, which tests and tools share.

use crate::{
    format::{Format, Rounding},
    graph::Type,
    literal::{self, show_bits},
    options::{Options, choose},
    plan::{Argument, Operation, Request},
};
use std::str::FromStr;
use wildmatch::WildMatch;

const SCALE: Type = Type::Float(Format::E8M0);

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
}

/// A name that is no case.
#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "unknown case '{0}'; cases look like f32:pow, f16:exp2, f64:x^2.2, f32:10^x, f32:powi-i32 or i32:ipowi"
)]
pub struct UnknownCase(String);

impl Case {
    /// The cases that the tools run by default. Any other constant, format or width can be named too.
    pub fn all() -> Vec<Self> {
        let powers = "exp2 exp exp10 ldexp pow powi-i32 powi-i64 2^int 2^x 10^x 10000^x 0.999^x \
                      x^2 x^3 x^4 x^7 x^-1 x^-2 x^0.5 x^-0.5 x^1.5 x^2.2";
        let scales =
            "e8m0-decode e8m0-reciprocal e8m0-divide e8m0-encode e8m0-encode-upward e8m0-encode-nearest";
        let groups = [
            ("f32 f64 f16 bf16", powers),
            ("i8 i16 i32 i64", "ipowi"),
            ("f32 bf16", scales),
            ("f32", "e8m0-scale"),
            ("bf16", "narrow"),
        ];
        let names = groups.into_iter().flat_map(|(types, operations)| {
            types.split(' ').flat_map(move |ty| {
                operations.split_whitespace().map(move |operation| format!("{ty}:{operation}"))
            })
        });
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

    /// The request for its sequence, in the tuned form on the portable target.
    pub fn request(&self, options: &Options) -> Request {
        Request::new(self.operation, self.arguments.clone(), self.result, options)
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
        let result = shaped(self.result);
        let mode = |rounding: Option<Rounding>| rounding.map_or(String::new(), |mode| format!(" {mode}"));
        let ops = match self.operation {
            Operation::Exp2 => format!("%r = math.exp2 %x : {x}"),
            Operation::Exp => format!("%r = math.exp %x : {x}"),
            Operation::Exp10 => format!("%r = llvm.intr.exp10(%x) : ({x}) -> {x}"),
            Operation::Exp2OfInt => {
                format!("%n = arith.sitofp %x : {x} to {result}\n  %r = math.exp2 %n : {result}")
            }
            Operation::Pow if x == y => format!("%r = math.powf %x, %y : {x}"),
            Operation::Pow => format!("%r = math.fpowi %x, %y : {x}, {y}"),
            Operation::Ipowi => format!("%r = math.ipowi %x, %y : {x}"),
            // MLIR's own op takes no vector of exponents.
            Operation::Ldexp if lanes > 1 => {
                format!("%r = llvm.call_intrinsic \"llvm.ldexp\"(%x, %y) : ({x}, {y}) -> {x}")
            }
            Operation::Ldexp => format!("%r = llvm.intr.ldexp(%x, %y) : ({x}, {y}) -> {x}"),
            Operation::Cast(_) if self.result.bits() > self.arguments[0].ty.bits() => {
                format!("%r = arith.extf %x : {x} to {result}")
            }
            Operation::Cast(rounding) => format!("%r = arith.truncf %x{} : {x} to {result}", mode(rounding)),
            Operation::DivideByScale => {
                format!("%s = arith.extf %y : {y} to {x}\n  %r = arith.divf %x, %s : {x}")
            }
            Operation::ScalingExtend => format!("%r = arith.scaling_extf %x, %y : {x}, {y} to {result}"),
            Operation::ScalingTruncate(rounding) => {
                format!("%r = arith.scaling_truncf %x, %y{} : {x}, {y} to {result}", mode(rounding))
            }
        };
        format!(
            "func.func @apply({}) -> {result} {{\n{body}  {ops}\n  return %r : {result}\n}}\n",
            parameters.join(", ")
        )
    }

    fn parse(name: &str) -> Option<Self> {
        let (ty, operation) = name.split_once(':')?;
        let ty: Type = ty.parse().ok().filter(|ty: &Type| ty.bits() <= 64)?;
        let (x, integer) = (Argument::from(ty), Argument::from(Type::Int(32)));
        let constant = |text| Some(Argument { ty, constant: Some(literal::parse(text, ty).ok()?) });
        let (operation, arguments, result) = match operation {
            "ipowi" if ty.format().is_none() => (Operation::Ipowi, vec![x, x], ty),
            _ if ty.format().is_none() => {
                (Operation::Ipowi, vec![x, constant(operation.strip_prefix("x^")?)?], ty)
            }
            "exp2" => (Operation::Exp2, vec![x], ty),
            "exp" => (Operation::Exp, vec![x], ty),
            "pow" => (Operation::Pow, vec![x, x], ty),
            "exp10" if ty.bits() >= 16 => (Operation::Exp10, vec![x], ty),
            "ldexp" if ty.bits() >= 16 => (Operation::Ldexp, vec![x, integer], ty),
            "2^int" if ty.bits() >= 16 => (Operation::Exp2OfInt, vec![integer], ty),
            "narrow" if ty.bits() < 32 => (Operation::Cast(None), vec![Type::Float(Format::F32).into()], ty),
            "e8m0-decode" if ty.bits() >= 16 => (Operation::Cast(None), vec![SCALE.into()], ty),
            "e8m0-encode" if ty.bits() >= 16 => (Operation::Cast(None), vec![x], SCALE),
            "e8m0-reciprocal" if ty.bits() >= 16 => {
                (Operation::DivideByScale, vec![constant("1")?, SCALE.into()], ty)
            }
            "e8m0-divide" if ty.bits() >= 16 => (Operation::DivideByScale, vec![x, SCALE.into()], ty),
            "e8m0-scale" if ty.bits() > 16 => {
                (Operation::ScalingExtend, vec![Type::Float(Format::F16).into(), SCALE.into()], ty)
            }
            _ if let Some(mode) = operation.strip_prefix("e8m0-encode-").filter(|_| ty.bits() >= 16) => {
                (Operation::Cast(Some(choose("rounding", mode).ok()?)), vec![x], SCALE)
            }
            _ if let Some(width) = operation.strip_prefix("powi-i") => (
                Operation::Pow,
                vec![x, Type::Int(width.parse().ok().filter(|bits| (1..=64).contains(bits))?).into()],
                ty,
            ),
            _ if let Some(exponent) = operation.strip_prefix("x^") => {
                (Operation::Pow, vec![x, constant(exponent)?], ty)
            }
            _ => (Operation::Pow, vec![constant(operation.strip_suffix("^x")?)?, x], ty),
        };
        Some(Self { name: name.to_owned(), operation, arguments, result })
    }
}

impl FromStr for Case {
    type Err = UnknownCase;

    fn from_str(name: &str) -> Result<Self, UnknownCase> {
        Self::parse(name).ok_or_else(|| UnknownCase(name.to_owned()))
    }
}
