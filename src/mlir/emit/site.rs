//! The steps of emitting that depend on the shape or on the dialect: types, constants and lanes.

use crate::{
    graph,
    literal::show_bits,
    mlir::{
        cursor::{Cursor, Draft},
        ir::ValueRef,
        shape::{Kind, Shape},
    },
};
use melior::ir::{Attribute, Type, TypeLike, ValueLike, attribute::DenseElementsAttribute};

/// The dialects that a sequence is written in.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Dialects {
    /// arith and math, which every host can vectorise and lower.
    Math,
    /// arith, and LLVM for the rest. On a GPU, math's ops would become calls to libdevice.
    Arith,
    /// LLVM alone, which needs no more lowering.
    Llvm,
}

/// A place in the IR, and the shape of the values there.
#[derive(Clone, Copy)]
pub struct Site<'c, 'v> {
    pub cursor: Cursor<'c, 'v>,
    pub shape: Shape<'c>,
    pub dialects: Dialects,
}

impl<'c, 'v> Site<'c, 'v> {
    /// The type that holds a node's values. LLVM has no floats below 16 bits, and on x86 it flushes a bf16
    /// that merely passes through a branch, so there such floats are held as their bits.
    pub fn held(self, scalar: graph::Type) -> graph::Type {
        let is_held_as_bits = scalar.bits() <= 16 && scalar != graph::Type::Float(crate::Format::F16);
        if self.dialects == Dialects::Llvm && is_held_as_bits {
            graph::Type::Int(scalar.bits())
        } else {
            scalar
        }
    }

    pub fn ty(self, scalar: graph::Type) -> Type<'c> {
        self.shape.of(self.cursor.vocabulary.ty(self.held(scalar)))
    }

    /// An op under its name in arith or in LLVM.
    pub fn op(self, [arith, llvm]: [&str; 2], operands: &[ValueRef<'c>]) -> Draft<'c, 'v> {
        self.cursor.op(if self.dialects == Dialects::Llvm { llvm } else { arith }, operands)
    }

    pub fn bitcast(self, value: ValueRef<'c>, ty: Type<'c>) -> ValueRef<'c> {
        if value.r#type() == ty {
            value
        } else {
            self.op(["arith.bitcast", "llvm.bitcast"], &[value]).value(ty)
        }
    }

    /// An integer, zero-extended or truncated.
    pub fn resize(self, value: ValueRef<'c>, from: u32, to: u32) -> ValueRef<'c> {
        let names = if from < to { ["arith.extui", "llvm.zext"] } else { ["arith.trunci", "llvm.trunc"] };
        if from == to { value } else { self.op(names, &[value]).value(self.ty(graph::Type::Int(to))) }
    }

    /// An operand of the op that is replaced, as a node's value.
    pub fn adapt(self, mut operand: ValueRef<'c>, scalar: graph::Type) -> ValueRef<'c> {
        let element = Shape(operand.r#type()).element();
        if self.shape.is_shaped() && operand.r#type() == element {
            operand = self.splat(operand);
        }
        let operand = self.with_result_sizes(operand);
        if element.is_index() {
            self.cursor.op("arith.index_cast", &[operand]).value(self.ty(scalar))
        } else {
            self.bitcast(operand, self.ty(scalar))
        }
    }

    /// A node's value, as the result of the op that is replaced.
    pub fn restore(self, value: ValueRef<'c>) -> ValueRef<'c> {
        if self.shape.element().is_index() {
            self.cursor.op("arith.index_cast", &[value]).value(self.shape.0)
        } else {
            self.bitcast(value, self.shape.0)
        }
    }

    /// The tensors of one op need only be compatible: one may know a size, or a rank, that another does not.
    pub fn with_result_sizes(self, operand: ValueRef<'c>) -> ValueRef<'c> {
        let wanted = self.shape.of(Shape(operand.r#type()).element());
        let differs = operand.r#type().is_tensor() && operand.r#type() != wanted;
        if differs { self.cursor.op("tensor.cast", &[operand]).value(wanted) } else { operand }
    }

    fn splat(self, scalar: ValueRef<'c>) -> ValueRef<'c> {
        let ty = self.shape.of(scalar.r#type());
        match (self.dialects, self.shape.kind()) {
            (Dialects::Llvm, Kind::Vector { lanes, .. }) => {
                let first = self.join(&[scalar], ty);
                let mask = format!("array<i32: {}>", vec!["0"; lanes].join(", "));
                self.cursor.op("llvm.shufflevector", &[first, first]).set("mask", mask).value(ty)
            }
            _ => self
                .cursor
                .op(if ty.is_vector() { "vector.broadcast" } else { "tensor.splat" }, &[scalar])
                .value(ty),
        }
    }

    /// A node's constant, in every lane.
    pub fn constant(self, bits: u64, scalar: graph::Type) -> ValueRef<'c> {
        self.literal(&[bits], self.held(scalar), self.ty(scalar))
    }

    /// A constant of a scalar or static type, from one element or from all.
    pub fn literal(self, elements: &[u64], scalar: graph::Type, ty: Type<'c>) -> ValueRef<'c> {
        let shape = Shape(ty);
        let attribute: Attribute = if let [bits] = *elements {
            let digits = if scalar.format().is_some() {
                show_bits(bits, scalar)
            } else {
                scalar.signed(bits).to_string()
            };
            let name = if shape.element().is_index() { "index".to_owned() } else { scalar.to_string() };
            let element = self.cursor.vocabulary.attribute(format!("{digits} : {name}"));
            if shape.is_shaped() { DenseElementsAttribute::splat(ty, element).into() } else { element }
        } else {
            DenseElementsAttribute::raw_buffer(ty, &graph::pack(elements, scalar.bytes())).into()
        };
        self.op(["arith.constant", "llvm.mlir.constant"], &[]).with("value", attribute).value(ty)
    }

    /// A scalar constant, from its digits and the name of its type.
    pub fn number(self, digits: usize, ty: &str) -> ValueRef<'c> {
        let constant = self.op(["arith.constant", "llvm.mlir.constant"], &[]);
        constant.set("value", format!("{digits} : {ty}")).value(self.cursor.vocabulary.ty(ty))
    }

    pub fn intrinsic(self, name: &str, operands: &[ValueRef<'c>], ty: Type<'c>) -> ValueRef<'c> {
        self.call(name, operands).value(ty)
    }

    /// A call to an intrinsic.
    pub fn call(self, name: &str, operands: &[ValueRef<'c>]) -> Draft<'c, 'v> {
        self.cursor
            .op("llvm.call_intrinsic", operands)
            .set("intrin", format!("{name:?}"))
            .without_bundles(operands.len())
    }

    pub fn element(self, vector: ValueRef<'c>, index: usize) -> ValueRef<'c> {
        self.cursor
            .op("llvm.extractelement", &[vector, self.number(index, "i32")])
            .value(Shape(vector.r#type()).element())
    }

    /// One column of each lane's row. Rows are joined in pairs, from which x86 takes a column with one shuffle.
    pub fn column(self, rows: &[ValueRef<'c>], column: usize, columns: usize, ty: Type<'c>) -> ValueRef<'c> {
        let shuffle = |operands: [ValueRef<'c>; 2], lanes: Vec<usize>| {
            let ty = self.cursor.vocabulary.ty(format!("vector<{}x{}>", lanes.len(), Shape(ty).element()));
            let mask =
                format!("array<i32: {}>", lanes.iter().map(usize::to_string).collect::<Vec<_>>().join(", "));
            self.cursor.op("llvm.shufflevector", &operands).set("mask", mask).value(ty)
        };
        let &[a, b, c, d] = rows else {
            return self.join(&rows.iter().map(|&row| self.element(row, column)).collect::<Vec<_>>(), ty);
        };
        let pairs = [[a, c], [b, d]].map(|pair| shuffle(pair, (0..2 * columns).collect()));
        shuffle(pairs, [0, 2, 1, 3].map(|row| row * columns + column).to_vec())
    }

    pub fn split(self, value: ValueRef<'c>) -> Vec<ValueRef<'c>> {
        match self.shape.kind() {
            Kind::Vector { lanes, .. } => (0..lanes).map(|lane| self.element(value, lane)).collect(),
            _ => vec![value],
        }
    }

    pub fn join(self, lanes: &[ValueRef<'c>], ty: Type<'c>) -> ValueRef<'c> {
        if !self.shape.is_shaped() {
            return lanes[0];
        }
        let insert = |vector, (index, &lane)| {
            self.cursor.op("llvm.insertelement", &[vector, lane, self.number(index, "i32")]).value(ty)
        };
        lanes.iter().enumerate().fold(self.cursor.op("llvm.mlir.poison", &[]).value(ty), insert)
    }
}
