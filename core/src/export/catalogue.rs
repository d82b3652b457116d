//! The functions that are exported, and their sequences at each tier.

use super::{Language, symbols::Definitions};
use crate::{
    cases::Case,
    graph::{Graph, Op, Type},
    literal,
    modes::{Accuracy, ScaleOverflow},
    numerics::chain,
    ops::Export,
    options::Options,
    plan::{Operation, Request, plan},
    policy::{Lanes, Place},
    targets::Target,
};
use strum::VariantArray;

/// The constant exponents that programs mostly have, the most rewarding first.
const USUAL_EXPONENTS: [f64; 9] = [1.0, 2.0, 3.0, 4.0, -1.0, -2.0, 0.5, -0.5, 1.5];

/// One overload of an exported function, at one tier.
pub struct Entry {
    pub export: &'static Export,
    pub case: Case,
    pub tier: Accuracy,
    /// Whether the options give the function this tier.
    pub is_chosen: bool,
    /// The name of its sequence for any operands.
    pub general: String,
    /// That of its sequence for any constant base. It takes both operands.
    pub of_constant: Option<String>,
    pub short_forms: Vec<ShortForm>,
}

/// A sequence for one value of one operand. It takes the other operand alone.
pub struct ShortForm {
    pub operand: usize,
    pub bits: u64,
    /// What its names end in, such as `to_minus0_5` or `of_2`.
    pub suffix: String,
    pub sequence: String,
    /// Whether it is worth a test in every call that may yet get a constant. To test for all would slow compilers.
    pub is_usual: bool,
}

/// Plans the functions for one target.
pub struct Catalogue<'o> {
    pub definitions: Definitions,
    options: &'o Options,
    language: Language,
    target: Target,
}

impl Entry {
    /// Whether callers say which operands are constant. CUDA makes its 16-bit values with inline assembly,
    /// so no compiler sees one as a constant.
    pub fn takes_hints(&self) -> bool {
        self.export.has_short_forms && self.case.result.bits() >= 32
    }

    fn name(&self) -> String {
        let types: Vec<_> = self.case.inputs().iter().map(Type::to_string).collect();
        format!("{}_{}_{}", self.tier, self.export.name, types.join("_"))
    }
}

impl<'o> Catalogue<'o> {
    pub fn new(options: &'o Options, language: Language, target: Target) -> Self {
        Self { definitions: Definitions::default(), options, language, target }
    }

    /// The functions that `ops=` selects and that a language has, at every tier.
    pub fn entries(&mut self, is_wanted: impl Fn(&Export, Type) -> bool) -> Vec<Entry> {
        let descriptions = Operation::VARIANTS.iter().map(|operation| operation.description());
        let overloads: Vec<_> = descriptions
            .filter(|description| self.options.selects(description.family))
            .flat_map(|description| description.exports)
            .flat_map(|export| export.types.iter().map(move |&ty| (export, ty)))
            .filter(|&(export, ty)| is_wanted(export, ty))
            .collect();
        // A sequence that several tiers share is named after the first.
        let tiers = [Accuracy::Faithful, Accuracy::Fast, Accuracy::Correct];
        let all = tiers.into_iter().flat_map(|tier| overloads.iter().map(move |&overload| (overload, tier)));
        all.map(|((export, ty), tier)| self.entry(export, ty, tier)).collect()
    }

    fn entry(&mut self, export: &'static Export, ty: Type, tier: Accuracy) -> Entry {
        let case: Case = format!("{ty}:{}", export.case).parse().expect("an export names a case");
        let usual = case.request(self.options);
        let scale_overflow = if export.saturates { ScaleOverflow::Saturate } else { usual.scale_overflow };
        let (is_chosen, request) =
            (usual.accuracy == tier, Request { accuracy: tier, scale_overflow, ..usual });
        let mut entry = Entry {
            export,
            case,
            tier,
            is_chosen,
            general: String::new(),
            of_constant: None,
            short_forms: Vec::new(),
        };
        entry.general = self.define(entry.name(), request.clone());
        if !entry.takes_hints() || request.is_only_reproducible() {
            return entry;
        }
        let largest = chain::LARGEST_EXPONENT as i32;
        let wholes =
            (-largest..=largest).map(f64::from).filter(|&n| chain::takes(n) && !USUAL_EXPONENTS.contains(&n));
        let constants = USUAL_EXPONENTS.into_iter().chain(wholes).map(|y| (1, y)).chain([(0, 2.0)]);
        entry.short_forms = constants
            .filter_map(|(operand, value)| self.short_form(&entry, &request, operand, value))
            .collect();
        // Under an integer exponent, only the base 2 has a shorter sequence. nvcc takes minutes over the correct one.
        let is_too_slow = self.language == Language::Cuda && tier == Accuracy::Correct;
        entry.of_constant = (request.operation == Operation::Pow && !is_too_slow).then(|| {
            self.define(entry.name() + "_of_constant", Request { awaits_constant_base: true, ..request })
        });
        entry
    }

    /// The form for one value of one operand, if its type holds that.
    fn short_form(
        &mut self,
        entry: &Entry,
        request: &Request,
        operand: usize,
        value: f64,
    ) -> Option<ShortForm> {
        let (mut request, text) = (request.clone(), value.to_string());
        let bits = literal::parse(&text, request.arguments[operand].ty).ok()?;
        if operand == 1 {
            // A constant integer exponent shares the sequence of a whole one.
            (request.operation, request.arguments[1].ty) = (Operation::Pow, request.result);
        }
        request.arguments[operand].constant = literal::parse(&text, request.arguments[operand].ty).ok();
        let suffix = format!("{}_{}", ["of", "to"][operand], text.replace('-', "minus").replace('.', "_"));
        let sequence = self.define(format!("{}_{suffix}", entry.name()), request);
        Some(ShortForm { operand, bits, suffix, sequence, is_usual: USUAL_EXPONENTS.contains(&value) })
    }

    /// Defines a sequence for scalars, and gives its name.
    fn define(&mut self, name: String, request: Request) -> String {
        let place = Place { target: self.target, is_gpu: true, takes_symbols: true, ..Place::default() };
        let choice = place.choose(Lanes::Fixed(1), None, self.options);
        let plan = plan(&choice.applied_to(request.clone()));
        let graph = of_variables(choice.for_inlined_scalar(&choice.prepare(plan.graph)), &request);
        self.definitions.sequence(name, graph, format!("{}, {}", plan.sequence, plan.bound))
    }
}

/// A request's graph, as a function of the operands that are not constant.
fn of_variables(mut graph: Graph, request: &Request) -> Graph {
    let variables =
        |count: usize| request.arguments[..count].iter().filter(|argument| argument.constant.is_none());
    graph.inputs = variables(request.arguments.len()).map(|argument| argument.ty).collect();
    for node in &mut graph.nodes {
        if let Op::Input(index) = &mut node.op {
            *index = variables(*index).count();
        }
    }
    let base = graph.nodes.iter().position(|node| request.awaits_constant_base && node.op == Op::Input(0));
    graph.labels.extend(base.map(|id| (Graph::LATER_CONSTANT, id)));
    graph
}
