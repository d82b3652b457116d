//! Keeps table addresses and some constants in registers, where ptxas would make them anew after every branch.
//!
//! A back end adds a zero to them that no compiler can see: the sign of the grid's size less the block's index.

use super::{Graph, Op, Type};
use crate::format::Format;

impl Graph {
    /// A GPU's fma takes only one constant for free. Pinning the other pays where a table needs the hidden zero anyway.
    pub(crate) fn constants_to_pin(&self) -> Vec<usize> {
        if !self.nodes.iter().any(|node| matches!(node.op, Op::Lookup(..))) {
            return Vec::new();
        }
        let is_constant = |id: usize| matches!(self.nodes[id].op, Op::Constant(_));
        let fmas = self.nodes.iter().filter(|node| node.op == Op::Fma && node.ty == Type::Float(Format::F32));
        fmas.filter(|fma| is_constant(fma.operands[2]))
            .filter_map(|fma| fma.operands[..2].iter().copied().find(|&factor| is_constant(factor)))
            .collect()
    }
}
