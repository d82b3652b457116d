//! Says which operation an op is, and on which values.

use super::{
    constants::Constants,
    ir::{self, Op, Value},
    shape::Shape,
};
use crate::{
    format::{Format, Rounding},
    graph::Type,
    options::Family,
    plan::Operation,
};
use clap::ValueEnum;
use melior::ir::{TypeLike, ValueLike, attribute::IntegerAttribute, operation::OperationLike};

/// An op that truepow knows.
pub struct Match<'c> {
    /// None for a cast that stock passes can lower, which matters only if its operand is constant.
    pub family: Option<Family>,
    pub operation: Operation,
    pub operands: Vec<Value<'c>>,
    /// Whether the op itself asks for an approximation.
    pub is_approximate: bool,
    /// Why it cannot be rewritten, whatever its types.
    pub obstacle: Option<String>,
}

pub fn recognise<'c>(op: Op<'c>, constants: &Constants) -> Option<Match<'c>> {
    let mut found = match ir::name(op) {
        "llvm.call" | "func.call" => call(op, ir::text(op, "callee")?.strip_prefix("__nv_")?)?,
        "llvm.call_intrinsic" => call(op, ir::text(op, "intrin")?.strip_prefix("llvm.")?.split('.').next()?)?,
        "math.fpowi" => Match::new(op, Family::Powi, Operation::Pow),
        "math.ipowi" => Match::new(op, Family::Ipowi, Operation::Ipowi),
        "arith.extf" | "arith.truncf" | "llvm.fpext" | "llvm.fptrunc" => cast(op),
        "arith.scaling_extf" => Match::new(op, Family::E8m0, Operation::ScalingExtend),
        "arith.scaling_truncf" => Match::new(op, Family::E8m0, Operation::ScalingTruncate(rounding(op))),
        "arith.divf" => division(op)?,
        name => match name.strip_prefix("math.").or(name.strip_prefix("llvm.intr.")) {
            Some(stem) => function(op, stem)?,
            None => foreign(op)?,
        },
    };
    let flags = op.attribute("fastmath").or(op.attribute("fastmathFlags")).map(|flags| flags.to_string());
    found.is_approximate |= flags.is_ok_and(|flags| flags.contains("afn") || flags.contains("<fast>"));
    if let Some(n) = integer_power_of_two(&found, constants) {
        (found.operation, found.operands) = (Operation::Exp2OfInt, vec![n]);
    }
    Some(found)
}

pub fn format_of(value: Value) -> Option<Format> {
    Shape(value.r#type()).scalar()?.format()
}

impl<'c> Match<'c> {
    fn new(op: Op<'c>, family: Family, operation: Operation) -> Self {
        Self {
            family: Some(family),
            operation,
            operands: ir::operands(op),
            is_approximate: false,
            obstacle: None,
        }
    }
}

/// By the name that C, LLVM and MLIR share, with or without C's suffix for float.
fn function<'c>(op: Op<'c>, name: &str) -> Option<Match<'c>> {
    let (family, operation) = match name.strip_suffix('f').unwrap_or(name) {
        "exp2" => (Family::Exp2, Operation::Exp2),
        "exp" => (Family::Exp, Operation::Exp),
        "exp10" => (Family::Exp10, Operation::Exp10),
        "pow" => (Family::Pow, Operation::Pow),
        "powi" => (Family::Powi, Operation::Pow),
        "ldexp" | "scalbn" => (Family::Ldexp, Operation::Ldexp),
        _ => return None,
    };
    Some(Match::new(op, family, operation))
}

/// Nothing verifies a call against the function that its name stands for.
fn call<'c>(op: Op<'c>, name: &str) -> Option<Match<'c>> {
    let found = function(op, name.trim_start_matches("fast_"))?;
    let result = (op.result_count() == 1)
        .then(|| ir::result(op))
        .filter(|&result| Shape(result.r#type()).element().is_float());
    let is_like_result = |operand: Value| result.is_some_and(|result| result.r#type() == operand.r#type());
    let fits = match (found.family?, &found.operands[..]) {
        (Family::Exp2 | Family::Exp | Family::Exp10, &[x]) => is_like_result(x),
        (Family::Pow, &[x, y]) => is_like_result(x) && is_like_result(y),
        (Family::Powi | Family::Ldexp, &[x, n]) => {
            let (shape, element) = (Shape(x.r#type()), Shape(n.r#type()).element());
            is_like_result(x)
                && element.is_integer()
                && (n.r#type() == element || n.r#type() == shape.of(element))
        }
        _ => false,
    };
    let obstacle = (!fits).then(|| format!("its operands and result are not those of {name}"));
    Some(Match { is_approximate: name.starts_with("fast_"), obstacle, ..found })
}

/// An op of another compiler that names a libdevice function, as Triton's `tt.extern_elementwise` does.
fn foreign(op: Op) -> Option<Match> {
    let symbol = ["symbol", "callee"].into_iter().find_map(|attribute| ir::text(op, attribute))?;
    let found = function(op, symbol.strip_prefix("__nv_")?.trim_start_matches("fast_"))?;
    let obstacle = format!(
        "it calls {symbol} from another dialect; for Triton, call truepow.triton.enable() from the Python package"
    );
    Some(Match { obstacle: Some(obstacle), ..found })
}

fn cast(op: Op) -> Match {
    let family = match (format_of(ir::operands(op)[0]), format_of(ir::result(op))) {
        (Some(Format::E8M0), _) | (_, Some(Format::E8M0)) => Some(Family::E8m0),
        (_, Some(Format::BF16)) if matches!(ir::name(op), "arith.truncf" | "llvm.fptrunc") => {
            Some(Family::Bf16)
        }
        _ => None,
    };
    Match { family, ..Match::new(op, Family::All, Operation::Cast(rounding(op))) }
}

fn rounding(op: Op) -> Option<Rounding> {
    let mode = IntegerAttribute::try_from(op.attribute("roundingmode").ok()?).ok()?;
    Rounding::value_variants().get(mode.value() as usize).copied()
}

/// x / extf(scale), where the scale may be broadcast after it is widened.
fn division(op: Op) -> Option<Match> {
    let [x, divisor] = ir::operands(op)[..] else { return None };
    let is_scalar = |value: &Value| !Shape(value.r#type()).is_shaped();
    let divisor = source(divisor, "vector.broadcast").filter(is_scalar).unwrap_or(divisor);
    let scale = source(divisor, "arith.extf").filter(|&scale| format_of(scale) == Some(Format::E8M0))?;
    Some(Match { operands: vec![x, scale], ..Match::new(op, Family::E8m0, Operation::DivideByScale) })
}

/// The n of exp2(sitofp n) or powf(2, sitofp n). From 16 bits on, an n that the conversion rounds is out of range anyway.
fn integer_power_of_two<'c>(found: &Match<'c>, constants: &Constants) -> Option<Value<'c>> {
    let exponent = *found.operands.last().filter(|_| found.obstacle.is_none())?;
    let format = format_of(exponent).filter(|format| format.bits() >= 16)?;
    let has_base_two = found.operation == Operation::Exp2
        || found.operation == Operation::Pow
            && constants.splat(found.operands[0]) == Some(format.power_of_two(1));
    let n = source(exponent, "arith.sitofp").or(source(exponent, "llvm.sitofp"))?;
    (has_base_two && matches!(Shape(n.r#type()).scalar(), Some(Type::Int(_)))).then_some(n)
}

/// The operand of the op of this name that defines a value.
fn source<'c>(value: Value<'c>, name: &str) -> Option<Value<'c>> {
    ir::defining_op(value).filter(|&op| ir::name(op) == name)?.operand(0).ok()
}
