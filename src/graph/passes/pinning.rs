//! Keeps some constants in registers, where ptxas would make them anew after every branch.

use crate::{
    format::Format,
    graph::{Graph, Op, Type},
};

impl Graph {
    /// Pins a factor of each f32 fma that has two constants, as a GPU's instruction takes only one for free.
    ///
    /// That pays where a table's address needs the hidden zero of [`Op::Pin`] anyway.
    pub fn pinned(&self) -> Self {
        let is_constant = |id: usize| self.nodes[id].constant().is_some();
        let fmas = self.nodes.iter().filter(|node| node.op == Op::Fma && node.ty == Type::Float(Format::F32));
        let factors: Vec<_> = fmas
            .filter(|fma| self.reads_tables() && is_constant(fma.operands[2]))
            .filter_map(|fma| fma.operands[..2].iter().copied().find(|&factor| is_constant(factor)))
            .collect();
        self.rewritten(|builder, id, _| match self.nodes[id].op {
            Op::Constant(bits) if factors.contains(&id) => {
                let ty = self.nodes[id].ty;
                Some(builder.append_as_it_is(Op::Pin, ty, &[builder.constant(ty, bits)]))
            }
            _ => None,
        })
    }
}
