//! Takes floats apart and puts them together, with no subnormal passing through a float instruction.
//!
//! The sign is never masked off alone: LLVM would turn that into `fabs`, which may flush, and a test
//! of the result into a float comparison, which DAZ breaks. That goes for a widened f16 too, although it is normal:
//! LLVM moves `fabs` and comparisons before the widening, where NVPTX flushes them.

use crate::{
    format::Format,
    graph::{Bool, Float, Int},
    modes::Flush,
};

/// A magnitude that is not subnormal, so that float instructions can compare it and compute with it.
#[derive(Clone, Copy)]
pub struct Lifted<'g> {
    /// |x|, or |x| / 2^min_exponent if x is subnormal. Either way it is on the same side of 1.
    pub size: Float<'g>,
    /// Whether x is zero or subnormal.
    pub is_tiny: Bool<'g>,
}

impl<'g> Lifted<'g> {
    /// For an f32 or f64.
    pub fn new(x: Float<'g>) -> Self {
        let is_tiny = exponent_field(x).eq(0);
        let one = x.like(0.0).replaced_if(is_tiny, 1.0);
        Self { size: ((x.bits() | one.bits()).as_float(x.format()).abs() - one).labelled("exact"), is_tiny }
    }

    /// 1 if x is zero or subnormal, and otherwise 0.
    pub fn count(self) -> Float<'g> {
        self.size.like(0.0).replaced_if(self.is_tiny, 1.0)
    }

    /// Whether x is zero or infinite.
    pub fn is_extreme(self) -> Bool<'g> {
        (self.size * 2.0).eq(self.size)
    }
}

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
        let Lifted { size, is_tiny } = Lifted::new(x);
        let Self { mantissa, exponent } = Self::of_normal(size);
        Self { mantissa, exponent: exponent.replaced_if(is_tiny, exponent + x.format().min_exponent()) }
    }

    /// The same, but zeros and subnormals come out as numbers in the binade below the normal ones.
    pub fn of_normal(x: Float<'g>) -> Self {
        Self { mantissa: mantissa(x), exponent: exponent_field(x) - x.format().bias() }
    }

    /// The same number as a mantissa in [1, 4), and half of its exponent.
    pub fn for_root(self) -> (Float<'g>, Int<'g>) {
        // The limit touches only infinity and NaN. It keeps LLVM from halving a vector's exponents as 16-bit
        // averages, which costs a GPU more to pack than it saves.
        let format = self.mantissa.format();
        let exponent = self.exponent.min(format.max_exponent());
        (
            (self.mantissa.bits() + ((exponent & 1) << format.fraction_bits())).as_float(format),
            exponent.shr_signed(1),
        )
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

/// Whether x is 0 or -0. Flushing code would say so of a subnormal too, and LLVM makes a test of all bits into that.
pub fn is_zero(x: Float) -> Bool {
    let all_but_two = x.format().power_of_two(1) - 1;
    x.eq(0.0) & (x.bits() & all_but_two).eq(0)
}

/// Whether x is subnormal. Less one, the bits of a zero wrap to the top.
pub fn is_subnormal(x: Float) -> Bool {
    ((x.bits() << 1) - 1).below(2 * x.format().fraction_mask())
}

/// Whether x has its sign bit set, and is not -0.
pub fn is_below_zero(x: Float) -> Bool {
    x.bits().like(x.format().sign_mask()).below(x.bits())
}

/// Whether x is negative, finite and not -0.
pub fn is_negative_number(x: Float) -> Bool {
    (x.bits() - (x.format().sign_mask() + 1)).below(x.format().exponent_mask() - 1)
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
    let places = format.fraction_bits();
    let (vanishing, infinite) = (-2 - i64::from(places), 2 * format.bias() + 1);
    let field = ((x.bits() >> places) + k).clamp(vanishing, infinite);
    let bits = (field << places) + (x.bits() & format.fraction_mask());
    with_underflow(bits.min(format.exponent_mask()), format)
}

/// The positive float for bits whose exponent field has run below 1, by up to the bias. A subnormal is rounded once.
pub fn with_underflow(bits: Int, format: Format) -> Float {
    // Scaled by 2^-min_exponent, the subnormals are the steps between 1 and 2.
    let sum = ((bits + format.power_of_two(-1)).as_float(format) + 1.0).labelled("rounding");
    // Where the number is normal the steps are fewer than its bits, even if the scaling has overflowed.
    let steps = sum.bits() - format.power_of_two(0);
    let is_subnormal = bits.lt(format.power_of_two(format.min_exponent()));
    if format == Format::F32 { bits.max(steps) } else { bits.replaced_if(is_subnormal, steps) }
        .as_float(format)
}

/// 2^n in an IEEE format, rounded to nearest, for any signed n.
pub fn power_of_two(n: Int, format: Format, flushes: bool) -> Float {
    let least = if flushes { format.min_exponent() } else { format.least_exponent() };
    unclamped_power_of_two(n.clamp(least - 1, format.max_exponent() + 1), format, flushes)
}

/// The same, for an n that is at most one beyond either end of the range.
pub fn unclamped_power_of_two(n: Int, format: Format, flushes: bool) -> Float {
    let places = format.fraction_bits();
    let field = n.resize(format.working().bits()) + format.bias();
    let normal = if flushes { field } else { field.max(1) };
    let bits = if flushes { normal << places } else { (normal << places) >> (normal - field) };
    bits.resize(format.bits()).as_float(format)
}

/// |x|, as the operand of float arithmetic. A target's own instruction folds into that, where a mask may not.
pub fn operand_size(x: Float) -> Float {
    let unflushed = x.builder().primitives.unflushed;
    unflushed.map_or_else(|| x.abs(), |unflushed| x.apply(unflushed.abs, &[]).labelled("exact"))
}
