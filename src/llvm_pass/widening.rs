//! Moves arithmetic on bf16 to a wider type, so that its narrowing is a cast that the pass can take.

use super::ir::Value;
use crate::{Format, graph::Type};
use inkwell::{
    builder::BuilderError,
    intrinsics::Intrinsic,
    llvm_sys::{LLVMOpcode, core as c},
    module::Module,
    types::BasicTypeEnum,
    values::{AsValueRef, InstructionOpcode, InstructionValue},
};

/// Whether LLVM computes an instruction in f32 and narrows it to a bf16, which may be subnormal.
pub fn narrows_to_bf16(instruction: Value) -> bool {
    use LLVMOpcode::*;
    let is_elementwise = || {
        let operands = instruction.operands();
        !operands.is_empty() && operands.iter().all(|operand| operand.ty() == instruction.ty())
    };
    instruction.scalar() == Some(Type::Float(Format::BF16))
        && (matches!(instruction.opcode(), Some(LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFDiv | LLVMFRem))
            || intrinsic(instruction).is_some_and(|it| it.is_overloaded()) && is_elementwise())
}

/// Replaces such an instruction, and gives the new casts.
pub fn widen<'m>(module: &Module<'m>, old: Value<'m>) -> Result<Vec<Value<'m>>, BuilderError> {
    let (context, narrow) = (module.get_context(), old.basic().get_type());
    // An f32 would round the sum of an fma twice.
    let float = if old.operands().len() == 3 { context.f64_type() } else { context.f32_type() };
    let wide: BasicTypeEnum = match narrow {
        BasicTypeEnum::VectorType(vector) => float.vec_type(vector.get_size()).into(),
        BasicTypeEnum::ScalableVectorType(vector) => float.scalable_vec_type(vector.get_size()).into(),
        _ => float.into(),
    };
    // SAFETY: it is an instruction.
    let (builder, instruction) = (context.create_builder(), unsafe { InstructionValue::new(old.0) });
    builder.position_before(&instruction);
    let extend = |operand: Value<'m>| builder.build_cast(InstructionOpcode::FPExt, operand.basic(), wide, "");
    let operands: Vec<_> = old.operands().into_iter().map(extend).collect::<Result<_, _>>()?;
    let new = match intrinsic(old).and_then(|intrinsic| intrinsic.get_declaration(module, &[wide])) {
        Some(function) => {
            let arguments: Vec<_> = operands.iter().map(|&operand| operand.into()).collect();
            builder.build_call(function, &arguments, "")?.try_as_basic_value().unwrap_basic()
        }
        None => builder.build_binop(instruction.get_opcode(), operands[0], operands[1], "")?,
    };
    let result = builder.build_cast(InstructionOpcode::FPTrunc, new, narrow, "")?;
    // SAFETY: the two have one type, and the old one is not used again.
    unsafe { c::LLVMReplaceAllUsesWith(old.0, result.as_value_ref()) };
    instruction.erase_from_basic_block();
    Ok(operands.into_iter().chain([result]).map(Value::of).collect())
}

fn intrinsic(call: Value) -> Option<Intrinsic> {
    Intrinsic::find(call.callee()?.name())
}
