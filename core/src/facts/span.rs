//! Ranges of whole numbers.

use crate::graph::Type;

/// The least and the greatest of some whole numbers.
#[derive(Clone, Copy)]
pub struct Span {
    pub least: f64,
    pub most: f64,
}

impl Span {
    pub const ANY: Self = Self { least: f64::NEG_INFINITY, most: f64::INFINITY };

    pub fn of(value: f64) -> Self {
        Self { least: value, most: value }
    }

    pub fn hull(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), most: self.most.max(other.most) }
    }

    pub fn plus(self, other: Self) -> Self {
        Self { least: self.least + other.least, most: self.most + other.most }
    }

    pub fn negated(self) -> Self {
        Self { least: -self.most, most: -self.least }
    }

    /// Of the greater of two. A NaN may give the other operand, so only a constant raises the least.
    pub fn greater(self, other: Self) -> Self {
        let constants = [self, other].into_iter().filter(|span| span.least == span.most);
        let hull = self.hull(other);
        Self { least: constants.map(|span| span.least).fold(hull.least, f64::max), ..hull }
    }

    /// Of the integers of a type.
    pub fn of_type(ty: Type, is_signed: bool) -> Self {
        let count = f64::from(ty.bits()).exp2();
        if is_signed {
            Self { least: -count / 2.0, most: count / 2.0 - 1.0 }
        } else {
            Self { least: 0.0, most: count - 1.0 }
        }
    }

    /// Itself, unless a type may wrap or round its ends.
    pub fn held_in(self, ty: Type) -> Self {
        let (exact, otherwise) = match ty.format() {
            Some(format) => (Self::of_type(Type::Int(format.fraction_bits() + 2), true), Self::ANY),
            None => (Self::of_type(ty, true), Self::of_type(ty, true)),
        };
        // A float's end can only round as far as the exact range reaches, but an integer's wraps around.
        match (exact.least <= self.least, self.most <= exact.most, ty.format()) {
            (true, true, _) => self,
            (true, false, Some(_)) => Self { least: self.least.min(exact.most), ..otherwise },
            (false, true, Some(_)) => Self { most: self.most.max(exact.least), ..otherwise },
            _ => otherwise,
        }
    }
}
