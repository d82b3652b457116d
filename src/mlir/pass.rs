//! The pass: decides every rewrite first, and changes the IR only if none of them failed.

use super::{
    apply::{Replacement, Rewrite, apply},
    constants::Constants,
    ir::{self, Op, Value, Vocabulary},
    matching::{Match, format_of, recognise},
    placement::{Placement, Surroundings},
    shape::{Kind, Shape},
    shim,
};
use crate::{
    error::Severity,
    format::Format,
    graph::{self, Form, Target, Type},
    literal::{Literal, show, show_bits, value_of},
    options::{Accuracy, DenormalMode, Denormals, Family, Options},
    plan::{self, Argument, Operation, Plan, Request},
};
use melior::ir::{ValueLike, operation::OperationLike};
use rustc_hash::{FxHashMap, FxHashSet};
use std::{rc::Rc, sync::Arc};

/// The most ops that one run may create, which keeps it under 2 GB.
const MAX_NEW_OPS: usize = 6_000_000;

/// Which float casts are rewritten.
#[derive(Clone, Copy, PartialEq)]
pub enum Casts {
    /// Those of the `e8m0` and `bf16` families.
    Ours,
    /// Also those that stock passes cannot lower: narrow formats, and directed rounding.
    Unlowerable,
}

/// Rewrites everything inside the anchor, and says whether that succeeded.
pub fn run(anchor: Op, options: &Options, casts: Casts) -> bool {
    let mut survey = Survey {
        casts,
        constants: Constants::default(),
        plans: FxHashMap::default(),
        regions: FxHashSet::default(),
        rewrites: Vec::new(),
        new_ops: 0,
        has_failed: false,
    };
    match Surroundings::around(anchor, options).and_then(|around| survey.walk(anchor, around)) {
        Err((op, message)) => survey.report(op, Severity::Error, &message),
        Ok(()) if !survey.has_failed => {
            ir::with_context(anchor, |context| apply(survey.rewrites, &Vocabulary::new(context)))
        }
        Ok(()) => {}
    }
    !survey.has_failed
}

struct Survey<'c> {
    casts: Casts,
    constants: Constants,
    plans: FxHashMap<Request, Rc<Plan>>,
    regions: FxHashSet<Arc<graph::Region>>,
    rewrites: Vec<Rewrite<'c>>,
    new_ops: usize,
    has_failed: bool,
}

impl<'c> Survey<'c> {
    /// An error that stops the walk comes with its op.
    fn walk(&mut self, anchor: Op<'c>, around: Surroundings<'c>) -> Result<(), (Op<'c>, String)> {
        let mut nest = vec![around];
        for (op, depth) in ir::descendants(anchor) {
            nest.truncate(depth + 1);
            if op.region_count() > 0 {
                nest.push(nest[depth].inside(op).map_err(|message| (op, message))?);
            } else if let Some(found) = recognise(op, &self.constants) {
                self.consider(op, found, &nest[depth].at(op).map_err(|message| (op, message))?);
            }
            if self.new_ops > MAX_NEW_OPS {
                return Err((
                    op,
                    format!("the rewritten module would exceed the limit of {MAX_NEW_OPS} new ops; split it"),
                ));
            }
        }
        Ok(())
    }

    fn consider(&mut self, op: Op<'c>, found: Match<'c>, here: &Surroundings<'c>) {
        let is_selected = !here.skip && found.family.is_some_and(|family| here.options.selects(family));
        let request = found.obstacle.clone().map_or_else(|| self.request(op, &found, here), Err);
        match request {
            Ok((request, placement)) if let Operation::Cast(rounding) = found.operation => {
                let needs_rewrite = match found.family {
                    // NVPTX's own instruction keeps subnormals.
                    Some(Family::Bf16) if is_selected => {
                        let keeps = |format| request.denormals.of(format) == DenormalMode::default();
                        placement.target == Target::Portable || !keeps(Format::BF16) || !keeps(Format::F32)
                    }
                    _ => is_selected,
                };
                let is_narrow = [request.arguments[0].ty, request.result].iter().any(|ty| ty.bits() < 16);
                let is_unlowerable = self.casts == Casts::Unlowerable && (is_narrow || rounding.is_some());
                self.cast(op, found, request, placement, here, needs_rewrite || is_unlowerable);
            }
            _ if !is_selected => {}
            Ok((request, placement)) => self.rewrite(op, found, &request, placement, here),
            Err(reason) => {
                let severity = if here.options.strict { Severity::Error } else { Severity::Warning };
                self.report(op, severity, &format!("truepow left {} alone: {reason}", ir::name(op)));
            }
        }
    }

    /// The request for an op, or the reason that there is none.
    fn request(
        &self,
        op: Op<'c>,
        found: &Match<'c>,
        here: &Surroundings<'c>,
    ) -> Result<(Request, Placement<'c>), String> {
        let scalar = |value: Value<'c>| match Shape(value.r#type()) {
            shape if shape.kind() == Kind::Unranked => Err("its tensors have no rank".to_owned()),
            shape => shape.scalar().ok_or_else(|| format!("{} is not supported", shape.element())),
        };
        let argument =
            |&value: &Value<'c>| Ok(Argument { ty: scalar(value)?, constant: self.constants.splat(value) });
        let arguments = found.operands.iter().map(argument).collect::<Result<_, String>>()?;
        let placement = here.placement(Shape(ir::result(op).r#type()));
        let mut request = Request::new(found.operation, arguments, scalar(ir::result(op))?, &here.options);
        (request.target, request.form) = (placement.target, placement.form);
        if found.is_approximate {
            request.accuracy = here.options.accuracy.unwrap_or(Accuracy::Fast);
        }
        Ok((request, placement))
    }

    /// A cast of a constant is folded if it gives a subnormal exactly, before anything can flush it.
    fn cast(
        &mut self,
        op: Op<'c>,
        found: Match<'c>,
        mut request: Request,
        placement: Placement<'c>,
        here: &Surroundings<'c>,
        mut needs_rewrite: bool,
    ) {
        let formats = format_of(found.operands[0]).zip(request.result.format());
        if let Some((from, to)) = formats.filter(|(from, to)| to.bits() < from.bits() && !here.skip)
            && let Some(elements) = self.constants.elements(found.operands[0])
        {
            let least_normal = (to.min_exponent() as f64).exp2();
            let values = plan::convert_all(&elements, from, Format::F64).into_iter().zip(elements);
            let tiny: Vec<_> = values
                .filter(|&(value, _)| value << 1 != 0 && f64::from_bits(value).abs() < least_normal)
                .collect();
            match tiny.iter().find(|&&(value, _)| !Literal::narrowed(value, to).is_exact) {
                _ if to == Format::E8M0 => {}
                Some(&(_, bits)) => self.warn_of_lost_bits(op, &request, bits),
                None if !tiny.is_empty() && !needs_rewrite => {
                    (request.denormals, needs_rewrite) = (Denormals::default(), true)
                }
                None => {}
            }
        }
        if needs_rewrite {
            self.rewrite(op, found, &request, placement, here);
        } else if request.arguments[0].constant.is_some() && request.result != Type::Float(Format::E8M0) {
            let plain = Request { denormals: Denormals::default(), ..request };
            self.constants.record(
                ir::result(op),
                plan::plan(&plain).ok().and_then(|plan| plan.constant()).into_iter().collect(),
            );
        }
    }

    fn warn_of_lost_bits(&mut self, op: Op<'c>, cast: &Request, bits: u64) {
        let (from, to) = (cast.arguments[0].ty, cast.result);
        let plain = Request { denormals: Denormals::default(), ..cast.clone() };
        let narrowed = plan::evaluate(&plain, &[&[bits]]).expect("casts are never refused")[0];

        // The narrowed value's own shortest digits could be the constant's.
        let exactly = to.format().map_or(0, |format| value_of(narrowed, format).to_bits());
        let fate = if exactly << 1 == 0 { "becomes zero" } else { "loses bits as a subnormal" };
        let (before, after, code) =
            (show(bits, from), show(exactly, Type::Float(Format::F64)), show_bits(narrowed, to));
        self.report(
            op,
            Severity::Warning,
            &format!("the constant {before} {fate} in {to}: it is narrowed to {after} ({code})"),
        );
    }

    fn rewrite(
        &mut self,
        op: Op<'c>,
        found: Match<'c>,
        request: &Request,
        placement: Placement<'c>,
        here: &Surroundings<'c>,
    ) {
        let (replacement, remark) = match self.replacement(op, &found, request) {
            Ok(chosen) => chosen,
            Err(refusal) => {
                return self.report(
                    op,
                    Severity::Error,
                    &format!("truepow cannot rewrite {}: {refusal}", ir::name(op)),
                );
            }
        };
        if here.options.report {
            self.report(
                op,
                Severity::Remark,
                &format!("truepow rewrote {} on {}: {remark}", ir::name(op), request.result),
            );
        }
        self.rewrites.push(Rewrite { op, operands: found.operands, placement, replacement });
    }

    fn replacement(
        &mut self,
        op: Op<'c>,
        found: &Match<'c>,
        request: &Request,
    ) -> Result<(Replacement, String), plan::Refusal> {
        let (result, kind) = (ir::result(op), Shape(ir::result(op).r#type()).kind());
        let fits = request.arguments.iter().all(|argument| argument.ty.bits() <= 64) && kind != Kind::Dynamic;
        let columns: Option<Vec<_>> =
            found.operands.iter().map(|&operand| self.constants.elements(operand)).collect();
        if let Some(columns) = columns.filter(|_| fits) {
            let elements = plan::evaluate(request, &columns.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
            self.constants.record(result, elements.clone());
            return Ok((Replacement::Constant(elements, request.result), "folded to a constant".into()));
        }
        if !self.plans.contains_key(request) {
            let plan = plan::plan(request)?;
            self.new_ops = self.helpers_size(&plan.graph, kind).saturating_add(self.new_ops);
            self.plans.insert(request.clone(), Rc::new(plan));
        }
        let plan = self.plans[request].clone();
        self.new_ops = self.new_ops.saturating_add(size(&plan.graph, kind));
        let form = match request.form {
            Form::General => "general form",
            Form::TableFree | Form::Tuned => "tuned form",
        };
        let remark = format!("{} ({}, {form}), {}", plan.sequence, request.accuracy, plan.bound);
        Ok((Replacement::Sequence(plan), remark))
    }

    /// About how many ops the rare regions that have not been seen before become.
    fn helpers_size(&mut self, graph: &graph::Graph, kind: Kind) -> usize {
        let mut total = 0;
        for node in &graph.nodes {
            if let graph::Op::Rare(region) = &node.op
                && self.regions.insert(region.clone())
            {
                total = size(&region.graph, kind)
                    .saturating_add(self.helpers_size(&region.graph, kind))
                    .saturating_add(total);
            }
        }
        total
    }

    fn report(&mut self, op: Op, severity: Severity, message: &str) {
        self.has_failed |= severity == Severity::Error;
        shim::report(op.location(), severity, message);
    }
}

/// About how many ops a graph becomes.
fn size(graph: &graph::Graph, kind: Kind) -> usize {
    let (rows, lanes) = if let Kind::Vector { rows, lanes, .. } = kind { (rows, lanes) } else { (1, 1) };
    let by_lane = graph
        .nodes
        .iter()
        .filter(|node| matches!(node.op, graph::Op::Ptx(_) | graph::Op::Lookup(..)))
        .count();
    rows.saturating_mul(graph.nodes.len() + 6 * by_lane * lanes)
}
