//! Says which operation an op is, and on which values.

use super::{
    constants::Constants,
    foreign,
    ir::{self, Op, Value},
    shape::Shape,
    shim,
};
use crate::{
    format::{Format, Rounding},
    graph::Type,
    names::{self, Callee},
    options::Family,
    plan::Operation,
};
use clap::ValueEnum;
use melior::ir::{TypeLike, ValueLike, attribute::IntegerAttribute, operation::OperationLike};
use rustc_hash::FxHashMap;
use std::ffi::c_void;

/// An op that holds one of truepow's operations.
pub struct Match<'c> {
    /// None for a cast that stock passes can lower, which matters only if its operand is constant.
    pub family: Option<Family>,
    /// The operation and its operands, or why the op cannot be rewritten, whatever its types.
    pub work: Result<(Operation, Vec<Value<'c>>), String>,
    /// Whether the op names an approximation, which is more than to allow one.
    pub is_approximation: bool,
}

/// Remembers which of the functions that are called have a body, by module and name.
#[derive(Default)]
pub struct Matcher<'c>(FxHashMap<(*mut c_void, &'c str), bool>);

impl<'c> Matcher<'c> {
    pub fn recognise(&mut self, op: Op<'c>, constants: &Constants) -> Option<Match<'c>> {
        let mut found = match ir::name(op) {
            "llvm.call" | "func.call" => self.call(op, ir::text(op, "callee")?)?,
            "llvm.call_intrinsic" => self.call(op, ir::text(op, "intrin")?)?,
            "arith.extf" | "arith.truncf" | "llvm.fpext" | "llvm.fptrunc" => cast(op),
            "llvm.intr.experimental.constrained.fptrunc" => {
                Match { work: Err(names::CONSTRAINED.into()), ..cast(op) }
            }
            "arith.scaling_extf" => scaling(op, Operation::ScalingExtend),
            "arith.scaling_truncf" => scaling(op, Operation::ScalingTruncate(rounding(op))),
            name => match name.strip_prefix("math.").or(name.strip_prefix("llvm.intr.")) {
                Some(stem) => function(op, names::family(stem)?),
                None => foreign::advise(op).map(|(family, advice)| Match::new(family, Err(advice)))?,
            },
        };
        if let Some(n) = found.work.as_ref().ok().and_then(|work| integer_power_of_two(work, constants)) {
            found.work = Ok((Operation::Exp2OfInt, vec![n]));
        }
        Some(found)
    }

    /// Nothing verifies a call against the function that its name stands for.
    fn call(&mut self, op: Op<'c>, symbol: &'c str) -> Option<Match<'c>> {
        let callee = Callee::parse(symbol)?;
        let fits = has_signature(op, callee);
        if callee.is_plain && (!fits || self.is_defined(op, symbol)) {
            return None;
        }
        let mut found = Match { is_approximation: callee.is_approximation, ..function(op, callee.family) };
        if let Some(obstacle) = callee.obstacle {
            found.work = Err(obstacle.into());
        } else if !fits {
            found.work = Err(format!("its operands and result are not those of {symbol}"));
        }
        Some(found)
    }

    fn is_defined(&mut self, call: Op<'c>, symbol: &'c str) -> bool {
        let Some(module) = ir::ancestry(call).find(|&op| ir::is_module(op)) else { return false };
        *self.0.entry((module.to_raw().ptr, symbol)).or_insert_with(|| {
            let function =
                ir::children(module).into_iter().find(|&op| ir::text(op, "sym_name") == Some(symbol));
            function.is_some_and(|function| ir::blocks(function).next().is_some())
        })
    }
}

impl<'c> Match<'c> {
    fn new(family: Family, work: Result<(Operation, Vec<Value<'c>>), String>) -> Self {
        Self { family: Some(family), work, is_approximation: false }
    }

    /// Whether the op asks for an approximation, or allows one.
    pub fn may_approximate(&self, op: Op) -> bool {
        self.is_approximation || shim::allows_approximation(op)
    }
}

/// x / extf(scale), where the scale may be broadcast after it is widened. It also gives the widening.
pub fn division<'c>(op: Op<'c>) -> Option<(Match<'c>, Op<'c>)> {
    let [x, divisor] = ir::operands(Some(op).filter(|&op| ir::name(op) == "arith.divf")?)[..] else {
        return None;
    };
    let is_scalar = |value: &Value| !Shape(value.r#type()).is_shaped();
    let divisor = source(divisor, "vector.broadcast").filter(is_scalar).unwrap_or(divisor);
    let scale = source(divisor, "arith.extf").filter(|&scale| format_of(scale) == Some(Format::E8M0))?;
    Some((
        Match::new(Family::E8m0, Ok((Operation::DivideByScale, vec![x, scale]))),
        ir::defining_op(divisor)?,
    ))
}

pub fn format_of(value: Value) -> Option<Format> {
    Shape(value.r#type()).format()
}

fn function(op: Op, family: Family) -> Match {
    let operation = match family {
        Family::Exp2 => Operation::Exp2,
        Family::Exp => Operation::Exp,
        Family::Exp10 => Operation::Exp10,
        Family::Pow | Family::Powi => Operation::Pow,
        Family::Ipowi => Operation::Ipowi,
        Family::Ldexp => Operation::Ldexp,
        Family::All | Family::None | Family::E8m0 | Family::Bf16 => unreachable!("no function has that name"),
    };
    Match::new(family, Ok((operation, ir::operands(op))))
}

fn has_signature(call: Op, callee: Callee) -> bool {
    let Some(result) = (call.result_count() == 1).then(|| ir::result(call).r#type()) else { return false };
    let (shape, operands): (_, Vec<_>) =
        (Shape(result), call.operands().map(|value| value.r#type()).collect());
    let is_right_type =
        shape.element().is_float() && callee.format.is_none_or(|named| shape.format() == Some(named));
    is_right_type
        && match (callee.family, &operands[..]) {
            (Family::Exp2 | Family::Exp | Family::Exp10, &[x]) => x == result,
            (Family::Pow, &[x, y]) => x == result && y == result,
            (Family::Powi | Family::Ldexp, &[x, n]) => {
                let element = Shape(n).element();
                x == result && element.is_integer() && (n == element || n == shape.of(element))
            }
            _ => false,
        }
}

fn cast(op: Op) -> Match {
    let family = match (format_of(ir::operands(op)[0]), format_of(ir::result(op))) {
        (Some(Format::E8M0), _) | (_, Some(Format::E8M0)) => Some(Family::E8m0),
        (_, Some(Format::BF16)) if ir::name(op).contains("trunc") => Some(Family::Bf16),
        (Some(Format::BF16), Some(Format::F64)) => Some(Family::Bf16),
        _ => None,
    };
    Match { family, work: Ok((Operation::Cast(rounding(op)), ir::operands(op))), is_approximation: false }
}

/// Stock MLIR takes the exponent of a scale of 16 bits or more, and gives no meaning to a narrower one.
fn scaling(op: Op, operation: Operation) -> Match {
    let operands = ir::operands(op);
    let work = match format_of(operands[1]) {
        Some(format) if format != Format::E8M0 && format.bits() < 16 => Err(format!(
            "its scale is {format}, not f8E8M0FNU, and stock MLIR refuses that too; first widen both operands with \
             arith.extf, and multiply or divide them"
        )),
        _ => Ok((operation, operands)),
    };
    Match::new(Family::E8m0, work)
}

fn rounding(op: Op) -> Option<Rounding> {
    let mode = IntegerAttribute::try_from(op.attribute("roundingmode").ok()?).ok()?;
    Rounding::value_variants().get(mode.value() as usize).copied()
}

/// The n of exp2(sitofp n) or powf(2, sitofp n). From 16 bits on, an n that the conversion rounds is out of range anyway.
fn integer_power_of_two<'c>(
    (operation, operands): &(Operation, Vec<Value<'c>>),
    constants: &Constants,
) -> Option<Value<'c>> {
    let exponent = *operands.last()?;
    let format = format_of(exponent).filter(|format| format.bits() >= 16)?;
    let has_base_two = *operation == Operation::Exp2
        || *operation == Operation::Pow && constants.splat(operands[0]) == Some(format.power_of_two(1));
    let n = source(exponent, "arith.sitofp").or(source(exponent, "llvm.sitofp"))?;
    (has_base_two && matches!(Shape(n.r#type()).scalar(), Some(Type::Int(_)))).then_some(n)
}

/// The operand of the op of this name that defines a value.
fn source<'c>(value: Value<'c>, name: &str) -> Option<Value<'c>> {
    ir::defining_op(value).filter(|&op| ir::name(op) == name)?.operand(0).ok()
}
