//! Describes a function of LLVM IR to the policy.

use super::{
    ir::{self, Value},
    matching,
};
use crate::{Format, Options, TargetChoice, graph::Type, policy::Place, targets::Target};
use inkwell::{
    basic_block::BasicBlock,
    llvm_sys::LLVMOpcode,
    module::Module,
    values::{BasicMetadataValueEnum, FunctionValue, InstructionValue, Operand},
};

/// A loop of more blocks is seldom vectorised.
const MOST_BLOCKS: usize = 8;

/// What holds in all of a module's functions.
pub fn of_module(module: &Module, options: &Options) -> Place {
    let is_for = |prefix| module.get_triple().as_str().to_bytes().starts_with(prefix);
    let is_nvptx = is_for(b"nvptx") || options.target == TargetChoice::Nvptx;
    let has_own_instructions = is_nvptx && options.target != TargetChoice::Portable;
    Place {
        target: if has_own_instructions { Target::ANY_NVPTX } else { Target::Portable },
        is_gpu: is_nvptx || is_for(b"amdgcn"),
        is_spirv: is_for(b"spir"),
        takes_symbols: true,
        flushes_single: reflects_flushing(module),
        may_flush_caller: ir::instructions(module).any(takes_bf16),
        ..Place::default()
    }
}

pub fn of_function(mut place: Place, function: FunctionValue) -> Place {
    let attribute = |key: &str| Value::of(function).attribute(key);
    place.read_denormal_modes(attribute);
    place.has_bf16 = place.may_flush_caller
        && function.get_basic_block_iter().flat_map(|block| block.get_instructions()).any(takes_bf16);
    if place.target != Target::Portable {
        place.target = attribute("target-cpu").and_then(Target::for_chip).unwrap_or(place.target);
    }
    place
}

/// Whether a block is in a short loop that LLVM could vectorise, once truepow's calls are straight code.
pub fn may_be_vectorised(block: BasicBlock) -> bool {
    !block.get_parent().is_some_and(|function| may_lack_fma(Value::of(function)))
        && leads_to(block, block, &mut Vec::new())
}

/// Whether a function is for an x86 that need not have the instruction, so that each fma would be a call.
pub fn may_lack_fma(function: Value) -> bool {
    function
        .attribute("target-features")
        .is_some_and(|features| features.contains("+sse2") && !features.contains("+fma"))
}

/// Whether a short path with no other call leads from one block to another.
fn leads_to<'l>(from: BasicBlock<'l>, to: BasicBlock<'l>, seen: &mut Vec<BasicBlock<'l>>) -> bool {
    let is_other_call = |call: Value| {
        let is_intrinsic = call.callee().is_some_and(|callee| callee.name().starts_with("llvm."));
        call.opcode() == Some(LLVMOpcode::LLVMCall) && !is_intrinsic && matching::recognise(call).is_none()
    };
    if seen.len() == MOST_BLOCKS
        || seen.contains(&from)
        || from.get_instructions().map(Value::of).any(is_other_call)
    {
        return false;
    }
    seen.push(from);
    let successors = from.get_terminator().into_iter().flat_map(|branch| branch.get_operands().flatten());
    let successors: Vec<_> = successors.filter_map(Operand::block).collect();
    successors.contains(&to) || successors.into_iter().any(|next| leads_to(next, to, seen))
}

fn takes_bf16(instruction: InstructionValue) -> bool {
    Value::of(instruction)
        .operands()
        .iter()
        .any(|operand| operand.scalar() == Some(Type::Float(Format::BF16)))
}

/// Whether a module sets `nvvm-reflect-ftz`, which makes libdevice flush.
fn reflects_flushing(module: &Module) -> bool {
    let flag =
        module.get_flag("nvvm-reflect-ftz").and_then(|flag| flag.get_node_values()).unwrap_or_default();
    matches!(flag[..], [BasicMetadataValueEnum::IntValue(value)] if !value.is_null())
}
