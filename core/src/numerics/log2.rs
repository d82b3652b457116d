//! log2|x| in two words. pow multiplies it by y, so it must be about ten bits better than the result.

use super::{
    coefficients::{LOG2_STEP_BITS, log2_step, log2_table, polynomial, polynomial_for},
    double::{Double, horner, horner_double},
    reciprocal::{reciprocal_near_two, rough_reciprocal},
    scaling::{Lifted, low_word_bits, mantissa, operand_size},
};
use crate::{
    format::Format,
    graph::{Float, Form, Instruction, Int, Op, Primitives, Unflushed},
};

/// The relative error that the proofs allow [`log2_accurate`].
pub const ACCURATE_LOG2_ERROR: f64 = 1.0 / (1u128 << 99) as f64;
/// The error that they allow the f32 table's logarithm, as a share of 1 + |log2 x|.
pub const TABLE_LOG2_ERROR: f64 = 1.0 / (1u64 << 40) as f64;

const RESULT: [&str; 2] = ["log2.hi", "log2.lo"];

/// log2|x| for a normal x.
pub fn log2_normal(x: Float) -> Double {
    if x.builder().form == Form::Tuned {
        return from_table(x, x.format() == Format::F32);
    }
    from_series(around_one(x), &polynomial_for("log2", x))
}

/// The same, but an f64 is only eight bits better than one word, which is enough where the logarithm is the result.
pub fn log2_short(x: Float) -> Double {
    if x.builder().form == Form::Tuned { from_table(x, true) } else { log2_normal(x) }
}

/// log2|x| for any finite x but zero, without a table.
pub fn log2_anywhere(x: Float) -> Double {
    from_series(anywhere_around_one(x), &polynomial_for("log2", x))
}

/// log2|x| within [`ACCURATE_LOG2_ERROR`], for any finite f64 but zero.
pub fn log2_accurate(x: Float) -> Double {
    from_series(anywhere_around_one(x), &polynomial("log2.accurate", x))
}

/// |x| = 2^e m, and c is 1/m to 9 places, so m c = 1 + r exactly, and |r| is about 2^-9 at most.
/// Then log2|x| = (e - log2 c) + log2(1 + r).
///
/// The first term's leading word is exact, and near x = 1 the whole term is zero. c is computed and not read,
/// because on a GPU a table's cost grows with the width of its rows. With `is_short`, only the linear term is exact.
fn from_table(x: Float, is_short: bool) -> Double {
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
    let whole = field.to_float(format).fma(field_unit(format), row_hi).labelled("log2.whole");
    let in_units = |(degree, Double { hi, lo }): (i32, Double<'_>)| {
        let scaled = |word: Float<'_>| r.like(word.constant().expect("a coefficient") / unit.powi(degree));
        Double { hi: scaled(hi), lo: lo.map(scaled) }
    };
    let coefficients: Vec<_> = (1..).zip(polynomial(log2_step(format, is_short), r)).map(in_units).collect();

    // log2|x| = whole + linear * factor + small
    let (linear, factor, small) = if is_short {
        let Double { hi, lo: Some(lo) } = coefficients[0] else { unreachable!() };
        (r, hi, horner(r, &coefficients[1..]).fma(r, lo).fma(r, row_lo).labelled("log2.short"))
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

/// log2|x| within 2^-18, in one f32, which is enough for a result of 16 bits. x is finite and not zero.
pub fn log2_coarse(x: Float, is_normal: bool) -> Float {
    let (m, e) = if is_normal { around_one(x) } else { anywhere_around_one(x) };
    let r = m - 1.0;
    e.fma(field_unit(x.format()), r * horner(r, &polynomial("log2.coarse", r)))
}

/// What the last bit of the top 32 is worth, if they hold an exponent in its field.
pub fn field_unit(format: Format) -> f64 {
    (-f64::from(format.fraction_bits() - low_word_bits(format))).exp2()
}

/// Splits a positive normal number into m 2^e, with m within a factor sqrt(2) of 1. e counts in [`field_unit`]s.
pub fn split(size: Float) -> (Float, Float) {
    let format = size.format();
    let field = (size.bits() - size.like(std::f64::consts::FRAC_1_SQRT_2).bits()) & !format.fraction_mask();
    ((size.bits() - field).as_float(format), (field >> low_word_bits(format)).resize(32).to_float(format))
}

fn around_one(x: Float) -> (Float, Float) {
    split(operand_size(x))
}

/// The same for the magnitude of any x. Zero and infinity count as numbers beyond the range.
pub fn anywhere_around_one(x: Float) -> (Float, Float) {
    let lifted = Lifted::new(x);
    let (m, e) = split(lifted.size);
    (m, lifted.count().fma(x.format().min_exponent() as f64 / field_unit(x.format()), e).labelled("exact"))
}

/// log2(m 2^e) = e + s p(s^2), where s = (m - 1) / (m + 1) is at most 0.172.
fn from_series<'g>((m, e): (Float<'g>, Float<'g>), coefficients: &[Double<'g>]) -> Double<'g> {
    let (numerator, inverse) = ((m - 1.0).labelled("log2.numerator"), reciprocal_near_two(m + 1.0));
    let quotient = numerator * inverse;
    // m + 1 = 2 + numerator, exactly.
    let remainder = (-quotient).fma(numerator, quotient.fma(-2.0, numerator));
    let s = Double::new(quotient, remainder * inverse).labelled(["log2.s.hi", "log2.s.lo"]);
    let square = s.times(s).labelled(["log2.square.hi", "log2.square.lo"]);
    let p = horner_double(square, coefficients).labelled(["log2.p.hi", "log2.p.lo"]);
    let (e, unit) = (e.labelled("log2.e"), field_unit(m.format()));
    // Not `mul_add`: the product can exceed half of e, and then only a sum of two floats leaves e - hi exact.
    let hi = e.fma(unit, (p.hi * s.hi).labelled("log2.product"));
    Double::new(hi, p.add_cross_terms(s, p.hi.fma(s.hi, e.fma(unit, -hi)))).labelled(RESULT)
}
