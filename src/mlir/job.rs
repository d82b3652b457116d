//! Describes a matched op to the planner.

use super::{
    constants::Constants,
    ir::{OpRef, ValueRef},
    matching::{self, Match},
    shape::Shape,
    surroundings::Surroundings,
};
use crate::{
    Accuracy,
    facts::Program,
    names,
    plan::{Argument, Operation, Request},
    policy::{Choice, Stage},
};
use melior::ir::{TypeLike, ValueLike};

/// An op that can be rewritten.
pub struct Job<'c> {
    pub op: OpRef<'c>,
    pub operands: Vec<ValueRef<'c>>,
    pub request: Request,
    pub choice: Choice,
}

/// The job for an op, or the reason that there is none.
pub fn job<'c>(
    op: OpRef<'c>,
    found: Match<'c>,
    here: &Surroundings<'c>,
    constants: &Constants<'c>,
) -> Result<Job<'c>, String> {
    let may_approximate = found.may_approximate(op);
    let (mut operands, shape) = (found.operands?, Shape::of_result(op));
    // The second operand of a `frexp` only says where the exponent goes.
    operands.truncate(if found.operation == Operation::Frexp { 1 } else { operands.len() });
    if here.is_strict {
        return Err(format!("its function is strictfp, so {}", names::CONSTRAINED));
    }
    // The sparsifier takes a body apart as a tree, and knows few ops.
    if here.is_sparse && (here.place.stage == Stage::Arrays || shape.0.is_tensor()) {
        return Err("its module has sparse tensors; run --sparsification-and-bufferization first".into());
    }
    let lanes = shape.lanes().ok_or("its tensors have no rank; give them one first, with tensor.cast")?;
    let scalar = |shape: Shape| shape.scalar().ok_or_else(|| format!("{} is not supported", shape.element()));
    let argument = |&value: &ValueRef<'c>| {
        Ok(Argument { ty: scalar(Shape(value.r#type()))?, constant: constants.splat(value) })
    };
    let arguments = operands.iter().map(argument).collect::<Result<_, String>>()?;
    let choice = here.place.choose(lanes, shape.format(), &here.options);
    let mut request =
        choice.applied_to(Request::new(found.operation, arguments, scalar(shape)?, &here.options));
    request.rounding = matching::rounding(op);
    if may_approximate {
        request.accuracy = here.options.accuracy.unwrap_or(Accuracy::Fast);
    }
    Ok(Job { op, operands, request, choice })
}
