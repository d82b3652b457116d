//! Powers from a target's approximate instructions, in f32: the `fast` tier, and results of 16 bits or fewer.
//!
//! These are swept, not proved. With NVIDIA's documented errors, their budgets in ulp of the result are:
//!
//! | Term                         | f32 exp2 | f32 constant base | 16-bit pow |
//! |------------------------------|----------|-------------------|------------|
//! | The logarithm, times y       |          |                   | 0.2        |
//! | The reduction's roundings    |          | 0.7               |            |
//! | The exponential's estimate   | 2.5      | 2.5               | a trace    |
//! | Narrowing                    |          |                   | 0.5        |
//!
//! The logarithm's error is absolute, so a cubic replaces it near 1, where y can be large.

use super::{
    base_log::BaseLog, coefficients::polynomial_for, double::horner, exponent::Exponent, scaling::with_sign,
};
use crate::{
    format::Format,
    graph::{Builder, Estimates, Float, Unflushed},
};

/// A tiny result is computed this many binades higher, where it is normal.
const LIFT: f64 = 32.0;
/// Far more than the estimate's error, and far less than a bf16's.
const NUDGE: f64 = 1.0 / 65536.0;
/// Within this distance of 1, the logarithm is a polynomial.
const NEAR_ONE: f64 = 1.0 / 32.0;
/// Up to this size, an exponent cannot make the logarithm's absolute error matter.
const SMALL_EXPONENT: f64 = 256.0;

/// The instructions that these sequences need.
#[derive(Clone, Copy)]
pub struct Hardware {
    estimates: Estimates,
    unflushed: Unflushed,
}

impl Hardware {
    /// Those of a graph's target, if it has them.
    pub fn of(builder: &Builder) -> Option<Self> {
        Some(Self { estimates: builder.primitives.estimates?, unflushed: builder.primitives.unflushed? })
    }

    /// The error of [`Self::exp2`], in ulp of f32.
    pub fn exp2_error(self) -> f64 {
        self.estimates.exp2.error.map_or(0.0, |error| error(Format::F32))
    }

    /// 2^z for a result in `format`.
    pub fn exp2(self, z: Float, format: Format) -> Float {
        if !reaches_subnormals(format) {
            return self.estimate(z);
        }
        // The instruction flushes, even a result that its error takes just below the normal range. The sum is exact.
        let is_tiny = z.lt(Format::F32.min_exponent() as f64 + 1.0);
        let raised = self.estimate(z.replaced_if(is_tiny, z + LIFT));
        raised.replaced_if(is_tiny, self.product(raised, z.like((-LIFT).exp2())))
    }

    /// 2^x for an x in `format`, with zero for a result that is subnormal there.
    pub fn exp2_flushing(self, x: Float, format: Format) -> Float {
        match format {
            Format::F32 => self.estimate(x),
            // The nudge keeps the least normal number from being flushed, and is lost in narrowing.
            Format::BF16 => self.estimate(x + NUDGE),
            _ => self.estimate(x).replaced_if(x.lt(format.min_exponent() as f64), 0.0),
        }
    }

    /// b^x for a result in `format`. For f32, x log2(b) = n + f, with n clamped to the normal exponents.
    pub fn exp<'g>(self, x: Float<'g>, base: BaseLog<'g>, format: Format) -> Float<'g> {
        if format != Format::F32 {
            return self.exp2(x * base.words(x).hi, format);
        }
        let (lowest, highest) = (format.min_exponent() as f64, format.max_exponent() as f64);
        let (log, span) = (base.words_of_one_sign(), highest - lowest);
        let share = x.apply(self.unflushed.fma_saturating, &[log.hi * span.recip(), x.like(-lowest / span)]);
        // The low bits hold the exponent field of 2^n.
        let shift = 1.5 * f64::from(format.fraction_bits()).exp2() + 1.0;
        let shifted = share.fma(span, shift);
        let f = log.add_cross_terms(x.into(), x.fma(log.hi, x.like(shift - lowest) - shifted));
        self.product(self.estimate(f), (shifted.bits() << format.fraction_bits()).as_float(format))
    }

    /// x^y for operands and a result of 16 bits or fewer.
    pub fn pow<'g>(self, x: Float<'g>, y: Exponent<'g>, format: Format) -> Float<'g> {
        let (size, flushes) = (x.apply(self.unflushed.abs, &[]), !reaches_subnormals(format));
        let is_small = y.rounded().constant().is_some_and(|y| y.abs() <= SMALL_EXPONENT);
        let log = if is_small { self.log2_estimate(size, format) } else { self.log2(size, format) };
        // The instruction flushes, so a result that may be subnormal is the square of one that is not.
        let z = y.rounded() * if flushes { log } else { log * 0.5 };
        let power = self.estimate(z);
        let magnitude = if flushes { power } else { self.product(power, power) };
        // Zeros and infinities come out right, but for 0 times infinity.
        let (ordinary, is_special) = match y.free_sign(x) {
            Some(sign) => (with_sign(magnitude, sign), z.is_nan()),
            None => (magnitude, z.is_nan() | x.bits().lt(0)),
        };
        let special = || y.with_special_cases(x, Some(magnitude));
        x.builder().rare("pow_special", is_special, ordinary, special)
    }

    /// log2(x) for an x of 16 bits or fewer, with a small relative error.
    pub fn log2(self, x: Float, format: Format) -> Float {
        let d = x - 1.0;
        self.log2_estimate(x, format)
            .replaced_if(d.abs().lt(NEAR_ONE), d * horner(d, &polynomial_for("log2_near_one", d)))
    }

    /// The same, with a small absolute error.
    fn log2_estimate(self, x: Float, format: Format) -> Float {
        x.apply(
            if reaches_subnormals(format) { self.estimates.log2 } else { self.estimates.log2_flushing },
            &[],
        )
    }

    fn estimate(self, z: Float) -> Float {
        z.apply(self.estimates.exp2, &[])
    }

    fn product<'g>(self, a: Float<'g>, b: Float<'g>) -> Float<'g> {
        a.apply(self.unflushed.product, &[b])
    }
}

fn reaches_subnormals(format: Format) -> bool {
    format.min_exponent() <= Format::F32.min_exponent()
}
