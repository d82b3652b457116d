//! The functions that are exported, and their sequences at each tier.

use super::symbols::{Passes, Symbols};
use crate::{
    format::{Format, Rounding},
    graph::{Form, Op, Target, Type},
    literal,
    options::{Accuracy, Family, Options, ScaleOverflow},
    plan::{Argument, Operation, Request, plan},
};
use clap::ValueEnum;

/// The constant exponents that get a sequence of their own.
const EXPONENTS: &[&str] = &["1", "2", "3", "4", "-1", "-2", "0.5", "-0.5", "1.5"];
/// The bases that do. Under an integer exponent only the first has a shorter one.
const BASES: &[&str] = &["2", "10", "10000"];

/// One overload of an exported function.
#[derive(Clone)]
pub struct Function {
    pub name: &'static str,
    family: Family,
    operation: Operation,
    arguments: Vec<Argument>,
    pub result: Type,
    /// Whether it saturates whatever `e8m0-overflow` says.
    saturates: bool,
}

/// A function at one tier.
pub struct Entry {
    pub function: Function,
    pub tier: Accuracy,
    /// Whether the options give the function this tier.
    pub is_chosen: bool,
    pub code: Code,
}

/// The names of a function's sequences.
pub struct Code {
    pub general: String,
    pub short_forms: Vec<ShortForm>,
}

/// A sequence for one value of one operand. It takes the other operand alone.
pub struct ShortForm {
    pub operand: usize,
    pub bits: u64,
    pub sequence: String,
}

impl Function {
    /// Every function, in every format.
    pub fn all() -> Vec<Self> {
        let [single, scale] = [Format::F32, Format::E8M0].map(Type::Float);
        let [int, long] = [32, 64].map(Type::Int);
        let new = |name, family, operation, parameters: &[Type], result| {
            let arguments = parameters.iter().map(|&ty| ty.into()).collect();
            Self { name, family, operation, arguments, result, saturates: false }
        };
        let mut all = Vec::new();
        for x in [Format::F32, Format::F64, Format::F16, Format::BF16].map(Type::Float) {
            all.extend([
                new("exp2", Family::Exp2, Operation::Exp2, &[x], x),
                new("exp", Family::Exp, Operation::Exp, &[x], x),
                new("exp10", Family::Exp10, Operation::Exp10, &[x], x),
                new("pow", Family::Pow, Operation::Pow, &[x, x], x),
                new("powi", Family::Powi, Operation::Pow, &[x, int], x),
                new("ldexp", Family::Ldexp, Operation::Ldexp, &[x, int], x),
            ]);
            all.extend((x.bits() >= 32).then(|| new("powi", Family::Powi, Operation::Pow, &[x, long], x)));
        }
        all.extend([int, long].map(|n| new("ipow", Family::Ipowi, Operation::Ipowi, &[n, n], n)));

        let encode = |name, rounding| new(name, Family::E8m0, Operation::Cast(rounding), &[single], scale);
        let divide = new("e8m0_divide", Family::E8m0, Operation::DivideByScale, &[single, scale], single);
        all.extend([
            new("e8m0_decode", Family::E8m0, Operation::Cast(None), &[scale], single),
            encode("e8m0_encode", None),
            encode("e8m0_encode_nearest", Some(Rounding::ToNearestEven)),
            encode("e8m0_encode_upward", Some(Rounding::Upward)),
            Self { saturates: true, ..encode("e8m0_encode_upward_saturating", Some(Rounding::Upward)) },
            new("e8m0_multiply", Family::E8m0, Operation::ScalingExtend, &[single, scale], single),
            Self { name: "e8m0_reciprocal", ..divide.with(0, Format::F32.power_of_two(0)) },
            divide,
        ]);
        all
    }

    /// The types of the operands that a caller gives.
    pub fn parameters(&self) -> Vec<Type> {
        let variables = self.arguments.iter().filter(|argument| argument.constant.is_none());
        variables.map(|argument| argument.ty).collect()
    }

    /// The function with a constant for one operand.
    fn with(&self, operand: usize, bits: u64) -> Self {
        let mut function = self.clone();
        function.arguments[operand].constant = Some(bits);
        function
    }

    fn request(&self, options: &Options) -> Request {
        let request = Request::new(self.operation, self.arguments.clone(), self.result, options);
        Request {
            target: Target::ANY_NVPTX,
            form: if options.tables == Some(false) { Form::TableFree } else { Form::Tuned },
            scale_overflow: if self.saturates { ScaleOverflow::Saturate } else { request.scale_overflow },
            ..request
        }
    }

    /// Defines the sequence, as a function of the parameters alone, and gives its name.
    fn define(&self, name: String, options: &Options, symbols: &mut Symbols) -> String {
        let mut plan = plan(&self.request(options));
        plan.graph.inputs = self.parameters();
        for node in &mut plan.graph.nodes {
            if let Op::Input(index) = &mut node.op {
                *index = self.arguments[..*index].iter().filter(|earlier| earlier.constant.is_none()).count();
            }
        }
        symbols.sequence(name, plan.graph.outlined(), format!("{}, {}", plan.sequence, plan.bound))
    }

    fn code(&self, tier: Accuracy, options: &Options, symbols: &mut Symbols) -> Code {
        let options = Options { accuracy: Some(tier), ..options.clone() };
        let types: Vec<_> = self.parameters().iter().map(Type::to_string).collect();
        let name = format!("{tier}_{}_{}", self.name, types.join("_"));
        let general = self.define(name.clone(), &options, symbols);
        let mut short_forms = Vec::new();
        // CUDA makes its 16-bit values with inline assembly, so no compiler sees one as a constant.
        let may_see_constants = self.operation == Operation::Pow && self.result.bits() >= 32;
        if may_see_constants && !self.request(&options).is_only_reproducible() {
            let bases = if self.arguments[1].ty == self.result { BASES } else { &BASES[..1] };
            // Exponents come first, as they save most.
            for (operand, texts) in [(1, EXPONENTS), (0, bases)] {
                for text in texts {
                    let Ok(bits) = literal::parse(text, self.arguments[operand].ty) else { continue };
                    let (role, value) = (["of", "to"][operand], text.replace('-', "minus").replace('.', "_"));
                    let sequence =
                        self.with(operand, bits).define(format!("{name}_{role}_{value}"), &options, symbols);
                    short_forms.push(ShortForm { operand, bits, sequence });
                }
            }
        }
        Code { general, short_forms }
    }
}

/// Plans the functions that `ops=` selects, at every tier.
pub fn plan_all(
    functions: impl IntoIterator<Item = Function>,
    options: &Options,
    passes: Passes,
) -> (Vec<Entry>, Symbols) {
    let functions: Vec<_> =
        functions.into_iter().filter(|function| options.selects(function.family)).collect();
    let (mut entries, mut symbols) = (Vec::new(), Symbols::new(passes));
    // A sequence that several tiers share is named after the first.
    let mut tiers = Accuracy::value_variants().to_vec();
    tiers.sort_by_key(|&tier| tier != Accuracy::Faithful);
    for tier in tiers {
        entries.extend(functions.iter().map(|function| Entry {
            function: function.clone(),
            tier,
            is_chosen: function.request(options).accuracy == tier,
            code: function.code(tier, options, &mut symbols),
        }));
    }
    (entries, symbols)
}
