//! Finds the constants behind values.

use super::{
    ir::{self, OpRef, ValueRef},
    shape::Shape,
    shim,
};
use crate::graph;
use melior::ir::{
    AttributeLike, BlockLike, ValueLike,
    attribute::{DenseElementsAttribute, DenseI32ArrayAttribute},
    block::BlockArgument,
    operation::{OperationLike, OperationResult},
};
use rustc_hash::FxHashMap;
use std::ffi::c_void;

/// The bits of a constant's elements. A scalar or a splat has one.
pub type Elements = Vec<u64>;

/// Knows the results that earlier ops fold to.
#[derive(Default)]
pub struct Constants(FxHashMap<*const c_void, Elements>);

impl Constants {
    pub fn record(&mut self, value: ValueRef, elements: Elements) {
        self.0.insert(value.to_raw().ptr, elements);
    }

    /// The bits of a scalar, or of every element alike.
    pub fn splat(&self, value: ValueRef) -> Option<u64> {
        // In unreachable code an op may use its own result, so the search is bounded.
        let mut sources =
            std::iter::successors(Some(value), |&value| same_bits(value).or_else(|| same_elements(value)))
                .take(64);
        sources.find_map(|source| self.read(source, true))?.first().copied()
    }

    /// The bits of each element.
    pub fn elements(&self, value: ValueRef) -> Option<Elements> {
        let dense = || self.read(value, false).or_else(|| self.read(same_bits(value)?, false));
        self.splat(value).map(|bits| vec![bits]).or_else(dense)
    }

    fn read(&self, value: ValueRef, splat_only: bool) -> Option<Elements> {
        if let Some(elements) = self.0.get(&value.to_raw().ptr) {
            return (elements.len() == 1 || !splat_only).then(|| elements.clone());
        }
        let op = ir::defining_op(value)
            .filter(|&op| matches!(ir::name(op), "arith.constant" | "llvm.mlir.constant"))?;
        let (mut attribute, ty) = (op.attribute("value").ok()?, Shape(value.r#type()).scalar()?);
        if attribute.is_integer() || attribute.is_bool() {
            return Some(vec![shim::integer(attribute)? as u64 & ty.mask()]);
        }
        if attribute.is_float() {
            // Only a dense attribute gives out its bits.
            let holder = melior::ir::r#type::RankedTensorType::new(&[], attribute.r#type(), None);
            attribute = DenseElementsAttribute::splat(holder.into(), attribute).into();
        }
        let dense = DenseElementsAttribute::try_from(attribute).ok()?;
        let count = if dense.is_splat() { 1 } else { dense.len() };
        // An LLVM constant may hold a value of another type than its own.
        let is_plain = Shape(attribute.r#type()).scalar() == Some(ty)
            && (2..=64).contains(&ty.bits())
            && has_plain_size(ty);
        if !is_plain || count == 0 || (splat_only && count > 1) {
            return None;
        }
        let size = ty.bytes();
        // SAFETY: the attribute stores `count` elements, each in whole bytes, and the context keeps them.
        let bytes = unsafe { std::slice::from_raw_parts(dense.raw_data().cast::<u8>(), count * size) };
        Some(graph::unpack(bytes, size).into_iter().map(|bits| bits & ty.mask()).collect())
    }
}

/// MLIR stores an i24 in three bytes, where a column has four.
fn has_plain_size(ty: graph::Type) -> bool {
    ty.bits().div_ceil(8) as usize == ty.bytes()
}

/// The operand of a bit cast, which is how a front end spells a scale.
fn same_bits(value: ValueRef) -> Option<ValueRef> {
    ir::defining_op(value).filter(|&op| ir::name(op) == "arith.bitcast")?.operand(0).ok()
}

/// A value whose elements are the only ones that this one has.
fn same_elements(value: ValueRef) -> Option<ValueRef> {
    // A failed conversion would print the value, and with it number its whole function.
    if value.is_block_argument() {
        let argument = BlockArgument::try_from(value).ok()?;
        // SAFETY: the block is alive.
        let block = unsafe { melior::ir::BlockRef::from_raw(argument.owner().to_raw()) };
        let op: OpRef = block.parent_operation().filter(|&op| ir::dialect(op) == "linalg")?;
        let inputs = match ir::name(op) {
            "linalg.map" => op.operand_count() - 1,
            _ => DenseI32ArrayAttribute::try_from(op.attribute("operandSegmentSizes").ok()?)
                .ok()?
                .element(0)
                .ok()? as usize,
        };
        return op.operands().take(inputs).nth(argument.argument_number());
    }
    let op = ir::defining_op(value)?;
    let source = match ir::name(op) {
        "vector.broadcast"
        | "vector.shape_cast"
        | "tensor.splat"
        | "tensor.cast"
        | "tensor.expand_shape"
        | "tensor.collapse_shape"
        | "linalg.fill"
        | "linalg.broadcast" => op.operand(0).ok()?,
        "linalg.generic" if writes_every_element(op) => {
            ir::children(op).last()?.operand(OperationResult::try_from(value).ok()?.result_number()).ok()?
        }
        _ => return None,
    };
    (Shape(source.r#type()).element() == Shape(value.r#type()).element()).then_some(source)
}

/// Whether a `linalg.generic` has one result, and its map is the identity.
fn writes_every_element(op: OpRef) -> bool {
    let last = op.attribute("indexing_maps").ok().and_then(|maps| ir::elements(maps).pop());
    // SAFETY: the verifier has checked that these are affine maps.
    let is_identity = |map: melior::ir::Attribute| unsafe {
        mlir_sys::mlirAffineMapIsIdentity(mlir_sys::mlirAffineMapAttrGetValue(map.to_raw()))
    };
    op.result_count() == 1 && last.is_some_and(is_identity)
}
