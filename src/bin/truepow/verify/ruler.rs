//! Reads a format's codes, and places real numbers among them. It uses none of truepow's conversions.

use rug::{Float, float::Round};
use truepow::{Flush, Format, NonFinite};

/// Binary places in a distance between codes.
pub const PLACES: u32 = 24;
/// The distance from one code to the next.
pub const ULP: i64 = 1 << PLACES;

const DOUBLE_FRACTION: u32 = f64::MANTISSA_DIGITS - 1;
/// Positions stop this many binades past overflow, which is further than any tier's error.
const HEADROOM: i64 = 8;

/// Where a real number lies among a format's codes.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub struct Position {
    /// If so, the other fields mean nothing.
    pub is_nan: bool,
    /// The sign bit, in place.
    pub sign: u64,
    /// The code at or just below the magnitude. It runs on past the largest number.
    pub below: i64,
    /// How far the magnitude is toward the next code, out of [`ULP`].
    pub share: i64,
}

/// A signed format, with its constants at hand for loops that must vectorise.
#[derive(Clone, Copy, Debug)]
pub struct Ruler {
    /// The format.
    pub format: Format,
    /// The magnitude after the largest finite one: infinity, if there is one.
    pub overflow: i64,
    /// The one code that stands for every NaN.
    pub nan: u64,
    sign: u64,
    /// Larger magnitudes are NaN.
    last_number: u64,
    /// A NaN with the code of -0, or no code at all.
    zero_nan: u64,
    spare_fraction: u32,
    spare_bits: u32,
    rebias: f64,
    least_normal: f64,
    ceiling: f64,
}

impl Ruler {
    /// The ruler of any format but E8M0.
    pub fn new(format: Format) -> Self {
        let kind = format.non_finite();
        Self {
            format,
            overflow: format.max_finite() as i64 + 1,
            nan: format.nan().unwrap_or(format.max_finite()),
            sign: format.sign_mask(),
            last_number: format.max_finite() + u64::from(kind == NonFinite::Ieee),
            zero_nan: if kind == NonFinite::NanNegativeZero { format.sign_mask() } else { u64::MAX },
            spare_fraction: DOUBLE_FRACTION - format.fraction_bits(),
            spare_bits: 64 - format.bits(),
            rebias: power_of_two(Format::F64.bias() - format.bias()),
            least_normal: power_of_two(format.min_exponent()),
            ceiling: power_of_two((format.max_exponent() + HEADROOM).min(Format::F64.max_exponent())),
        }
    }

    /// The number that a code stands for.
    #[inline(always)]
    pub fn value(&self, code: u64) -> f64 {
        let magnitude = code & !self.sign;
        let finite = f64::from_bits(magnitude << self.spare_fraction) * self.rebias;
        let size = if magnitude as i64 >= self.overflow { f64::INFINITY } else { finite };
        let signed = f64::from_bits(size.to_bits() | (code & self.sign) << self.spare_bits);
        if self.is_nan(code) | (code == self.zero_nan) { f64::NAN } else { signed }
    }

    #[inline(always)]
    fn is_nan(&self, code: u64) -> bool {
        (code & !self.sign) as i64 > self.last_number as i64
    }

    /// The code, or [`Self::nan`] for any NaN.
    #[inline(always)]
    pub fn canonical(&self, code: u64) -> u64 {
        if self.is_nan(code) { self.nan } else { code }
    }

    /// The position of an f64, to within the last of the [`PLACES`], in f32 or a narrower format.
    #[inline(always)]
    pub fn place(&self, value: f64) -> Position {
        let size = if value.abs() < self.ceiling { value.abs() } else { self.ceiling };
        // Adding the least normal number gives the subnormals the spacing of its binade.
        let is_subnormal = size < self.least_normal;
        let lifted = if is_subnormal { size + self.least_normal } else { size };
        let origin = self.least_normal.to_bits() - (u64::from(!is_subnormal) << DOUBLE_FRACTION);
        let fixed = (lifted.to_bits() - origin) >> (self.spare_fraction - PLACES);
        Position {
            is_nan: value.is_nan(),
            sign: value.to_bits() >> self.spare_bits & self.sign,
            below: (fixed >> PLACES) as i64,
            share: fixed as i64 & (ULP - 1),
        }
    }

    /// The position of a number that was rounded toward zero, with at least [`PLACES`] bits to spare.
    ///
    /// The share is odd if anything was lost, so it compares with zero and a half as the number does.
    pub fn place_exactly(&self, value: Float, is_exact: bool) -> Position {
        let (format, is_nan) = (self.format, value.is_nan());
        let sign = if value.is_sign_negative() { self.sign } else { 0 };
        let exponent = value.get_exp().map_or(i64::MIN, |exponent| i64::from(exponent) - 1);
        if !value.is_finite() || exponent > format.max_exponent() + 1 {
            return Position { is_nan, sign, below: self.overflow + 2 * HEADROOM, share: 0 };
        }
        let exponent = exponent.max(format.min_exponent());
        let steps = value.abs() << (format.fraction_bits() as i32 - exponent as i32);
        let whole = steps.to_f64_round(Round::Zero).trunc();
        let fraction = (steps - whole) << PLACES;
        let binades = (exponent - format.min_exponent()) << format.fraction_bits();
        let lost = !is_exact || !fraction.is_integer();
        let share = fraction.to_f64_round(Round::Zero) as i64 | i64::from(lost);
        Position { is_nan, sign, below: binades + whole as i64, share }
    }

    /// The code nearest to an f64.
    pub fn nearest(&self, value: f64) -> u64 {
        if self.format == Format::F64 {
            return value.to_bits();
        }
        let Position { is_nan, sign, below, share } = self.place(value);
        let magnitude = (below + i64::from(share + below % 2 > ULP / 2)).min(self.overflow);
        if is_nan { self.nan } else { self.code(sign, magnitude) }
    }

    /// The code of a sign and a magnitude, also for an infinity or a -0 that the format does not have.
    pub fn code(&self, sign: u64, magnitude: i64) -> u64 {
        match self.format.non_finite() {
            NonFinite::None => sign | self.format.max_finite().min(magnitude as u64),
            NonFinite::NanNegativeZero if magnitude == 0 => 0,
            _ => self.canonical(sign | magnitude as u64),
        }
    }

    /// The code under a denormal mode.
    pub fn flushed(&self, code: u64, mode: Flush) -> u64 {
        let is_subnormal = (1..=self.format.fraction_mask()).contains(&(code & !self.sign));
        match mode {
            Flush::PreserveSign if is_subnormal => self.code(code & self.sign, 0),
            Flush::PositiveZero if is_subnormal => 0,
            _ => code,
        }
    }
}

/// 2^n, for a normal result.
#[inline(always)]
pub fn power_of_two(n: i64) -> f64 {
    f64::from_bits(Format::F64.power_of_two(n))
}
