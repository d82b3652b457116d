//! Seeded inputs that strain the sequences, for cases with too many to sweep.

use super::{
    oracle::{Formula, Oracle},
    ruler::Ruler,
};
use rand::{Rng, SeedableRng, rngs::StdRng};
use truepow::{Format, graph::Type, plan::Argument};

impl Oracle {
    /// Every combination of landmarks, then `count` rows that are drawn to be hard. A column for each input.
    pub fn samples(&self, result: Type, count: usize, seed: u64) -> Vec<Vec<u64>> {
        let (oracle, [first, second]) = (self, self.operands);
        let format = result.format().filter(|&format| format != Format::E8M0).or(first.ty.format());
        let mut sampler =
            Sampler { random: StdRng::seed_from_u64(seed), format: format.unwrap_or(Format::F64), oracle };
        let [xs, ys] = oracle
            .operands
            .map(|operand| operand.constant.map_or_else(|| landmarks(operand.ty), |bits| vec![bits]));
        let mut rows: Vec<_> = xs.iter().flat_map(|&x| ys.iter().map(move |&y| [x, y])).collect();
        if second.constant.is_none() && result.format().is_some() {
            // Every power of two, and those just out of range.
            let reach = 3 - sampler.format.least_exponent();
            let base = if oracle.formula == Formula::Ldexp { 1.0 } else { 2.0 };
            rows.extend((-reach..=reach).map(|n| [encode(first.ty, base), encode(second.ty, n as f64)]));
        }
        if oracle.formula.is_inverse() {
            let exponents = sampler.format.least_exponent()..=sampler.format.max_exponent();
            let powers = exponents.map(|n| encode(first.ty, (n as f64).exp2()));
            rows.extend(powers.flat_map(|code| [code - 1, code, code + 1]).map(|code| [code, ys[0]]));
        }
        rows.extend((0..count).map(|_| sampler.row()));
        let inputs =
            [first, second].into_iter().enumerate().filter(|(_, operand)| operand.constant.is_none());
        inputs.map(|(index, _)| rows.iter().map(|row| row[index]).collect()).collect()
    }
}

/// `count` bases and exponents whose power has at most one bit more than the format: it is exact, or a tie.
#[cfg(test)]
pub fn exact_and_halfway_powers(format: Format, count: usize, seed: u64) -> [Vec<u64>; 2] {
    let (mut random, ruler) = (StdRng::seed_from_u64(seed), Ruler::new(format));
    (0..count)
        .map(|_| short_power(&mut random, format, None))
        .map(|[x, y]| (ruler.nearest(x), ruler.nearest(y)))
        .unzip()
        .into()
}

/// The values at which something changes, and their neighbours.
fn landmarks(ty: Type) -> Vec<u64> {
    let mut codes: Vec<u64> = match ty.format() {
        None => {
            let powers = [7, 15, 24, 25, 31, 32, 53, 54, 63]
                .into_iter()
                .flat_map(|n| [-1, 0, 1].map(|d| (1i128 << n) + d));
            let sizes = powers.chain([0, 1, 2, 3, 4, 5, 31, 64, 149, 150, 1074, 1075]);
            sizes.flat_map(|n| [n, -n]).map(|n| n as u64 & ty.mask()).collect()
        }
        Some(Format::E8M0) => (0..=ty.mask()).collect(),
        Some(format) => {
            let whole = i64::from(format.fraction_bits());
            let exponents =
                [format.least_exponent(), format.min_exponent(), -1, 0, 1, whole, whole + 1, 31, 63];
            let sizes = exponents.map(|n| (n as f64).exp2()).into_iter().chain([3.0, 10.0, f64::INFINITY]);
            let codes = sizes.map(|size| encode(ty, size)).flat_map(|code| [code - 1, code, code + 1]);
            codes.chain([ty.mask()]).flat_map(|code| [code, code ^ format.sign_mask()]).collect()
        }
    };
    codes.sort_unstable();
    codes.dedup();
    codes
}

/// The nearest value of a type. A scale gets any code.
fn encode(ty: Type, value: f64) -> u64 {
    match ty.format() {
        None => {
            let largest = (ty.mask() >> 1) as i64;
            (value.round() as i64).clamp(!largest, largest) as u64 & ty.mask()
        }
        Some(Format::E8M0) => value as i64 as u64 & ty.mask(),
        Some(format) => Ruler::new(format).nearest(value),
    }
}

/// x = (m 2^e)^r and y = n / r, where r is a power of two and m^n has few enough bits. `y` may be given.
///
/// Half of the results take all of those bits, which makes them ties, and a third are subnormal.
fn short_power(random: &mut StdRng, format: Format, y: Option<f64>) -> [f64; 2] {
    let precision = f64::from(format.fraction_bits() + 1);
    let y = y.unwrap_or_else(|| {
        let most = if random.random() { 5 } else { (precision / 3f64.log2()) as u32 + 1 };
        f64::from(random.random_range(1..=most)) / f64::from(1 << random.random_range(0..4))
    });
    let root = [1.0, 2.0, 4.0, 8.0].into_iter().find(|root| (y * root).fract() == 0.0).unwrap_or(1.0);
    let n = (y * root).abs().max(1.0);
    let is_subnormal = random.random_ratio(1, 3);
    let bits = precision + 1.0
        - if random.random() && !is_subnormal { 0.0 } else { precision } * random.random::<f64>();
    let m = ((bits - random.random::<f64>()) / n).min(precision / root).exp2() as u64;
    let m = ((m.max(1) - 1) | 1) as f64;
    // The last bit of a subnormal tie is worth half of the least subnormal.
    let (lowest, highest) = (format.least_exponent() as f64 - 1.0, format.max_exponent() as f64 - bits);
    let last_bit = if is_subnormal { lowest } else { lowest + (highest - lowest) * random.random::<f64>() };
    let x = (m * (last_bit / n.max(root)).ceil().exp2()).powi(root as i32);
    [if root == 1.0 && random.random() { -x } else { x }, y]
}

struct Sampler<'a> {
    random: StdRng,
    /// The format whose range the results should cover.
    format: Format,
    oracle: &'a Oracle,
}

impl Sampler<'_> {
    fn row(&mut self) -> [u64; 2] {
        let [first, second] = self.oracle.operands;
        if self.random.random_ratio(1, 8) {
            return [first, second].map(|operand| self.any(operand.ty));
        }
        let [x, y] = match self.oracle.formula {
            Formula::Power | Formula::Exponential => {
                self.power([first, second].map(|operand| self.known(operand)))
            }
            Formula::IntegerPower => {
                let x = if self.random.random() {
                    self.any(first.ty) | 1
                } else {
                    encode(first.ty, self.between(-20.0, 20.0))
                };
                let n = self.any(second.ty) >> self.random.random_range(0..second.ty.bits());
                return [x, n];
            }
            // An exact result, or a base that strains the logarithm.
            formula if formula.is_inverse() => {
                let (whole, y) = (self.between(1.0, 300.0).round(), self.known(second).expect("a constant"));
                let exact = if formula == Formula::Root { whole.powf(y.abs()) } else { y.powf(whole % 24.0) };
                [if self.random.random_ratio(1, 8) { exact } else { self.base() }, y]
            }
            // The rest round once, or not at all: their hard inputs have few bits, and results near the edges.
            formula => {
                let x = self.short(first.ty);
                let size =
                    self.known(Argument { constant: Some(x), ..first }).map_or(0.0, |x| x.abs().log2());
                let n = encode(second.ty, self.result_exponent() - size);
                let n = if matches!(formula, Formula::Quotient(_)) {
                    n.wrapping_neg() & second.ty.mask()
                } else {
                    n
                };
                return [
                    x,
                    if formula == Formula::Ldexp || second.ty.format().is_none() {
                        n
                    } else {
                        self.any(second.ty)
                    },
                ];
            }
        };
        let is_large_integer = second.ty.format().is_none() && y.abs() > 2f64.powi(52);
        let low_bits = if is_large_integer { self.any(Type::Int(12)) & second.ty.mask() } else { 0 };
        [encode(first.ty, x), encode(second.ty, y) ^ low_bits]
    }

    fn known(&self, operand: Argument) -> Option<f64> {
        let ruler = Ruler::new(operand.ty.format().filter(|&format| format != Format::E8M0)?);
        operand.constant.map(|bits| ruler.value(bits))
    }

    fn power(&mut self, known: [Option<f64>; 2]) -> [f64; 2] {
        match (known, self.random.random_range(0..8)) {
            ([Some(x), _], 0) => [x, self.between(-60.0, 60.0).round() / 2.0],
            ([Some(x), _], _) => [x, self.result_exponent() / x.abs().log2()],
            ([_, y], 0) => short_power(&mut self.random, self.format, y),
            ([_, Some(y)], 1..4) => [self.base() * self.sign(), y],
            ([_, Some(y)], _) => [(self.result_exponent() / y).exp2() * self.sign(), y],
            (_, 1) => [self.base(), self.between(-33.0, 33.0)],
            (_, 2) => [self.between(-100.0, 100.0).round(), self.between(-8.0, 40.0).round()],
            (_, kind) => {
                let x = self.base();
                let y = self.result_exponent() / x.log2();
                if kind == 3 { [-x, y.round()] } else { [x, y] }
            }
        }
    }

    /// log2 of a result: anywhere, subnormal, at either end of the normal range, near 1, or between rows of a table.
    fn result_exponent(&mut self) -> f64 {
        let Self { format, .. } = *self;
        let (least, low, high) = (
            format.least_exponent() as f64,
            format.min_exponent() as f64,
            format.max_exponent() as f64 + 1.0,
        );
        match self.random.random_range(0..8) {
            0 => self.between(least - 3.0, low + 1.0),
            1 => [least - 2.0, least - 1.0, low, high][self.random.random_range(0..4)] + self.small(),
            2 => self.between(high - 2.0, high),
            3 => self.small(),
            4 => self.between(-8.0, 8.0),
            5 => (self.between(low, high) * 512.0).round() / 512.0 + self.small() / 1024.0,
            _ => self.between(least - 3.0, high + 1.0),
        }
    }

    /// A positive base that the format holds: near 1, near the edge of a reduction or of a table's row, or any.
    fn base(&mut self) -> f64 {
        let ruler = Ruler::new(self.format);
        let x = match self.random.random_range(0..8) {
            0 | 1 => 1.0 + self.small() / 2.0,
            2 => (0.5 * self.sign()).exp2() * (1.0 + self.small() / 16.0),
            3 => {
                let rows = f64::from(self.random.random_range(1..10)).exp2();
                (1.0 + self.between(-0.5 * rows, rows).round() / 1024.0) * (1.0 + self.small() / 2048.0)
            }
            4 => self.between(0.5, 2.0),
            5 => self.between(0.0, 100.0),
            6 => self.result_exponent().exp2(),
            _ => ruler.value(self.any(Type::Float(self.format))).abs(),
        };
        ruler.value(ruler.nearest(x))
    }

    /// A code whose low bits are all clear, or next to one. A quarter are subnormal.
    fn short(&mut self, ty: Type) -> u64 {
        let Some(format) = ty.format() else { return self.any(ty) };
        let low_bits = (1 << self.random.random_range(0..=format.fraction_bits())) - 1;
        let cleared = low_bits | if self.random.random_ratio(1, 4) { format.exponent_mask() } else { 0 };
        (self.any(ty) & !cleared).wrapping_add_signed(self.random.random_range(-1..=1)) & ty.mask()
    }

    /// A number below 1 in size, with any number of leading zeros that could matter.
    fn small(&mut self) -> f64 {
        self.between(-1.0, 1.0) * self.between(-f64::from(self.format.fraction_bits() + 2), 0.0).exp2()
    }

    fn sign(&mut self) -> f64 {
        if self.random.random_ratio(1, 3) { -1.0 } else { 1.0 }
    }

    fn between(&mut self, low: f64, high: f64) -> f64 {
        self.random.random_range(low..=high)
    }

    fn any(&mut self, ty: Type) -> u64 {
        self.random.random::<u64>() & ty.mask()
    }
}
