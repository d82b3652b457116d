//! From a request for an operation to a graph and its error bound.

pub use crate::ops::{Argument, Operation, Request};

use crate::{
    format::{Format, Rounding},
    graph::{Builder, Form, Graph, Machine, Type},
    modes::Accuracy,
    ops::{Claim, Planner},
    options::Options,
    targets::Target,
};
use std::fmt;

/// A sequence. [`crate::policy::Choice::prepare`] makes it ready for a back end.
#[derive(Clone, Debug)]
pub struct Plan {
    /// It has an input for every argument, although it reads no constant one.
    pub graph: Graph,
    /// The sequence's name.
    pub sequence: &'static str,
    /// Its error.
    pub bound: Bound,
    /// The name under which the proofs bound it, unless it is swept or exact.
    pub proof: Option<String>,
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
    /// A line on the sequence for this request, and its error.
    pub fn remark(&self, request: &Request) -> String {
        let form = if request.form == Form::General { "general" } else { "tuned" };
        format!("{} ({}, {form} form), {}", self.sequence, request.accuracy, self.bound)
    }

    /// The result's bits, if the arguments decide them.
    pub fn constant(&self) -> Option<u64> {
        self.graph.nodes[self.graph.outputs[0]].constant()
    }
}

impl Request {
    /// A request under these options, for the tuned form on the portable target.
    pub fn new(operation: Operation, arguments: Vec<Argument>, result: Type, options: &Options) -> Self {
        Self {
            operation,
            arguments,
            awaits_constant_base: false,
            result,
            rounding: None,
            accuracy: options.accuracy.or(operation.description().usual_tier).unwrap_or(Accuracy::Faithful),
            denormals: options.denormals.clone(),
            scale_rounding: options.e8m0_rounding.unwrap_or(Rounding::TowardZero),
            scale_overflow: options.e8m0_overflow,
            target: Target::Portable,
            form: Form::Tuned,
        }
    }

    /// A folded constant is the best that truepow can give, and the same for every target.
    fn folding(&self) -> Self {
        // The nearest log2 may be whole where the operand is no power of two.
        let is_log2 = self.operation == Operation::Log2 && self.result.bits() >= 32;
        let is_faithful =
            (self.result == Type::Float(Format::F64) || is_log2) && self.accuracy != Accuracy::Correct;
        let accuracy = if is_faithful { Accuracy::Faithful } else { Accuracy::Correct };
        Self { accuracy, target: Target::Portable, form: Form::General, ..self.clone() }
    }

    fn proof_name(&self, sequence: &str) -> String {
        let tier = if self.accuracy == Accuracy::Fast { Accuracy::Fast } else { Accuracy::Faithful };
        let tables = if self.form == Form::Tuned { "tables" } else { "no tables" };
        format!("{}, {sequence}, {tier}, {tables}, {}", self.result, self.target)
    }
}

/// The sequence for a request.
///
/// # Panics
/// If the arguments are not those of the operation. [`crate::cases::Case`] gives some that are.
pub fn plan(request: &Request) -> Plan {
    let is_constant = request.arguments.iter().all(|argument| argument.constant.is_some());
    let mut request = if is_constant { request.folding() } else { request.clone() };
    if request.is_only_reproducible() {
        // With no table and no approximate instruction, the forms differ only in where they branch.
        (request.target, request.form) = (Target::Portable, request.form.min(Form::TableFree));
    }
    let builder = Builder::new(request.target.primitives(), request.form);
    let sequence = Planner::new(request.clone(), &builder).sequence();
    let proof = matches!(sequence.claim, Claim::Proved | Claim::ProvedBeforeStep)
        .then(|| request.proof_name(sequence.name));
    let bound = match sequence.claim {
        Claim::Rounded => Bound::Rounded,
        Claim::Below(ulp) => Bound::Ulp(ulp),
        Claim::ProvedBeforeStep => Bound::Ulp(1.0),
        Claim::Proved => Bound::Ulp(proof.as_deref().and_then(proved).unwrap_or(f64::INFINITY)),
    };
    let inputs: Vec<_> = request.arguments.iter().map(|argument| argument.ty).collect();
    Plan { graph: builder.finish(&inputs, &[sequence.value]), sequence: sequence.name, bound, proof }
}

/// The bound that the proofs have written under a name.
fn proved(name: &str) -> Option<f64> {
    include_str!("bounds.txt")
        .lines()
        .find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")?.parse().ok())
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
    let request =
        Request::new(Operation::Cast, vec![Type::Float(from).into()], Type::Float(to), &Options::default());
    evaluate(&Request { rounding: Some(Rounding::ToNearestEven), ..request }, &[bits])
}

/// The bits of a number in another format, rounded to nearest.
pub fn convert(bits: u64, from: Format, to: Format) -> u64 {
    convert_all(&[bits], from, to)[0]
}
