//! Keeps addresses and constants in registers, where ptxas would make them anew after every branch.
//!
//! It does so for anything that has [`Op::HiddenZero`] added to it.

use crate::{
    format::Format,
    graph::{Builder, Graph, Instruction, Int, Op, Type},
};

impl Graph {
    /// Pins the address of each table.
    pub fn with_pinned_tables(&self) -> Self {
        self.rewritten(|builder, id, operands| {
            let node = &self.nodes[id];
            match &node.op {
                Op::Lookup(..) => Some(builder.append_as_it_is(
                    node.op.clone(),
                    node.ty,
                    &[operands[0], hidden_zero(builder).0],
                )),
                Op::Rare(region) => Some(builder.append_as_it_is(
                    region.with_graph(region.graph.with_pinned_tables()),
                    node.ty,
                    operands,
                )),
                _ => None,
            }
        })
    }

    /// Pins a factor of each scalar f32 fma that has two constants, as the instruction takes only one for free.
    ///
    /// That pays where a table's address needs the hidden zero anyway.
    pub fn with_pinned_constants(&self) -> Self {
        let is_constant = |id: usize| self.nodes[id].constant().is_some();
        let fmas = self.nodes.iter().filter(|node| node.op == Op::Fma && node.ty == Type::Float(Format::F32));
        let factors: Vec<_> = fmas
            .filter(|fma| self.reads_tables() && is_constant(fma.operands[2]))
            .filter_map(|fma| fma.operands[..2].iter().copied().find(|&factor| is_constant(factor)))
            .collect();
        self.rewritten(|builder, id, _| {
            let bits = self.nodes[id].constant().filter(|_| factors.contains(&id))?;
            Some((hidden_zero(builder) + bits).as_float(Format::F32).0)
        })
    }

    /// Passes the condition of each branch through a copy. That keeps each lane's in a predicate register,
    /// where LLVM would pack them into an integer to test them all.
    pub fn with_pinned_conditions(&self, copy: &'static Instruction) -> Self {
        self.rewritten(|builder, id, operands| {
            let (Op::Rare(region), ty) = (&self.nodes[id].op, self.nodes[id].ty) else { return None };
            let operands = [&[operands[0].apply(copy, Type::Int(1))], &operands[1..]].concat();
            Some(builder.append_as_it_is(
                region.with_graph(region.graph.with_pinned_conditions(copy)),
                ty,
                &operands,
            ))
        })
    }
}

fn hidden_zero(builder: &Builder) -> Int<'_> {
    Int(builder.append_as_it_is(Op::HiddenZero, Type::Int(32), &[]))
}
