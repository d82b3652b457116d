//! The steps that the two back ends share: from upstream dialects to optimised LLVM IR.

use crate::{
    error::Error,
    format::Format,
    mlir::{
        ir::{self, Op},
        pass::{self, BackEnd},
        session::{Listener, position},
        widening,
    },
    options::{Family, Options},
};
use inkwell::{
    context::Context,
    module::Module,
    passes::PassBuilderOptions,
    targets::TargetMachine,
    values::{BasicValueEnum, CallSiteValue},
};
use melior::ir::operation::OperationLike;

/// Lowers what neither back end's own passes take.
pub const STRUCTURED_LOWERING: &str =
    "convert-vector-to-scf{full-unroll},expand-strided-metadata,lower-affine";

/// With rollback, MLIR would log a move of every later op for each branch in a block.
pub const BRANCH_LOWERING: &str = "convert-scf-to-cf{allow-pattern-rollback=false}";

/// Runs truepow where there is no host: on all of its ops, and on the casts that stock passes cannot lower.
/// Other arithmetic on the narrow formats is then moved to f32, which leaves more such casts.
pub fn rewrite<'c>(
    listener: &Listener,
    root: Op<'c>,
    library: Option<Op<'c>>,
    options: &Options,
    is_narrow: fn(Format) -> bool,
) -> Result<(), Error> {
    listener.check(pass::run(root, &options.without_host(), BackEnd::Own { library }))?;
    if widening::widen(root, is_narrow) {
        let ops = Some(vec![Family::Bf16, Family::E8m0]);
        let casts = Options { ops, target: options.target, fma: options.fma, ..Options::default() };
        // It has nothing new to say of the other ops.
        listener.quietly(|| pass::run(root, &casts, BackEnd::Own { library }))?;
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
        let error =
            Error::at(position(op.location()), format!("{} cannot be lowered for this target", ir::name(op)));
        return Err(listener.with_earlier(error));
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
