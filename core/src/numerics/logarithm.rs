//! A logarithm as a result: in any base, and for any operand.

use super::{
    base_log::BaseLog,
    coefficients::polynomial,
    double::{Double, horner},
    log2::{
        TABLE_LOG2_ERROR, anywhere_around_one, field_unit, log2_anywhere, log2_normal, log2_short, split,
    },
    rounding_test::is_certain,
    scaling::{Lifted, is_below_zero, is_positive_normal, low_word_bits},
};
use crate::{
    format::Format,
    graph::{Builder, Float, Form},
};

/// Below this size, the table's logarithm has only its relative bound, which is within [`ERROR_NEAR_ONE`].
const NEAR_ONE: f64 = 1.0 / 16.0;
const ERROR_NEAR_ONE: f64 = 1.0 / (1u64 << 31) as f64;

/// The base of a logarithm.
#[derive(Clone, Copy, PartialEq)]
pub enum Base {
    /// 2
    Two,
    /// e
    E,
    /// 10
    Ten,
}

impl Base {
    /// The logarithm of 2.
    pub fn of_two(self, builder: &Builder) -> BaseLog<'_> {
        match self {
            Self::Two => BaseLog::two(builder),
            Self::E => BaseLog::named(builder, "log_2.f64"),
            Self::Ten => BaseLog::named(builder, "log10_2.f64"),
        }
    }

    /// The logarithm, rounded, and what that dropped; from the one in base 2.
    fn of_binary(self, log: Double) -> Double {
        let Double { hi, lo: Some(lo) } = log.labelled(["log.binary.hi", "log.binary.lo"]) else {
            unreachable!()
        };
        let factor = || self.of_two(hi.builder()).words(hi).labelled(["log.factor.hi", "log.factor.lo"]);
        let result = if self == Self::Two { Double::sum(hi, lo) } else { log.times_rounded(factor()) };
        Double { hi: result.hi.labelled("log.result"), ..result }
    }

    /// The logarithm of m 2^e from one polynomial, if that is faithful. In base 10 the roundings add up to more.
    fn directly<'g>(self, (m, e): (Float<'g>, Float<'g>)) -> Option<Float<'g>> {
        let r = m - 1.0;
        let of_mantissa = match (self, m.format()) {
            (Self::Two, Format::F32) => {
                let coefficients = polynomial("log2.direct", r);
                let Double { hi, lo: Some(lo) } = coefficients[0] else { unreachable!() };
                r.fma(hi, r * horner(r, &coefficients[1..]).fma(r, lo))
            }
            (Self::E, Format::F32) => (r * horner(r, &polynomial("log.direct", r)[1..])).fma(r, r),
            _ => return None,
        };
        Some(e.fma(self.of_two(m.builder()).words(m).hi * field_unit(m.format()), of_mantissa))
    }
}

/// A faithful logarithm in f32 or f64. In base 2 it is whole only at a power of two.
pub fn logarithm(x: Float, base: Base) -> Float {
    let (builder, format) = (x.builder(), x.format());
    let finish = |value, parts| if base == Base::Two { off_whole_numbers(value, parts) } else { value };
    let general = || {
        let parts = anywhere_around_one(x);
        let value = base.directly(parts).unwrap_or_else(|| base.of_binary(log2_anywhere(x)).hi);
        with_special_cases(x, finish(value, parts))
    };
    if builder.form == Form::General {
        return general();
    }
    let parts @ (m, e) = split(x);
    // Clear of a power of two, the logarithm's fraction is more than an ulp of any exponent.
    let (ordinary, is_usable, is_clear) = match base.directly(parts) {
        Some(value) => {
            let clearance = (f64::from(format.exponent_bits()) - f64::from(format.fraction_bits())).exp2();
            // The sign bit puts a negative x far out of range too.
            let is_usable = e.abs().lt(-format.min_exponent() as f64 / field_unit(format));
            (value, is_usable, (m - 1.0).abs().gt(clearance))
        }
        None => {
            // Its fraction's bits in the top word are then neither all zeros nor all ones.
            let low_bits = low_word_bits(format);
            let top = (x.bits() >> low_bits).resize(32);
            let is_clear = !((top + 1) & ((format.fraction_mask() >> low_bits) - 1)).eq(0);
            (base.of_binary(log2_short(x)).hi, is_positive_normal(x), is_clear)
        }
    };
    if base != Base::Two {
        return builder.rare("log_edge", !is_usable, ordinary, general);
    }
    builder.mend(!(is_usable & is_clear), ordinary, || {
        builder.rare("log_edge", !is_usable, finish(ordinary, parts), general)
    })
}

/// The logarithm of an f64 that a narrower format holds, in an f64 that rounds to that format as the true value does.
pub fn logarithm_to_round(x: Float, base: Base) -> Float {
    let Double { hi, lo: Some(lo) } = base.of_binary(log2_normal(x)) else { unreachable!() };
    with_special_cases(x, hi.rounded_to_odd(lo))
}

/// The logarithm rounded to f32, from two words where they are enough.
pub fn close_logarithm<'g>(x: Float<'g>, base: Base, otherwise: &dyn Fn() -> Float<'g>) -> Float<'g> {
    let binary = log2_normal(x);
    let (log, is_near_one) = (base.of_binary(binary), binary.hi.abs().lt(NEAR_ONE));
    // One more share covers the change of base.
    let error = TABLE_LOG2_ERROR * (2.0 + 1.0 / NEAR_ONE);
    let is_rounded = is_certain(log, error, &[(ERROR_NEAR_ONE, x.like(0.0).replaced_if(is_near_one, 1.0))]);
    x.builder().redo("log_double", !(is_rounded & is_positive_normal(x)), log.hi, otherwise)
}

/// A logarithm for any x, from a value that is right where x is positive and finite.
pub fn with_special_cases<'g>(x: Float<'g>, value: Float<'g>) -> Float<'g> {
    let size = Lifted::new(x).size;
    let value = size.lt(f64::INFINITY).select(value, size).replaced_if(size.eq(0.0), f64::NEG_INFINITY);
    value.replaced_if(is_below_zero(x), f64::NAN)
}

/// log2(m 2^e), but its other neighbour where it has rounded to e although m is not 1. Its floor and its ceiling are
/// then those of the true value.
fn off_whole_numbers<'g>(value: Float<'g>, (m, e): (Float<'g>, Float<'g>)) -> Float<'g> {
    let (format, r) = (value.format(), (m - 1.0).labelled("special"));
    let has_rounded = value.eq(e * field_unit(format)) & !r.eq(0.0);
    let step = (r.bits() ^ value.bits()).shr_signed(format.bits() - 1) | 1;
    value.replaced_if(has_rounded, (value.bits() + step).as_float(format))
}
