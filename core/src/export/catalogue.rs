//! The functions that are exported, and their sequences at each tier.

use super::symbols::Definitions;
use crate::{
    cases::Case,
    graph::{Op, Type},
    literal,
    modes::{Accuracy, ScaleOverflow},
    numerics::chain,
    ops::Export,
    options::Options,
    plan::{Operation, Request, plan},
    policy::{Choice, Lanes, Place},
    targets::Target,
};
use strum::VariantArray;

/// One overload of an exported function, at one tier.
pub struct Entry {
    pub export: &'static Export,
    pub case: Case,
    pub tier: Accuracy,
    /// Whether the options give the function this tier.
    pub is_chosen: bool,
    /// The name of its sequence for any operands.
    pub general: String,
    pub short_forms: Vec<ShortForm>,
}

/// A sequence for one value of one operand. It takes the other operand alone.
pub struct ShortForm {
    pub operand: usize,
    pub bits: u64,
    /// What its names end in, such as `to_minus0_5` or `of_10`.
    pub suffix: String,
    pub sequence: String,
}

impl Entry {
    /// Whether callers say which operands are constant. CUDA makes its 16-bit values with inline assembly,
    /// so no compiler sees one as a constant.
    pub fn takes_hints(&self) -> bool {
        !self.export.short_forms.is_empty() && self.case.result.bits() >= 32
    }

    fn new(
        export: &'static Export,
        case: Case,
        tier: Accuracy,
        options: &Options,
        definitions: &mut Definitions,
    ) -> Self {
        let is_chosen = case.request(options).accuracy == tier;
        let mut entry =
            Self { export, case, tier, is_chosen, general: String::new(), short_forms: Vec::new() };
        entry.general = entry.define(entry.name(), &entry.case, options, definitions);
        for &(operand, texts) in export.short_forms {
            let forms: Vec<_> = texts
                .iter()
                .filter_map(|text| entry.short_form(operand, text, options, definitions))
                .collect();
            entry.short_forms.extend(forms);
        }
        entry
    }

    /// The forms for whole exponents beyond the usual ones. To test for so many would slow every compilation.
    pub fn whole_exponents(&self, options: &Options, definitions: &mut Definitions) -> Vec<ShortForm> {
        let largest = chain::LARGEST_EXPONENT as i32;
        (-largest..=largest)
            .filter(|&n| self.export.has_whole_exponents && chain::takes(n.into()))
            .filter_map(|n| self.short_form(1, &n.to_string(), options, definitions))
            .filter(|form| self.short_forms.iter().all(|usual| usual.suffix != form.suffix))
            .collect()
    }

    fn name(&self) -> String {
        let types: Vec<_> = self.case.inputs().iter().map(Type::to_string).collect();
        format!("{}_{}_{}", self.tier, self.export.name, types.join("_"))
    }

    fn request(&self, case: &Case, options: &Options) -> Request {
        case.request(&Options { accuracy: Some(self.tier), ..options.clone() })
    }

    /// The form for one value of one operand, if there is one.
    fn short_form(
        &self,
        operand: usize,
        text: &str,
        options: &Options,
        definitions: &mut Definitions,
    ) -> Option<ShortForm> {
        if !self.takes_hints() || self.request(&self.case, options).is_only_reproducible() {
            return None;
        }
        let mut case = self.case.clone();
        let bits = literal::parse(text, case.arguments[operand].ty).ok()?;
        case.arguments[operand].constant = Some(bits);
        let suffix = format!("{}_{}", ["of", "to"][operand], text.replace('-', "minus").replace('.', "_"));
        let sequence = self.define(format!("{}_{suffix}", self.name()), &case, options, definitions);
        Some(ShortForm { operand, bits, suffix, sequence })
    }

    /// Defines a case's sequence, as a function of its inputs alone, and gives its name.
    fn define(&self, name: String, case: &Case, options: &Options, definitions: &mut Definitions) -> String {
        let (choice, request) = (choice(options), self.request(case, options));
        let scale_overflow =
            if self.export.saturates { ScaleOverflow::Saturate } else { request.scale_overflow };
        let plan = plan(&choice.applied_to(Request { scale_overflow, ..request }));
        let mut graph = choice.for_inlined_scalar(&choice.prepare(plan.graph));
        graph.inputs = case.inputs();
        for node in &mut graph.nodes {
            if let Op::Input(index) = &mut node.op {
                *index = case.arguments[..*index].iter().filter(|earlier| earlier.constant.is_none()).count();
            }
        }
        definitions.sequence(name, graph, format!("{}, {}", plan.sequence, plan.bound))
    }
}

/// Exported code is scalar, and runs on any GPU that truepow supports.
fn choice(options: &Options) -> Choice {
    let place = Place { target: Target::ANY_NVPTX, is_gpu: true, takes_symbols: true, ..Place::default() };
    place.choose(Lanes::Fixed(1), None, options)
}

/// Plans the functions that `ops=` selects and that a language has, at every tier.
pub fn plan_all(options: &Options, is_wanted: impl Fn(&Export, Type) -> bool) -> (Vec<Entry>, Definitions) {
    let descriptions = Operation::VARIANTS.iter().map(|operation| operation.description());
    let exports = descriptions
        .filter(|description| options.selects(description.family))
        .flat_map(|description| description.exports);
    let overloads: Vec<_> =
        exports.flat_map(|export| export.types.iter().map(move |&ty| (export, ty))).collect();
    let (mut entries, mut definitions) = (Vec::new(), Definitions::default());
    // A sequence that several tiers share is named after the first.
    for tier in [Accuracy::Faithful, Accuracy::Fast, Accuracy::Correct] {
        for &(export, ty) in overloads.iter().filter(|&&(export, ty)| is_wanted(export, ty)) {
            let case = format!("{ty}:{}", export.case).parse().expect("an export names a case");
            entries.push(Entry::new(export, case, tier, options, &mut definitions));
        }
    }
    (entries, definitions)
}
