//! Counts the ops that a run would create, so that it can refuse before it runs out of memory.

use super::{
    apply::{Replacement, Rewrite},
    shape::Kind,
};
use crate::graph::{Graph, Op};
use rustc_hash::FxHashSet;
use std::ffi::c_void;

/// The most ops that one run may create. With their printed text, that keeps `truepow-opt` under 2 GB.
pub const MOST_OPS: usize = 3_000_000;

/// For each operand of a lane's instruction an index and an extraction, and the same for its result.
const OPS_BY_LANE: usize = 8;
/// A call, with the casts around it.
const OPS_BY_CALL: usize = 4;
/// The extractions and the insertion of a row, each with an attribute of its own.
const OPS_BY_ROW: usize = 6;

#[derive(Default)]
pub struct Budget {
    spent: usize,
    /// The functions that are counted already, by module, graph and lanes.
    functions: FxHashSet<(Option<*mut c_void>, *const Graph, usize)>,
}

impl Budget {
    /// Counts a rewrite, and says whether the total is still within the limit.
    pub fn admits(&mut self, rewrite: &Rewrite) -> bool {
        let Replacement::Sequence(graph, _) = &rewrite.replacement else { return true };
        let lanes = if let Kind::Vector { lanes, .. } = rewrite.shape().kind() { lanes } else { 0 };
        let module = rewrite.here.module.map(|module| module.to_raw().ptr);
        let (once, each) = match rewrite.is_called() {
            true => (self.function(module, graph, lanes), OPS_BY_CALL),
            false => (0, self.ops(module, graph, lanes)),
        };
        self.spent =
            rewrite.rows().saturating_mul(each + OPS_BY_ROW).saturating_add(once).saturating_add(self.spent);
        self.spent <= MOST_OPS
    }

    fn function(&mut self, module: Option<*mut c_void>, graph: &Graph, lanes: usize) -> usize {
        if self.functions.insert((module, graph, lanes)) { self.ops(module, graph, lanes) } else { 0 }
    }

    fn ops(&mut self, module: Option<*mut c_void>, graph: &Graph, lanes: usize) -> usize {
        let ops = graph.nodes.iter().map(|node| match &node.op {
            Op::Instruction(_) | Op::Lookup(..) => 1 + OPS_BY_LANE * lanes,
            Op::Rare(region) => OPS_BY_CALL + self.function(module, &region.graph, lanes),
            Op::Loop(body) => self.ops(module, body, lanes),
            _ => 1,
        });
        ops.sum()
    }
}
