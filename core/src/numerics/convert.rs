//! One widening and one narrowing for every signed format. Both keep subnormals in flushing code.
//!
//! Narrowing gives infinity on overflow if the format has one, otherwise NaN if it has one, and
//! otherwise the largest number. Rounding toward zero stops at the largest number. A NaN stays a NaN,
//! or becomes the largest positive number where there is none.

use super::scaling::{exponent_field, low_word_bits, sign};
use crate::{
    format::{Format, NonFinite, Rounding},
    graph::{Bool, Float, Int, Primitives, Type},
};

/// A bf16 is an f32 without so many low bits.
const BF16_DROPS: u32 = Format::F32.bits() - Format::BF16.bits();

/// x as an f32 or f64, exactly.
pub fn widen(x: Float, to: Format) -> Float {
    match (x.format(), to) {
        (from, _) if from == to => x,
        (Format::F16, Format::F32) => x.convert(to),
        (Format::BF16, Format::F32) => (x.bits().resize_unsigned(32) << BF16_DROPS).as_float(to),
        (Format::F32, _) if let Some(unflushed) = x.builder().primitives.unflushed => {
            Float(x.0.apply(unflushed.to_double, Type::Float(to))).labelled("exact")
        }
        (Format::F32, _) => {
            let tiny = subnormal_magnitude(x, to).bits() | sign(x).resize_unsigned(64) << low_word_bits(to);
            x.convert(to).replaced_if(exponent_field(x).eq(0), tiny.as_float(to))
        }
        (_, Format::F32) => widen_fields(x, to),
        (Format::BF16, _) => widen(widen(x, Format::F32), to),
        _ => widen(x, Format::F32).convert(to),
    }
}

/// An f32 or f64 in a format no wider, with one rounding.
pub fn narrow(x: Float, to: Format, rounding: Rounding) -> Float {
    let (is_default, Primitives { unflushed, to_bf16, .. }) =
        (rounding == Rounding::ToNearestEven, x.builder().primitives);
    match (x.format(), to) {
        (from, _) if from == to => x,
        (Format::F32, Format::F16) if is_default => x.convert(to),
        (Format::F32, Format::BF16) if is_default && let Some(instruction) = to_bf16 => {
            Int(x.0.apply(instruction, Type::Int(32))).resize(to.bits()).as_float(to)
        }
        (_, Format::F32) if is_default && let Some(unflushed) = unflushed => {
            Float(x.0.apply(unflushed.to_single, Type::Float(to))).labelled("rounding")
        }
        (_, Format::F32) if is_default => {
            // The sum's last bit is worth the least subnormal.
            let places = i64::from(x.format().fraction_bits());
            let sum = x.abs() + ((to.least_exponent() + places) as f64).exp2();
            let steps = sum.labelled("rounding").bits().resize(32);
            let tiny = steps | (sign(x) >> low_word_bits(x.format())).resize(32);
            let normal = x.convert(to).labelled("rounding");
            normal.replaced_if(x.abs().lt((to.min_exponent() as f64).exp2()), tiny.as_float(to))
        }
        (Format::F32, Format::BF16) => {
            // The exponents line up, so a carry does the right thing everywhere, overflow too.
            let quiet_bit = 1 << (to.fraction_bits() - 1);
            let rounded = shift_rounding(x.bits(), x.bits().like(BF16_DROPS), x.bits().lt(0), rounding);
            rounded.replaced_if(x.is_nan(), x.bits() >> BF16_DROPS | quiet_bit).resize(to.bits()).as_float(to)
        }
        _ => narrow_fields(x, to, rounding),
    }
}

/// The widening with no instruction for it, from a format whose subnormals are all normal in `to`.
pub fn widen_fields(x: Float, to: Format) -> Float {
    let from = x.format();
    let code = x.bits().resize_unsigned(to.bits());
    let (field, fraction) = (exponent_field(x).resize_unsigned(to.bits()), code & from.fraction_mask());
    let aligned = fraction << (to.fraction_bits() - from.fraction_bits());
    let normal = (field + (to.bias() - from.bias())) << to.fraction_bits() | aligned;
    let finite = normal.replaced_if(field.eq(0), subnormal_magnitude(x, to).bits());
    let nan = to.nan().expect("f32 and f64 have NaNs");
    let magnitude = match from.non_finite() {
        NonFinite::Ieee => {
            finite.replaced_if(field.eq((1 << from.exponent_bits()) - 1), aligned | to.exponent_mask())
        }
        NonFinite::NanAllOnes => {
            finite.replaced_if((code & (from.sign_mask() - 1)).eq(from.sign_mask() - 1), nan)
        }
        NonFinite::NanNegativeZero => finite.replaced_if(code.eq(from.sign_mask()), nan),
        NonFinite::None => finite,
    };
    (magnitude | (code & from.sign_mask()) << (to.bits() - from.bits())).as_float(to)
}

/// |x|, if its exponent field is zero.
fn subnormal_magnitude(x: Float, to: Format) -> Float {
    let from = x.format();
    let steps = (x.bits().resize_unsigned(32) & from.fraction_mask()).to_float(to);
    (steps * (from.least_exponent() as f64).exp2()).labelled("exact")
}

/// The narrowing with no instruction for it.
pub fn narrow_fields(x: Float, to: Format, rounding: Rounding) -> Float {
    let from = x.format();
    let (field, is_negative) = (exponent_field(x), x.bits().lt(0));
    let significand = x.bits() & from.fraction_mask() | field.min(1) << from.fraction_bits();
    // Binades above the target's least normal one. Below it, each drops one more bit.
    let height = field - (from.bias() + to.min_exponent());
    let kept = i64::from(to.fraction_bits());
    let dropped = (-height).clamp(0, kept + 2) + (from.fraction_bits() - to.fraction_bits());
    let binades = height.clamp(0, 1 << to.exponent_bits()) << to.fraction_bits();
    let magnitude = binades + shift_rounding(significand, dropped, is_negative, rounding);

    let beyond = match to.non_finite() {
        NonFinite::None => to.max_finite(),
        _ => to.max_finite() + 1,
    };
    let is_finite = x.abs().lt(f64::INFINITY);
    let stops_at_largest = match rounding {
        Rounding::TowardZero => is_finite,
        Rounding::Upward => is_finite & is_negative,
        Rounding::Downward => is_finite & !is_negative,
        Rounding::ToNearestEven | Rounding::ToNearestAway => is_finite.like(0),
    };
    let magnitude = magnitude.min(magnitude.like(beyond).replaced_if(stops_at_largest, to.max_finite()));
    let signed = magnitude | x.bits() >> (from.bits() - to.bits()) & to.sign_mask();
    let code = if to.non_finite() == NonFinite::NanNegativeZero {
        signed.replaced_if(magnitude.eq(0), 0)
    } else {
        signed
    };
    code.replaced_if(x.is_nan(), to.nan().unwrap_or(to.max_finite())).resize(to.bits()).as_float(to)
}

/// magnitude / 2^amount, rounded as for a number of this sign. The amount is at least 1.
fn shift_rounding<'g>(
    magnitude: Int<'g>,
    amount: Int<'g>,
    is_negative: Bool<'g>,
    rounding: Rounding,
) -> Int<'g> {
    let below_one = (magnitude.like(1) << amount) - 1;
    let increment = match rounding {
        Rounding::ToNearestEven => (magnitude >> amount & 1) + (below_one >> 1),
        Rounding::ToNearestAway => (below_one >> 1) + 1,
        Rounding::TowardZero => magnitude.like(0),
        Rounding::Upward => below_one.replaced_if(is_negative, 0),
        Rounding::Downward => below_one.replaced_if(!is_negative, 0),
    };
    (magnitude + increment) >> amount
}
