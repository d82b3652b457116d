//! The logarithm of a constant base, which is found while compiling.

use super::{
    coefficients::{immediate, words},
    double::Double,
    log2::log2_accurate,
};
use crate::{
    format::Format,
    graph::{Builder, Float, Form, Primitives},
};

/// log2 of a constant base, in two f64 words.
#[derive(Clone, Copy, PartialEq)]
pub struct BaseLog {
    hi: f64,
    lo: f64,
}

impl BaseLog {
    /// The base 2.
    pub const TWO: Self = Self { hi: 1.0, lo: 0.0 };

    /// The base e.
    pub fn natural() -> Self {
        Self::named("log2_e.f64")
    }

    /// Any logarithm that has a line in coefficients.txt.
    pub fn named(name: &str) -> Self {
        let &[hi, lo] = words(name) else { unreachable!() };
        Self { hi, lo }
    }

    /// The magnitude of a finite number that is not zero.
    pub fn of(base: f64) -> Self {
        let builder = Builder::new(Primitives::NONE, Form::General);
        let log = log2_accurate(builder.float(Format::F64, base));
        let log = Double::sum(log.hi, log.lo.expect("two words"));
        let value = |word: Float| word.constant().expect("constants fold");
        Self { hi: value(log.hi), lo: log.lo.map_or(0.0, value) }
    }

    /// The logarithm in the format of `like`.
    pub fn words(self, like: Float) -> Double {
        self.with_leading(like.like(self.hi))
    }

    /// The logarithm with a second word of 21 bits, which is enough for a faithful result and fits in an instruction.
    pub fn shortened(self) -> Self {
        Self { lo: immediate(self.lo), ..self }
    }

    /// The logarithm as two f32 of one sign, so that an infinite factor gives no NaN.
    pub fn words_of_one_sign(self, like: Float) -> Double {
        let nearest = self.hi as f32;
        let overshoots = (self.hi - f64::from(nearest) + self.lo) * self.hi < 0.0;
        self.with_leading(like.like(f64::from(f32::from_bits(nearest.to_bits() - u32::from(overshoots)))))
    }

    fn with_leading(self, hi: Float) -> Double {
        let rest = self.hi - hi.constant().expect("a constant") + self.lo;
        Double { hi, lo: (rest != 0.0).then(|| hi.like(rest)) }
    }
}
