//! The operands and results of a program.

use crate::{graph::Type, mlir::shape::Shape};
use melior::ir::{ShapedTypeLike, TypeLike, r#type::MemRefType};
use std::fmt;

/// The type of an operand or a result. A scalar has no dimensions.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct ArrayType {
    /// That of its elements.
    pub element: Type,
    /// Its size in each dimension, unless that is dynamic.
    pub sizes: Vec<Option<usize>>,
    /// Whether it is a memref, which the function may write.
    pub is_buffer: bool,
}

/// Elements as they lie in memory, with the last index changing fastest.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Array {
    /// Their type.
    pub element: Type,
    /// The size in each dimension.
    pub sizes: Vec<usize>,
    /// [`Type::bytes`] for each.
    pub bytes: Vec<u8>,
}

impl ArrayType {
    /// Whether an array of these sizes has it.
    pub fn admits(&self, sizes: &[usize]) -> bool {
        self.sizes.len() == sizes.len()
            && self.sizes.iter().zip(sizes).all(|(own, &size)| own.is_none_or(|own| own == size))
    }

    pub(super) fn of(ty: melior::ir::Type) -> Option<Self> {
        let sizes = Shape(ty).sizes().into_iter().map(|size| size.try_into().ok()).collect();
        let element = Shape(element_of(ty)).scalar().filter(|element| element.bits() <= 64)?;
        let found = Self { element, sizes, is_buffer: ty.is_mem_ref() };
        // Anything else is a vector, or has a layout, an encoding, or no rank.
        [element_of(ty).to_string(), found.spelled("tensor", ty), found.spelled("memref", ty)]
            .contains(&ty.to_string())
            .then_some(found)
    }

    pub(super) fn spelled(&self, kind: &str, like: melior::ir::Type) -> String {
        format!("{kind}<{}{}>", self.dimensions(), element_of(like))
    }

    fn dimensions(&self) -> String {
        self.sizes.iter().map(|size| size.map_or("?x".into(), |size| format!("{size}x"))).collect()
    }

    /// The words of MLIR's descriptor: two pointers, an offset, the sizes and the strides.
    pub(super) fn words(&self) -> usize {
        3 + 2 * self.sizes.len()
    }
}

impl fmt::Display for ArrayType {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}{}", self.dimensions(), self.element)
    }
}

fn element_of(ty: melior::ir::Type) -> melior::ir::Type {
    if ty.is_mem_ref() { MemRefType::try_from(ty).expect("it is one").element() } else { Shape(ty).element() }
}
