//! Finishes the `math` ops that an earlier run had to leave to the host.

use super::{
    apply::{Replacement, Rewrite, apply},
    ir::{self, OpRef},
    shape::Shape,
    surroundings::{OWN_MARK, Surroundings},
};
use crate::{
    Options,
    graph::{self, Builder, Form, Primitives},
};
use melior::ir::{ValueLike, operation::OperationLike};
use std::sync::Arc;

pub fn is_leftover(op: OpRef) -> bool {
    matches!(ir::name(op), "math.fma" | "math.sqrt") && op.has_attribute(OWN_MARK)
}

/// The rewrite to LLVM's own op, or to code with no fma, if either is now called for.
pub fn finish<'c>(op: OpRef<'c>, here: &Surroundings<'c>) -> Option<Rewrite<'c>> {
    let (shape, operands) = (Shape(ir::result(op).r#type()), ir::operands(op));
    let ty = shape.scalar().filter(|ty| ty.bits() >= 32)?;
    let choice = here.place.choose(shape.lanes()?, ty.format(), &here.options);
    let (node, name) = if operands.len() == 3 { (graph::Op::Fma, "fma") } else { (graph::Op::Sqrt, "sqrt") };
    let is_split = node == graph::Op::Fma && !choice.has_fma;
    (choice.uses_llvm || is_split).then(|| {
        let builder = Builder::new(Primitives::NONE, Form::General);
        let inputs: Vec<_> = (0..operands.len()).map(|index| builder.input(index, ty)).collect();
        let graph = builder.finish(&vec![ty; inputs.len()], &[builder.append(node, ty, &inputs)]);
        // The earlier run has fenced what a plain fma needs.
        let graph = Arc::new(if is_split { choice.prepare(graph) } else { graph });
        Rewrite { op, operands, here: here.clone(), choice, replacement: Replacement::Sequence(graph, name) }
    })
}

/// Replaces the fmas of sequences, for a pass that is about to split them. Nothing else is touched.
pub fn split_fmas(anchor: OpRef) {
    let mut here = Surroundings::default();
    here.options = Options { fma: Some(false), ..Options::default() }.into();
    let leftovers = ir::descendants(anchor).map(|(op, _)| op).filter(|&op| is_leftover(op));
    apply(&leftovers.filter_map(|op| finish(op, &here)).collect::<Vec<_>>(), None);
}
