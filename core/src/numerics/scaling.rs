//! Takes floats apart and puts them together, with no subnormal passing through a float instruction.
//!
//! The sign is never masked off alone: LLVM would turn that into `fabs`, which may flush, and a test
//! of the result into a float comparison, which DAZ breaks.

use crate::{
    format::Format,
    graph::{Bool, Float, Int},
    modes::Flush,
};

/// A magnitude as mantissa * 2^exponent, with the mantissa in [1, 2).
#[derive(Clone, Copy)]
pub struct Normalised<'g> {
    /// 1 for a zero.
    pub mantissa: Float<'g>,
    /// As wide as the mantissa. Beyond the format's range for zero, infinity and NaN.
    pub exponent: Int<'g>,
}

impl<'g> Normalised<'g> {
    /// Takes an f32 or f64 apart.
    pub fn new(x: Float<'g>) -> Self {
        let format = x.format();
        let is_tiny = exponent_field(x).eq(0);
        // For a subnormal this is exactly |x| / 2^min_exponent, which is normal.
        let normal =
            x.bits().replaced_if(is_tiny, (mantissa(x) - 1.0).labelled("exact").bits()).as_float(format);
        let exponent = exponent_field(normal) - format.bias();
        Self {
            mantissa: mantissa(normal),
            exponent: exponent.replaced_if(is_tiny, exponent + format.min_exponent()),
        }
    }

    /// Whether the number was finite and not zero.
    pub fn is_regular(self) -> Bool<'g> {
        let format = self.mantissa.format();
        (self.exponent - format.least_exponent()).below(format.max_exponent() - format.least_exponent() + 1)
    }
}

/// The exponent field, as an integer of x's width.
pub fn exponent_field(x: Float) -> Int {
    let format = x.format();
    (x.bits() & format.exponent_mask()) >> format.fraction_bits()
}

/// The bits below the top 32, which hold the sign and the exponent. A GPU's integers have 32.
pub fn low_word_bits(format: Format) -> u32 {
    format.bits() - 32
}

/// Whether x is normal.
pub fn is_normal(x: Float) -> Bool {
    is_positive_normal((x.bits() & x.format().exponent_mask()).as_float(x.format()))
}

/// Whether x is normal and positive. The top 32 bits tell.
pub fn is_positive_normal(x: Float) -> Bool {
    let (format, low_bits) = (x.format(), low_word_bits(x.format()));
    let [least, infinity] = [format.fraction_mask() + 1, format.exponent_mask()].map(|bits| bits >> low_bits);
    ((x.bits() >> low_bits).resize(32) - least).below(infinity - least)
}

/// 1 plus the fraction field.
pub fn mantissa(x: Float) -> Float {
    let format = x.format();
    (x.bits() & format.fraction_mask() | format.power_of_two(0)).as_float(format)
}

/// The sign bit, in place.
pub fn sign(x: Float) -> Int {
    x.bits() & x.format().sign_mask()
}

/// A magnitude, given a sign bit in place.
pub fn with_sign<'g>(magnitude: Float<'g>, sign: Int<'g>) -> Float<'g> {
    (magnitude.bits() | sign).as_float(magnitude.format())
}

/// The least normal number of x's format.
pub fn least_normal(x: Float) -> Float {
    x.like((x.format().min_exponent() as f64).exp2())
}

/// x, but a tiny normal number of the same sign in place of a subnormal, so that it can be compared.
pub fn stand_in(x: Float) -> Float {
    let fraction_mask = x.format().fraction_mask();
    let carry = ((x.bits() & fraction_mask) + fraction_mask) & (fraction_mask + 1);
    x.replaced_if(x.abs().lt(least_normal(x)), (x.bits() | carry).as_float(x.format()))
}

/// x, with a subnormal replaced as the mode says.
pub fn flush(x: Float, mode: Flush) -> Float {
    let format = x.format();
    let (bits, is_tiny) = (x.bits(), exponent_field(x).eq(0));
    let is_subnormal = is_tiny & !(bits & format.fraction_mask()).eq(0);
    let flushed = match mode {
        Flush::Ieee => return x,
        Flush::PreserveSign if format.nan() != Some(format.sign_mask()) => bits.replaced_if(is_tiny, sign(x)),
        _ => bits.replaced_if(is_subnormal, 0),
    };
    flushed.as_float(format)
}

/// x * 2^k with one rounding, for a positive normal x and a k of the same width, far from overflow.
pub fn scale<'g>(x: Float<'g>, k: Int<'g>) -> Float<'g> {
    let format = x.format();
    let (bits, one) = (scaled_bits(x, k), format.power_of_two(0));
    // Scaled by a further 2^-min_exponent, the subnormals are the steps between 1 and 2.
    let rounded = ((bits + format.power_of_two(-1)).as_float(format) + 1.0).labelled("rounding");
    let is_subnormal = bits.lt(format.power_of_two(format.min_exponent()));
    bits.min(format.exponent_mask()).replaced_if(is_subnormal, rounded.bits() - one).as_float(format)
}

/// Like [`scale`], for a result that is not subnormal.
pub fn scale_large<'g>(x: Float<'g>, k: Int<'g>) -> Float<'g> {
    scaled_bits(x, k).min(x.format().exponent_mask()).as_float(x.format())
}

/// x's bits with k added to the exponent field, which stops just outside the format's range.
fn scaled_bits<'g>(x: Float<'g>, k: Int<'g>) -> Int<'g> {
    let format = x.format();
    let places = format.fraction_bits();
    let (vanishing, infinite) = (-2 - i64::from(places), 2 * format.bias() + 1);
    let field = ((x.bits() >> places) + k).clamp(vanishing, infinite);
    (field << places) + (x.bits() & format.fraction_mask())
}

/// 2^n in an IEEE format, rounded to nearest, for any signed n.
pub fn power_of_two(n: Int, format: Format, flushes: bool) -> Float {
    let places = format.fraction_bits();
    let least = if flushes { format.min_exponent() } else { format.least_exponent() };
    let n = n.clamp(least - 1, format.max_exponent() + 1);
    let field = n.resize(format.working().bits()) + format.bias();
    let normal = if flushes { field } else { field.max(1) };
    let bits = if flushes { normal << places } else { (normal << places) >> (normal - field) };
    bits.resize(format.bits()).as_float(format)
}
