//! From a request for an operation to a graph and its error bound.

mod planner;
mod powers;

use crate::{
    format::{Format, Rounding},
    graph::{Builder, Form, Graph, Machine, Target, Type},
    options::{Accuracy, Denormals, Options, ScaleOverflow},
};
use planner::Planner;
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
        self.graph.nodes[self.graph.outputs[0]].constant()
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

    /// Whether `correct` is asked of an f64 that cannot be rounded correctly, as that tier computes in f64.
    ///
    /// It is then faithful, and keeps the tier's other promise: the same bits on every target, in every
    /// form, and whichever operands are constant.
    pub fn is_only_reproducible(&self) -> bool {
        let is_inexact =
            matches!(self.operation, Operation::Exp2 | Operation::Exp | Operation::Exp10 | Operation::Pow);
        is_inexact && self.is_double() && self.accuracy == Accuracy::Correct
    }

    /// A folded constant is the best that truepow can give, and the same for every target.
    fn folding(&self) -> Self {
        let is_faithful = self.is_double() && self.accuracy != Accuracy::Correct;
        let accuracy = if is_faithful { Accuracy::Faithful } else { Accuracy::Correct };
        Self { accuracy, target: Target::Portable, form: Form::General, ..self.clone() }
    }
}

/// The sequence for a request.
pub fn plan(request: &Request) -> Plan {
    let is_constant = request.arguments.iter().all(|argument| argument.constant.is_some());
    let request = if is_constant { request.folding() } else { request.clone() };
    let builder = match request.is_only_reproducible() {
        // With no table and no approximate instruction, the forms differ only in where they branch.
        true => Builder::new(Target::Portable, request.form.min(Form::TableFree)),
        false => Builder::new(request.target, request.form),
    };
    let (value, sequence, bound) = Planner { request: &request, builder: &builder }.result();
    let inputs: Vec<_> = request.arguments.iter().map(|argument| argument.ty).collect();
    Plan { graph: builder.finish(&inputs, &[value]), sequence, bound }
}

/// The results for constant operands, each a column of bits or one value for all rows.
pub fn evaluate(request: &Request, columns: &[&[u64]]) -> Vec<u64> {
    let mut request = request.folding();
    for (argument, column) in request.arguments.iter_mut().zip(columns) {
        argument.constant = if let [bits] = column { Some(*bits) } else { None };
    }
    let count = columns.iter().map(|column| column.len()).max().unwrap_or(0);
    let columns: Vec<Vec<_>> =
        columns.iter().map(|column| column.iter().copied().cycle().take(count).collect()).collect();
    Machine::default().run(&plan(&request).graph, &columns.iter().map(Vec::as_slice).collect::<Vec<_>>())
}

/// The bits of numbers in another format, rounded to nearest.
pub fn convert_all(bits: &[u64], from: Format, to: Format) -> Vec<u64> {
    let cast = Operation::Cast(Some(Rounding::ToNearestEven));
    let request = Request::new(cast, vec![Type::Float(from).into()], Type::Float(to), &Options::default());
    evaluate(&request, &[bits])
}

/// The bits of a number in another format, rounded to nearest.
pub fn convert(bits: u64, from: Format, to: Format) -> u64 {
    convert_all(&[bits], from, to)[0]
}
