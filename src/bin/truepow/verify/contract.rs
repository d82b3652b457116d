//! Which codes the contract allows for a true value.

use super::{
    estimate::is_one_by_definition,
    ruler::{PLACES, Position, Ruler, ULP},
};
use truepow::{Accuracy, Flush, Format, NonFinite, Options, cases::Case, plan::Operation};

/// What a case with a float result promises.
#[derive(Clone, Copy, Debug)]
pub struct Contract {
    /// The result's format.
    pub ruler: Ruler,
    /// The tier, or none for an operation that always rounds to nearest.
    pub tier: Option<Accuracy>,
    is_rounded: bool,
    /// The error is below this, out of [`ULP`].
    limit: i64,
    /// At the integers from this one on, an exp2 gives the nearest code. NaN for other operations.
    least_exact_exponent: f64,
    flush: Flush,
}

impl Contract {
    /// The contract of a case, whose result has this format.
    pub fn new(case: &Case, format: Format, options: &Options) -> Self {
        let tier = case.operation.description().usual_tier.map(|usual| options.accuracy.unwrap_or(usual));
        let is_exp2 = case.operation == Operation::Exp2;
        let is_inverse = matches!(
            case.operation,
            Operation::Log2 | Operation::Log | Operation::Log10 | Operation::Rsqrt | Operation::Cbrt
        );
        // In f32 that includes exp2(-150), the tie between zero and the least subnormal.
        let least_exponent = format.least_exponent() - i64::from(format == Format::F32);
        Self {
            ruler: Ruler::new(format),
            tier,
            is_rounded: tier.is_none() || tier == Some(Accuracy::Correct) && format != Format::F64,
            limit: match tier {
                _ if format.bits() < 32 || is_inverse => ULP,
                Some(Accuracy::Fast) if is_exp2 => 5 * ULP / 2 + 1,
                Some(Accuracy::Fast) => 4 * ULP + 1,
                _ => ULP,
            },
            least_exact_exponent: if is_exp2 { least_exponent as f64 } else { f64::NAN },
            flush: match case.operation {
                Operation::TimesScale | Operation::OverAnyScale => Flush::Ieee,
                _ => options.denormals.of(format).output,
            },
        }
    }

    /// The greatest error that it allows, in ulp.
    pub fn limit(&self) -> f64 {
        if self.is_rounded { 0.5 } else { (self.limit - 1) as f64 / ULP as f64 }
    }

    /// Whether exactness at integers is a promise that `ex2.approx` keeps on hardware, but not on paper.
    fn rests_on_hardware(&self) -> bool {
        let is_exp2 = !self.least_exact_exponent.is_nan();
        is_exp2 && self.tier == Some(Accuracy::Fast) && self.ruler.format == Format::F32
    }

    /// Whether x^y must be the nearest code in every tier. `on_paper` leaves out what rests on hardware.
    #[inline(always)]
    pub fn is_pinned(&self, x: f64, y: f64, on_paper: bool) -> bool {
        let is_exact_exp2 = (y >= self.least_exact_exponent) & (y.floor() == y);
        is_one_by_definition(x, y) | is_exact_exp2 & !(on_paper && self.rests_on_hardware())
    }

    /// The least and the greatest magnitude that are allowed for every value within `doubt` of this one.
    ///
    /// A negative `doubt` gives those that are allowed for any.
    #[inline(always)]
    pub fn magnitudes(&self, truth: Position, is_pinned: bool, doubt: i64) -> (i64, i64) {
        let Position { below, share, .. } = truth;
        let (most, least) = (share + doubt, share - doubt);
        let to_even = ULP / 2 - 1 + (below & 1);
        let (down, up) =
            if self.is_rounded | is_pinned { (to_even, to_even) } else { (ULP - self.limit, self.limit - 1) };
        // A shift of unsigned numbers, as AVX2 has no other.
        let floor = |share: i64| below - 8 + ((share + 8 * ULP) as u64 >> PLACES) as i64;
        // No tier may lose a subnormal, nor make one of less than a quarter of the least.
        let lowest = floor(most + down).max(i64::from(floor(most) > 0));
        let highest = if (below == 0) & (least < ULP / 4) { 0 } else { floor(least + up) };
        (lowest.min(self.ruler.overflow), highest.min(self.ruler.overflow))
    }

    /// Whether [`Self::code`] only joins the sign and the magnitude.
    pub fn has_plain_codes(&self) -> bool {
        self.flush == Flush::Ieee && self.ruler.format.non_finite() == NonFinite::Ieee
    }

    /// The code that stands for a result, once it is flushed.
    pub fn code(&self, sign: u64, magnitude: i64) -> u64 {
        self.ruler.flushed(self.ruler.code(sign, magnitude), self.flush)
    }

    /// Whether a code is allowed, with `doubt` as in [`Self::magnitudes`].
    pub fn allows(&self, truth: Position, is_pinned: bool, doubt: i64, code: u64) -> bool {
        let (code, (lowest, highest)) =
            (self.ruler.canonical(code), self.magnitudes(truth, is_pinned, doubt));
        if truth.is_nan {
            code == self.ruler.nan
        } else {
            (lowest..=highest).any(|magnitude| self.code(truth.sign, magnitude) == code)
        }
    }

    /// A code's distance from the true value, in ulp. A wrong sign or NaN is infinitely far.
    ///
    /// A code that is right by another rule, such as a flushed zero or the NaN of an overflow, has none.
    pub fn error(&self, truth: Position, is_allowed: bool, code: u64) -> f64 {
        let Ruler { format, overflow, .. } = self.ruler;
        let (sign, magnitude) = (code & format.sign_mask(), (code & !format.sign_mask()) as i64);
        let is_flushed = self.flush != Flush::Ieee && magnitude == 0;
        if truth.is_nan || self.ruler.value(code).is_nan() || sign != truth.sign || is_flushed && is_allowed {
            return if is_allowed { 0.0 } else { f64::INFINITY };
        }
        match truth.below {
            below if below >= overflow && is_allowed && format.non_finite() == NonFinite::None => 0.0,
            below if below >= overflow => (overflow - magnitude) as f64,
            below => ((magnitude - below) as f64 - truth.share as f64 / ULP as f64).abs(),
        }
    }
}
