//! Moves rare code out of the ordinary path, where it would crowd the instruction cache and the registers.

use crate::graph::{Graph, Op, Region};
use std::sync::Arc;

impl Graph {
    /// Makes each outermost rare region a function. Those inside it stay inline.
    pub fn outlined(mut self) -> Self {
        for node in &mut self.nodes {
            if let Op::Rare(region) = &mut node.op {
                *region = Arc::new(Region { is_outlined: true, ..Region::clone(region) });
            }
        }
        self
    }
}
