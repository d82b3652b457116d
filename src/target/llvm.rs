//! The steps that the two back ends share: from upstream dialects to optimised LLVM IR.

use crate::{
    error::Error,
    format::Format,
    mlir::{
        ir::{self, Op},
        pass::{self, Casts},
        session::{Listener, position},
    },
    options::Options,
};
use inkwell::{
    context::Context,
    module::Module,
    passes::PassBuilderOptions,
    targets::TargetMachine,
    values::{BasicValueEnum, CallSiteValue},
};
use melior::ir::{ValueLike, operation::OperationLike};
use strum::VariantArray;

/// Lowers what neither back end's own passes take.
pub const STRUCTURED_LOWERING: &str =
    "convert-vector-to-scf{full-unroll},expand-strided-metadata,lower-affine";

/// With rollback, MLIR would log a move of every later op for each branch in a block.
pub const BRANCH_LOWERING: &str = "convert-scf-to-cf{allow-pattern-rollback=false}";

/// Runs truepow, on casts that stock passes cannot lower too. Other arithmetic on a format of up
/// to `emulated_bits` bits is first moved to f32, which leaves more casts.
pub fn rewrite<'c>(
    listener: &Listener<'c>,
    module: &mut melior::ir::Module<'c>,
    options: &Options,
    emulated_bits: u32,
) -> Result<(), Error> {
    listener.check(pass::run(ir::root(module), options, Casts::Unlowerable))?;
    // The stock pass does not know E4M3B11FNUZ.
    let names: Vec<_> = Format::VARIANTS
        .iter()
        .filter(|&&format| format.bits() <= emulated_bits && format != Format::E4M3B11FNUZ)
        .map(Format::to_string)
        .collect();
    let computes_narrowly = |op: Op| {
        let is_arithmetic =
            ir::name(op).starts_with("arith.") && ir::name(op).ends_with('f') && op.operand_count() == 2;
        is_arithmetic
            && names
                .iter()
                .any(|name| ir::operands(op)[0].r#type().to_string().trim_end_matches('>').ends_with(name))
    };
    if ir::descendants(ir::root(module)).any(|(op, _)| computes_narrowly(op)) {
        listener.run(
            module,
            &format!("arith-emulate-unsupported-floats{{source-types={} target-type=f32}}", names.join(",")),
        )?;
        listener.check(pass::run(
            ir::root(module),
            &Options { report: false, ..options.clone() },
            Casts::Unlowerable,
        ))?;
    }
    Ok(())
}

/// Whether any op inside belongs to one of these dialects.
pub fn uses(root: Op, dialects: &[&str]) -> bool {
    ir::descendants(root).any(|(op, _)| dialects.contains(&ir::dialect(op)))
}

/// Translates a lowered module.
pub fn translate<'l>(listener: &Listener, module: Op, context: &'l Context) -> Result<Module<'l>, Error> {
    // A cast that is left over only says that some other op was.
    let is_left_over = |&op: &Op| !matches!(ir::dialect(op), "llvm" | "nvvm" | "builtin") && op != module;
    if let Some(op) = ir::descendants(module).map(|(op, _)| op).find(is_left_over) {
        return Err(Error::at(
            position(op.location()),
            format!("{} cannot be lowered for this target", ir::name(op)),
        ));
    }
    // SAFETY: the op and the context are alive.
    let raw = unsafe { mlir_sys::mlirTranslateModuleToLLVMIR(module.to_raw(), context.raw().cast()) };
    listener.check(!raw.is_null())?;
    // SAFETY: the module is valid, and has no other owner.
    Ok(unsafe { Module::new(raw.cast()) })
}

pub fn set_target(module: &Module, machine: &TargetMachine) {
    module.set_triple(&machine.get_triple());
    module.set_data_layout(&machine.get_target_data().get_data_layout());
}

pub fn optimise(module: &Module, machine: &TargetMachine) -> Result<(), Error> {
    module
        .run_passes("default<O2>", machine, PassBuilderOptions::create())
        .map_err(|message| Error::at(None, message.to_string()))
}

/// Every call in a module.
pub fn calls<'l>(module: &Module<'l>) -> impl Iterator<Item = CallSiteValue<'l>> {
    let blocks = module.get_functions().flat_map(|function| function.get_basic_blocks());
    blocks.flat_map(|block| block.get_instructions()).filter_map(|instruction| instruction.try_into().ok())
}

/// The function or the inline assembly that a call calls.
pub fn callee(call: CallSiteValue) -> BasicValueEnum {
    use inkwell::values::AsValueRef;
    // SAFETY: the value is a call, and what it calls is a pointer.
    unsafe { BasicValueEnum::new(inkwell::llvm_sys::core::LLVMGetCalledValue(call.as_value_ref())) }
}
