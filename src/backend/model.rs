//! Lets this machine run code that was rewritten for NVPTX, with the bits that a GPU gives.

use super::nvptx::selection::is_left_to_libm;
use crate::{
    error::Error,
    graph::{Approximation, Instruction, Setup},
    llvm_pass::ir::{self, Value},
    policy::Place,
    targets::INSTRUCTIONS,
};
use inkwell::{
    AddressSpace,
    builder::{Builder, BuilderError},
    context::Context,
    llvm_sys::core as c,
    module::Module,
    values::{AsValueRef, BasicValueEnum, InstructionValue},
};

/// What a program on arrays calls beside its arithmetic.
const RUNTIME: [&str; 4] = ["malloc", "free", "puts", "abort"];

/// Replaces each of NVPTX's instructions, or names what the model lacks.
pub fn apply<'l>(module: &Module<'l>, context: &'l Context) -> Result<(), Error> {
    let refuse =
        |what: String| Err(Error::at(None, format!("the model cannot give a GPU's bits for {what}")));
    for function in module.get_functions().map(Value::of) {
        let mut place = Place::default();
        place.read_denormal_modes(|key| function.attribute(key));
        if place.flushes_single || place.flushes_others {
            return refuse(format!("@{}, which is marked as flushing", function.name()));
        }
    }
    let builder = context.create_builder();
    for instruction in ir::instructions(module).collect::<Vec<_>>() {
        let old = Value::of(instruction);
        builder.position_before(&instruction);
        let callee = old.callee().filter(|callee| !callee.is_defined()).map(Value::name);
        let operands: Vec<_> = old
            .operands()
            .into_iter()
            .filter(|_| callee.is_some() || old.assembly().is_some())
            .map(Value::basic)
            .collect();
        let float = |index: usize| operands[index].into_float_value();
        let new: BasicValueEnum = match (old.assembly(), callee.unwrap_or_default()) {
            (Some(text), _) => {
                let is_it = |known: &&Instruction| {
                    old.scalar().is_some_and(|ty| known.text(ty) + Instruction::MARK == text)
                };
                let Some(known) = INSTRUCTIONS.iter().find(is_it) else {
                    return refuse(format!("the assembly `{text}`"));
                };
                call_model(&builder, context, known, instruction, &operands)
            }
            (_, "llvm.nvvm.add.rn.f" | "llvm.nvvm.add.rn.d") => {
                builder.build_float_add(float(0), float(1), "").map(Into::into)
            }
            (_, "llvm.nvvm.mul.rn.f" | "llvm.nvvm.mul.rn.d") => {
                builder.build_float_mul(float(0), float(1), "").map(Into::into)
            }
            // The grid has one block.
            (_, "llvm.nvvm.read.ptx.sreg.nctaid.x") => Ok(context.i32_type().const_int(1, false).into()),
            (_, "llvm.nvvm.read.ptx.sreg.ctaid.x") => Ok(context.i32_type().const_zero().into()),
            (_, name) if callee.is_some() && !is_exact(name) => {
                return refuse(format!("{name}, which is not truepow's"));
            }
            _ if old.may_round_otherwise() => {
                return refuse("arithmetic with fast-math flags, which a GPU's compiler may fuse".into());
            }
            _ => continue,
        }
        .expect("the builder has a position");
        // SAFETY: the two have one type, and the old one is not used again.
        unsafe { c::LLVMReplaceAllUsesWith(old.0, new.as_value_ref()) };
        instruction.erase_from_basic_block();
    }
    Ok(())
}

/// Whether a function that the module only declares gives the same on any machine.
fn is_exact(name: &str) -> bool {
    match name.strip_prefix("llvm.").and_then(|name| name.split('.').next()) {
        Some(stem) => !is_left_to_libm(stem) && !["nvvm", "fmuladd", "exp2", "powi"].contains(&stem),
        None => RUNTIME.contains(&name),
    }
}

fn call_model<'l>(
    builder: &Builder<'l>,
    context: &'l Context,
    instruction: &'static Instruction,
    call: InstructionValue<'l>,
    operands: &[BasicValueEnum<'l>],
) -> Result<BasicValueEnum<'l>, BuilderError> {
    let word = context.i64_type();
    let holder = |value: Value| {
        let bits =
            value.scalar().and_then(|ty| ty.bits().try_into().ok()).expect("an instruction is on numbers");
        context.custom_width_int_type(bits).expect("a width that LLVM has")
    };
    let is_double = operands[0].get_type() == context.f64_type().into();
    let mut arguments = vec![
        word.const_int(std::ptr::from_ref(instruction) as u64, false),
        word.const_int(is_double.into(), false),
    ];
    for &operand in operands {
        let bits = builder.build_bit_cast(operand, holder(Value::of(operand)), "")?.into_int_value();
        arguments.push(builder.build_int_z_extend_or_bit_cast(bits, word, "")?);
    }
    arguments.resize(5, word.const_zero());
    let address = word
        .const_int(run as *const () as u64, false)
        .const_to_pointer(context.ptr_type(AddressSpace::default()));
    let arguments: Vec<_> = arguments.into_iter().map(Into::into).collect();
    let bits =
        builder.build_indirect_call(word.fn_type(&[word.into(); 5], false), address, &arguments, "")?;
    let bits = bits.try_as_basic_value().unwrap_basic().into_int_value();
    let bits = builder.build_int_truncate_or_bit_cast(bits, holder(Value::of(call)), "")?;
    builder.build_bit_cast(bits, Value::of(call).basic().get_type(), "")
}

extern "C" fn run(instruction: &Instruction, is_double: u64, a: u64, b: u64, c: u64) -> u64 {
    let (setup, mut result) =
        (Setup { is_double: is_double != 0, approximation: Approximation::Hardware }, [0]);
    (instruction.model)(setup, [&[a], &[b], &[c]], &mut result);
    result[0]
}
