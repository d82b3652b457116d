//! E8M0, the scale of the MX formats: code c means 2^(c - 127), and 0xFF is NaN.
//!
//! Everything here is exact or rounds once, and nothing divides.

use super::ldexp::{ldexp, with_exponent};
use crate::{
    format::{Format, Rounding},
    graph::{Bool, Builder, Float, Int, Op, Ptx, Target, Type},
    numerics::{
        convert::widen,
        scaling::{power_of_two, stand_in},
    },
    options::ScaleOverflow,
};

const BIAS: i64 = Format::E8M0.bias();
const NAN: i64 = 0xff;

/// A scale or its reciprocal: 2^exponent, or NaN.
#[derive(Clone, Copy)]
pub struct Scale<'g> {
    exponent: Int<'g>,
    is_nan: Bool<'g>,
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
        bits.unless(self.is_nan, format.nan().expect("an IEEE format")).as_float(format)
    }

    /// x * self in f32 or f64.
    pub fn times(self, x: Float<'g>) -> Float<'g> {
        match x.constant() {
            Some(1.0) => self.value(x.format()),
            _ if x.builder().is_nvptx() => x.ptx(Ptx::Mul, &[self.value(x.format())]),
            _ => ldexp(x, self.exponent).unless(self.is_nan, f64::NAN),
        }
    }

    /// x * self exactly, unless that is far outside every narrower format: then another number that is.
    pub fn times_exactly(self, x: Float<'g>) -> Float<'g> {
        let format = x.format();
        let sum = |exponent| {
            (self.exponent.resize(format.bits()) + exponent)
                .clamp(format.min_exponent(), format.max_exponent())
        };
        with_exponent(x, sum).unless(self.is_nan, f64::NAN)
    }

    /// x / self in f32 or f64, where self was first widened to `format`, which may make it zero or infinite.
    pub fn divide(self, x: Float<'g>, format: Format, flushes: bool) -> Float<'g> {
        let least = if flushes { format.min_exponent() } else { format.least_exponent() };
        let mut quotient = self.reciprocal().times(x);
        if least > -BIAS {
            quotient = quotient.unless(self.exponent.lt(least), stand_in(x) * f64::INFINITY);
        }
        if format.max_exponent() < BIAS {
            quotient = quotient.unless(self.exponent.gt(format.max_exponent()) & !self.is_nan, x * 0.0);
        }
        quotient
    }
}

/// A code's value in an IEEE format of 16 bits or more.
pub fn decode(code: Float, to: Format) -> Float {
    let scale = Scale::new(code);
    match to {
        Format::BF16 | Format::F32 if has_instructions(code.builder()) => {
            let pair = Int(code.bits().resize_unsigned(16).0.unary(Op::Ptx(Ptx::FromScale), Type::Int(32)));
            widen(pair.resize(16).as_float(Format::BF16), to)
        }
        Format::F32 | Format::F64 => scale.value(to),
        _ => power_of_two(scale.exponent, to, false)
            .bits()
            .unless(scale.is_nan, to.nan().expect("an IEEE format"))
            .as_float(to),
    }
}

/// The code of |x|, for an f32 or f64. Anything up to 2^-127 gives 0x00, and a tie rounds up.
pub fn encode(x: Float, rounding: Rounding, overflow: ScaleOverflow) -> Float {
    let (format, saturating) = (x.format(), overflow == ScaleOverflow::Saturate);
    let upward = rounding == Rounding::Upward;
    let to_nearest = matches!(rounding, Rounding::ToNearestEven | Rounding::ToNearestAway);
    if format == Format::F32 && !to_nearest && has_instructions(x.builder()) {
        let pair = x.ptx(Ptx::Abs, &[]).0.unary(Op::Ptx(Ptx::ToScale { upward, saturating }), Type::Int(16));
        return Int(pair).resize(8).as_float(Format::E8M0);
    }
    // Doubling the bits drops the sign. Rounding is then a carry into the exponent.
    let (doubled, infinity) = (x.bits() << 1, format.exponent_mask() << 1);
    let binade = 2i64 << format.fraction_bits();
    let carry = if upward { binade - 1 } else { binade / 2 * i64::from(to_nearest) };
    let mut field =
        (doubled.unless(!doubled.below(infinity), infinity) + carry) >> (format.fraction_bits() + 1);
    if format == Format::F32 && carry != 0 {
        // Code 0 is not zero but 2^-127, halfway up the subnormals.
        field = field.unless(doubled.below(if upward { binade / 2 + 1 } else { binade / 4 * 3 }), 0);
    }
    let mut code = if format == Format::F32 { field } else { (field + (BIAS - format.bias())).clamp(0, NAN) };
    if saturating {
        code = code.min(NAN - 1).unless(x.is_nan(), NAN);
    }
    code.resize(8).as_float(Format::E8M0)
}

/// Blackwell converts to and from E8M0 under its `a` and `f` architectures.
fn has_instructions(builder: &Builder) -> bool {
    matches!(builder.target, Target::Nvptx { sm: 100.., specific: true })
}
