//! The pass: decides every rewrite first, and changes the IR only if none of them failed.

use super::{
    apply::{Replacement, Rewrite, apply},
    budget::{Budget, MOST_OPS},
    constants::Constants,
    flow,
    ir::{self, OpRef, ValueRef},
    leftovers,
    matching::{self, Match, Matcher, format_of},
    shape::{Kind, Shape},
    shim,
    subnormals::{self, Fate},
    surroundings::{self, Surroundings},
};
use crate::{
    Accuracy, DenormalMode, Denormals, Family, Format, Options,
    error::Severity,
    facts::{Facts, Program},
    graph::{self, Graph, Type},
    names,
    plan::{self, Argument, Operation, Request},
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
    let mut survey = Survey { back_end, ..Survey::default() };
    if let Err((op, message)) =
        Surroundings::around(anchor, options).and_then(|around| survey.walk(anchor, around))
    {
        survey.report(op, Severity::Error, &message);
    }
    if !survey.has_failed {
        apply(&survey.rewrites, if let BackEnd::Own { library } = back_end { library } else { None });
        if options.fold_only {
            surroundings::push_attributes_down(anchor);
        }
    }
    !survey.has_failed
}

#[derive(Default)]
struct Survey<'c> {
    back_end: BackEnd<'c>,
    matcher: Matcher<'c>,
    constants: Constants,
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
    has_failed: bool,
}

/// An op that can be rewritten.
struct Job<'c> {
    op: OpRef<'c>,
    operands: Vec<ValueRef<'c>>,
    request: Request,
    choice: Choice,
}

impl<'c> Survey<'c> {
    /// An error that stops the walk comes with its op.
    fn walk(&mut self, anchor: OpRef<'c>, around: Surroundings<'c>) -> Result<(), (OpRef<'c>, String)> {
        let (mut nest, mut budget) = (vec![around], Budget::default());
        for (op, depth) in ir::descendants(anchor) {
            nest.truncate(depth + 1);
            let (before, here) =
                (self.rewrites.len(), || nest[depth].at(op).map_err(|message| (op, message)));
            if op.region_count() > 0 {
                nest.push(nest[depth].inside(op).map_err(|message| (op, message))?);
            } else if leftovers::is_leftover(op) {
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

    /// The operation and the operands of an op that applies a scale. A matrix product must stay the op that its host knows.
    fn application(&self, op: OpRef<'c>) -> Option<(Operation, Vec<ValueRef<'c>>)> {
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
            Fate::Inexact(warning) if !here.options.fold_only => self.report(op, Severity::Warning, &warning),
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

    fn say(&mut self, op: OpRef, remark: remarks::Remark) {
        remark.into_iter().for_each(|(severity, message)| self.report(op, severity, &message));
    }

    fn report(&mut self, op: OpRef, severity: Severity, message: &str) {
        self.has_failed |= severity == Severity::Error;
        shim::report(ir::location(op), severity, message);
    }
}

/// The job for an op, or the reason that there is none.
fn job<'c>(
    op: OpRef<'c>,
    found: Match<'c>,
    here: &Surroundings<'c>,
    constants: &Constants,
) -> Result<Job<'c>, String> {
    let may_approximate = found.may_approximate(op);
    let (mut operands, shape) = (found.operands?, Shape::of_result(op));
    // The second operand of a `frexp` only says where the exponent goes.
    operands.truncate(if found.operation == Operation::Frexp { 1 } else { operands.len() });
    if here.is_strict {
        return Err(format!("its function is strictfp, so {}", names::CONSTRAINED));
    }
    // The sparsifier takes a body apart as a tree, and knows few ops.
    if here.is_sparse && (here.place.stage == Stage::Arrays || shape.0.is_tensor()) {
        return Err("its module has sparse tensors; run --sparsification-and-bufferization first".into());
    }
    let lanes = shape.lanes().ok_or("its tensors have no rank; give them one first, with tensor.cast")?;
    let scalar = |shape: Shape| shape.scalar().ok_or_else(|| format!("{} is not supported", shape.element()));
    let argument = |&value: &ValueRef| {
        Ok(Argument { ty: scalar(Shape(value.r#type()))?, constant: constants.splat(value) })
    };
    let arguments = operands.iter().map(argument).collect::<Result<_, String>>()?;
    let choice = here.place.choose(lanes, shape.format(), &here.options);
    let mut request =
        choice.applied_to(Request::new(found.operation, arguments, scalar(shape)?, &here.options));
    request.rounding = matching::rounding(op);
    if may_approximate {
        request.accuracy = here.options.accuracy.unwrap_or(Accuracy::Fast);
    }
    Ok(Job { op, operands, request, choice })
}

/// The denormal mode of an op's result.
fn mode_of(op: OpRef, here: &Surroundings) -> DenormalMode {
    format_of(ir::result(op)).map(|format| here.options.denormals.of(format)).unwrap_or_default()
}
