//! Follows a value back to where its elements were computed.
//!
//! Front ends put each op in a `linalg.generic` of its own, with broadcasts and reshapes between them. What is
//! known of every element of a value is still known after those. Where paths join, `origins` goes on.

use super::{
    ir::{self, OpRef, ValueRef},
    shape::Shape,
};
use melior::ir::{
    Attribute, AttributeLike, BlockLike, TypeLike, ValueLike, attribute::DenseI32ArrayAttribute,
    operation::OperationLike,
};

/// In unreachable code an op may use its own result, so a search is bounded.
const MOST_STEPS: usize = 64;

/// The ops whose result has only elements of their first operand.
const MOVES: [&str; 13] = [
    "linalg.fill",
    "tensor.cast",
    "tensor.collapse_shape",
    "tensor.expand_shape",
    "tensor.extract",
    "tensor.extract_slice",
    "tensor.reshape",
    "tensor.splat",
    "vector.broadcast",
    "vector.extract",
    "vector.extract_strided_slice",
    "vector.shape_cast",
    "vector.transpose",
];

/// The value, and then each one that has all of its elements, back to the one that computes them.
pub fn sources<'c>(value: ValueRef<'c>) -> impl Iterator<Item = ValueRef<'c>> {
    through(value, source)
}

/// The value, and those that repeating a step leads to.
pub fn through<'c>(
    value: ValueRef<'c>,
    step: impl Fn(ValueRef<'c>) -> Option<ValueRef<'c>>,
) -> impl Iterator<Item = ValueRef<'c>> {
    std::iter::successors(Some(value), move |&value| step(value)).take(MOST_STEPS)
}

/// A value whose elements are the only ones that this one has.
pub fn source(value: ValueRef) -> Option<ValueRef> {
    if let Some(block) = ir::owner(value) {
        let op = block.parent_operation()?;
        let input = op.operands().take(input_count(op)?).nth(ir::position(value));
        return input.filter(|input| !input.r#type().is_mem_ref());
    }
    let op = ir::defining_op(value)?;
    let source = match ir::name(op) {
        name if MOVES.contains(&name) => op.operand(0).ok()?,
        _ if is_elementwise(op) => ir::children(op).last()?.operand(ir::position(value)).ok()?,
        _ => return None,
    };
    (Shape(source.r#type()).element() == Shape(value.r#type()).element()).then_some(source)
}

/// Whether it is a `linalg` op whose body gives every element of its results, once.
pub fn is_elementwise(op: OpRef) -> bool {
    let Some(inputs) = input_count(op) else { return false };
    // SAFETY: the verifier has checked that these are affine maps.
    let is_permutation = |map: &Attribute| unsafe {
        mlir_sys::mlirAffineMapIsPermutation(mlir_sys::mlirAffineMapAttrGetValue(map.to_raw()))
    };
    match op.attribute("indexing_maps").map(ir::elements) {
        Ok(maps) => maps.iter().skip(inputs).all(is_permutation),
        // A named op that reduces reads its output.
        Err(_) => ir::blocks(op).all(|body| {
            (inputs..body.argument_count())
                .flat_map(|index| body.argument(index))
                .all(|output| !ir::is_used(output.into()))
        }),
    }
}

/// For a `linalg` op with a body.
pub fn input_count(op: OpRef) -> Option<usize> {
    match ir::name(op) {
        _ if ir::dialect(op) != "linalg" || op.region_count() != 1 => None,
        "linalg.map" | "linalg.broadcast" | "linalg.transpose" => Some(op.operand_count() - 1),
        _ => Some(
            DenseI32ArrayAttribute::try_from(op.attribute("operandSegmentSizes").ok()?)
                .ok()?
                .element(0)
                .ok()? as usize,
        ),
    }
}
