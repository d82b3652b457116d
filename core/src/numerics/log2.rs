//! log2|x| in two words. pow multiplies it by y, so it must be about ten bits better than the result.

use super::{
    coefficients::{LOG2_STEP_BITS, log2_step, log2_table, polynomial, polynomial_for},
    double::{Double, horner, horner_double},
    reciprocal::reciprocal,
    scaling::{Normalised, low_word_bits, mantissa},
};
use crate::{
    format::Format,
    graph::{Float, Form, Int, Op, Primitives},
};

/// The relative error that the proofs allow [`log2_accurate`].
pub const ACCURATE_LOG2_ERROR: f64 = 1.0 / (1u128 << 99) as f64;

const RESULT: [&str; 2] = ["log2.hi", "log2.lo"];

/// log2|x| for a normal x.
pub fn log2_normal(x: Float) -> Double {
    if x.builder().form == Form::Tuned {
        return from_table(x);
    }
    let (mantissa, exponent) = around_one(x.bits() & (x.format().sign_mask() - 1), x.format());
    from_series(mantissa, exponent, &polynomial_for("log2", x))
}

/// log2|x| for any finite x but zero, without a table.
pub fn log2_anywhere(x: Float) -> Double {
    normalised_series(x, &polynomial_for("log2", x))
}

/// log2|x| within [`ACCURATE_LOG2_ERROR`], for any finite f64 but zero.
pub fn log2_accurate(x: Float) -> Double {
    normalised_series(x, &polynomial("log2.accurate", x))
}

/// |x| = 2^e m, and m c = 1 + r exactly, with |r| <= 3 * 2^-10. So log2|x| = (e - log2 c) + log2(1 + r).
///
/// The first term's leading word is exact, and near x = 1 the whole term is zero.
fn from_table(x: Float) -> Double {
    let format = x.format();
    // Only the bits are read, so x itself may not be in the graph.
    x.bits().labelled("log2.bits");
    let (m, field) = mantissa_and_field(x);
    let [c, row_hi, row_lo, last] = nearest_row(m).row_of(log2_table(format));
    let (r, row_lo) = (m.fma(c, -1.0).labelled("log2.r"), row_lo.labelled("log2.row_lo"));
    let field_place = format.fraction_bits() - low_word_bits(format);
    let whole = field.to_float(format).fma((-f64::from(field_place)).exp2(), row_hi).labelled("log2.whole");
    let mut coefficients = polynomial(log2_step(format), r);
    *coefficients.last_mut().expect("a coefficient") = last.into();

    // log2|x| = whole + linear * factor + small
    let (linear, factor, small) = if format == Format::F32 {
        let Double { hi, lo: Some(lo) } = coefficients[0] else { unreachable!() };
        (r, hi, horner(r, &coefficients[1..]).fma(r, lo).fma(r, row_lo))
    } else {
        // Results reach 2^1024, so the quadratic term must be exact too.
        let half = r * -0.5;
        let Double { hi, lo: Some(error) } = Double::from(half).mul_add(r.into(), r.into()) else {
            unreachable!()
        };
        let ln = Double::new(hi, (r * r * r).fma(horner(r, &coefficients), error));
        let log2_e = polynomial_for("log2_e", r)[0];
        (ln.hi, log2_e.hi, ln.add_cross_terms(log2_e, row_lo))
    };
    let hi = linear.fma(factor, whole + small);
    Double::new(hi, linear.fma(factor, whole - hi) + small).labelled(RESULT)
}

/// m, and the exponent field in place in x's top 32 bits.
fn mantissa_and_field(x: Float) -> (Float, Int) {
    let (format, low_bits) = (x.format(), low_word_bits(x.format()));
    let top = (x.bits() >> low_bits).resize(32);
    let mask = top.like(format.exponent_mask() >> low_bits);
    if format == Format::F32
        && let Primitives { opaque_and: Some(and), unflushed: Some(unflushed), .. } = x.builder().primitives
    {
        // One instruction takes one constant, so replacing the field is shorter than masking twice.
        let field = Int(x.builder().append(Op::Instruction(and), top.0.ty, &[top.0, mask.0]));
        let signed = (top - field + format.power_of_two(0)).as_float(format);
        return (signed.apply(unflushed.abs, &[]).labelled("exact"), field);
    }
    (mantissa(x), top & mask)
}

/// The integer nearest to 256 (m - 1), as an i64.
fn nearest_row(m: Float) -> Int {
    let (format, rows) = (m.format(), 1 << LOG2_STEP_BITS);
    let scaled = if let Some(unflushed) = m.builder().primitives.unflushed.filter(|_| format == Format::F32) {
        // A subnormal's bits are an integer.
        let unit = m.like(((format.least_exponent() + i64::from(LOG2_STEP_BITS)) as f64).exp2());
        m.apply(unflushed.product, &[unit]).bits()
    } else {
        // The sum's low bits hold 256 m, which may round up to 512.
        let index_mask = 4 * rows - 1;
        (m + f64::from(format.fraction_bits() - LOG2_STEP_BITS).exp2()).bits().resize(32) & index_mask
    };
    // The offset folds into the load's address.
    scaled.resize_unsigned(64) - rows
}

fn normalised_series<'g>(x: Float<'g>, coefficients: &[Double<'g>]) -> Double<'g> {
    let x = Normalised::new(x);
    let (mantissa, carry) = around_one(x.mantissa.bits(), x.mantissa.format());
    from_series(mantissa, x.exponent + carry, coefficients)
}

/// Splits a positive normal number into m 2^e, with m within a factor sqrt(2) of 1.
fn around_one(bits: Int, format: Format) -> (Float, Int) {
    let lowest = bits.builder().float(format, std::f64::consts::FRAC_1_SQRT_2).bits();
    let offset = bits - lowest;
    (((offset & format.fraction_mask()) + lowest).as_float(format), offset.shr_signed(format.fraction_bits()))
}

/// log2(m 2^e) = e + s p(s^2), where s = (m - 1) / (m + 1) is at most 0.172.
fn from_series<'g>(m: Float<'g>, e: Int<'g>, coefficients: &[Double<'g>]) -> Double<'g> {
    let (numerator, inverse) = ((m - 1.0).labelled("log2.numerator"), reciprocal(m + 1.0));
    let quotient = numerator * inverse;
    // m + 1 = 2 + numerator, exactly.
    let remainder = (-quotient).fma(numerator, quotient.fma(-2.0, numerator));
    let s = Double::new(quotient, remainder * inverse).labelled(["log2.s.hi", "log2.s.lo"]);
    let square = s.times(s).labelled(["log2.square.hi", "log2.square.lo"]);
    let p = horner_double(square, coefficients).labelled(["log2.p.hi", "log2.p.lo"]);
    let e = e.resize(32).to_float(m.format()).labelled("log2.e");
    // Not `mul_add`: the product can exceed half of e, and then only a sum of two floats leaves e - hi exact.
    let hi = e + (p.hi * s.hi).labelled("log2.product");
    Double::new(hi, p.add_cross_terms(s, p.hi.fma(s.hi, e - hi))).labelled(RESULT)
}
