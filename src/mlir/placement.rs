//! What the ops around an op say: the options in force, the target, and which form may go there.

use super::{
    ir::{self, Op},
    shape::{Kind, Shape},
};
use crate::{
    graph::{Form, Target},
    options::{Options, TargetChoice, choose},
};
use melior::ir::{TypeLike, ValueLike, operation::OperationLike};

/// Longer vectors get the general form, because tables and PTX instructions go a lane at a time.
const MOST_LANES: usize = 64;

/// What holds inside an op.
#[derive(Clone)]
pub struct Surroundings<'c> {
    pub options: Options,
    pub skip: bool,
    target: Target,
    /// The module that takes helpers and tables, if the pass may change it.
    module: Option<Op<'c>>,
    is_gpu: bool,
    /// Whether some op around it has yet to be vectorised, or is unknown, so that only arith and math are safe.
    is_abstract: bool,
    /// Whether the function has bf16 values. On x86, LLVM flushes one that is live across a branch.
    has_bf16: bool,
}

/// Where and how a sequence is emitted.
#[derive(Clone, Copy)]
pub struct Placement<'c> {
    pub target: Target,
    pub form: Form,
    pub module: Option<Op<'c>>,
    pub is_gpu: bool,
    /// Whether fma and sqrt are LLVM's. Math's would become libdevice calls on a GPU.
    pub uses_llvm: bool,
}

impl<'c> Surroundings<'c> {
    /// What holds around the anchor of the pass.
    pub fn around(anchor: Op<'c>, options: &Options) -> Result<Self, (Op<'c>, String)> {
        let target = if options.target == TargetChoice::Nvptx { Target::ANY_NVPTX } else { Target::Portable };
        let outermost = Self {
            options: options.clone(),
            skip: false,
            target,
            module: None,
            is_gpu: false,
            is_abstract: false,
            has_bf16: false,
        };
        let outer: Vec<_> = ir::ancestry(anchor).skip(1).collect();
        let around = outer
            .into_iter()
            .rev()
            .try_fold(outermost, |around, op| around.inside(op).map_err(|error| (op, error)))?;
        // Other threads may be at work on the anchor's siblings, so the modules around it are out of bounds.
        Ok(Self { module: None, ..around })
    }

    /// These surroundings, with an op's own `truepow.*` attributes.
    pub fn at(&self, op: Op<'c>) -> Result<Self, String> {
        let mut here = self.clone();
        for (name, value) in
            (0..op.discardable_attribute_count()).flat_map(|index| op.discardable_attribute_at(index))
        {
            let Some(name) = Some(ir::identifier(name)).filter(|name| name.starts_with("truepow.")) else {
                continue;
            };
            let text = || ir::text(op, name).ok_or_else(|| format!("{name} must be a string"));
            let explain = |error| format!("{name}: {error}");
            match (name, value.to_string().as_str()) {
                ("truepow.accuracy", _) => {
                    here.options.accuracy = Some(choose("accuracy", text()?).map_err(explain)?)
                }
                ("truepow.denormals", _) => {
                    here.options.denormals.override_with(text()?.parse().map_err(explain)?)
                }
                ("truepow.skip", flag @ ("unit" | "true" | "false")) => here.skip = flag != "false",
                ("truepow.skip", _) => return Err("truepow.skip must be a unit or a bool".into()),
                _ => {
                    return Err(format!(
                        "unknown attribute {name}; the valid ones are truepow.accuracy, truepow.denormals, truepow.skip"
                    ));
                }
            }
        }
        Ok(here)
    }

    /// What holds in an op's regions.
    pub fn inside(&self, op: Op<'c>) -> Result<Self, String> {
        let mut inner = self.at(op)?;
        match ir::name(op) {
            "builtin.module" => inner.module = Some(op),
            "gpu.module" => (inner.module, inner.is_gpu) = (Some(op), true),
            // Its body is still to be moved to a module of its own.
            "gpu.launch" => (inner.module, inner.is_gpu) = (None, true),
            "memref.alloca_scope" | "gpu.func" => {}
            _ => {
                inner.is_abstract |=
                    !matches!(ir::dialect(op), "func" | "llvm" | "scf" | "affine" | "omp" | "async")
            }
        }
        if matches!(ir::name(op), "func.func" | "llvm.func") {
            let is_bf16 = |value: ir::Value| Shape(value.r#type()).element().is_bf16();
            inner.has_bf16 = ir::descendants(op).any(|(inner, _)| inner.operands().any(is_bf16));
        }
        if let Some(target) = nvvm_target(op).filter(|_| self.options.target != TargetChoice::Portable) {
            inner.target = target;
        }
        Ok(inner)
    }

    pub fn placement(&self, shape: Shape<'c>) -> Placement<'c> {
        let (is_llvm_type, lanes, is_scalable) = match shape.kind() {
            Kind::Scalar => (true, 1, false),
            Kind::Vector { lanes, is_scalable, .. } => (true, lanes, is_scalable),
            Kind::Whole | Kind::Dynamic | Kind::Unranked => (false, 0, false),
        };
        let is_concrete = is_llvm_type && !self.is_abstract && lanes <= MOST_LANES;
        let target = if is_concrete && !is_scalable { self.target } else { Target::Portable };
        let is_gpu = self.is_gpu || self.target != Target::Portable;
        // A CPU reads a table a lane at a time, which pays only against f64's long polynomials, and for few lanes.
        let tables_pay = is_gpu || lanes <= if shape.element().is_f64() { 4 } else { 1 };
        let form = match self.options.tables.unwrap_or(tables_pay) {
            _ if !is_concrete || self.module.is_none() || self.has_bf16 && !is_gpu => Form::General,
            true if !is_scalable => Form::Tuned,
            _ => Form::TableFree,
        };
        Placement {
            target,
            form,
            module: self.module,
            is_gpu,
            uses_llvm: is_llvm_type && (is_gpu || !self.is_abstract),
        }
    }
}

/// The instructions that all of a module's targets have, if they are all NVVM's.
fn nvvm_target(op: Op) -> Option<Target> {
    let targets = op.attribute("targets").ok().filter(|_| ir::name(op) == "gpu.module")?.to_string();
    let target = |text: &str| {
        let chip = text
            .strip_prefix("nvvm.target")?
            .split_once("chip = \"")
            .and_then(|(_, rest)| rest.split('"').next());
        Some(chip.and_then(Target::for_chip).unwrap_or(Target::ANY_NVPTX))
    };
    let targets: Vec<_> = targets.split('#').skip(1).map(target).collect::<Option<_>>()?;
    targets.into_iter().reduce(|a, b| if a == b { a } else { Target::ANY_NVPTX })
}
