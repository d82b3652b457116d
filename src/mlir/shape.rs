//! Scalars, vectors and tensors. Sequences never see a shape.

use super::ir::Vocabulary;
use crate::graph;
use melior::ir::{Type, TypeLike};
use mlir_sys as c;

/// A type, less its elements.
#[derive(Clone, Copy)]
pub struct Shape<'c>(pub Type<'c>);

/// How an op on a shape is emitted.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Kind {
    Scalar,
    /// LLVM takes one dimension, so a vector of more goes a row at a time.
    Vector {
        rows: usize,
        lanes: usize,
        is_scalable: bool,
    },
    /// A static tensor, or a vector that cannot be cut into rows.
    Whole,
    /// A tensor that cannot hold a splat constant.
    Dynamic,
    Unranked,
}

impl<'c> Shape<'c> {
    pub fn kind(self) -> Kind {
        let (sizes, scalable) = (self.sizes(), self.scalable());
        match sizes.split_last() {
            _ if self.0.is_unranked_tensor() => Kind::Unranked,
            _ if !self.is_shaped() => Kind::Scalar,
            _ if sizes.iter().any(|&size| size < 0) => Kind::Dynamic,
            None if self.0.is_vector() => Kind::Vector { rows: 1, lanes: 1, is_scalable: false },
            Some((&lanes, leading)) if self.0.is_vector() && !scalable[..leading.len()].contains(&true) => {
                Kind::Vector {
                    rows: leading.iter().fold(1, |rows: usize, &size| rows.saturating_mul(size as usize)),
                    lanes: lanes as usize,
                    is_scalable: scalable[leading.len()],
                }
            }
            _ => Kind::Whole,
        }
    }

    pub fn is_shaped(self) -> bool {
        self.0.is_vector() || self.0.is_tensor()
    }

    /// Negative where dynamic.
    pub fn sizes(self) -> Vec<i64> {
        if !self.0.is_vector() && !self.0.is_ranked_tensor() {
            return Vec::new();
        }
        let raw = self.0.to_raw();
        // SAFETY: the type is ranked, and each dimension is below its rank.
        unsafe {
            (0..c::mlirShapedTypeGetRank(raw))
                .map(|dimension| c::mlirShapedTypeGetDimSize(raw, dimension as isize))
                .collect()
        }
    }

    fn scalable(self) -> Vec<bool> {
        let rank = if self.0.is_vector() { self.sizes().len() as isize } else { 0 };
        // SAFETY: the type is a vector, and each dimension is below its rank.
        (0..rank)
            .map(|dimension| unsafe { c::mlirVectorTypeIsDimScalable(self.0.to_raw(), dimension) })
            .collect()
    }

    pub fn element(self) -> Type<'c> {
        if !self.is_shaped() {
            return self.0;
        }
        // SAFETY: the type is shaped.
        unsafe { Type::from_raw(c::mlirShapedTypeGetElementType(self.0.to_raw())) }
    }

    /// The element type, if graphs have it. An `index` is computed as an i64.
    pub fn scalar(self) -> Option<graph::Type> {
        let element = self.element();
        if element.is_index() { Some(graph::Type::Int(64)) } else { element.to_string().parse().ok() }
    }

    /// The same shape and encoding around other elements.
    pub fn of(self, element: Type<'c>) -> Type<'c> {
        if !self.is_shaped() {
            return element;
        }
        let (sizes, scalable) = (self.sizes(), self.scalable());
        let (rank, element) = (sizes.len() as isize, element.to_raw());
        // SAFETY: the arrays have `rank` entries and come from a valid type of the same kind.
        unsafe {
            Type::from_raw(if self.0.is_vector() {
                c::mlirVectorTypeGetScalable(rank, sizes.as_ptr(), scalable.as_ptr(), element)
            } else {
                c::mlirRankedTensorTypeGet(
                    rank,
                    sizes.as_ptr(),
                    element,
                    c::mlirRankedTensorTypeGetEncoding(self.0.to_raw()),
                )
            })
        }
    }

    /// The type of one row of a vector. That of a 0-D vector is a scalar.
    pub fn row(self, vocabulary: &Vocabulary<'c>) -> Type<'c> {
        match (self.sizes().last(), self.scalable().last()) {
            (Some(lanes), Some(true)) => vocabulary.ty(format!("vector<[{lanes}]x{}>", self.element())),
            (Some(lanes), _) => vocabulary.ty(format!("vector<{lanes}x{}>", self.element())),
            _ => self.element(),
        }
    }
}
