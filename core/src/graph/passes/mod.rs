//! Passes that make a planned graph safe and fast in a host. Back ends only print what comes out.

mod fencing;
mod pinning;
mod sharing;
mod splitting;

pub use fencing::Fence;
pub use sharing::share;

use super::{Builder, Form, Graph, Node, Op, Primitives, Region, Value};
use std::sync::Arc;

impl Graph {
    /// A copy in which `replace` may give any node another value. It gets the node's index and its new operands.
    fn rewritten(
        &self,
        mut replace: impl for<'g> FnMut(&'g Builder, usize, &[Value<'g>]) -> Option<Value<'g>>,
    ) -> Self {
        let (builder, mut values) = (Builder::new(Primitives::NONE, Form::General), Vec::new());
        for (id, Node { op, ty, operands }) in self.nodes.iter().enumerate() {
            let operands: Vec<_> = operands.iter().map(|&operand| values[operand]).collect();
            let value = replace(&builder, id, &operands);
            values.push(value.unwrap_or_else(|| builder.append_as_it_is(op.clone(), *ty, &operands)));
        }
        builder.finish(&self.inputs, &self.outputs.iter().map(|&output| values[output]).collect::<Vec<_>>())
    }
}

impl Region {
    /// The op that runs other code in this region's place.
    fn with_graph(&self, graph: Graph) -> Op {
        Op::Rare(Arc::new(Self { graph, ..*self }))
    }
}
