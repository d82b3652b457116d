//! The operands that timings are taken on.

use crate::verify::{Formula, Judge};
use rand::{Rng, SeedableRng, rngs::StdRng};
use truepow::{
    Format, Options,
    cases::Case,
    graph::{Type, pack},
    literal::number,
    plan::{Argument, Operation, convert_all},
};

/// A kind of operands. Where it says half, the two kinds are shuffled together.
#[derive(Clone, Copy, Debug, clap::ValueEnum, strum::Display, Eq, PartialEq, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Distribution {
    /// Positive bases, and results of moderate size
    Ordinary,
    /// Half negative bases, with whole exponents
    Negative,
    /// Half zero bases, as after a ReLU
    Zeros,
    /// Half the exponents -inf, as under a mask
    Masked,
    /// 0.999^step, for steps up to 20,000
    Adam,
    /// 10000^(-i/64), for i below 64
    Rope,
    /// Subnormal results
    Subnormal,
    /// Integer exponents from 0 to 3
    SmallExponents,
}

/// What a case's operands are.
struct Roles {
    base: Option<f64>,
    exponent: Option<f64>,
    is_whole: bool,
    is_power: bool,
}

impl Distribution {
    /// An array for each input of the case, unless it has no such operands. They are the same in every run.
    pub fn arrays(self, case: &Case, count: usize) -> Option<Vec<Vec<u8>>> {
        let mut random = StdRng::seed_from_u64(0);
        let roles = Roles::of(case)?;
        let rows: Vec<_> = (0..count).map(|_| self.draw(case, &roles, &mut random)).collect::<Option<_>>()?;
        let is_exponential = roles.is_power && case.arguments.len() == 1;
        let columns = (usize::from(is_exponential)..)
            .zip(&case.arguments)
            .filter(|(_, argument)| argument.constant.is_none());
        let array = |column: usize, ty: Type| {
            let values = rows.iter().map(|row| row[column]);
            let bits = match ty {
                Type::Int(_) => values.map(|value| value.round() as i64 as u64 & ty.mask()).collect(),
                Type::Float(format) => {
                    convert_all(&values.map(f64::to_bits).collect::<Vec<_>>(), Format::F64, format)
                }
            };
            pack(&bits, ty.bytes())
        };
        Some(columns.map(|(column, argument)| array(column, argument.ty)).collect())
    }

    /// A base and an exponent, or else the operands in order.
    fn draw(self, case: &Case, roles: &Roles, random: &mut StdRng) -> Option<[f64; 2]> {
        let (coin, [a, b]) = (random.random_bool(0.5), random.random::<[f64; 2]>());
        let between = |share: f64, low: f64, high: f64| low + share * (high - low);
        let subnormal_log = case
            .result
            .format()
            .map(|format| between(b, format.least_exponent() as f64, format.min_exponent() as f64));
        let moderate = between(a, 0.25, 4.0);
        match (case.operation, self) {
            (Operation::Ipowi, Self::Ordinary) => {
                return Some([between(a, -9.0, 9.0), between(b, 0.0, 20.0)]);
            }
            (Operation::Ipowi, Self::SmallExponents) if roles.exponent.is_none() => {
                return Some([between(a, -9.0, 9.0), (4.0 * b).floor()]);
            }
            (Operation::Ldexp, Self::Ordinary) => return Some([moderate, between(b, -8.0, 8.0)]),
            (Operation::Ldexp, Self::Subnormal) => return Some([1.0 + a, subnormal_log?.floor()]),
            (Operation::TimesScale | Operation::OverAnyScale, Self::Ordinary) => {
                return Some([moderate, between(b, -8.0, 8.0)]);
            }
            (Operation::Log2 | Operation::Log, Self::Zeros) => {
                return Some([if coin { 0.0 } else { moderate }, 0.0]);
            }
            _ if roles.is_power => {}
            (_, Self::Ordinary) => return Some([moderate, between(b, -8.0, 8.0).exp2()]),
            _ => return None,
        }
        let takes = |base: f64| {
            roles.exponent.is_none() && roles.base.is_none_or(|own| (own / base - 1.0).abs() < 1e-3)
        };
        let y = between(b, 0.25, if roles.is_whole { 10.0 } else { 4.0 });
        Some(match (self, roles.base, roles.exponent) {
            (Self::Ordinary, Some(base), _) => {
                [base, between(b, -8.0, 8.0) / base.abs().log2().abs().max(1e-3)]
            }
            (Self::Ordinary, ..) => [moderate, y],
            (Self::Negative, None, fixed) if fixed.is_none_or(|y| y.fract() == 0.0) => {
                [if coin { -moderate } else { moderate }, y.ceil()]
            }
            (Self::Zeros, None, _) => [if coin { 0.0 } else { moderate }, y.max(1.0)],
            (Self::Masked, base, None) if !roles.is_whole && base.is_none_or(|base| base > 1.0) => {
                [1.0 + moderate, if coin { f64::NEG_INFINITY } else { -y / base.map_or(1.0, f64::log2) }]
            }
            (Self::Adam, ..) if takes(0.999) => [0.999, between(b, 0.0, 20_000.0).ceil()],
            (Self::Rope, ..) if takes(10_000.0) && !roles.is_whole => [10_000.0, -(64.0 * b).floor() / 64.0],
            (Self::Subnormal, None, Some(y)) if y.abs() >= 1.5 => [(subnormal_log? / y).exp2(), y],
            (Self::Subnormal, base, None) if base.is_none_or(|base| base > 0.0 && base != 1.0) => {
                let base = base.unwrap_or(between(a, 0.1, 0.5));
                [base, subnormal_log? / base.log2()]
            }
            (Self::SmallExponents, None, None) if roles.is_whole => [moderate, (4.0 * b).floor()],
            _ => return None,
        })
    }
}

impl Roles {
    fn of(case: &Case) -> Option<Self> {
        let value = |Argument { ty, constant }: Argument| constant.map(|bits| number(bits, ty));
        let oracle = Judge::new(case, &Options::default()).ok()?.oracle;
        let ([base, exponent], is_of_two) = (oracle.operands, case.operation == Operation::Exp2OfInt);
        Some(Self {
            base: if is_of_two { Some(2.0) } else { value(base) },
            exponent: value(exponent),
            is_whole: exponent.ty.format().is_none(),
            is_power: is_of_two || matches!(oracle.formula, Formula::Power | Formula::Exponential),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use truepow::{graph::unpack, plan::evaluate};

    /// The share of the case's results that pass the test.
    fn share(name: &str, distribution: Distribution, test: impl Fn(f32) -> bool) -> f64 {
        let case: Case = name.parse().unwrap();
        let mut arrays = distribution.arrays(&case, 1000).unwrap().into_iter();
        let columns: Vec<_> = (case.arguments.iter())
            .map(|argument| {
                argument.constant.map_or_else(|| unpack(&arrays.next().unwrap(), 4), |bits| vec![bits])
            })
            .collect();
        let results = evaluate(
            &case.request(&Options::default()),
            &columns.iter().map(Vec::as_slice).collect::<Vec<_>>(),
        );
        results.into_iter().filter(|&bits| test(f32::from_bits(bits as u32))).count() as f64 / 1000.0
    }

    #[test]
    fn each_distribution_gives_the_results_of_its_name() {
        for name in ["f32:pow", "f32:exp", "f32:10^x", "f32:0.999^x", "f32:x^-2", "f32:powi-i32", "f32:ldexp"]
        {
            assert_eq!(share(name, Distribution::Ordinary, f32::is_normal), 1.0, "{name}");
            assert!(share(name, Distribution::Subnormal, f32::is_subnormal) > 0.9, "{name}");
        }
        let is_about_half = |share: f64| (0.45..0.55).contains(&share);
        assert!(is_about_half(share("f32:x^3", Distribution::Negative, |r| r < 0.0)));
        assert!(is_about_half(share("f32:pow", Distribution::Zeros, |r| r == 0.0)));
        assert!(is_about_half(share("f32:exp2", Distribution::Masked, |r| r == 0.0)));
        assert_eq!(share("f32:pow", Distribution::Negative, f32::is_nan), 0.0);
        assert_eq!(share("f32:0.999^x", Distribution::Adam, |r| (1e-9..1.0).contains(&r)), 1.0);
        assert_eq!(share("f32:10000^x", Distribution::Rope, |r| (1e-4..=1.0).contains(&r)), 1.0);
        assert!(Distribution::Rope.arrays(&"f32:exp2".parse().unwrap(), 1).is_none());
    }
}
