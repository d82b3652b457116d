//! Scalars, vectors and tensors. Sequences never see a shape.

use super::ir::{self, OpRef};
use crate::{Format, graph, policy::Lanes};
use melior::ir::{Type, TypeLike, ValueLike};
use mlir_sys as c;

/// How to tell each format.
const FORMATS: [(Format, unsafe extern "C" fn(c::MlirType) -> bool); 15] = [
    (Format::F32, c::mlirTypeIsAF32),
    (Format::F64, c::mlirTypeIsAF64),
    (Format::BF16, c::mlirTypeIsABF16),
    (Format::F16, c::mlirTypeIsAF16),
    (Format::E5M2, c::mlirTypeIsAFloat8E5M2),
    (Format::E5M2FNUZ, c::mlirTypeIsAFloat8E5M2FNUZ),
    (Format::E4M3, c::mlirTypeIsAFloat8E4M3),
    (Format::E4M3FN, c::mlirTypeIsAFloat8E4M3FN),
    (Format::E4M3FNUZ, c::mlirTypeIsAFloat8E4M3FNUZ),
    (Format::E4M3B11FNUZ, c::mlirTypeIsAFloat8E4M3B11FNUZ),
    (Format::E3M4, c::mlirTypeIsAFloat8E3M4),
    (Format::E3M2FN, c::mlirTypeIsAFloat6E3M2FN),
    (Format::E2M3FN, c::mlirTypeIsAFloat6E2M3FN),
    (Format::E2M1FN, c::mlirTypeIsAFloat4E2M1FN),
    (Format::E8M0, c::mlirTypeIsAFloat8E8M0FNU),
];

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
    /// That of an op's first result, or of the first of a pair.
    pub fn of_result(op: OpRef<'c>) -> Self {
        let ty = ir::result(op).r#type();
        Self(ir::fields(ty).first().copied().unwrap_or(ty))
    }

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

    /// None for a tensor with no rank.
    pub fn lanes(self) -> Option<Lanes> {
        Some(match self.kind() {
            Kind::Scalar => Lanes::Fixed(1),
            Kind::Vector { lanes, is_scalable: false, .. } => Lanes::Fixed(lanes),
            Kind::Vector { lanes, is_scalable: true, .. } => Lanes::Scalable(lanes),
            Kind::Whole | Kind::Dynamic => Lanes::Array,
            Kind::Unranked => return None,
        })
    }

    fn encoding(self) -> Option<c::MlirAttribute> {
        // SAFETY: the type is a ranked tensor.
        let encoding =
            self.0.is_ranked_tensor().then(|| unsafe { c::mlirRankedTensorTypeGetEncoding(self.0.to_raw()) });
        encoding.filter(|encoding| !encoding.ptr.is_null())
    }

    pub fn has_encoding(self) -> bool {
        self.encoding().is_some()
    }

    pub fn is_sparse(self) -> bool {
        // SAFETY: the attribute is alive.
        self.encoding()
            .is_some_and(|encoding| unsafe { c::mlirAttributeIsASparseTensorEncodingAttr(encoding) })
    }

    pub fn is_shaped(self) -> bool {
        self.0.is_vector() || self.0.is_tensor()
    }

    /// Negative where dynamic.
    pub fn sizes(self) -> Vec<i64> {
        if !self.0.is_vector() && !self.0.is_ranked_tensor() && !self.0.is_mem_ref() {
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
        // SAFETY: the type is an integer.
        let width = element.is_integer().then(|| unsafe { c::mlirIntegerTypeGetWidth(element.to_raw()) });
        let width = width.or(element.is_index().then_some(64)).filter(|&width| width > 0);
        width.map(graph::Type::Int).or(self.format().map(graph::Type::Float))
    }

    /// The format of the elements, if graphs have it.
    pub fn format(self) -> Option<Format> {
        let element = self.element().to_raw();
        // SAFETY: the type is alive.
        FORMATS.iter().find(|(_, is_format)| unsafe { is_format(element) }).map(|&(format, _)| format)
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
    pub fn row(self) -> Type<'c> {
        let (sizes, scalable) = (self.sizes(), self.scalable());
        let Some((lanes, is_scalable)) = sizes.last().zip(scalable.last()) else { return self.element() };
        // SAFETY: both arrays have one entry, and come from a valid vector.
        unsafe {
            Type::from_raw(c::mlirVectorTypeGetScalable(1, lanes, is_scalable, self.element().to_raw()))
        }
    }
}
