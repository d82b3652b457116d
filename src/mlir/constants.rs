//! Finds the constants behind values, and shows the analysis of wholes and scales the rest.

use super::{
    flow,
    ir::{self, OpRef, ValueRef},
    origins::Origins,
    shape::Shape,
    shim,
};
use crate::{facts::Program, graph};
use melior::ir::{AttributeLike, ValueLike, attribute::DenseElementsAttribute, operation::OperationLike};
use rustc_hash::FxHashMap;
use std::ffi::c_void;

/// The bits of a constant's elements. A scalar or a splat has one.
pub type Elements = Vec<u64>;

/// Knows the results that earlier ops fold to.
#[derive(Default)]
pub struct Constants<'c> {
    folded: FxHashMap<*const c_void, Elements>,
    origins: Origins<'c>,
}

impl<'c> Program<'c, ValueRef<'c>> for Constants<'c> {
    fn id(&self, value: ValueRef<'c>) -> usize {
        value.to_raw().ptr.addr()
    }

    fn sources(&self, value: ValueRef<'c>) -> impl Iterator<Item = ValueRef<'c>> {
        flow::sources(value)
    }

    fn origins(&self, value: ValueRef<'c>) -> Option<Vec<ValueRef<'c>>> {
        self.origins.of(value)
    }

    fn ty(&self, value: ValueRef<'c>) -> Option<graph::Type> {
        Shape(value.r#type()).scalar()
    }

    fn splat(&self, value: ValueRef<'c>) -> Option<u64> {
        let mut sources = flow::through(value, |value| same_bits(value).or_else(|| flow::source(value)));
        sources.find_map(|source| self.read(source, true))?.first().copied()
    }

    fn elements(&self, value: ValueRef<'c>) -> Option<Elements> {
        let dense = || self.read(value, false).or_else(|| self.read(same_bits(value)?, false));
        self.splat(value).map(|bits| vec![bits]).or_else(dense)
    }

    fn definition(&self, value: ValueRef<'c>) -> Option<(&'c str, Vec<ValueRef<'c>>)> {
        let op = ir::defining_op(value)?;
        let mut dialects = ["arith.", "math.", "llvm.intr.", "llvm."].into_iter();
        Some((dialects.find_map(|dialect| ir::name(op).strip_prefix(dialect))?, ir::operands(op)))
    }
}

impl<'c> Constants<'c> {
    pub fn inside(anchor: OpRef<'c>) -> Self {
        Self { folded: FxHashMap::default(), origins: Origins::inside(anchor) }
    }

    pub fn record(&mut self, value: ValueRef, elements: Elements) {
        self.folded.insert(value.to_raw().ptr, elements);
    }

    fn read(&self, value: ValueRef, splat_only: bool) -> Option<Elements> {
        if let Some(elements) = self.folded.get(&value.to_raw().ptr) {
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
