//! Constant exponents. Each step of a chain is a slice, and relative errors and low words add up along it.

use super::{
    errors::{ErrorSum, LAST_ROUNDING, MARGIN, WordBounds, both, roundoff},
    flat::{FlatGraph, Pair},
    product::Multiplication,
    reciprocal::{BINADE, Inverse, divisor},
    slice::Slice,
    terms::Terms,
};
use anyhow::{Context, Result, ensure};
use truepow_core::{graph::Op, numerics::chain::FLUSHING_MARGIN};

/// A power of x on the way to the result.
#[derive(Clone, Copy)]
struct Link {
    words: Pair,
    exponent: f64,
    bounds: WordBounds,
}

struct Chain<'f> {
    flat: &'f FlatGraph,
    x: usize,
}

/// The error of `result` as x^y, in ulp. `are_rounded` says whether a plain division and root are.
pub fn prove(flat: &FlatGraph, x: usize, y: f64, result: usize, are_rounded: bool) -> Result<ErrorSum> {
    let unit = roundoff(flat.format(result));
    let chain = Chain { flat, x };
    let (exponent, error) = match flat.node(result).op {
        Op::Div if are_rounded => (-chain.check_is_x(divisor(flat, result)?)?, 0.0),
        Op::Sqrt if are_rounded => (chain.check_is_x(flat.node(result).operands[0])? / 2.0, 0.0),
        _ if y.abs() == 0.5 => (y, chain.root_alone(result, y)?),
        _ if y < 0.0 => chain.inverse(result)?,
        _ => {
            let ([a, b], product) = chain.product(result.into())?;
            (a.exponent + b.exponent, a.bounds.error + b.bounds.error + product.in_one_word()?)
        }
    };
    ensure!(exponent == y, "the chain computes x^{exponent}, not x^{y}");

    // An instruction that flushes loses less than the least normal number, which every power is far above.
    let slice = Slice::new(flat, &[x.into()], &[result.into()])?;
    let steps =
        slice.graph().nodes.iter().filter(|node| !node.operands.is_empty() && node.op != Op::Neg).count();
    let flushing = steps as f64 * 0.5f64.powi(FLUSHING_MARGIN as i32 - 1);
    Ok(ErrorSum(vec![
        ("Products, root and reciprocal", error / unit),
        ("Flushed low words", flushing),
        LAST_ROUNDING,
    ]))
}

impl Link {
    /// A power of two, so that most steps are equal, and are proved once.
    fn largest_low(self) -> f64 {
        (self.bounds.low * MARGIN).log2().ceil().exp2()
    }
}

impl Chain<'_> {
    /// The exponent of x itself.
    fn check_is_x(&self, id: usize) -> Result<f64> {
        ensure!(id == self.x, "a root or a reciprocal is not that of the base");
        Ok(1.0)
    }

    /// The power whose leading word is this node.
    fn link(&self, hi: usize) -> Result<Link> {
        let labelled = |stem| self.flat.pairs(stem).find(|pair| pair.hi == hi);
        let link = if hi == self.x {
            Link { words: hi.into(), exponent: 1.0, bounds: WordBounds::default() }
        } else if let Some(words) = labelled("chain.root") {
            let (slice, root) = self.root_slice(words)?;
            let [error, low] = slice.bound([slice.sum(words) - root, slice.low(words)])?;
            Link { words, exponent: 0.5, bounds: WordBounds::new(error, low) }
        } else {
            let words = labelled("chain.product").context("a factor is no power of the base")?;
            let ([a, b], product) = self.product(words)?;
            let [error, growth] = product.in_two_words()?;
            let (error, low) =
                (a.bounds.error + b.bounds.error + error, a.bounds.low + b.bounds.low + growth);
            Link { words, exponent: a.exponent + b.exponent, bounds: WordBounds::new(error, low) }
        };
        Ok(link)
    }

    fn product(&self, result: Pair) -> Result<([Link; 2], Multiplication)> {
        let &[a, b] = self.flat.node(result.hi).operands.first_chunk().context("a step is not a product")?;
        let first = self.link(a)?;
        let links = [first, if a == b { first } else { self.link(b)? }];
        Ok((
            links,
            Multiplication::new(self.flat, links.map(|link| (link.words, link.largest_low())), result)?,
        ))
    }

    fn root_slice(&self, output: Pair) -> Result<(Slice, Terms)> {
        let inverse = Inverse::root(self.flat, output.hi)?;
        self.check_is_x(inverse.x)?;
        Ok(inverse.assumed_of_root(Slice::new(
            self.flat,
            &[self.x.into(), inverse.estimate.into()],
            &[output],
        )?))
    }

    /// The relative error of x^0.5 or x^-0.5 before its last rounding.
    fn root_alone(&self, result: usize, y: f64) -> Result<f64> {
        let (slice, root) = self.root_slice(result.into())?;
        let value = slice.unrounded(result)?;
        Ok(slice.bound([if y > 0.0 { value - root } else { value * root - 1.0 }])?[0])
    }

    /// The exponent of the reciprocal of a power, and its relative error before the last rounding.
    fn inverse(&self, result: usize) -> Result<(f64, f64)> {
        let inverse = Inverse::reciprocal(self.flat, result)?;
        ensure!(inverse.domain[1].is_infinite(), "the reciprocal does not hold for every power");
        let link @ Link { words, exponent, bounds } = self.link(inverse.x)?;
        let slice =
            inverse.assumed(Slice::new(self.flat, &[words, inverse.estimate.into()], &[result.into()])?);
        let slice = words
            .lo
            .into_iter()
            .fold(slice, |slice, lo| slice.given(lo, both(BINADE[1] * link.largest_low())));
        let [error] = slice.bound([slice.unrounded(result)? * slice.sum(words) - 1.0])?;
        Ok((-exponent, bounds.error + error))
    }
}
