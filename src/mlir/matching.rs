//! Says which operation an op is, and on which values.

use super::{
    constants::Constants,
    foreign,
    ir::{self, OpRef, ValueRef},
    shape::Shape,
    shim,
};
use crate::{
    Format, Rounding,
    facts::Facts,
    graph::Type,
    names::{self, Callee},
    ops::{Operation, Signature},
};
use melior::ir::{TypeLike, ValueLike, attribute::IntegerAttribute, operation::OperationLike};
use rustc_hash::FxHashMap;
use std::ffi::c_void;
use strum::VariantArray;

/// An op that holds one of truepow's operations.
pub struct Match<'c> {
    pub operation: Operation,
    /// Its operands, or why the op cannot be rewritten, whatever its types.
    pub operands: Result<Vec<ValueRef<'c>>, String>,
    /// Whether the op names an approximation, which is more than to allow one.
    pub is_approximation: bool,
}

/// Remembers which of the functions that are called have a body, by module and name.
#[derive(Default)]
pub struct Matcher<'c>(FxHashMap<(*mut c_void, &'c str), bool>);

impl<'c> Matcher<'c> {
    pub fn recognise(
        &mut self,
        op: OpRef<'c>,
        constants: &Constants<'c>,
        facts: &mut Facts,
    ) -> Option<Match<'c>> {
        let mut found = match ir::name(op) {
            "llvm.call" | "func.call" => self.call(op, ir::text(op, "callee")?)?,
            "llvm.call_intrinsic" => self.call(op, ir::text(op, "intrin")?)?,
            "arith.extf" | "arith.truncf" | "llvm.fpext" | "llvm.fptrunc" => cast(op),
            "llvm.intr.experimental.constrained.fptrunc" => {
                Match { operands: Err(names::CONSTRAINED.into()), ..cast(op) }
            }
            "arith.scaling_extf" => scaling(op, Operation::ScalingExtend),
            "arith.scaling_truncf" => scaling(op, Operation::ScalingTruncate),
            name => match name.strip_prefix("math.").or(name.strip_prefix("llvm.intr.")) {
                Some(stem) => Match::new(Operation::named(stem)?, Ok(ir::operands(op))),
                None => {
                    let (operation, advice) = foreign::advise(op, |symbol| self.is_defined(op, symbol))?;
                    Match::new(operation, Err(advice))
                }
            },
        };
        if let Ok(operands) = &found.operands
            && let Some((operation, n)) = facts.whole_power_of_two(constants, found.operation, operands)
        {
            (found.operation, found.operands) = (operation, Ok(vec![n]));
        }
        Some(found)
    }

    /// Nothing verifies a call against the function that its name stands for.
    fn call(&mut self, op: OpRef<'c>, symbol: &'c str) -> Option<Match<'c>> {
        let callee = Callee::parse(symbol)?;
        let fits = has_signature(op, callee);
        if callee.is_plain && (!fits && callee.obstacle.is_none() || self.is_defined(op, symbol)) {
            return None;
        }
        let operands = match callee.obstacle {
            Some(obstacle) => Err(obstacle.into()),
            None if !fits => Err(format!("its operands and result are not those of {symbol}")),
            None => Ok(ir::operands(op)),
        };
        Some(Match { operation: callee.operation, operands, is_approximation: callee.is_approximation })
    }

    fn is_defined(&mut self, call: OpRef<'c>, symbol: &'c str) -> bool {
        let Some(module) = ir::ancestry(call).find(|&op| ir::is_module(op)) else { return false };
        *self.0.entry((module.to_raw().ptr, symbol)).or_insert_with(|| {
            let function =
                ir::children(module).into_iter().find(|&op| ir::text(op, "sym_name") == Some(symbol));
            function.is_some_and(|function| ir::blocks(function).next().is_some())
        })
    }
}

impl<'c> Match<'c> {
    pub fn new(operation: Operation, operands: Result<Vec<ValueRef<'c>>, String>) -> Self {
        Self { operation, operands, is_approximation: false }
    }

    /// Whether the op asks for an approximation, or allows one.
    pub fn may_approximate(&self, op: OpRef) -> bool {
        self.is_approximation || shim::allows_approximation(op)
    }
}

/// x / extf(scale), where the scale may be broadcast after it is widened. It also gives the widening.
pub fn division<'c>(op: OpRef<'c>) -> Option<(Match<'c>, OpRef<'c>)> {
    let [x, divisor] = ir::operands(Some(op).filter(|&op| ir::name(op) == "arith.divf")?)[..] else {
        return None;
    };
    let is_scalar = |value: &ValueRef| !Shape(value.r#type()).is_shaped();
    let divisor = source(divisor, "vector.broadcast").filter(is_scalar).unwrap_or(divisor);
    let scale = source(divisor, "arith.extf").filter(|&scale| format_of(scale) == Some(Format::E8M0))?;
    Some((Match::new(Operation::DivideByScale, Ok(vec![x, scale])), ir::defining_op(divisor)?))
}

pub fn format_of(value: ValueRef) -> Option<Format> {
    Shape(value.r#type()).format()
}

fn has_signature(call: OpRef, callee: Callee) -> bool {
    let Some(result) = (call.result_count() == 1).then(|| ir::result(call).r#type()) else { return false };
    let operands: Vec<_> = call.operands().map(|value| value.r#type()).collect();
    let Some(&x) = operands.first() else { return false };
    let shape = Shape(x);
    let is_integer = |n| Shape(n).element().is_integer() && n == shape.of(Shape(n).element());
    let is_right_type =
        shape.element().is_float() && callee.format.is_none_or(|named| shape.format() == Some(named));
    is_right_type
        && match (callee.operation.description().signature, &operands[1..]) {
            (Signature::Unary, []) => x == result,
            (Signature::Binary, &[y]) => x == result && y == result,
            (Signature::WithInteger, &[n]) => x == result && (is_integer(n) || n.is_integer()),
            (Signature::ToInteger, []) => is_integer(result) && Shape(result).scalar() == Some(Type::Int(32)),
            (Signature::Split, &[pointer]) => {
                x == result && pointer.is_llvm_pointer_type() && !shape.is_shaped()
            }
            (Signature::Split, []) => {
                matches!(ir::fields(result)[..], [fraction, n] if fraction == x && is_integer(n))
            }
            _ => false,
        }
}

pub fn cast(op: OpRef) -> Match {
    Match::new(
        Operation::cast(format_of(ir::operands(op)[0]), format_of(ir::result(op))),
        Ok(ir::operands(op)),
    )
}

/// Stock MLIR takes the exponent of a scale of 16 bits or more, and gives no meaning to a narrower one.
fn scaling(op: OpRef, operation: Operation) -> Match {
    let operands = ir::operands(op);
    let operands = match format_of(operands[1]) {
        Some(format) if format != Format::E8M0 && format.bits() < 16 => Err(format!(
            "its scale is {format}, not f8E8M0FNU, and stock MLIR refuses that too; first widen both operands with \
             arith.extf, and multiply or divide them"
        )),
        _ => Ok(operands),
    };
    Match::new(operation, operands)
}

/// The rounding that an op names. `Rounding` has the order of arith's.
pub fn rounding(op: OpRef) -> Option<Rounding> {
    let mode = IntegerAttribute::try_from(op.attribute("roundingmode").ok()?).ok()?;
    Rounding::VARIANTS.get(mode.value() as usize).copied()
}

/// The operand of the op of this name that defines a value.
fn source<'c>(value: ValueRef<'c>, name: &str) -> Option<ValueRef<'c>> {
    ir::defining_op(value).filter(|&op| ir::name(op) == name)?.operand(0).ok()
}
