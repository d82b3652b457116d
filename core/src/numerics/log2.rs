//! log2|x| in two words. pow multiplies it by y, so it must be about ten bits better than the result.

use super::{
    coefficients::{LOG2_STEP_BITS, log2_step, log2_table, polynomial, polynomial_for},
    double::{Double, horner, horner_double},
    reciprocal::{reciprocal, rough_reciprocal},
    scaling::{Normalised, low_word_bits, mantissa},
};
use crate::{
    format::Format,
    graph::{Float, Form, Instruction, Int, Op, Primitives, Unflushed},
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

/// |x| = 2^e m, and c is 1/m to 9 places, so m c = 1 + r exactly, and |r| is about 2^-9 at most.
/// Then log2|x| = (e - log2 c) + log2(1 + r).
///
/// The first term's leading word is exact, and near x = 1 the whole term is zero. c is computed and not read,
/// because on a GPU a table's cost grows with the width of its rows.
fn from_table(x: Float) -> Double {
    let format = x.format();
    // Only the bits are read, so x itself may not be in the graph.
    x.bits().labelled("log2.bits");
    let Reduced { field, steps, r, unit } = match x.builder().primitives {
        Primitives { opaque_and: Some(and), unflushed: Some(unflushed), .. } if format == Format::F32 => {
            Reduced::through_subnormal(x, and, unflushed)
        }
        _ => Reduced::new(x),
    };
    // The offset folds into the load's address.
    let [row_hi, row_lo] =
        (steps.resize_unsigned(64) - (1 << (LOG2_STEP_BITS - 1))).row_of(log2_table(format));
    let (r, row_lo) = (r.labelled("log2.r"), row_lo.labelled("log2.row_lo"));
    let field_place = format.fraction_bits() - low_word_bits(format);
    let whole = field.to_float(format).fma((-f64::from(field_place)).exp2(), row_hi).labelled("log2.whole");
    let in_units = |(degree, Double { hi, lo }): (i32, Double<'_>)| {
        let scaled = |word: Float<'_>| r.like(word.constant().expect("a coefficient") / unit.powi(degree));
        Double { hi: scaled(hi), lo: lo.map(scaled) }
    };
    let coefficients: Vec<_> = (1..).zip(polynomial(log2_step(format), r)).map(in_units).collect();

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

/// x, taken apart for the table.
struct Reduced<'g> {
    /// The exponent field, in place in x's top 32 bits.
    field: Int<'g>,
    /// 512 c, in an i32.
    steps: Int<'g>,
    /// m c - 1, times `unit`.
    r: Float<'g>,
    /// A power of two.
    unit: f64,
}

impl<'g> Reduced<'g> {
    fn new(x: Float<'g>) -> Self {
        let (format, m, low_bits) = (x.format(), mantissa(x), low_word_bits(x.format()));
        // Adding this rounds to 9 places, and leaves 512 c in the low bits.
        let shift = 1.5 * f64::from(format.fraction_bits() - LOG2_STEP_BITS).exp2();
        let shifted = rough_reciprocal(m) + shift;
        let low_word = shifted.bits().resize(32);
        Self {
            field: (x.bits() >> low_bits).resize(32) & (format.exponent_mask() >> low_bits),
            steps: if format == Format::F32 { low_word & ((2 << LOG2_STEP_BITS) - 1) } else { low_word },
            r: m.fma(shifted - shift, -1.0),
            unit: 1.0,
        }
    }

    /// For f32, two instructions shorter. A subnormal's bits are an integer, so one product gives both c and its row.
    fn through_subnormal(x: Float<'g>, and: &'static Instruction, unflushed: Unflushed) -> Self {
        let (format, bits) = (x.format(), x.bits());
        // One instruction takes one constant, so replacing the field is shorter than masking twice.
        let field = Int(x.builder().append(
            Op::Instruction(and),
            bits.0.ty,
            &[bits.0, bits.like(format.exponent_mask()).0],
        ));
        // m goes as high as leaves its reciprocal normal.
        let height = -format.min_exponent() - 1;
        let m = (bits - field + format.power_of_two(height))
            .as_float(format)
            .apply(unflushed.abs, &[])
            .labelled("exact");
        let unit = ((height + format.least_exponent() + i64::from(LOG2_STEP_BITS)) as f64).exp2();
        let c = rough_reciprocal(m).apply(unflushed.product, &[m.like(unit)]);
        Self { field, steps: c.bits(), r: m.apply(unflushed.fma, &[c, m.like(-unit)]), unit }
    }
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
