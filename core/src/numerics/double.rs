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

    /// The sum of the words, rounded.
    pub fn rounded(self) -> Float<'g> {
        self.lo.map_or(self.hi, |lo| self.hi + lo)
    }

    /// `start` plus the terms of self * other that involve one low word.
    pub fn add_cross_terms(self, other: Self, start: Float<'g>) -> Float<'g> {
        self.cross_terms(other).fold(start, |sum, (hi, lo)| hi.fma(lo, sum))
    }

    /// self * other
    pub fn times(self, other: Self) -> Self {
        let hi = self.hi * other.hi;
        Self::new(hi, self.add_cross_terms(other, self.hi.fma(other.hi, -hi)))
    }

    /// self * other, rounded once but for the small terms.
    pub fn times_rounded(self, other: Self) -> Float<'g> {
        let mut terms = self.cross_terms(other);
        let Some((hi, lo)) = terms.next() else { return self.hi * other.hi };
        self.hi.fma(other.hi, terms.fold(hi * lo, |sum, (hi, lo)| hi.fma(lo, sum)))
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

/// A polynomial by Horner's rule, in two words from its highest two-word coefficient down.
pub fn horner_double<'g>(x: Double<'g>, coefficients: &[Double<'g>]) -> Double<'g> {
    let split =
        coefficients.iter().rposition(|coefficient| coefficient.lo.is_some()).map_or(0, |last| last + 1);
    let (leading, trailing) = coefficients.split_at(split);
    leading.iter().rev().fold(horner(x.hi, trailing).into(), |sum, &next| sum.mul_add(x, next))
}
