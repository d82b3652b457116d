//! The true value of a case: estimated in f64, or placed exactly by MPFR.

use super::{
    estimate,
    ruler::{PLACES, Position, Ruler, power_of_two},
};
use multiversion::multiversion;
use rug::{Float, float::Round, ops::Pow};
use std::{cmp::Ordering, f64::consts::E};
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
    /// x y
    Product,
    /// x / y, for a scale y that is first widened to this format.
    Quotient(Format),
    /// x^y in wrapping integers.
    IntegerPower,
    /// The E8M0 code of x.
    Scale(Rounding, ScaleOverflow),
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
            Operation::Exp2OfInt => (Formula::Ldexp, [number(1.0), first]),
            Operation::Ldexp => (Formula::Ldexp, [first, last]),
            Operation::Ipowi => (Formula::IntegerPower, [first, last]),
            Operation::Cast | Operation::Bf16Cast | Operation::ScaleCast => {
                (Formula::Product, [first, number(1.0)])
            }
            Operation::ScalingExtend => (Formula::Product, [first, last]),
            Operation::DivideByScale => (Formula::Quotient(case.result.format()?), [first, last]),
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
            None => {
                let shortened = |n: i64| (n.clamp(-1 << 52, 1 << 52) & !1 | n & 1) as f64;
                codes.iter().map(|&code| shortened(ty.signed(code))).collect()
            }
            Some(Format::E8M0) => codes.iter().map(|&code| self.scale(code)).collect(),
            Some(format) => match (Ruler::new(format), self.denormals.of(format).input) {
                (ruler, Flush::Ieee) => read_floats(ruler, codes),
                (ruler, mode) => codes.iter().map(|&code| ruler.value(ruler.flushed(code, mode))).collect(),
            },
        }
    }

    fn scale(&self, code: u64) -> f64 {
        let value = if code == 0xff { f64::NAN } else { power_of_two(code as i64 - 127) };
        let Formula::Quotient(format) = self.formula else { return value };
        let (ruler, mode) = (Ruler::new(format), self.denormals.of(format));
        ruler.value(ruler.flushed(ruler.flushed(ruler.nearest(value), mode.output), mode.input))
    }

    /// Each row's value within 2^-43 of itself, for operands and results of 32 bits or fewer.
    pub fn estimates(&self, [x, y]: &[Vec<f64>; 2]) -> Vec<f64> {
        let rows = x.iter().zip(y);
        match self.formula {
            Formula::Power | Formula::Exponential => estimate::powers(x, y),
            Formula::Ldexp => rows.map(|(x, n)| x * power_of_two(n.clamp(-600.0, 600.0) as i64)).collect(),
            Formula::Quotient(_) => rows.map(|(x, y)| x / y).collect(),
            _ => rows.map(|(x, y)| x * y).collect(),
        }
    }

    /// The position of one row's value.
    pub fn exact(&self, ruler: &Ruler, inputs: &[&[u64]], values: &[Vec<f64>; 2], row: usize) -> Position {
        let precision = ruler.format.fraction_bits() + 1 + PLACES;
        let [x, y] = [0, 1].map(|index| match self.operands[index].ty {
            ty @ Type::Int(_) => Float::with_val(64, ty.signed(self.bits(inputs, row)[index])),
            Type::Float(_) => Float::with_val(64, values[index][row]),
        });
        let (value, order) = match self.formula {
            Formula::Exponential => Float::with_val_round(precision, y.exp_ref(), Round::Zero),
            Formula::Power if x == 2 => Float::with_val_round(precision, y.exp2_ref(), Round::Zero),
            Formula::Power => Float::with_val_round(precision, (&x).pow(&y), Round::Zero),
            Formula::Ldexp => (x << values[1][row].clamp(-5000.0, 5000.0) as i32, Ordering::Equal),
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

#[multiversion(targets("x86_64+avx2+fma"))]
fn read_floats(ruler: Ruler, codes: &[u64]) -> Vec<f64> {
    let mut values = vec![0.0; codes.len()];
    for (value, &code) in values.iter_mut().zip(codes) {
        *value = ruler.value(code);
    }
    values
}

#[multiversion(targets("x86_64+avx2+fma"))]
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
