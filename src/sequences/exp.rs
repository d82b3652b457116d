//! b^x for a constant base: exp2, exp, exp10, and pow of a constant.
//!
//! log2(b) is found in two words while compiling, so the error is that of the exp2 core: half an ulp
//! for the last rounding, and a few hundredths with a table or up to 0.4 without.

use crate::{
    format::Format,
    graph::{Bool, Builder, Float, Form},
    numerics::{
        coefficients::{immediate, polynomial_for},
        convert::widen,
        double::Double,
        exp2::Power,
        log2::log2_accurate,
    },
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
    pub fn natural(builder: &Builder) -> Self {
        Self::read(polynomial_for("log2_e", builder.float(Format::F64, 0.0))[0])
    }

    /// The magnitude of a finite constant that is not zero.
    pub fn of(base: Float) -> Self {
        let log = log2_accurate(widen(base, Format::F64));
        Self::read(Double::sum(log.hi, log.lo.expect("two words")))
    }

    /// The logarithm in the format of `like`.
    pub fn words(self, like: Float) -> Double {
        self.with_leading(like.like(self.hi))
    }

    /// The logarithm with a second word of 21 bits, which is enough for a faithful result and fits in an instruction.
    fn shortened(self) -> Self {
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

    fn read(log: Double) -> Self {
        let value = |word: Float| word.constant().expect("constants fold");
        Self { hi: value(log.hi), lo: log.lo.map_or(0.0, value) }
    }
}

/// b^x in f32 or f64.
pub fn exp(x: Float, base: BaseLog) -> Float {
    let power = if base == BaseLog::TWO {
        Power::of(x)
    } else {
        Power::of_product(x.into(), base.shortened().words(x))
    };
    finish(power.is_normal(), power.normal(), || power.anywhere())
}

/// b^x within 4 ulp. This serves softmax, so on a CPU a masked operand stays on the ordinary path.
pub fn exp_approximately(x: Float, base: BaseLog) -> Float {
    let power = if base == BaseLog::TWO {
        Power::of(x)
    } else {
        Power::of_product_approximately(x.into(), base.shortened().words(x))
    };
    let is_masked = if x.builder().is_nvptx() { x.builder().int(1, 0) } else { power.vanishes() };
    finish(power.is_normal() | is_masked, power.normal().unless(is_masked, 0.0), || power.anywhere())
}

/// 2^x in f32 or f64, but zero where `underflows`, which must hold for every subnormal result.
pub fn exp2_flushing<'g>(x: Float<'g>, underflows: impl FnOnce() -> Bool<'g>) -> Float<'g> {
    let power = Power::of(x);
    finish(power.is_normal(), power.normal(), || power.anywhere_but_subnormal().unless(underflows(), 0.0))
}

fn finish<'g>(is_ordinary: Bool<'g>, ordinary: Float<'g>, anywhere: impl FnOnce() -> Float<'g>) -> Float<'g> {
    match ordinary.builder() {
        builder if builder.form == Form::General => anywhere(),
        builder => builder.rare("exp_edge", !is_ordinary, ordinary, anywhere),
    }
}
