//! The logarithm of a constant base. It folds while planning, or else in the compiler that sees the constant.

use super::{
    coefficients::{IMMEDIATE_FRACTION_BITS, words},
    convert::widen,
    double::Double,
    exp2::TRACE,
    log2::log2_accurate,
};
use crate::{
    format::Format,
    graph::{Builder, Float, Form, Primitives},
};

/// log2 of a base, in two f64 words.
#[derive(Clone, Copy)]
pub struct BaseLog<'g> {
    hi: Float<'g>,
    lo: Float<'g>,
}

impl<'g> BaseLog<'g> {
    /// The base 2.
    pub fn two(builder: &'g Builder) -> Self {
        Self::of_words(builder, &[1.0, 0.0])
    }

    /// Any logarithm that has a line in coefficients.txt.
    pub fn named(builder: &'g Builder, name: &str) -> Self {
        Self::of_words(builder, words(name))
    }

    /// The magnitude of a finite f32 or f64 that is not zero.
    pub fn of(base: Float<'g>) -> Self {
        // With no approximate instruction it is the same on every target, and any compiler can fold it.
        let plain = Builder::new(Primitives::NONE, Form::General);
        let log = log2_accurate(widen(Float(plain.input(0, base.0.ty)), Format::F64));
        let Double { hi, lo: Some(lo) } = Double::sum(log.hi, log.lo.expect("two words")) else {
            unreachable!()
        };
        let words = base.builder().inline(&plain.finish(&[base.0.ty], &[hi.0, lo.0]), &[base.0]);
        Self { hi: Float(words[0]), lo: Float(words[1]) }
    }

    /// Whether the base is known to be 2.
    pub fn is_two(self) -> bool {
        (self.hi.constant(), self.lo.constant()) == (Some(1.0), Some(0.0))
    }

    /// The logarithm in the format of `like`.
    pub fn words(self, like: Float) -> Double<'g> {
        self.with_leading(self.hi.convert(like.format()))
    }

    /// The logarithm with a second word of 21 bits, which is enough for a faithful result and fits in an instruction.
    pub fn shortened(self) -> Self {
        let kept = u64::MAX << (Format::F64.fraction_bits() - IMMEDIATE_FRACTION_BITS);
        Self { lo: (self.lo.bits() & kept).as_float(Format::F64), ..self }
    }

    /// The logarithm as two f32 of one sign, so that an infinite factor gives no NaN.
    pub fn words_of_one_sign(self) -> Double<'g> {
        let nearest = self.hi.convert(Format::F32);
        let overshoots = (self.less(nearest) * self.hi).lt(0.0);
        let Double { hi, lo } =
            self.with_leading((nearest.bits() - overshoots.resize_unsigned(32)).as_float(Format::F32));
        Double { hi, lo: lo.map(|lo| lo.replaced_if(lo.eq(0.0), hi * TRACE)) }
    }

    fn of_words(builder: &'g Builder, words: &[f64]) -> Self {
        Self { hi: builder.float(Format::F64, words[0]), lo: builder.float(Format::F64, words[1]) }
    }

    fn less(self, leading: Float<'g>) -> Float<'g> {
        self.hi - leading.convert(Format::F64) + self.lo
    }

    fn with_leading(self, hi: Float<'g>) -> Double<'g> {
        let rest = self.less(hi);
        Double { hi, lo: (rest.constant() != Some(0.0)).then(|| rest.convert(hi.format())) }
    }
}
