//! What is known of a program's values, in any IR: which are whole numbers, and which are scales.

mod scales;
mod span;
mod wholes;

use crate::{format::Format, graph::Type};
use rustc_hash::FxHashMap;
use span::Span;

/// What the analysis asks of an IR whose values are `V`, and whose names last for `'v`.
pub trait Program<'v, V> {
    /// A number that no other live value has.
    fn id(&self, value: V) -> usize;
    /// The value, and then each one that has all of its elements, back to the one that computes them.
    fn sources(&self, value: V) -> impl Iterator<Item = V>;
    /// The type of its elements.
    fn ty(&self, value: V) -> Option<Type>;
    /// The bits of a constant whose elements are all alike.
    fn splat(&self, value: V) -> Option<u64>;
    /// The bits of a constant's elements. A splat has one.
    fn elements(&self, value: V) -> Option<Vec<u64>>;
    /// The name that LLVM or MLIR has for the op that computes it, without a prefix, and the op's operands.
    fn definition(&self, value: V) -> Option<(&'v str, Vec<V>)>;

    /// The format of its elements, if they are floats.
    fn format(&self, value: V) -> Option<Format> {
        self.ty(value)?.format()
    }
}

/// What has been found so far, by the values' ids. A pass notes each op in turn, before it changes any.
#[derive(Default)]
pub struct Facts {
    wholes: FxHashMap<usize, Option<Span>>,
    /// The span of each scale's exponents.
    scales: FxHashMap<usize, Span>,
}
