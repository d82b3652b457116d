//! What the ops around an op say: the options in force, and the place that the policy chooses for.

use super::{
    cursor::Vocabulary,
    ir::{self, OpRef},
    marks,
    shape::Shape,
    shim,
};
use crate::{
    Options, TargetChoice, choose,
    policy::{Place, Stage},
    targets::Target,
};
use melior::ir::{AttributeLike, TypeLike, ValueLike, operation::OperationLike};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// On the `math` ops of a sequence, so that a later run can tell them from the program's own.
pub const OWN_MARK: &str = "truepow.own";

const ATTRIBUTES: [&str; 3] = ["truepow.accuracy", "truepow.denormals", "truepow.skip"];

/// What holds inside an op.
#[derive(Clone, Default)]
pub struct Surroundings<'c> {
    pub options: Rc<Options>,
    pub skip: bool,
    pub place: Place,
    /// The module that takes helpers and tables, if the pass may change it.
    pub module: Option<OpRef<'c>>,
    /// The op in the nearest module that holds the code.
    pub function: Option<OpRef<'c>>,
    /// Whether the function asks for strict floating point.
    pub is_strict: bool,
    /// Whether any function that the pass can see has sparse tensors, and so may get this one inlined.
    pub is_sparse: bool,
    /// Whether any function that the pass can see has bf16 values, and so may call this one with them.
    sees_bf16: bool,
    /// The earliest stage at which each function is called. Once it is inlined, its code is at that stage.
    call_stages: Rc<FxHashMap<&'c str, Stage>>,
}

impl<'c> Surroundings<'c> {
    /// What holds around the anchor of the pass.
    pub fn around(anchor: OpRef<'c>, options: &Options) -> Result<Self, (OpRef<'c>, String)> {
        let mut around = Self {
            options: Rc::new(options.clone()),
            sees_bf16: has(anchor, is_bf16),
            is_sparse: has(anchor, Shape::is_sparse),
            call_stages: Rc::new(call_stages(anchor)),
            ..Self::default()
        };
        if options.target == TargetChoice::Nvptx {
            (around.place.target, around.place.is_gpu) = (Target::ANY_NVPTX, true);
        }
        for op in ir::ancestry(anchor).skip(1).collect::<Vec<_>>().into_iter().rev() {
            around = around.inside(op).map_err(|error| (op, error))?;
        }
        // Other threads may be at work on the anchor's siblings, so the modules around it are out of bounds.
        (around.module, around.place.takes_symbols) = (None, false);
        Ok(around)
    }

    /// These surroundings, with an op's own `truepow.*` attributes.
    pub fn at(&self, op: OpRef<'c>) -> Result<Self, String> {
        let mut here = self.clone();
        for (name, value) in
            (0..op.discardable_attribute_count()).flat_map(|index| op.discardable_attribute_at(index))
        {
            let name = ir::identifier(name);
            let text = || ir::string(value).ok_or_else(|| format!("{name} must be a string"));
            let explain = |error| format!("{name}: {error}");
            match name {
                "truepow.accuracy" => {
                    Rc::make_mut(&mut here.options).accuracy =
                        Some(choose("accuracy", text()?).map_err(explain)?)
                }
                "truepow.denormals" => {
                    Rc::make_mut(&mut here.options).denormals.override_with(text()?.parse().map_err(explain)?)
                }
                "truepow.skip" if value.is_unit() => here.skip = true,
                "truepow.skip" => {
                    here.skip = ir::flag(value).ok_or("truepow.skip must be a unit or a bool")?
                }
                _ if name == OWN_MARK || !name.starts_with("truepow.") => {}
                _ => {
                    return Err(format!(
                        "unknown attribute {name}; the valid ones are {}",
                        ATTRIBUTES.join(", ")
                    ));
                }
            }
        }
        Ok(here)
    }

    /// What holds in an op's regions.
    pub fn inside(&self, op: OpRef<'c>) -> Result<Self, String> {
        let mut inner = self.at(op)?;
        if ir::is_module(op) {
            (inner.module, inner.function) = (Some(op), None);
            inner.place.is_gpu |= ir::name(op) == "gpu.module";
            marks::apply(op, &mut inner.place);
            if let Some(target) =
                marks::nvvm_target(op).filter(|_| self.options.target != TargetChoice::Portable)
            {
                inner.place.target = target;
            }
        } else if self.function.is_none() {
            inner.enter_function(op);
        }
        match ir::name(op) {
            // Its body is still to be moved to a module of its own.
            "gpu.launch" => (inner.module, inner.place.is_gpu, inner.place.stage) = (None, true, Stage::Code),
            "scf.for" | "scf.while" | "omp.loop_nest" => inner.place.may_flush_caller = self.sees_bf16,
            _ => inner.place.stage = inner.place.stage.max(stage_inside(op)),
        }
        inner.place.takes_symbols = inner.module.is_some();
        Ok(inner)
    }

    fn enter_function(&mut self, op: OpRef<'c>) {
        (self.function, self.is_strict) = (Some(op), marks::is_strict(op));
        let called_at = ir::text(op, "sym_name").and_then(|name| self.call_stages.get(name));
        self.place.stage = self.place.stage.max(called_at.copied().unwrap_or_default());
        self.place.has_bf16 = self.sees_bf16 && has(op, is_bf16);
        // Callers that are out of sight lose their bf16 only to a function that had no branch before.
        let is_private = ir::text(op, "sym_visibility") == Some("private");
        self.place.may_flush_caller = self.sees_bf16 || !is_private && ir::blocks(op).count() == 1;
        marks::apply(op, &mut self.place);
    }
}

fn stage_inside(op: OpRef) -> Stage {
    match (ir::dialect(op), ir::name(op)) {
        ("affine", _) | (_, "scf.parallel" | "scf.forall") => Stage::Loops,
        ("func" | "llvm" | "scf" | "omp" | "async", _)
        | (_, "builtin.module" | "gpu.module" | "gpu.func" | "memref.alloca_scope") => Stage::Code,
        _ => Stage::Arrays,
    }
}

/// The functions that are called, directly or not, from code that is not yet ready for LLVM.
fn call_stages<'c>(anchor: OpRef<'c>) -> FxHashMap<&'c str, Stage> {
    let (mut stages, mut callees, mut pending) =
        (FxHashMap::default(), FxHashMap::<_, Vec<_>>::default(), Vec::new());
    for (call, _) in ir::descendants(anchor).filter(|&(op, _)| ir::name(op) == "func.call") {
        let around = || ir::ancestry(call).skip(1);
        let (caller, callee) = (around().find_map(|op| ir::text(op, "sym_name")), ir::text(call, "callee"));
        callees.entry(caller).or_default().extend(callee);
        pending.extend(
            callee.zip(around().take_while(|&op| ir::name(op) != "gpu.launch").map(stage_inside).max()),
        );
    }
    while let Some((name, stage)) = pending.pop() {
        if stage > stages.get(name).copied().unwrap_or_default() {
            stages.insert(name, stage);
            pending.extend(callees.get(&Some(name)).into_iter().flatten().map(|&callee| (callee, stage)));
        }
    }
    stages
}

/// Whether any op inside takes a value of such a type.
fn has<'c>(op: OpRef<'c>, is_wanted: fn(Shape<'c>) -> bool) -> bool {
    ir::descendants(op).any(|(inner, _)| inner.operands().any(|value| is_wanted(Shape(value.r#type()))))
}

fn is_bf16(shape: Shape) -> bool {
    shape.element().is_bf16() || shim::is_aggregate_of_bf16(shape.0)
}

/// Copies each `truepow.*` attribute to the arithmetic inside its op, so that it outlives inlining, fusion and outlining.
pub fn push_attributes_down(anchor: OpRef) {
    let holders: Vec<_> =
        ir::descendants(anchor).map(|(op, _)| op).filter(|op| op.region_count() > 0).collect();
    let is_arithmetic = |op: &OpRef| {
        op.region_count() == 0
            && op.operand_count() > 0
            && ["arith", "math", "llvm", "func"].contains(&ir::dialect(*op))
    };
    // The innermost comes first, and wins.
    for (holder, name) in holders.into_iter().rev().flat_map(|holder| ATTRIBUTES.map(|name| (holder, name))) {
        let Ok(outer) = holder.attribute(name) else { continue };
        for op in ir::descendants(holder).map(|(op, _)| op).filter(is_arithmetic) {
            match ir::string(outer).zip(ir::text(op, name)) {
                Some((outer, inner)) if name == "truepow.denormals" => {
                    ir::set_attribute(op, name, Vocabulary::of(op).attribute(format!("\"{outer},{inner}\"")))
                }
                _ if op.has_attribute(name) => {}
                _ => ir::set_attribute(op, name, outer),
            }
        }
    }
}
