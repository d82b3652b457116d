//! The pass: decides every rewrite first, and changes the IR only if none of them failed.

use super::{
    apply::{Replacement, Rewrite, apply},
    budget::{Budget, MOST_OPS},
    constants::Constants,
    cursor::Vocabulary,
    flow,
    ir::{self, OpRef, ValueRef},
    job::{Job, job},
    leftovers,
    matching::{self, Match, Matcher, format_of},
    shape::{Kind, Shape},
    shim,
    subnormals::{self, Fate},
    surroundings::{self, Surroundings},
    widening,
};
use crate::{
    DenormalMode, Denormals, Family, Format, Options,
    error::Severity,
    facts::{Facts, Program},
    graph::{self, Graph, Type},
    plan::{self, Operation, Request},
    policy::{Choice, Stage, Traits},
    remarks,
};
use melior::ir::{TypeLike, ValueLike, operation::OperationLike};
use rustc_hash::{FxHashMap, FxHashSet};
use std::{ffi::c_void, sync::Arc};

/// What comes after the pass.
#[derive(Clone, Copy, Default)]
pub enum BackEnd<'c> {
    /// A host's.
    #[default]
    Host,
    /// truepow's own, which also needs the casts that stock passes cannot lower: narrow formats, and directed
    /// rounding. If it links all modules, they share the functions in one library.
    Own { library: Option<OpRef<'c>> },
}

/// Rewrites everything inside the anchor, and says whether that succeeded.
pub fn run<'c>(anchor: OpRef<'c>, options: &Options, back_end: BackEnd<'c>) -> bool {
    let mut survey =
        Facts::settled(|facts| Survey::of(anchor, options, back_end, facts), |survey| &mut survey.facts);
    survey
        .messages
        .drain(..)
        .for_each(|(op, severity, text)| shim::report(ir::location(op), severity, &text));
    if survey.has_failed {
        return false;
    }
    let library = if let BackEnd::Own { library } = back_end { library } else { None };
    apply(&std::mem::take(&mut survey.rewrites), library);
    survey.narrow_explicitly(anchor);
    apply(&survey.rewrites, library);
    if options.fold_only {
        surroundings::push_attributes_down(anchor);
    }
    true
}

#[derive(Default)]
struct Survey<'c> {
    back_end: BackEnd<'c>,
    matcher: Matcher<'c>,
    constants: Constants<'c>,
    facts: Facts,
    /// The rewrite of each log2 whose floor and ceiling may be built from bits, by its result.
    logarithms: FxHashMap<*const c_void, usize>,
    /// The denormal mode under which each scale is widened, but for those that are skipped.
    widenings: FxHashMap<*mut c_void, DenormalMode>,
    /// Prepared graphs, each with its remark.
    sequences: FxHashMap<(Request, Choice), (Arc<Graph>, String)>,
    /// One copy of each rare region, which many sequences may share.
    regions: FxHashSet<Arc<graph::Region>>,
    rewrites: Vec<Rewrite<'c>>,
    /// The arithmetic whose narrowing to bf16 could flush.
    narrowings: Vec<(OpRef<'c>, Surroundings<'c>)>,
    messages: Vec<(OpRef<'c>, Severity, String)>,
    has_failed: bool,
}

impl<'c> Survey<'c> {
    fn of(anchor: OpRef<'c>, options: &Options, back_end: BackEnd<'c>, facts: Facts) -> Self {
        let mut survey = Self { back_end, constants: Constants::inside(anchor), facts, ..Self::default() };
        if let Err((op, message)) =
            Surroundings::around(anchor, options).and_then(|around| survey.walk(anchor, around))
        {
            survey.report(op, Severity::Error, message);
        }
        survey
    }

    /// An error that stops the walk comes with its op.
    fn walk(&mut self, anchor: OpRef<'c>, around: Surroundings<'c>) -> Result<(), (OpRef<'c>, String)> {
        let (mut nest, mut budget) = (vec![around], Budget::default());
        for (op, depth) in ir::descendants(anchor) {
            nest.truncate(depth + 1);
            if op.region_count() > 0 {
                nest.push(nest[depth].inside(op).map_err(|message| (op, message))?);
                continue;
            }
            let (before, here) =
                (self.rewrites.len(), || nest[depth].at(op).map_err(|message| (op, message)));
            if leftovers::is_leftover(op) {
                let here = here()?;
                self.rewrites
                    .extend(leftovers::finish(op, &here).filter(|_| !here.skip && !here.options.fold_only));
            } else if let Some((found, widening)) = matching::division(op)
                // One sequence can stand for both ops only if they have one mode.
                && self.widenings.get(&widening.to_raw().ptr) == Some(&mode_of(op, &here()?))
            {
                self.consider(op, found, &here()?);
            } else if let Some((operation, operands)) = self.application(op) {
                self.consider(op, Match::new(operation, Ok(operands)), &here()?);
            } else if let Some(found) = self.matcher.recognise(op, &self.constants, &mut self.facts) {
                self.consider(op, found, &here()?);
            } else {
                match ir::name(op) {
                    "math.floor" | "llvm.intr.floor" => self.whole_log2(op, Operation::FloorLog2, &here()?),
                    "math.ceil" | "llvm.intr.ceil" => self.whole_log2(op, Operation::CeilLog2, &here()?),
                    _ if op.result_count() == 1 => self.facts.note(&self.constants, ir::result(op)),
                    _ => {}
                }
            }
            let is_kept = self.rewrites[before..].iter().all(|rewrite| rewrite.op != op);
            if is_kept && widening::narrows_to_bf16(op) {
                self.note_narrowing(op, here()?);
            }
            if !self.rewrites[before..].iter().all(|rewrite| budget.admits(rewrite)) {
                let advice =
                    "split it, or run truepow later, where loops of scalars or vectors share one function";
                return Err((
                    op,
                    format!("the rewritten module would exceed the limit of {MOST_OPS} new ops; {advice}"),
                ));
            }
        }
        Ok(())
    }

    fn note_narrowing(&mut self, op: OpRef<'c>, here: Surroundings<'c>) {
        let is_plain = !here.skip && !here.is_strict && !ir::result(op).r#type().is_tensor();
        if is_plain && here.place.takes_bf16_arithmetic(&here.options) {
            self.say(op, remarks::widened(ir::name(op), &here.options));
            self.narrowings.push((op, here));
        }
    }

    /// Moves that arithmetic to f32, and decides the rewrites of the casts that this leaves. The widenings become
    /// integer code too, or LLVM would find a narrow maximum again.
    fn narrow_explicitly(&mut self, anchor: OpRef<'c>) {
        // What was known is of values that may be gone.
        (self.constants, self.facts) = Default::default();
        let vocabulary = Vocabulary::of(anchor);
        for (op, here) in std::mem::take(&mut self.narrowings) {
            for cast in widening::widen_op(op, &vocabulary, |format| format == Format::BF16) {
                let Ok(mut job) = job(cast, matching::cast(cast), &here, &self.constants) else { continue };
                job.request.denormals = Denormals::default();
                self.rewrite(job, &here);
            }
        }
    }

    /// The operation and the operands of an op that applies a scale. A matrix product must stay the op that its host knows.
    fn application(&mut self, op: OpRef<'c>) -> Option<(Operation, Vec<ValueRef<'c>>)> {
        let found = self.facts.application(&self.constants, op.results().next()?.into())?;
        ir::named_parent(op).is_none_or(flow::is_elementwise).then_some(found)
    }

    fn consider(&mut self, op: OpRef<'c>, found: Match<'c>, here: &Surroundings<'c>) {
        let is_taken = !here.skip && self.is_taken(op, &found, here);
        match job(op, found, here, &self.constants) {
            Ok(job) if job.request.operation.is_cast() => self.cast(job, here, is_taken),
            _ if !is_taken => {}
            Ok(job) => self.rewrite(job, here),
            Err(reason) => self.say(op, remarks::left_alone(ir::name(op), &reason, &here.options)),
        }
    }

    /// Builds the floor or the ceiling of a log2 from bits. If nothing else needs the log2, that happens in its place,
    /// which may be in another `linalg` body.
    fn whole_log2(&mut self, op: OpRef<'c>, operation: Operation, here: &Surroundings<'c>) {
        let sources: Vec<_> = flow::sources(ir::operands(op)[0]).collect();
        let found = sources.last().and_then(|log| self.logarithms.get(&log.to_raw().ptr));
        let Some(&index) = found.filter(|_| !here.skip && !here.is_strict) else { return };
        let Rewrite { op: log, ref operands, here: ref there, .. } = self.rewrites[index];
        let (found, there) = (Match::new(operation, Ok(operands.clone())), there.clone());
        if sources.iter().all(|&value| ir::is_used_once(value)) {
            self.consider(log, found, &there);
            self.rewrites.swap_remove(index);
            // The op itself then has nothing left to do.
            let copy = job(op, Match::new(Operation::Cast, Ok(vec![sources[0]])), here, &self.constants);
            copy.into_iter().for_each(|copy| self.rewrite(copy, here));
        } else if sources.len() == 1 {
            self.consider(op, found, here);
        }
    }

    /// Whether the policy takes an op from the host.
    fn is_taken(&mut self, op: OpRef<'c>, found: &Match, here: &Surroundings<'c>) -> bool {
        if found.operation == Operation::Cast {
            return false;
        }
        let (mut place, result) = (here.place, op.results().next().map(|result| Shape(result.r#type())));
        if result.is_some_and(|shape| shape.0.is_tensor()) {
            place.stage = Stage::Arrays;
        }
        let traits = Traits {
            is_approximation: found.is_approximation,
            is_part_of_named_op: ir::named_parent(op).is_some(),
        };
        let reason = place.leaves(found.operation, result.and_then(Shape::format), traits, &here.options);
        self.say(op, reason.and_then(|reason| remarks::left_to_host(ir::name(op), reason, &here.options)));
        reason.is_none()
    }

    fn cast(&mut self, mut job: Job<'c>, here: &Surroundings<'c>, is_taken: bool) {
        let (op, request) = (job.op, &mut job.request);
        let is_narrow = [request.arguments[0].ty, request.result].iter().any(|ty| ty.bits() < 16);
        let is_unlowerable = is_narrow || request.rounding.is_some();
        let is_needed = is_taken
            && !(request.operation == Operation::Bf16Cast
                && here.place.converts_well(request, &here.options));
        let mut needs_rewrite = is_needed || is_unlowerable && matches!(self.back_end, BackEnd::Own { .. });
        // A host's own conversion may flush a scale.
        needs_rewrite |= !here.skip
            && here.options.selects(Family::E8m0)
            && self.facts.is_scale(&self.constants, job.operands[0]);
        if is_taken && request.arguments[0].ty == Type::Float(Format::E8M0) {
            self.widenings.insert(op.to_raw().ptr, mode_of(op, here));
        }
        let elements = self.constants.elements(job.operands[0]).filter(|_| !here.skip);
        match elements.map_or(Fate::Ordinary, |elements| subnormals::fate(request, &elements)) {
            Fate::Inexact(warning) if !here.options.fold_only => self.report(op, Severity::Warning, warning),
            Fate::Exact if !needs_rewrite => {
                (request.denormals, needs_rewrite) = (Denormals::default(), true)
            }
            _ => {}
        }
        if needs_rewrite {
            self.rewrite(job, here);
        } else if request.arguments[0].constant.is_some() && request.result != Type::Float(Format::E8M0) {
            let plain = Request { denormals: Denormals::default(), ..job.request };
            self.constants.record(ir::result(op), plan::plan(&plain).constant().into_iter().collect());
        }
    }

    fn rewrite(&mut self, job: Job<'c>, here: &Surroundings<'c>) {
        let (op, request) = (job.op, &job.request);
        let (replacement, remark) = match self.folded(&job) {
            None if request.operation == Operation::Frexp && !here.options.fold_only => self.split(&job),
            Some(elements) => {
                (Replacement::Constant(elements, request.result), "folded to a constant".to_owned())
            }
            None if here.options.fold_only => return,
            None => {
                let (graph, remark) = self.sequence(request, job.choice);
                let is_cast = request.operation == Operation::Cast;
                let name = if is_cast { "convert" } else { request.operation.description().family.into() };
                (Replacement::Sequence(graph, name), remark)
            }
        };
        self.say(op, remarks::rewritten(ir::name(op), request, &remark, &here.options));
        self.facts.note_rewrite(&self.constants, ir::result(op), request, &job.operands);
        if request.is_whole_only_at_powers_of_two() && !here.options.fold_only {
            self.logarithms.insert(ir::result(op).to_raw().ptr, self.rewrites.len());
        }
        self.rewrites.push(Rewrite {
            op,
            operands: job.operands,
            here: here.clone(),
            choice: job.choice,
            replacement,
        });
    }

    /// The result's elements, if every operand is constant and a constant can hold them.
    fn folded(&mut self, Job { op, operands, request, .. }: &Job<'c>) -> Option<Vec<u64>> {
        let is_dynamic = Shape(ir::result(*op).r#type()).kind() == Kind::Dynamic;
        if is_dynamic
            || request.operation == Operation::Frexp
            || request.arguments.iter().any(|argument| argument.ty.bits() > 64)
        {
            return None;
        }
        let columns: Vec<_> =
            operands.iter().map(|&operand| self.constants.elements(operand)).collect::<Option<_>>()?;
        let elements = plan::evaluate(request, &columns.iter().map(Vec::as_slice).collect::<Vec<_>>());
        self.constants.record(ir::result(*op), elements.clone());
        Some(elements)
    }

    /// Both parts of a `frexp`. An exponent that is stored is an i32.
    fn split(&mut self, Job { op, request, choice, .. }: &Job<'c>) -> (Replacement, String) {
        let field = ir::fields(ir::result(*op).r#type()).get(1).and_then(|&field| Shape(field).scalar());
        let exponent = Request {
            operation: Operation::FrexpExponent,
            result: field.unwrap_or(Type::Int(32)),
            ..request.clone()
        };
        let [(fraction, remark), (exponent, _)] =
            [request, &exponent].map(|part| self.sequence(part, *choice));
        (Replacement::Split([fraction, exponent]), remark)
    }

    /// The prepared graph for a request, and its remark.
    fn sequence(&mut self, request: &Request, choice: Choice) -> (Arc<Graph>, String) {
        let known = self.sequences.entry((request.clone(), choice)).or_insert_with(|| {
            let plan = plan::plan(request);
            let remark = plan.remark(request);
            let mut graph = choice.prepare(plan.graph);
            for node in &mut graph.nodes {
                if let graph::Op::Rare(region) = &mut node.op {
                    self.regions.insert(region.clone());
                    *region = self.regions.get(region).expect("it was inserted").clone();
                }
            }
            (Arc::new(graph), remark)
        });
        known.clone()
    }

    fn say(&mut self, op: OpRef<'c>, remark: remarks::Remark) {
        remark.into_iter().for_each(|(severity, message)| self.report(op, severity, message));
    }

    fn report(&mut self, op: OpRef<'c>, severity: Severity, message: String) {
        self.has_failed |= severity == Severity::Error;
        self.messages.push((op, severity, message));
    }
}

/// The denormal mode of an op's result.
fn mode_of(op: OpRef, here: &Surroundings) -> DenormalMode {
    format_of(ir::result(op)).map(|format| here.options.denormals.of(format)).unwrap_or_default()
}
