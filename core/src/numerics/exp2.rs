//! 2^z, where z is a number or a product of two double words.
//!
//! z = n + f, where n is z rounded to an integer or to a row of the table. Each core approximates
//! 2^f, and [`Exponential`] applies the whole part of n.

use super::{
    coefficients::{EXP2_STEP_BITS, exp2_table, polynomial, polynomial_for},
    double::{Double, horner, horner_double},
    nearest::Nearest,
    scaling::with_underflow,
};
use crate::{
    format::Format,
    graph::{Bool, Float, Form, Int},
};

/// The relative error that the proofs allow [`exp2_accurate`].
pub const ACCURATE_EXP2_ERROR: f64 = 1.0 / (1u128 << 103) as f64;
/// Too little to change a power of which it is part of the exponent.
pub const TRACE: f64 = 1.0 / (1u64 << 60) as f64;

/// How good a power is.
#[derive(Clone, Copy, PartialEq)]
pub enum Precision {
    /// Within 1 ulp.
    Faithful,
    /// Within 4 ulp.
    Fast,
    /// An f32 that is within a tenth of an ulp of a format of 16 bits, wherever that has the range.
    Coarse,
}

/// 2^z before its exponent is applied.
#[derive(Clone, Copy)]
pub struct Exponential<'g> {
    nearest: Nearest<'g>,
    mantissa: Mantissa<'g>,
}

#[derive(Clone, Copy)]
enum Mantissa<'g> {
    Plain(Float<'g>),
    /// t (1 + excess), where `row` is t as the table stores it.
    Table {
        row: Float<'g>,
        excess: Float<'g>,
    },
}

impl<'g> Exponential<'g> {
    /// 2^x. The f32 polynomial is as short as the table, and reads no memory.
    pub fn of(x: Float<'g>, precision: Precision) -> Self {
        let has_table = x.format() == Format::F64 && x.builder().form == Form::Tuned;
        let (nearest, f) =
            Nearest::and_rest(x.labelled("exp2.a.hi"), if has_table { EXP2_STEP_BITS } else { 0 });
        let f = f.labelled("exp2.f");
        let mantissa = match (precision, x.format()) {
            _ if has_table => return Self::from_table(nearest, f),
            (Precision::Coarse, _) => horner(f, &polynomial("exp2.coarse", f)),
            (_, Format::F32) => horner(f, &polynomial_for("exp2", f)),
            _ => split_polynomial(f, None),
        };
        Self::plain(nearest, mantissa)
    }

    /// 2^(a b). Below faithful it takes the target's estimate if there is one, and no care for the last roundings.
    pub fn of_product(a: Double<'g>, b: Double<'g>, precision: Precision) -> Self {
        let (a, b) = (a.labelled(["exp2.a.hi", "exp2.a.lo"]), b.labelled(["exp2.b.hi", "exp2.b.lo"]));
        let (builder, format) = (a.hi.builder(), a.hi.format());
        if builder.form == Form::Tuned && (precision == Precision::Faithful || format == Format::F64) {
            let (nearest, f) = reduce(a, b, EXP2_STEP_BITS);
            return Self::from_table(nearest, f);
        }
        if precision == Precision::Faithful {
            // No host can fuse an fma with the sums that follow, so it needs no fence, as a product would.
            let z = a.product_near(b, a.hi.fma(b.hi, TRACE)).labelled(["exp2.z.hi", "exp2.z.lo"]);
            let nearest = Nearest::new(z.hi, None, 0);
            return Self::plain(nearest, split_polynomial((z.hi - nearest.value).labelled("exp2.f"), z.lo));
        }
        let (nearest, f) = if precision == Precision::Coarse {
            reduce(a.hi.into(), b.hi.into(), 0)
        } else {
            reduce(a, b, 0)
        };
        let mantissa = match builder.primitives.estimates.filter(|_| format == Format::F32) {
            Some(estimates) => f.apply(estimates.exp2, &[]),
            None if precision == Precision::Coarse => horner(f, &polynomial("exp2.coarse", f)),
            None => horner(f, &polynomial_for("exp2", f)),
        };
        Self::plain(nearest, mantissa)
    }

    fn plain(nearest: Nearest<'g>, mantissa: Float<'g>) -> Self {
        Self { nearest, mantissa: Mantissa::Plain(mantissa.labelled("exp2.result")) }
    }

    fn from_table(nearest: Nearest<'g>, f: Float<'g>) -> Self {
        let [row, tail] = nearest.row_of(exp2_table(f.format()));
        let excess =
            horner(f, &polynomial_for("exp2_step", f)).fma(f.labelled("exp2.f"), tail.labelled("exp2.tail"));
        Self { nearest, mantissa: Mantissa::Table { row, excess } }
    }

    /// Whether [`Self::normal`] is right. It is false for a NaN.
    pub fn is_normal(self) -> Bool<'g> {
        let n = self.nearest.value;
        n.abs().lt(-n.format().min_exponent() as f64 - 0.5)
    }

    /// Whether the power is so small that it must be zero.
    pub fn vanishes(self) -> Bool<'g> {
        self.nearest.vanishes()
    }

    /// Whether z is finite.
    pub fn is_finite(self) -> Bool<'g> {
        self.nearest.value.abs().lt(f64::INFINITY)
    }

    /// The power, if it is well inside the normal range.
    pub fn normal(self) -> Float<'g> {
        self.raised_by(self.nearest.on_exponent())
    }

    /// The power, for any z. A subnormal is rounded twice, which adds half of its ulp to half of the error.
    pub fn anywhere(self) -> Float<'g> {
        let format = self.nearest.value.format();
        self.with_overflow(|bits| with_underflow(bits, format)).replaced_if(self.vanishes(), 0.0)
    }

    /// The power, for any z that does not underflow.
    pub fn normal_or_above(self) -> Float<'g> {
        self.with_overflow(|bits| bits.as_float(self.nearest.value.format()))
    }

    fn with_overflow(self, finish: impl FnOnce(Int<'g>) -> Float<'g>) -> Float<'g> {
        let (n, format) = (self.nearest.value, self.nearest.value.format());
        let (limit, power) = (format.max_exponent() as f64 + 1.0, finish(self.bits()));
        let (limit, power) = match self.nearest.is_exact {
            true => (limit, power),
            false => (limit + 0.5, power.bits().min(format.exponent_mask()).as_float(format)),
        };
        // Far out of range the reduction fails, but n keeps its sign, or its NaN.
        n.lt(limit).select(power, (n * f64::INFINITY).labelled("special"))
    }

    /// The power's bits, with an exponent field that may have run out of its range.
    pub fn bits(self) -> Int<'g> {
        let (amount, format) = (self.nearest.on_exponent(), self.nearest.value.format());
        let fraction = amount.like(if self.nearest.places == 0 { 0 } else { format.fraction_mask() });
        self.raised_by(amount & fraction).bits() + (amount & !fraction)
    }

    fn raised_by(self, amount: Int<'g>) -> Float<'g> {
        let raise = |x: Float<'g>| (x.bits() + amount).as_float(x.format());
        match self.mantissa {
            Mantissa::Plain(mantissa) => raise(mantissa),
            Mantissa::Table { row, excess } => {
                let t = raise(row).labelled("exp2.t");
                t.fma(excess, t).labelled("exp2.result")
            }
        }
    }
}

/// y log, as the argument of [`exp2_accurate`].
pub fn accurate_product<'g>(log: Double<'g>, y: Double<'g>) -> Double<'g> {
    log.labelled(["accurate.log.hi", "accurate.log.lo"]).times(y.labelled(["accurate.y.hi", "accurate.y.lo"]))
}

/// 2^z as a mantissa of two f64 words, within [`ACCURATE_EXP2_ERROR`], and an exponent. |z| is below 1000.
pub fn exp2_accurate(z: Double) -> (Double, Int) {
    let z = z.labelled(["accurate.z.hi", "accurate.z.lo"]);
    let nearest = Nearest::new(z.hi, None, 0);
    let f = z.hi - nearest.value;
    // If f is not zero it is at least an ulp of z.hi, so the sum is exact although z.lo may be larger.
    let f = z.lo.map_or(f.into(), |lo| Double::sum(f, lo)).labelled(["accurate.f.hi", "accurate.f.lo"]);
    let power = horner_double(f, &polynomial("exp2.accurate", f.hi));
    (power.labelled(["accurate.hi", "accurate.lo"]), nearest.whole())
}

/// a b = n + f, where f is rounded at its own size.
fn reduce<'g>(a: Double<'g>, b: Double<'g>, places: u32) -> (Nearest<'g>, Float<'g>) {
    let nearest = Nearest::new(a.hi, Some(b.hi), places);
    (nearest, a.add_cross_terms(b, a.hi.fma(b.hi, -nearest.value)).labelled("exp2.f"))
}

/// 2^(f + low) for |f| <= 1/2, as the sum of 1 + c f rounded and the rest. That is at most 0.07, so its roundings
/// are small.
fn split_polynomial<'g>(f: Float<'g>, low: Option<Float<'g>>) -> Float<'g> {
    let (coefficients, mut square) = (polynomial_for("exp2", f), f * f);
    let Double { hi, lo: Some(mut small) } = Double::from(f).mul_add(coefficients[1], coefficients[0]) else {
        unreachable!()
    };
    // 2^low = 1 + low ln 2, as low is a few ulp of a number below 2^11. The polynomial does not wait for it.
    if let Some(growth) = low.map(|low| low * std::f64::consts::LN_2) {
        (square, small) = (square.fma(growth, square), hi.fma(growth, small));
    }
    hi + square.fma(horner(f, &coefficients[2..]), small)
}
