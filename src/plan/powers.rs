//! Picks the sequence for an exponential or a power, by its constants, format, tier and target.

use super::{
    Bound, Operation,
    planner::{Chosen, Planner},
};
use crate::{
    format::Format,
    graph::Float,
    numerics::{log2::log2_accurate, scaling::power_of_two},
    options::Accuracy,
    sequences::{
        algebraic, correct,
        exp::{self, BaseLog},
        exponent::Exponent,
        hardware,
        pow::pow,
    },
};

const FAITHFUL: Bound = Bound::Ulp(1.0);

/// b^x for a constant b, or x^y.
#[derive(Clone, Copy)]
enum Power<'g> {
    OfConstant(BaseLog, Float<'g>),
    OfVariable(Float<'g>, Exponent<'g>),
}

impl<'g> Planner<'g> {
    fn is_correct(&self) -> bool {
        self.request.accuracy == Accuracy::Correct && !self.request.is_only_reproducible()
    }

    /// Whether 4 ulp of the working format are good enough.
    fn may_approximate(&self, format: Format) -> bool {
        self.request.accuracy == Accuracy::Fast || format.bits() <= 16 && !self.is_correct()
    }

    /// Whether `ex2.approx` is there, and good enough.
    fn uses_hardware(&self, format: Format) -> bool {
        self.builder.is_nvptx() && format != Format::F64 && self.may_approximate(format)
    }

    fn working(&self, format: Format) -> Format {
        if self.is_correct() { Format::F64 } else { format.working() }
    }

    pub fn exp2_flushing(&self, x: Float<'g>, format: Format) -> Chosen<Float<'g>> {
        let x = self.cast(x, self.working(format), None);
        let underflows = || x.lt(format.min_exponent() as f64);
        if self.uses_hardware(format) {
            (hardware::exp2_flushing(x, format), "ex2.approx, flushing", self.bound(format, 2.5))
        } else if self.is_correct() {
            let settled = correct::settle(exp::exp(x, BaseLog::TWO), format, false, || x.into());
            (settled.unless(underflows(), 0.0), "f64 and a rounding test, flushing", Bound::Rounded)
        } else if format.min_exponent() == x.format().min_exponent() {
            (exp::exp2_flushing(x, underflows), "exp2, flushing", FAITHFUL)
        } else {
            (exp::exp(x, BaseLog::TWO).unless(underflows(), 0.0), "exp2, flushing", FAITHFUL)
        }
    }

    /// An exponential or a power, before it is narrowed to `format`.
    pub fn power(&self, format: Format) -> Chosen<Float<'g>> {
        let working = self.working(format);
        let x = self.wide(0, working);
        let base = match self.request.operation {
            Operation::Exp2 => BaseLog::TWO,
            Operation::Exp => BaseLog::natural(self.builder),
            Operation::Exp10 => BaseLog::of(x.like(10.0)),
            _ if self.argument(1).ty.format().is_some() => {
                return self.pow(x, Exponent::Real(self.wide(1, working)), format);
            }
            _ => return self.pow(x, Exponent::Integer(self.int(1), working), format),
        };
        self.rounded(Power::OfConstant(base, x), format)
    }

    fn pow(&self, x: Float<'g>, y: Exponent<'g>, format: Format) -> Chosen<Float<'g>> {
        let with_special_cases = |magnitude| y.parity().apply_special_cases(x, y.rounded(), Some(magnitude));
        let is_extreme =
            |operand: Float| operand.constant().is_some_and(|value| !value.is_finite() || value == 0.0);
        if is_extreme(x) || is_extreme(y.rounded()) || x.abs().constant() == Some(1.0) {
            return (with_special_cases(x.like(1.0)), "special values", Bound::Rounded);
        }
        match (x.constant(), y) {
            (Some(2.0), Exponent::Integer(n, working)) => {
                (power_of_two(n, working, false), "bits", Bound::Rounded)
            }
            // A short form would round in its own way.
            _ if self.request.is_only_reproducible() => (pow(x, y, false), "log2 and exp2", FAITHFUL),
            (Some(base), Exponent::Real(y)) => {
                let (magnitude, sequence, bound) = self.rounded(Power::OfConstant(BaseLog::of(x), y), format);
                (if base > 0.0 { magnitude } else { with_special_cases(magnitude) }, sequence, bound)
            }
            _ => self.rounded(Power::OfVariable(x, y), format),
        }
    }

    /// The power, at the accuracy asked for.
    fn rounded(&self, power: Power<'g>, format: Format) -> Chosen<Float<'g>> {
        let (estimate, sequence, bound) = self.estimate(power, format);
        if !self.is_correct() || bound == Bound::Rounded {
            return (estimate, sequence, bound);
        }
        let settled = correct::settle(estimate, format, true, || match power {
            Power::OfConstant(base, x) => base.words(x).times(x.into()),
            Power::OfVariable(x, y) => log2_accurate(x).times(y.exact()),
        });
        (settled, "f64 and a rounding test", Bound::Rounded)
    }

    fn estimate(&self, power: Power<'g>, format: Format) -> Chosen<Float<'g>> {
        let (uses_hardware, loose) = (self.uses_hardware(format), self.bound(format, 4.0));
        let approximates = self.may_approximate(format);
        match power {
            Power::OfConstant(BaseLog::TWO, x) if uses_hardware => {
                (hardware::exp2(x, format), "ex2.approx", self.bound(format, 2.5))
            }
            Power::OfConstant(base, x) if uses_hardware => {
                (hardware::exp(x, base, format), "scaled ex2.approx", loose)
            }
            Power::OfConstant(BaseLog::TWO, x) if approximates => {
                (exp::exp_approximately(x, BaseLog::TWO), "exp2", FAITHFUL)
            }
            Power::OfConstant(base, x) if approximates => {
                (exp::exp_approximately(x, base), "constant base", loose)
            }
            Power::OfConstant(BaseLog::TWO, x) => (exp::exp(x, BaseLog::TWO), "exp2", FAITHFUL),
            Power::OfConstant(base, x) => (exp::exp(x, base), "constant base", FAITHFUL),
            Power::OfVariable(x, y) => match y.rounded().constant().filter(|&y| algebraic::takes(y)) {
                // f64 holds the square of any narrower number.
                Some(2.0) if self.is_correct() => (x * x, "square", Bound::Rounded),
                Some(y) => (algebraic::power(x, y), "constant exponent", FAITHFUL),
                None if uses_hardware && format != Format::F32 => {
                    (hardware::pow(x, y, format), "lg2.approx and ex2.approx", FAITHFUL)
                }
                None => {
                    (pow(x, y, approximates), "log2 and exp2", if approximates { loose } else { FAITHFUL })
                }
            },
        }
    }

    /// The bound of a sequence that has this many ulp of error in the working format.
    fn bound(&self, format: Format, ulps: f64) -> Bound {
        if format.bits() > 16 { Bound::Ulp(ulps) } else { FAITHFUL }
    }
}
