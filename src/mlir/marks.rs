//! Reads what a host has marked on its functions and modules: the target, flushing, and strict arithmetic.

use super::{
    ir::{self, OpRef},
    shim::{self, GpuTarget},
};
use crate::{names::TARGET_KEYS, policy::Place, targets::Target};
use melior::ir::{Attribute, operation::OperationLike};

/// Adds what an op's marks say of the code inside it.
pub fn apply(op: OpRef, place: &mut Place) {
    place.read_denormal_modes(|key| function_attribute(op, key));
    if ir::is_module(op) {
        let targets = gpu_targets(op);
        place.flushes_single |= shim::reflects_flushing(op) || targets.iter().any(|target| target.flushes);
        place.is_spirv |= targets.iter().any(|target| target.is_spirv);
    }
    place.is_spirv |= op.has_attribute("spirv.target_env") || op.has_attribute("spirv.entry_point_abi");
}

/// The instructions that all of a module's targets have, if they are all NVVM's.
pub fn nvvm_target(op: OpRef) -> Option<Target> {
    let target = |target: GpuTarget| Some(Target::for_chip(&target.nvvm_chip?).unwrap_or(Target::ANY_NVPTX));
    let targets: Vec<_> = gpu_targets(op).into_iter().map(target).collect::<Option<_>>()?;
    targets.into_iter().reduce(|a, b| if a == b { a } else { Target::ANY_NVPTX })
}

/// Whether a function may change the rounding mode, or test the exception flags.
pub fn is_strict(function: OpRef) -> bool {
    passthrough(function).any(|entry| ir::string(entry) == Some("strictfp"))
}

/// The attributes that give another function the same instructions, and so the same way to pass vectors.
pub fn instruction_set(function: OpRef) -> Vec<(&'static str, String)> {
    let is_target = |&entry: &Attribute| pair(entry).is_some_and(|(key, _)| TARGET_KEYS.contains(&key));
    let passed: Vec<_> = passthrough(function).filter(is_target).map(|entry| entry.to_string()).collect();
    let typed = ["target_cpu", "target_features"]
        .into_iter()
        .filter_map(|name| Some((name, llvm_attribute(function, name)?.to_string())));
    typed.chain((!passed.is_empty()).then(|| ("passthrough", format!("[{}]", passed.join(", "))))).collect()
}

fn gpu_targets(op: OpRef) -> Vec<GpuTarget> {
    let targets = op.attribute("targets").ok().filter(|_| ir::name(op) == "gpu.module");
    targets.into_iter().flat_map(ir::elements).map(shim::gpu_target).collect()
}

/// The value of an LLVM function attribute, which MLIR has under a name of its own or in `passthrough`.
fn function_attribute<'c>(op: OpRef<'c>, key: &str) -> Option<&'c str> {
    let passed = || passthrough(op).filter_map(pair).find(|&(known, _)| known == key).map(|(_, value)| value);
    llvm_attribute(op, &key.replace('-', "_")).and_then(ir::string).or_else(passed)
}

/// A function that is not yet LLVM's may carry the attribute with the dialect's prefix.
fn llvm_attribute<'c>(op: OpRef<'c>, name: &str) -> Option<Attribute<'c>> {
    op.attribute(name).or_else(|_| op.attribute(&format!("llvm.{name}"))).ok()
}

fn passthrough(op: OpRef) -> impl Iterator<Item = Attribute> {
    llvm_attribute(op, "passthrough").into_iter().flat_map(ir::elements)
}

fn pair<'c>(entry: Attribute<'c>) -> Option<(&'c str, &'c str)> {
    let [key, value] = ir::elements(entry)[..] else { return None };
    ir::string(key).zip(ir::string(value))
}
