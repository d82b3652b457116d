//! Decides every rewrite of a module, and changes nothing.

use super::{
    ir::{self, Value},
    matching, place,
    program::LlvmIr,
    widening,
};
use crate::{
    Accuracy, Family, Options,
    error::Diagnostic,
    facts::{Facts, Program},
    graph::{Graph, Type},
    names::{self, Passed},
    plan::{self, Argument, Operation, Request},
    policy::{Choice, Lanes, Place, Stage, Traits},
    remarks::{self, Remark},
};
use inkwell::{
    attributes::{Attribute, AttributeLoc},
    module::Module,
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

pub struct Rewrite<'m> {
    pub instruction: Value<'m>,
    pub function: Value<'m>,
    pub operands: Vec<Value<'m>>,
    /// The prepared graph of the result, and for a `frexp` that of its exponent.
    pub graphs: Vec<Rc<Graph>>,
    pub family: Family,
    pub choice: Choice,
    /// Those of the graphs. A vector with more gets a call for each.
    pub lanes: Lanes,
    pub is_gpu: bool,
}

/// An instruction that holds one of truepow's operations.
struct Match<'m> {
    name: &'m str,
    operation: Operation,
    operands: Vec<Value<'m>>,
    obstacle: Option<String>,
    is_approximation: bool,
    is_deferred: bool,
}

/// Where an instruction stands.
#[derive(Clone, Copy)]
struct Site<'m> {
    instruction: Value<'m>,
    function: Value<'m>,
    place: Place,
    is_strict: bool,
}

struct Survey<'m, 'o> {
    options: &'o Options,
    /// Those that are rewritten whatever the policy says.
    casts: &'o FxHashSet<Value<'m>>,
    facts: Facts,
    /// The operand of each log2 whose floor and ceiling may be built from bits.
    logarithms: FxHashMap<Value<'m>, Value<'m>>,
    /// Prepared graphs, each with its remark.
    sequences: FxHashMap<(Request, Choice), (Rc<Graph>, String)>,
    found: Findings<'m>,
}

/// What a survey has found.
#[derive(Default)]
pub struct Findings<'m> {
    pub rewrites: Vec<Rewrite<'m>>,
    /// The arithmetic whose narrowing to bf16 could flush.
    pub narrowings: Vec<Value<'m>>,
    pub diagnostics: Vec<Diagnostic>,
}

pub fn survey<'m>(module: &Module<'m>, options: &Options) -> Findings<'m> {
    let casts = FxHashSet::default();
    Facts::settled(|facts| walk(module, options, &casts, facts), |survey| &mut survey.facts).found
}

/// The rewrites of these casts alone. They are the program's own arithmetic, so no denormal mode applies to them.
pub fn of_casts<'m>(
    module: &Module<'m>,
    options: &Options,
    casts: &FxHashSet<Value<'m>>,
) -> Vec<Rewrite<'m>> {
    let options = Options { ops: Some(Vec::new()), fma: options.fma, ..Options::default() };
    walk(module, &options, casts, Facts::default()).found.rewrites
}

fn walk<'m, 'o>(
    module: &Module<'m>,
    options: &'o Options,
    casts: &'o FxHashSet<Value<'m>>,
    facts: Facts,
) -> Survey<'m, 'o> {
    let (logarithms, sequences, found) = Default::default();
    let mut survey = Survey { options, casts, facts, logarithms, sequences, found };
    let (around, strict) = (place::of_module(module, options), Attribute::get_named_enum_kind_id("strictfp"));
    for function in module.get_functions() {
        let is_strict = function.get_enum_attribute(AttributeLoc::Function, strict).is_some();
        let inside = place::of_function(around, function);
        for block in function.get_basic_block_iter() {
            let mut is_vectorised = None;
            for instruction in block.get_instructions().map(Value::of) {
                let (site, before) = (
                    Site { instruction, function: Value::of(function), place: inside, is_strict },
                    survey.found.rewrites.len(),
                );
                if let Some(found) = survey.recognise(instruction) {
                    let is_loop = !inside.is_gpu
                        && *is_vectorised.get_or_insert_with(|| place::may_be_vectorised(block));
                    let place = Place { stage: if is_loop { Stage::Loops } else { Stage::Code }, ..inside };
                    survey.consider(found, Site { place, ..site });
                }
                let is_kept = survey.found.rewrites.len() == before;
                if is_kept
                    && !is_strict
                    && inside.takes_bf16_arithmetic(options)
                    && widening::narrows_to_bf16(instruction)
                {
                    survey.say(site, remarks::widened("arithmetic", options));
                    survey.found.narrowings.push(instruction);
                }
            }
        }
    }
    survey
}

impl<'m> Survey<'m, '_> {
    fn recognise(&mut self, instruction: Value<'m>) -> Option<Match<'m>> {
        if let Some(call) = matching::recognise(instruction) {
            let (operation, operands) = (call.callee.operation, instruction.operands());
            let whole = self
                .facts
                .whole_power_of_two(&LlvmIr, operation, &operands)
                .filter(|_| call.obstacle.is_none());
            let (operation, operands) =
                whole.map_or((operation, operands), |(operation, n)| (operation, vec![n]));
            let matching::Call { name, obstacle, is_deferred, callee } = call;
            return Some(Match {
                name,
                operation,
                operands,
                obstacle,
                is_approximation: callee.is_approximation,
                is_deferred,
            });
        }
        self.facts.note(&LlvmIr, instruction);
        let (name, operands) = LlvmIr.definition(instruction)?;
        let logarithm =
            self.logarithms.get(&operands[0]).filter(|x| x.ty() == instruction.ty()).map(|&x| vec![x]);
        let (operation, operands) = match name {
            "floor" => (Operation::FloorLog2, logarithm?),
            "ceil" => (Operation::CeilLog2, logarithm?),
            "fpext" | "fptrunc" => {
                let [from, to] = [operands[0], instruction].map(|value| LlvmIr.format(value));
                (Operation::cast(Some(from?), Some(to?)), operands)
            }
            _ => self.facts.application(&LlvmIr, instruction)?,
        };
        Some(Match { name, operation, operands, obstacle: None, is_approximation: false, is_deferred: false })
    }

    fn consider(&mut self, mut found: Match<'m>, site: Site<'m>) {
        let (&Match { name, operation, is_approximation, .. }, options) = (&found, self.options);
        let (instruction, x) = (site.instruction, found.operands[0]);
        let traits = Traits { is_approximation, ..Traits::default() };
        let left =
            site.place.leaves(operation, LlvmIr.format(x), traits, options).filter(|_| !found.is_deferred);
        // A host's own conversion may flush a scale.
        let is_needed = self.casts.contains(&instruction)
            || operation.is_cast() && options.selects(Family::E8m0) && self.facts.is_scale(&LlvmIr, x);
        if let Some(reason) = left.filter(|_| !is_needed) {
            return self.say(
                site,
                remarks::left_to_host(name, reason, options).filter(|_| operation != Operation::Cast),
            );
        }
        // A deferred call has no callee to go back to.
        let strictness = (site.is_strict && !found.is_deferred)
            .then(|| format!("its function is strictfp, so {}", names::CONSTRAINED));
        if let Some(reason) = found.obstacle.or(strictness) {
            return self.say(site, remarks::left_alone(name, &reason, options));
        }
        // The second operand of a `frexp` only says where the exponent goes.
        found.operands.truncate(if operation == Operation::Frexp { 1 } else { 2 });
        let (lanes, place) = match x.lanes() {
            None | Some(Lanes::Fixed(1)) => (Lanes::Fixed(1), site.place),
            Some(Lanes::Fixed(_)) if site.place.is_gpu => (Lanes::Fixed(1), site.place),
            // Only the general form is printed for vectors.
            Some(lanes) => (lanes, Place { stage: Stage::Loops, ..site.place }),
        };
        let choice = place.choose(lanes, LlvmIr.format(x), options);
        let scalar = |value: Value| value.scalar().expect("the signature was checked");
        let argument = |&value: &Value| Argument { ty: scalar(value), constant: LlvmIr.splat(value) };
        let result = scalar(if operation == Operation::Frexp { x } else { instruction });
        let mut request = choice.applied_to(Request::new(
            operation,
            found.operands.iter().map(argument).collect(),
            result,
            options,
        ));
        if is_approximation || instruction.allows_approximation() {
            request.accuracy = options.accuracy.unwrap_or(Accuracy::Fast);
        }
        let is_done_well =
            operation == Operation::Bf16Cast && !is_needed && place.converts_well(&request, options);
        if is_done_well
            || options.fold_only && request.arguments.iter().any(|argument| argument.constant.is_none())
        {
            return;
        }

        let (graph, remark) = self.sequence(&request, choice);
        let mut graphs = vec![graph];
        if operation == Operation::Frexp {
            let result = Type::Int(match ir::passed(instruction.ty()) {
                Passed::Fields(parts) if let [_, Passed::Integer(bits, _)] = parts[..] => bits,
                _ => 32,
            });
            graphs.push(
                self.sequence(
                    &Request { operation: Operation::FrexpExponent, result, ..request.clone() },
                    choice,
                )
                .0,
            );
        }
        self.say(site, remarks::rewritten(name, &request, &remark, options));
        self.facts.note_rewrite(&LlvmIr, instruction, &request, &found.operands);
        self.logarithms.extend(request.is_whole_only_at_powers_of_two().then_some((instruction, x)));
        let (function, family, is_gpu) = (site.function, operation.description().family, place.is_gpu);
        self.found.rewrites.push(Rewrite {
            instruction,
            function,
            operands: found.operands,
            graphs,
            family,
            choice,
            lanes,
            is_gpu,
        });
    }

    /// The prepared graph for a request, and its remark.
    fn sequence(&mut self, request: &Request, choice: Choice) -> (Rc<Graph>, String) {
        let known = self.sequences.entry((request.clone(), choice)).or_insert_with(|| {
            let plan = plan::plan(request);
            let remark = plan.remark(request);
            (Rc::new(choice.for_inlined_scalar(&choice.prepare(plan.graph))), remark)
        });
        known.clone()
    }

    fn say(&mut self, site: Site, remark: Remark) {
        let location = || site.instruction.position().unwrap_or_else(|| format!("@{}", site.function.name()));
        let diagnostic = |(severity, message)| Diagnostic { severity, location: Some(location()), message };
        self.found.diagnostics.extend(remark.map(diagnostic));
    }
}
