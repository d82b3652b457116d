//! Picks the sequence for a request, and wraps it in conversions and denormal modes.

use crate::{
    format::{Format, Rounding},
    graph::{Builder, Float, Form, Graph, Int, Machine, Op, Target, Type, Value},
    numerics::{
        convert::{narrow, widen},
        log2::log2_accurate,
        scaling::{flush, power_of_two},
    },
    options::{Accuracy, Denormals, Flush, Options, ScaleOverflow},
    sequences::{
        algebraic, correct,
        e8m0::{self, Scale},
        exp::{self, BaseLog},
        exponent::Exponent,
        hardware,
        ipowi::ipowi,
        ldexp::ldexp,
        pow::pow,
    },
};
use std::fmt;

/// What is computed. Float operands have the result's format unless it says otherwise.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Operation {
    /// 2^x
    Exp2,
    /// e^x
    Exp,
    /// 10^x
    Exp10,
    /// 2^n for a signed integer, in a format of 16 bits or more.
    Exp2OfInt,
    /// x^y, for a float or a signed integer y.
    Pow,
    /// x^n for integers.
    Ipowi,
    /// x 2^n
    Ldexp,
    /// x from any format.
    Cast(Option<Rounding>),
    /// x / s, for an E8M0 s that is first widened to x's format.
    DivideByScale,
    /// x s, from any formats. s is first narrowed to E8M0.
    ScalingExtend,
    /// x / s, from any formats. s is first narrowed to E8M0.
    ScalingTruncate(Option<Rounding>),
}

/// What is known of an operand.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub struct Argument {
    /// Its scalar type.
    pub ty: Type,
    /// Its bits, if they are known.
    pub constant: Option<u64>,
}

impl From<Type> for Argument {
    fn from(ty: Type) -> Self {
        Self { ty, constant: None }
    }
}

/// Everything that a sequence depends on.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
#[allow(missing_docs)]
pub struct Request {
    pub operation: Operation,
    pub arguments: Vec<Argument>,
    pub result: Type,
    pub accuracy: Accuracy,
    pub denormals: Denormals,
    pub scale_rounding: Rounding,
    pub scale_overflow: ScaleOverflow,
    pub target: Target,
    pub form: Form,
}

/// A sequence, ready for a back end.
#[derive(Clone, Debug)]
pub struct Plan {
    /// It has an input for every argument, although it reads no constant one.
    pub graph: Graph,
    /// The sequence's name.
    pub sequence: &'static str,
    /// Its error.
    pub bound: Bound,
}

/// The error of a sequence.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bound {
    /// The true value, rounded as the op says.
    Rounded,
    /// Less than this many ulp.
    Ulp(f64),
}

/// Why there is no sequence for a request.
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
pub enum Refusal {
    /// The `correct` tier computes in f64, so it cannot round to it.
    #[error("accuracy=correct is not available for f64; ask for faithful on this op or its function")]
    CorrectDouble,
}

impl fmt::Display for Bound {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Rounded => formatter.write_str("correctly rounded"),
            Self::Ulp(bound) => write!(formatter, "error below {bound} ulp"),
        }
    }
}

impl Plan {
    /// The result's bits, if the arguments decide them.
    pub fn constant(&self) -> Option<u64> {
        if let Op::Constant(bits) = self.graph.nodes[self.graph.outputs[0]].op { Some(bits) } else { None }
    }
}

impl Request {
    /// A request under these options, for the tuned form on the portable target.
    pub fn new(operation: Operation, arguments: Vec<Argument>, result: Type, options: &Options) -> Self {
        // exp has no exact case to lose.
        let usual = if operation == Operation::Exp { Accuracy::Fast } else { Accuracy::Faithful };
        Self {
            operation,
            arguments,
            result,
            accuracy: options.accuracy.unwrap_or(usual),
            denormals: options.denormals.clone(),
            scale_rounding: options.e8m0_rounding.unwrap_or(Rounding::TowardZero),
            scale_overflow: options.e8m0_overflow,
            target: Target::Portable,
            form: Form::Tuned,
        }
    }

    fn is_double(&self) -> bool {
        self.result == Type::Float(Format::F64)
    }

    fn check(&self) -> Result<(), Refusal> {
        let is_inexact =
            matches!(self.operation, Operation::Exp2 | Operation::Exp | Operation::Exp10 | Operation::Pow);
        if is_inexact && self.is_double() && self.accuracy == Accuracy::Correct {
            Err(Refusal::CorrectDouble)
        } else {
            Ok(())
        }
    }

    /// A folded constant is the best that truepow can give, and the same for every target.
    fn folding(&self) -> Result<Self, Refusal> {
        self.check()?;
        let accuracy = if self.is_double() { Accuracy::Faithful } else { Accuracy::Correct };
        Ok(Self { accuracy, target: Target::Portable, form: Form::General, ..self.clone() })
    }
}

/// The sequence for a request.
pub fn plan(request: &Request) -> Result<Plan, Refusal> {
    request.check()?;
    let is_constant = request.arguments.iter().all(|argument| argument.constant.is_some());
    let request = if is_constant { request.folding()? } else { request.clone() };
    let builder = Builder::new(request.target, request.form);
    let (value, sequence, bound) = Planner { request: &request, builder: &builder }.result();
    let inputs: Vec<_> = request.arguments.iter().map(|argument| argument.ty).collect();
    Ok(Plan { graph: builder.finish(&inputs, &[value]), sequence, bound })
}

/// The results for constant operands, each a column of bits or one value for all rows.
pub fn evaluate(request: &Request, columns: &[&[u64]]) -> Result<Vec<u64>, Refusal> {
    let mut request = request.folding()?;
    for (argument, column) in request.arguments.iter_mut().zip(columns) {
        argument.constant = if let [bits] = column { Some(*bits) } else { None };
    }
    let count = columns.iter().map(|column| column.len()).max().unwrap_or(0);
    let columns: Vec<Vec<_>> =
        columns.iter().map(|column| column.iter().copied().cycle().take(count).collect()).collect();
    Ok(Machine::default().run(&plan(&request)?.graph, &columns.iter().map(Vec::as_slice).collect::<Vec<_>>()))
}

/// The bits of numbers in another format, rounded to nearest.
pub fn convert_all(bits: &[u64], from: Format, to: Format) -> Vec<u64> {
    let cast = Operation::Cast(Some(Rounding::ToNearestEven));
    let request = Request::new(cast, vec![Type::Float(from).into()], Type::Float(to), &Options::default());
    evaluate(&request, &[bits]).expect("casts are never refused")
}

/// The bits of a number in another format, rounded to nearest.
pub fn convert(bits: u64, from: Format, to: Format) -> u64 {
    convert_all(&[bits], from, to)[0]
}

/// A value, the name of the sequence that gave it, and its error.
type Chosen<T> = (T, &'static str, Bound);

/// b^x for a constant b, or x^y.
#[derive(Clone, Copy)]
enum Power<'g> {
    OfConstant(BaseLog, Float<'g>),
    OfVariable(Float<'g>, Exponent<'g>),
}

struct Planner<'g> {
    request: &'g Request,
    builder: &'g Builder,
}

impl<'g> Planner<'g> {
    fn result(&self) -> Chosen<Value<'g>> {
        let Type::Float(format) = self.request.result else {
            return (ipowi(self.int(0), self.int(1)).0, "square and multiply", Bound::Rounded);
        };
        let mode = self.request.denormals.of(format);
        let flushes = mode.output != Flush::Ieee;
        let exact = |value, sequence| (value, sequence, Bound::Rounded);
        let to_nearest = |value| self.cast(value, format, Some(Rounding::ToNearestEven));
        let (value, sequence, bound) = match self.request.operation {
            Operation::Ipowi => unreachable!("its result is an integer"),
            Operation::Exp2OfInt => {
                return (power_of_two(self.int(0), format, flushes).0, "bits", Bound::Rounded);
            }
            // Flushing is built in, where it saves work. A subnormal operand gives 1 either way.
            Operation::Exp2 if flushes => {
                let (value, sequence, bound) = self.exp2_flushing(Float(self.argument(0)), format);
                return (to_nearest(value).0, sequence, bound);
            }
            Operation::Exp2 | Operation::Exp | Operation::Exp10 | Operation::Pow => {
                let (value, sequence, bound) = self.power(format);
                (to_nearest(value), sequence, bound)
            }
            Operation::Ldexp => {
                exact(to_nearest(ldexp(self.wide(0, format.working()), self.int(1))), "ldexp")
            }
            Operation::Cast(rounding) => exact(self.cast(self.float(0), format, rounding), "conversion"),
            Operation::DivideByScale => {
                let (x, loses_subnormals) =
                    (self.wide(0, format.working()), flushes || mode.input != Flush::Ieee);
                exact(
                    to_nearest(Scale::new(self.float(1)).divide(x, format, loses_subnormals)),
                    "reciprocal scale",
                )
            }
            Operation::ScalingExtend => exact(self.scaled(self.scale(), format, None), "scaled conversion"),
            Operation::ScalingTruncate(rounding) => {
                exact(self.scaled(self.scale().reciprocal(), format, rounding), "scaled conversion")
            }
        };
        (flush(value, mode.output).0, sequence, bound)
    }

    fn argument(&self, index: usize) -> Value<'g> {
        let Argument { ty, constant } = self.request.arguments[index];
        constant.map_or_else(|| self.builder.input(index, ty), |bits| self.builder.constant(ty, bits))
    }

    fn int(&self, index: usize) -> Int<'g> {
        Int(self.argument(index))
    }

    fn float(&self, index: usize) -> Float<'g> {
        let x = Float(self.argument(index));
        flush(x, self.request.denormals.of(x.format()).input)
    }

    fn wide(&self, index: usize, format: Format) -> Float<'g> {
        self.cast(self.float(index), format, None)
    }

    fn scale(&self) -> Scale<'g> {
        Scale::new(self.cast(self.float(1), Format::E8M0, None))
    }

    fn cast(&self, x: Float<'g>, to: Format, rounding: Option<Rounding>) -> Float<'g> {
        let wide = || widen(x, wider(x.format(), to));
        match (x.format(), to) {
            (from, _) if from == to => x,
            (Format::E8M0, _) if to.bits() >= 16 => e8m0::decode(x, to),
            (Format::E8M0, _) => self.cast(e8m0::decode(x, Format::F32), to, rounding),
            (_, Format::E8M0) => e8m0::encode(
                wide(),
                rounding.unwrap_or(self.request.scale_rounding),
                self.request.scale_overflow,
            ),
            _ => narrow(wide(), to, rounding.unwrap_or(Rounding::ToNearestEven)),
        }
    }

    fn scaled(&self, scale: Scale<'g>, to: Format, rounding: Option<Rounding>) -> Float<'g> {
        let from = self.float(0).format();
        // A product that overflows or is rounded as a subnormal would narrow wrongly in these cases alone.
        let must_be_exact = rounding.is_some_and(|mode| mode != Rounding::ToNearestEven)
            || to == Format::E8M0
            || (from, to) == (Format::F32, Format::BF16);
        let product = if must_be_exact {
            scale.times_exactly(
                self.wide(0, if to.exponent_bits() == 8 { Format::F64 } else { wider(from, to) }),
            )
        } else {
            scale.times(self.wide(0, wider(from, to)))
        };
        self.cast(product, to, rounding)
    }

    fn is_correct(&self) -> bool {
        self.request.accuracy == Accuracy::Correct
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

    fn exp2_flushing(&self, x: Float<'g>, format: Format) -> Chosen<Float<'g>> {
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
    fn power(&self, format: Format) -> Chosen<Float<'g>> {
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
        let is_regular = |value: f64| value.is_finite() && value != 0.0;
        match (x.constant(), y) {
            _ if [x, y.rounded()]
                .iter()
                .filter_map(|operand| operand.constant())
                .any(|value| !is_regular(value))
                || x.abs().constant() == Some(1.0) =>
            {
                (with_special_cases(x.like(1.0)), "special values", Bound::Rounded)
            }
            (Some(2.0), Exponent::Integer(n, working)) => {
                (power_of_two(n, working, false), "bits", Bound::Rounded)
            }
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

const FAITHFUL: Bound = Bound::Ulp(1.0);

/// The format in which values of both are handled.
fn wider(a: Format, b: Format) -> Format {
    if a == Format::F64 { a } else { b.working() }
}
