//! What is known of a program's values, in any IR: which are whole numbers, and which are scales.

mod scales;
mod span;
mod wholes;

use crate::{format::Format, graph::Type};
use rustc_hash::{FxHashMap, FxHashSet};
use span::Span;

/// A search gives up after so many junctions and origins.
pub const MOST_ORIGINS: usize = 256;
/// A scale is followed back against the program's order so many times.
const MOST_ROUNDS: usize = 8;

/// What the analysis asks of an IR whose values are `V`, and whose names last for `'v`.
pub trait Program<'v, V> {
    /// A number that no other live value has.
    fn id(&self, value: V) -> usize;
    /// The value, and then each one that has all of its elements, back to the one that computes them.
    fn sources(&self, value: V) -> impl Iterator<Item = V>;
    /// If it is a junction, as a loop's argument or a call's result is: the values that it may be.
    fn origins(&self, value: V) -> Option<Vec<V>>;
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
    /// The same for each other value that this round has asked about: none, unless it is a junction of scales.
    junctions: FxHashMap<usize, Option<Span>>,
    /// The origins that kept those from being scales.
    awaited: FxHashSet<usize>,
}

impl Facts {
    /// What a walk over the program gives, once it has all the facts, which `facts_of` finds in it. A loop or a call
    /// may bring a scale from further on, and then the walk is repeated.
    pub fn settled<T>(walk: impl Fn(Self) -> T, facts_of: impl Fn(&mut T) -> &mut Self) -> T {
        let mut result = walk(Self::default());
        for _ in 1..MOST_ROUNDS {
            let Self { scales, awaited, .. } = facts_of(&mut result);
            if !awaited.iter().any(|id| scales.contains_key(id)) {
                break;
            }
            result = walk(Self { scales: std::mem::take(scales), ..Self::default() });
        }
        result
    }
}

/// The values that a junction may be, none of which is one itself.
fn ends<'v, V: Copy>(program: &impl Program<'v, V>, junction: V) -> Option<Vec<V>> {
    let (mut pending, mut ends) = (program.origins(junction)?, Vec::new());
    let mut seen = FxHashSet::from_iter([program.id(junction)]);
    while let Some(value) = pending.pop() {
        let source = program.sources(value).last().filter(|_| seen.len() < MOST_ORIGINS)?;
        if seen.insert(program.id(source)) {
            program.origins(source).map_or_else(|| ends.push(value), |origins| pending.extend(origins));
        }
    }
    Some(ends)
}
