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
    names::{self, Callee, Passed},
    ops::Operation,
};
use melior::ir::{Type, TypeLike, ValueLike, attribute::IntegerAttribute, operation::OperationLike};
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

    fn call(&mut self, op: OpRef<'c>, symbol: &'c str) -> Option<Match<'c>> {
        let callee = Callee::parse(symbol)?;
        let types: Vec<_> = op.operands().map(|value| value.r#type()).collect();
        let fits = types.first().is_some_and(|&x| {
            let operands = || types.iter().map(|&ty| passed(ty, x)).collect::<Vec<_>>();
            let is_on_floats = op.result_count() == 1 && Shape(x).element().is_float();
            is_on_floats && callee.takes(&operands(), &passed(ir::result(op).r#type(), x))
        });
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

/// A shape is told by the type that it has with the elements of `x`.
fn passed<'c>(ty: Type<'c>, x: Type<'c>) -> Passed<Type<'c>> {
    let (shape, fields) = (Shape(ty), ir::fields(ty));
    let sizes =
        shape.is_shaped().then(|| if ty.is_unranked_tensor() { x } else { shape.of(Shape(x).element()) });
    match shape.scalar() {
        _ if shape.element().is_float() => Passed::Float(shape.format(), sizes),
        Some(scalar) if shape.element().is_integer() => Passed::Integer(scalar.bits(), sizes),
        _ if ty.is_llvm_pointer_type() => Passed::Pointer,
        _ if fields.is_empty() => Passed::Other,
        _ => Passed::Fields(fields.into_iter().map(|field| passed(field, x)).collect()),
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
