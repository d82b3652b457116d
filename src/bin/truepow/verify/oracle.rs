//! The true value of a case: estimated in f64, or placed exactly by MPFR.

use super::{
    estimate,
    ruler::{PLACES, Position, Ruler, power_of_two},
};
use libm::frexp;
use multiversion::multiversion;
use rug::{Float, float::Round, ops::Pow};
use std::{cmp::Ordering, f64::consts::E, num::FpCategory};
use truepow::{
    Denormals, Flush, Format, Options, Rounding, ScaleOverflow,
    cases::Case,
    graph::Type,
    plan::{Argument, Operation},
};

const SCALE: Type = Type::Float(Format::E8M0);

/// Every case is one of these, of an x and a y.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Formula {
    /// x^y
    Power,
    /// e^y, where x is the f64 nearest to e.
    Exponential,
    /// x 2^y
    Ldexp,
    /// log x / log y, where a y that is the f64 nearest to e stands for e.
    Logarithm,
    /// log2 x, rounded to a whole number in this direction.
    WholeLog2(Rounding),
    /// The yth root of x.
    Root,
    /// x over a power of two, between 1/2 and 1 in size.
    Fraction,
    /// The floor of log2|x|, plus y. It is these for zero or NaN, and for infinity.
    Exponent([i32; 2]),
    /// x y
    Product,
    /// x y, for a scale y that is first rounded to this format.
    Scaled(Format),
    /// x / y, for such a scale. An integer y stands for 2^y.
    Quotient(Format),
    /// x^y in wrapping integers.
    IntegerPower,
    /// The E8M0 code of x.
    Scale(Rounding, ScaleOverflow),
}

impl Formula {
    fn takes_scale(self) -> bool {
        matches!(self, Self::Scaled(_) | Self::Quotient(_))
    }

    /// Whether it undoes a power, and so has a constant y.
    pub fn is_inverse(self) -> bool {
        matches!(self, Self::Logarithm | Self::WholeLog2(_) | Self::Root | Self::Fraction | Self::Exponent(_))
    }
}

/// The mathematics of a case.
pub struct Oracle {
    /// What is computed.
    pub formula: Formula,
    /// x and y. Those that are not constant are the case's inputs.
    pub operands: [Argument; 2],
    denormals: Denormals,
}

impl Oracle {
    /// The oracle for a case, if there is one.
    pub fn new(case: &Case, options: &Options) -> Option<Self> {
        let number = |value: f64| Argument { ty: Type::Float(Format::F64), constant: Some(value.to_bits()) };
        let (first, last) = (*case.arguments.first()?, *case.arguments.last()?);
        let (formula, operands) = match case.operation {
            Operation::ScaleCast if case.result == SCALE => {
                let rounding = case.rounding.or(options.e8m0_rounding).unwrap_or(Rounding::TowardZero);
                (Formula::Scale(rounding, options.e8m0_overflow), [first, number(1.0)])
            }
            _ if case.result == SCALE
                || case.rounding.is_some_and(|mode| mode != Rounding::ToNearestEven) =>
            {
                return None;
            }
            Operation::Exp2 => (Formula::Power, [number(2.0), first]),
            Operation::Exp => (Formula::Exponential, [number(E), first]),
            Operation::Exp10 => (Formula::Power, [number(10.0), first]),
            Operation::Pow | Operation::Powi => (Formula::Power, [first, last]),
            Operation::Log2 => (Formula::Logarithm, [first, number(2.0)]),
            Operation::Log => (Formula::Logarithm, [first, number(E)]),
            Operation::Log10 => (Formula::Logarithm, [first, number(10.0)]),
            Operation::FloorLog2 => (Formula::WholeLog2(Rounding::Downward), [first, number(2.0)]),
            Operation::CeilLog2 => (Formula::WholeLog2(Rounding::Upward), [first, number(2.0)]),
            Operation::Sqrt => (Formula::Root, [first, number(2.0)]),
            Operation::Rsqrt => (Formula::Root, [first, number(-2.0)]),
            Operation::Cbrt => (Formula::Root, [first, number(3.0)]),
            Operation::Frexp => (Formula::Fraction, [first, number(1.0)]),
            Operation::FrexpExponent => (Formula::Exponent([0, 0]), [first, number(1.0)]),
            Operation::Ilogb => (Formula::Exponent([i32::MIN, i32::MAX]), [first, number(0.0)]),
            Operation::TimesScale => (Formula::Scaled(case.result.format()?), [first, last]),
            Operation::Exp2OfInt | Operation::Exp2OfWhole => (Formula::Ldexp, [number(1.0), first]),
            Operation::Ldexp => (Formula::Ldexp, [first, last]),
            Operation::Ipowi => (Formula::IntegerPower, [first, last]),
            Operation::Cast | Operation::Bf16Cast | Operation::ScaleCast => {
                (Formula::Product, [first, number(1.0)])
            }
            Operation::ScalingExtend => (Formula::Product, [first, last]),
            Operation::DivideByScale | Operation::OverScale | Operation::OverAnyScale => {
                (Formula::Quotient(case.result.format()?), [first, last])
            }
            // No case names it. Tests hold it to a reference of their own.
            Operation::ScalingTruncate => return None,
        };
        Some(Self { formula, operands, denormals: options.denormals.clone() })
    }

    /// The values of x and y, as the operation sees them.
    ///
    /// An integer beyond 2^52 keeps only its sign and parity, which is all that a narrow format sees of it.
    pub fn values(&self, inputs: &[&[u64]]) -> [Vec<f64>; 2] {
        let mut columns = inputs.iter();
        self.operands.map(|Argument { ty, constant }| match constant {
            Some(bits) => self.read(ty, &[bits]).repeat(inputs[0].len()),
            None => self.read(ty, columns.next().expect("a column for each input")),
        })
    }

    /// The bits of x and y in a row.
    fn bits(&self, inputs: &[&[u64]], row: usize) -> [u64; 2] {
        let mut columns = inputs.iter();
        self.operands.map(|operand| {
            operand.constant.unwrap_or_else(|| columns.next().expect("a column for each input")[row])
        })
    }

    fn read(&self, ty: Type, codes: &[u64]) -> Vec<f64> {
        match ty.format() {
            None if self.formula.takes_scale() => {
                codes.iter().map(|&code| self.scale((ty.signed(code) as f64).exp2())).collect()
            }
            None => {
                let shortened = |n: i64| (n.clamp(-1 << 52, 1 << 52) & !1 | n & 1) as f64;
                codes.iter().map(|&code| shortened(ty.signed(code))).collect()
            }
            Some(Format::E8M0) => {
                let value = |code: u64| if code == 0xff { f64::NAN } else { power_of_two(code as i64 - 127) };
                codes.iter().map(|&code| self.scale(value(code))).collect()
            }
            Some(format) if self.operands[1].ty.format().is_none() && self.formula.takes_scale() => {
                read_floats(Ruler::new(format), codes)
            }
            Some(format) => match (Ruler::new(format), self.denormals.of(format).input) {
                (ruler, Flush::Ieee) => read_floats(ruler, codes),
                (ruler, mode) => codes.iter().map(|&code| ruler.value(ruler.flushed(code, mode))).collect(),
            },
        }
    }

    fn scale(&self, value: f64) -> f64 {
        let (Formula::Scaled(format) | Formula::Quotient(format)) = self.formula else { return value };
        let (ruler, mode) = (Ruler::new(format), self.denormals.of(format));
        // Only a quotient by an E8M0 has a denormal mode of its own.
        let input = if self.operands[1].ty == SCALE { mode.input } else { Flush::Ieee };
        ruler.value(ruler.flushed(ruler.flushed(ruler.nearest(value), mode.output), input))
    }

    /// Each row's value within 2^-43 of itself, for operands and results of 32 bits or fewer.
    pub fn estimates(&self, [x, y]: &[Vec<f64>; 2]) -> Vec<f64> {
        let rows = x.iter().zip(y);
        match self.formula {
            Formula::Power | Formula::Exponential => estimate::powers(x, y),
            Formula::Ldexp => rows.map(|(x, n)| x * whole_power_of_two(n.clamp(-600.0, 600.0))).collect(),
            Formula::Logarithm => rows.map(|(x, base)| x.ln() / base.ln()).collect(),
            Formula::WholeLog2(direction) => x.iter().map(|&x| whole_log2(x, direction)).collect(),
            Formula::Root => rows
                .map(|(x, &n)| if n == 3.0 { x.cbrt() } else { x.sqrt().powi(n.signum() as i32) })
                .collect(),
            Formula::Fraction => x.iter().map(|&x| frexp(x).0).collect(),
            Formula::Quotient(_) => rows.map(|(x, y)| x / y).collect(),
            _ => rows.map(|(x, y)| x * y).collect(),
        }
    }

    /// The position of one row's value.
    pub fn exact(&self, ruler: &Ruler, inputs: &[&[u64]], values: &[Vec<f64>; 2], row: usize) -> Position {
        let precision = ruler.format.fraction_bits() + 1 + PLACES;
        let [x, y] = [0, 1].map(|index| match self.operands[index].ty {
            ty @ Type::Int(_) if self.formula == Formula::Power => {
                Float::with_val(64, ty.signed(self.bits(inputs, row)[index]))
            }
            _ => Float::with_val(64, values[index][row]),
        });
        let (value, order) = match self.formula {
            Formula::Exponential => Float::with_val_round(precision, y.exp_ref(), Round::Zero),
            Formula::Power if x == 2 => Float::with_val_round(precision, y.exp2_ref(), Round::Zero),
            Formula::Power => Float::with_val_round(precision, (&x).pow(&y), Round::Zero),
            Formula::Ldexp if y.is_nan() => (y, Ordering::Equal),
            Formula::Ldexp => {
                (x << values[1][row].clamp(-5000.0, 5000.0).round_ties_even() as i32, Ordering::Equal)
            }
            Formula::Logarithm if y == 2 => Float::with_val_round(precision, x.log2_ref(), Round::Zero),
            Formula::Logarithm if y == 10 => Float::with_val_round(precision, x.log10_ref(), Round::Zero),
            Formula::Logarithm => Float::with_val_round(precision, x.ln_ref(), Round::Zero),
            Formula::Root if y == 3 => Float::with_val_round(precision, x.cbrt_ref(), Round::Zero),
            Formula::Root if y == 2 => Float::with_val_round(precision, x.sqrt_ref(), Round::Zero),
            // MPFR drops the sign of a zero, which IEEE keeps.
            Formula::Root if x.is_zero() => (x.recip(), Ordering::Equal),
            Formula::Root => Float::with_val_round(precision, x.recip_sqrt_ref(), Round::Zero),
            Formula::WholeLog2(_) | Formula::Fraction => (
                Float::with_val(precision, self.estimates(&[0, 1].map(|index| vec![values[index][row]]))[0]),
                Ordering::Equal,
            ),
            Formula::Quotient(_) => Float::with_val_round(precision, &x / &y, Round::Zero),
            _ => Float::with_val_round(precision, &x * &y, Round::Zero),
        };
        ruler.place_exactly(value, order.is_eq())
    }

    /// Each row's one right code, for a result that is an integer or a scale.
    pub fn codes(&self, inputs: &[&[u64]]) -> Vec<u64> {
        if let Formula::Scale(rounding, overflow) = self.formula {
            return scale_codes(&self.values(inputs)[0], rounding, overflow);
        }
        if let Formula::Exponent([of_zero, of_infinity]) = self.formula {
            let [xs, offsets] = self.values(inputs);
            let exponent = |(x, offset): (f64, f64)| match x.classify() {
                FpCategory::Zero | FpCategory::Nan => of_zero,
                FpCategory::Infinite => of_infinity,
                _ => frexp(x).1 - 1 + offset as i32,
            };
            return xs.into_iter().zip(offsets).map(|row| u64::from(exponent(row) as u32)).collect();
        }
        let ty = self.operands[0].ty;
        let power = |row| {
            let [x, n] = self.bits(inputs, row).map(|bits| ty.signed(bits));
            let to_the = |x: i64, n: i64| x.wrapping_pow(n as u32);
            let power = match (x, n) {
                (_, 0..) => to_the(x, n).wrapping_mul(to_the(to_the(to_the(x, n >> 32), 1 << 16), 1 << 16)),
                (-1 | 1, _) => to_the(x, n & 1),
                _ => 0,
            };
            power as u64 & ty.mask()
        };
        (0..inputs[0].len()).map(power).collect()
    }
}

fn whole_power_of_two(n: f64) -> f64 {
    if n.is_nan() { n } else { power_of_two(n.round_ties_even() as i64) }
}

fn whole_log2(x: f64, direction: Rounding) -> f64 {
    let (fraction, exponent) = frexp(x);
    let whole = exponent - i32::from(direction == Rounding::Downward || fraction == 0.5);
    if x > 0.0 && x.is_finite() { f64::from(whole).copysign(x - 1.0) } else { x.log2() }
}

#[multiversion(targets("x86_64+avx512bw+avx512dq+avx512vl", "x86_64+avx2+fma"))]
fn read_floats(ruler: Ruler, codes: &[u64]) -> Vec<f64> {
    let mut values = vec![0.0; codes.len()];
    for (value, &code) in values.iter_mut().zip(codes) {
        *value = ruler.value(code);
    }
    values
}

#[multiversion(targets("x86_64+avx512bw+avx512dq+avx512vl", "x86_64+avx2+fma"))]
fn scale_codes(values: &[f64], rounding: Rounding, overflow: ScaleOverflow) -> Vec<u64> {
    // The least fraction, as an f64's, that rounds up to the next power of two.
    let threshold = match rounding {
        Rounding::Upward => 1,
        Rounding::ToNearestEven | Rounding::ToNearestAway => 1 << 51,
        Rounding::TowardZero | Rounding::Downward => 1 << 52,
    };
    let largest = if overflow == ScaleOverflow::Saturate { 0xfe } else { 0xff };
    let mut codes = vec![0; values.len()];
    for (code, value) in codes.iter_mut().zip(values) {
        let bits = value.abs().to_bits();
        let exponent = (bits >> 52) as i64 - 1023 + i64::from(bits % (1 << 52) >= threshold);
        *code = if value.is_nan() { 0xff } else { (exponent + 127).clamp(0, largest) as u64 };
    }
    codes
}
