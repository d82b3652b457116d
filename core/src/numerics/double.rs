//! Double-word arithmetic, and polynomials.

use crate::graph::Float;

/// The unevaluated sum hi + lo, where lo is a few ulp of hi at most.
#[derive(Clone, Copy)]
pub struct Double<'g> {
    /// The leading word.
    pub hi: Float<'g>,
    /// None is an exact zero, which costs no instruction.
    pub lo: Option<Float<'g>>,
}

impl<'g> From<Float<'g>> for Double<'g> {
    fn from(hi: Float<'g>) -> Self {
        Self { hi, lo: None }
    }
}

impl<'g> Double<'g> {
    /// hi + lo
    pub fn new(hi: Float<'g>, lo: Float<'g>) -> Self {
        Self { hi, lo: Some(lo) }
    }

    /// a + b exactly, for |a| >= |b| or a = 0.
    pub fn sum(a: Float<'g>, b: Float<'g>) -> Self {
        let hi = a + b;
        Self::new(hi, (a - hi) + b)
    }

    /// The same words, under these labels.
    pub fn labelled(self, [hi, lo]: [&'static str; 2]) -> Self {
        Self { hi: self.hi.labelled(hi), lo: self.lo.map(|word| word.labelled(lo)) }
    }

    /// `start` plus the terms of self * other that involve one low word.
    pub fn add_cross_terms(self, other: Self, start: Float<'g>) -> Float<'g> {
        self.cross_terms(other).fold(start, |sum, (hi, lo)| hi.fma(lo, sum))
    }

    /// self * other
    pub fn times(self, other: Self) -> Self {
        self.product_near(other, self.hi * other.hi)
    }

    /// self * other, with a leading word that is within a few ulp of it, or of zero.
    pub fn product_near(self, other: Self, hi: Float<'g>) -> Self {
        Self::new(hi, self.add_cross_terms(other, self.hi.fma(other.hi, -hi)))
    }

    /// self * other, rounded once but for the small terms, and what that rounding dropped.
    pub fn times_rounded(self, other: Self) -> Self {
        let mut terms = self.cross_terms(other);
        let Some((hi, lo)) = terms.next() else { return self.times(other) };
        let small = terms.fold(hi * lo, |sum, (hi, lo)| hi.fma(lo, sum));
        let rounded = self.hi.fma(other.hi, small);
        Self::new(rounded, self.hi.fma(other.hi, -rounded) + small)
    }

    /// estimate + a b, rounded once, and what that rounding dropped. The product is the smaller term.
    pub fn corrected(estimate: Float<'g>, a: Float<'g>, b: Float<'g>) -> Self {
        Self::from(a).mul_add(b.into(), estimate.into())
    }

    /// self * factor + addend, where the addend is zero or outweighs the product so that its
    /// distance from the result is exact.
    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        let hi = self.hi.fma(factor.hi, addend.hi);
        let error = self.hi.fma(factor.hi, addend.hi - hi);
        Self::new(hi, self.add_cross_terms(factor, addend.lo.map_or(error, |lo| error + lo)))
    }

    fn cross_terms(self, other: Self) -> impl Iterator<Item = (Float<'g>, Float<'g>)> {
        [(self.hi, other.lo), (other.hi, self.lo)].into_iter().filter_map(|(hi, lo)| Some((hi, lo?)))
    }
}

/// A polynomial by Horner's rule, on the leading words alone.
pub fn horner<'g>(x: Float<'g>, coefficients: &[Double<'g>]) -> Float<'g> {
    coefficients
        .iter()
        .rev()
        .map(|coefficient| coefficient.hi)
        .reduce(|sum, next| sum.fma(x, next))
        .expect("a coefficient")
}

/// A polynomial by Horner's rule, in two words from one step above its highest two-word coefficient.
pub fn horner_double<'g>(x: Double<'g>, coefficients: &[Double<'g>]) -> Double<'g> {
    let last = coefficients.iter().rposition(|coefficient| coefficient.lo.is_some());
    let (leading, trailing) = coefficients.split_at(last.expect("a coefficient of two words") + 2);
    // Beside a sum of one word, x's low word is no more than a rounding.
    let step = |sum: Double<'g>, &next| sum.mul_add(if sum.lo.is_some() { x } else { x.hi.into() }, next);
    leading.iter().rev().fold(horner(x.hi, trailing).into(), step)
}
