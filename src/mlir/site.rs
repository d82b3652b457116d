//! The steps of emitting that depend on the shape or on the GPU: lanes, inline assembly and pinned constants.

use super::{
    ir::{Cursor, Value},
    placement::Placement,
    shape::{Kind, Shape},
};
use crate::{
    format::Format,
    graph::{self, Node, Ptx},
};
use melior::ir::{Type, TypeLike, ValueLike};

/// A place in the IR, and the shape of the values there.
#[derive(Clone, Copy)]
pub struct Site<'c, 'v> {
    pub cursor: Cursor<'c, 'v>,
    pub shape: Shape<'c>,
    /// Whether this is inside a helper, where further rare regions stay inline.
    pub is_outlined: bool,
}

impl<'c> Site<'c, '_> {
    pub fn ty(self, scalar: graph::Type) -> Type<'c> {
        self.shape.of(self.cursor.vocabulary.ty(scalar))
    }

    /// An operand in this shape, and as an i64 if it is an index.
    pub fn adapt(self, mut operand: Value<'c>, scalar: graph::Type) -> Value<'c> {
        let shape = Shape(operand.r#type());
        if self.shape.is_shaped() && !shape.is_shaped() {
            let name = if self.shape.0.is_vector() { "vector.broadcast" } else { "tensor.splat" };
            operand = self.cursor.op(name, &[operand]).value(self.shape.of(shape.0));
        }
        if shape.element().is_index() {
            self.cursor.op("arith.index_cast", &[operand]).value(self.ty(scalar))
        } else {
            operand
        }
    }

    /// Whether a condition holds in any lane.
    pub fn any(self, condition: Value<'c>, placement: Placement) -> Value<'c> {
        // A GPU keeps each lane in a predicate of its own, and LLVM would pack them to reduce them.
        if !self.shape.is_shaped()
            || placement.is_gpu && matches!(self.shape.kind(), Kind::Vector { is_scalable: false, .. })
        {
            let either = |a: Value<'c>, b| self.cursor.op("arith.ori", &[a, b]).value(a.r#type());
            return self.split(condition).into_iter().reduce(either).expect("a lane");
        }
        self.cursor.op("llvm.intr.vector.reduce.or", &[condition]).value(self.cursor.vocabulary.ty("i1"))
    }

    /// An i32 zero that no compiler can see, because a block's index is below the grid's size.
    ///
    /// ptxas makes an address or a constant anew after every branch. With this added, it keeps it in a register.
    pub fn hidden_zero(self) -> Value<'c> {
        let (cursor, ty) = (self.cursor, self.cursor.vocabulary.ty("i32"));
        let grid = ["nctaid", "ctaid"]
            .map(|name| self.intrinsic(&format!("llvm.nvvm.read.ptx.sreg.{name}.x"), &[], ty));
        cursor
            .op("arith.shrui", &[cursor.op("arith.subi", &grid).value(ty), cursor.number(31, "i32")])
            .value(ty)
    }

    /// An f32 constant that stays in a register.
    pub fn pinned(self, bits: u64) -> Value<'c> {
        let zero = self.hidden_zero();
        let sum = self.cursor.op("arith.addi", &[zero, self.cursor.number(bits, "i32")]).value(zero.r#type());
        self.cursor.op("arith.bitcast", &[sum]).value(self.cursor.vocabulary.ty("f32"))
    }

    pub fn intrinsic(self, name: &str, operands: &[Value<'c>], ty: Type<'c>) -> Value<'c> {
        self.cursor
            .op("llvm.call_intrinsic", operands)
            .set("intrin", format!("{name:?}"))
            .without_bundles(operands.len())
            .value(ty)
    }

    pub fn ptx(
        self,
        instruction: Ptx,
        source: graph::Type,
        node: &Node,
        operands: &[Value<'c>],
    ) -> Value<'c> {
        if self.shape.is_shaped() && instruction == Ptx::Convert && node.ty.format().is_none() {
            // LLVM narrows two lanes with one instruction, and that one never flushes.
            let [half, bits] = [graph::Type::Float(Format::BF16), graph::Type::Int(16)].map(|ty| self.ty(ty));
            let narrowed = self.cursor.op("arith.truncf", operands).set("truepow.skip", "unit").value(half);
            return self
                .cursor
                .op("arith.extui", &[self.cursor.op("arith.bitcast", &[narrowed]).value(bits)])
                .value(self.ty(node.ty));
        }
        let text = format!("\"{}{}\"", instruction.assembly(node.ty), Ptx::MARK);
        let constraints = format!(
            "\"={}{}\"",
            Ptx::constraint(node.ty),
            format!(",{}", Ptx::constraint(source)).repeat(operands.len())
        );
        let lanes: Vec<_> = operands.iter().map(|&operand| self.split(operand)).collect();
        let one = |lane: usize| {
            let op =
                self.cursor.op("llvm.inline_asm", &lanes.iter().map(|lanes| lanes[lane]).collect::<Vec<_>>());
            op.set("asm_string", &text)
                .set("constraints", &constraints)
                .value(self.cursor.vocabulary.ty(node.ty))
        };
        self.join(&(0..lanes[0].len()).map(one).collect::<Vec<_>>(), self.ty(node.ty))
    }

    pub fn element(self, vector: Value<'c>, index: usize) -> Value<'c> {
        self.cursor
            .op("llvm.extractelement", &[vector, self.cursor.number(index, "i32")])
            .value(Shape(vector.r#type()).element())
    }

    pub fn split(self, value: Value<'c>) -> Vec<Value<'c>> {
        match self.shape.kind() {
            Kind::Vector { lanes, .. } => (0..lanes).map(|lane| self.element(value, lane)).collect(),
            _ => vec![value],
        }
    }

    pub fn join(self, lanes: &[Value<'c>], ty: Type<'c>) -> Value<'c> {
        if !self.shape.is_shaped() {
            return lanes[0];
        }
        lanes.iter().enumerate().fold(
            self.cursor.op("llvm.mlir.poison", &[]).value(ty),
            |vector, (index, &lane)| {
                self.cursor
                    .op("llvm.insertelement", &[vector, lane, self.cursor.number(index, "i32")])
                    .value(ty)
            },
        )
    }
}
