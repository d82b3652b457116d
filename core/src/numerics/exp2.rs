//! 2^z, where z is a number or a product of two double words.
//!
//! z = n + f, where n is z rounded to an integer or to a row of the table. Each core approximates
//! 2^f, and [`Exponential`] applies the whole part of n.

use super::{
    coefficients::{exp2_step_bits, exp2_table, immediate, polynomial, polynomial_for},
    double::{Double, horner, horner_double},
    scaling::{scale, scale_large},
};
use crate::{
    format::Format,
    graph::{Bool, Float, Form, Int},
};

/// The relative error that the proofs allow [`exp2_accurate`].
pub const ACCURATE_EXP2_ERROR: f64 = 1.0 / (1u128 << 103) as f64;
/// From this coefficient on, the terms between two rows of the f64 table are below 2^-38. Cutting them to
/// immediates adds 2^-58 at most.
const FIRST_SMALL_COEFFICIENT: usize = 3;
/// Up to so many times the format's largest exponent, the reduction holds and the whole part fits its integer.
const REACH: f64 = 4.0;
/// So far below the least subnormal, a power rounds to zero whatever f is.
const VANISHING_BINADES: f64 = 2.0;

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

/// z rounded to a multiple of 2^-places.
#[derive(Clone, Copy)]
struct Nearest<'g> {
    value: Float<'g>,
    /// The value plus a constant, which leaves value * 2^places in the low bits.
    shifted: Float<'g>,
    places: u32,
}

impl<'g> Nearest<'g> {
    fn new(a: Float<'g>, b: Option<Float<'g>>, places: u32) -> Self {
        let shift = Self::shift(a, places);
        let shifted = b.map_or_else(|| a + shift, |b| a.fma(b, shift)).labelled("exp2.shifted");
        Self { value: (shifted - shift).labelled("exp2.n"), shifted, places }
    }

    /// Its last bit is worth 2^-places. The factor 1.5 keeps a sum with either sign in the same binade.
    fn shift(like: Float<'g>, places: u32) -> Float<'g> {
        like.like(1.5 * f64::from(like.format().fraction_bits() - places).exp2())
    }

    /// The floor of the value.
    fn whole(self) -> Int<'g> {
        (self.shifted.bits() - Self::shift(self.value, self.places).bits()).shr_signed(self.places)
    }

    /// The value in fixed point, with its whole part on a float's exponent field.
    fn on_exponent(self) -> Int<'g> {
        self.shifted.bits() << (self.value.format().fraction_bits() - self.places)
    }
}

impl<'g> Exponential<'g> {
    /// 2^x. The f32 polynomial is as short as the table, and reads no memory.
    pub fn of(x: Float<'g>) -> Self {
        let x = x.labelled("exp2.a.hi");
        if x.format() == Format::F64 && x.builder().form == Form::Tuned {
            let nearest = Nearest::new(x, None, exp2_step_bits(x.format()));
            return Self::from_table(nearest, x - nearest.value, &polynomial_for("exp2_step", x));
        }
        let nearest = Nearest::new(x, None, 0);
        let f = (x - nearest.value).labelled("exp2.f");
        let mantissa = if x.format() == Format::F32 {
            horner(f, &polynomial_for("exp2", f))
        } else {
            split_polynomial(f).rounded()
        };
        Self::plain(nearest, mantissa)
    }

    /// 2^(a b)
    pub fn of_product(a: Double<'g>, b: Double<'g>) -> Self {
        let (a, b) = factors(a, b);
        if a.hi.builder().form == Form::Tuned {
            let (nearest, f) = reduce(a, b, exp2_step_bits(a.hi.format()));
            return Self::from_table(nearest, f, &polynomial_for("exp2_step", f));
        }
        let z = a.times(b).labelled(["exp2.z.hi", "exp2.z.lo"]);
        let nearest = Nearest::new(z.hi, None, 0);
        let Double { hi, lo: Some(lo) } = split_polynomial((z.hi - nearest.value).labelled("exp2.f")) else {
            unreachable!()
        };
        // 2^(z.lo) = 1 + z.lo ln 2, as z.lo is a few ulp of a number below 2^11.
        let lo = z.lo.map_or(lo, |z_lo| (z_lo * std::f64::consts::LN_2).fma(hi + lo, lo));
        Self::plain(nearest, hi + lo)
    }

    /// 2^(a b) within 4 ulp: by the target's estimate where it has one, and with no care for the last roundings.
    pub fn of_product_approximately(a: Double<'g>, b: Double<'g>) -> Self {
        let (a, b) = factors(a, b);
        let (builder, format) = (a.hi.builder(), a.hi.format());
        if format == Format::F64 && builder.form == Form::Tuned {
            let (nearest, f) = reduce(a, b, exp2_step_bits(a.hi.format()));
            let mut coefficients = polynomial_for("exp2_step", f);
            for coefficient in &mut coefficients[FIRST_SMALL_COEFFICIENT..] {
                coefficient.hi = f.like(immediate(coefficient.hi.constant().expect("a constant")));
            }
            return Self::from_table(nearest, f, &coefficients);
        }
        let (nearest, f) = reduce(a, b, 0);
        let mantissa = match builder.primitives.estimates.filter(|_| format == Format::F32) {
            Some(estimates) => f.apply(estimates.exp2, &[]),
            None => horner(f, &polynomial_for("exp2", f)),
        };
        Self::plain(nearest, mantissa)
    }

    fn plain(nearest: Nearest<'g>, mantissa: Float<'g>) -> Self {
        Self { nearest, mantissa: Mantissa::Plain(mantissa.labelled("exp2.result")) }
    }

    fn from_table(nearest: Nearest<'g>, f: Float<'g>, coefficients: &[Double<'g>]) -> Self {
        let index = nearest.shifted.bits().resize(32) & ((1 << nearest.places) - 1);
        let [row, tail] = index.resize_unsigned(64).row_of(exp2_table(f.format()));
        let excess = horner(f, coefficients).fma(f.labelled("exp2.f"), tail.labelled("exp2.tail"));
        Self { nearest, mantissa: Mantissa::Table { row, excess } }
    }

    /// Whether [`Self::normal`] is right. It is false for a NaN.
    pub fn is_normal(self) -> Bool<'g> {
        let n = self.nearest.value;
        n.abs().lt(-n.format().min_exponent() as f64 - 0.5)
    }

    /// Whether the power is so small that it must be zero.
    pub fn vanishes(self) -> Bool<'g> {
        let n = self.nearest.value;
        n.lt(n.format().least_exponent() as f64 - VANISHING_BINADES)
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
        self.saturated(scale(self.unscaled(), self.nearest.whole()))
    }

    /// The power, for any z that does not give a subnormal.
    pub fn anywhere_but_subnormal(self) -> Float<'g> {
        self.saturated(scale_large(self.unscaled(), self.nearest.whole()))
    }

    fn unscaled(self) -> Float<'g> {
        self.raised_by(self.nearest.on_exponent() & self.nearest.value.format().fraction_mask())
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

    /// Far out of range the reduction fails, but n keeps its sign, or its NaN.
    fn saturated(self, nearby: Float<'g>) -> Float<'g> {
        let n = self.nearest.value;
        let far = (n * f64::INFINITY).labelled("special").replaced_if(n.lt(0.0), 0.0);
        n.abs().lt(REACH * n.format().max_exponent() as f64).select(nearby, far)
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

fn factors<'g>(a: Double<'g>, b: Double<'g>) -> (Double<'g>, Double<'g>) {
    (a.labelled(["exp2.a.hi", "exp2.a.lo"]), b.labelled(["exp2.b.hi", "exp2.b.lo"]))
}

/// a b = n + f, where f is rounded at its own size.
fn reduce<'g>(a: Double<'g>, b: Double<'g>, places: u32) -> (Nearest<'g>, Float<'g>) {
    let nearest = Nearest::new(a.hi, Some(b.hi), places);
    (nearest, a.add_cross_terms(b, a.hi.fma(b.hi, -nearest.value)).labelled("exp2.f"))
}

/// 2^f for |f| <= 1/2, as 1 + c f rounded, and the rest. The rest is at most 0.07, so its roundings are small.
fn split_polynomial(f: Float) -> Double {
    let coefficients = polynomial_for("exp2", f);
    let (linear, higher) = (coefficients[1], horner(f, &coefficients[2..]));
    let Double { hi, lo: Some(error) } = Double::from(f).mul_add(linear.hi.into(), coefficients[0]) else {
        unreachable!()
    };
    Double::new(hi, f.fma(linear.lo.map_or_else(|| f * higher, |lo| f.fma(higher, lo)), error))
}
