//! One product of two numbers in one or two words.

use super::{
    flat::{FlatGraph, Pair},
    reciprocal::BINADE,
    slice::Slice,
    terms::Terms,
};
use anyhow::Result;

/// A product's slice, with both factors in one binade.
pub struct Multiplication {
    slice: Slice,
    result: Pair,
    leading: Terms,
    /// The terms with one low word.
    cross: Terms,
    /// The term with two, which no product computes.
    dropped: f64,
}

impl Multiplication {
    /// Each factor comes with a bound on its |lo / hi|.
    pub fn new(flat: &FlatGraph, [(a, a_low), (b, b_low)]: [(Pair, f64); 2], result: Pair) -> Result<Self> {
        let slice = Slice::new(flat, &[a, b], &[result])?.given_pair(a, BINADE, BINADE[1] * a_low);
        let slice = if a == b { slice } else { slice.given_pair(b, BINADE, BINADE[1] * b_low) };
        let leading = slice.value(a.hi) * slice.value(b.hi);
        let cross = slice.value(a.hi) * slice.low(b) + slice.value(b.hi) * slice.low(a);
        Ok(Self { slice, result, leading, cross, dropped: a_low * b_low })
    }

    /// For a result in two words: its relative error, and what it adds to the factors' low words.
    pub fn in_two_words(self) -> Result<[f64; 2]> {
        let Self { slice, result, leading, cross, dropped } = self;
        let [error, growth] =
            slice.bound([slice.sum(result) - leading - cross.clone(), slice.low(result) - cross])?;
        Ok([error + dropped, growth])
    }

    /// For a result in one word: its relative error before the last rounding.
    pub fn in_one_word(self) -> Result<f64> {
        let goal = self.slice.unrounded(self.result.hi)? - self.leading - self.cross;
        Ok(self.slice.bound([goal])?[0] + self.dropped)
    }
}
