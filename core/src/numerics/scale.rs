//! E8M0, the scale of the MX formats: code c means 2^(c - 127), and 0xFF is NaN.
//!
//! Widening is exact, and narrowing rounds once.

use super::{convert::widen, scaling::power_of_two};
use crate::{
    format::{Format, Rounding},
    graph::{Bool, Float, Int, Primitives, Type},
    modes::ScaleOverflow,
};

const BIAS: i64 = Format::E8M0.bias();
const NAN: i64 = 0xff;

/// A scale or its reciprocal: 2^exponent, or NaN.
#[derive(Clone, Copy)]
pub struct Scale<'g> {
    /// An i32.
    pub exponent: Int<'g>,
    /// If so, the exponent means nothing.
    pub is_nan: Bool<'g>,
}

impl<'g> Scale<'g> {
    /// The value of a code.
    pub fn new(code: Float<'g>) -> Self {
        let code = code.bits().resize_unsigned(32);
        Self { exponent: code - BIAS, is_nan: code.eq(NAN) }
    }

    /// 1 / self
    pub fn reciprocal(self) -> Self {
        Self { exponent: -self.exponent, ..self }
    }

    /// The value in f32 or f64, which hold every scale.
    pub fn value(self, format: Format) -> Float<'g> {
        let field = self.exponent.resize(format.bits()) + format.bias();
        // In f32, 2^-127 is the subnormal of one leading bit.
        let bits = (field << format.fraction_bits()).max(1i64 << (format.fraction_bits() - 1));
        bits.replaced_if(self.is_nan, format.nan().expect("an IEEE format")).as_float(format)
    }
}

/// A code's value in an IEEE format of 16 bits or more.
pub fn decode(code: Float, to: Format) -> Float {
    let scale = Scale::new(code);
    match to {
        Format::BF16 | Format::F32 if let Some(scales) = code.builder().primitives.scales => {
            let pair = Int(code.bits().resize_unsigned(16).0.apply(scales.decode, Type::Int(32)));
            widen(pair.resize(16).as_float(Format::BF16), to)
        }
        Format::F32 | Format::F64 => scale.value(to),
        _ => power_of_two(scale.exponent, to, false)
            .bits()
            .replaced_if(scale.is_nan, to.nan().expect("an IEEE format"))
            .as_float(to),
    }
}

/// The code of |x|, for an f32 or f64. Anything up to 2^-127 gives 0x00, and a tie rounds up.
pub fn encode(x: Float, rounding: Rounding, overflow: ScaleOverflow) -> Float {
    let (format, saturating) = (x.format(), overflow == ScaleOverflow::Saturate);
    let upward = rounding == Rounding::Upward;
    let to_nearest = matches!(rounding, Rounding::ToNearestEven | Rounding::ToNearestAway);
    if format == Format::F32
        && !to_nearest
        && let Primitives { scales: Some(scales), unflushed: Some(unflushed), .. } = x.builder().primitives
    {
        let instruction = scales.encode[usize::from(upward)][usize::from(saturating)];
        let pair = x.apply(unflushed.abs, &[]).0.apply(instruction, Type::Int(16));
        return Int(pair).resize(8).as_float(Format::E8M0);
    }
    // Doubling the bits drops the sign. Rounding is then a carry into the exponent.
    let (doubled, infinity) = (x.bits() << 1, format.exponent_mask() << 1);
    let binade = 2i64 << format.fraction_bits();
    let carry = if upward { binade - 1 } else { binade / 2 * i64::from(to_nearest) };
    let mut field =
        (doubled.replaced_if(!doubled.below(infinity), infinity) + carry) >> (format.fraction_bits() + 1);
    if format == Format::F32 && carry != 0 {
        // Code 0 is not zero but 2^-127, halfway up the subnormals.
        field = field.replaced_if(doubled.below(if upward { binade / 2 + 1 } else { binade / 4 * 3 }), 0);
    }
    let mut code = if format == Format::F32 { field } else { (field + (BIAS - format.bias())).clamp(0, NAN) };
    if saturating {
        code = code.min(NAN - 1).replaced_if(x.is_nan(), NAN);
    }
    code.resize(8).as_float(Format::E8M0)
}
