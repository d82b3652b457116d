//! The steps that the two back ends share: from upstream dialects to optimised LLVM IR.

use crate::{
    Family, Format, Options,
    error::Error,
    mlir::{
        ir::{self, OpRef},
        pass::{self, BackEnd},
        session::Session,
        shim, widening,
    },
};
use inkwell::{
    context::Context,
    module::Module,
    passes::PassBuilderOptions,
    targets::TargetMachine,
    values::{BasicValueEnum, CallSiteValue, InstructionValue},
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
    session: &Session,
    root: OpRef<'c>,
    library: Option<OpRef<'c>>,
    options: &Options,
    is_narrow: fn(Format) -> bool,
) -> Result<(), Error> {
    session.listener.check(pass::run(root, &options.without_host(), BackEnd::Own { library }))?;
    if widening::widen(root, is_narrow) {
        let ops = Some(vec![Family::Bf16, Family::E8m0]);
        let casts = Options { ops, target: options.target, fma: options.fma, ..Options::default() };
        // It has nothing new to say of the other ops.
        session.listener.quietly(|| pass::run(root, &casts, BackEnd::Own { library }))?;
    }
    Ok(())
}

/// Whether any op inside belongs to one of these dialects.
pub fn uses(root: OpRef, dialects: &[&str]) -> bool {
    ir::descendants(root).any(|(op, _)| dialects.contains(&ir::dialect(op)))
}

/// Translates a lowered module.
pub fn translate<'l>(session: &Session, module: OpRef, context: &'l Context) -> Result<Module<'l>, Error> {
    // A cast that is left over only says that some other op was.
    let is_left_over = |&op: &OpRef| !matches!(ir::dialect(op), "llvm" | "nvvm" | "builtin") && op != module;
    if let Some(op) = ir::descendants(module).map(|(op, _)| op).find(is_left_over) {
        let error = Error::at(
            shim::position(op.location()),
            format!("{} cannot be lowered for this target", ir::name(op)),
        );
        return Err(session.listener.with_earlier(error));
    }
    // SAFETY: the op and the context are alive.
    let raw = unsafe { mlir_sys::mlirTranslateModuleToLLVMIR(module.to_raw(), context.raw().cast()) };
    session.listener.check(!raw.is_null())?;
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

/// Every instruction of a module.
pub fn instructions<'l>(module: &Module<'l>) -> impl Iterator<Item = InstructionValue<'l>> {
    let blocks = module.get_functions().flat_map(|function| function.get_basic_blocks());
    blocks.flat_map(|block| block.get_instructions())
}

/// The function or the inline assembly that a call calls.
pub fn callee(call: CallSiteValue) -> BasicValueEnum {
    use inkwell::values::AsValueRef;
    // SAFETY: the value is a call, and what it calls is a pointer.
    unsafe { BasicValueEnum::new(inkwell::llvm_sys::core::LLVMGetCalledValue(call.as_value_ref())) }
}

/// `file:line:column`, if an instruction has a debug location.
pub fn position(instruction: InstructionValue) -> Option<String> {
    use inkwell::{llvm_sys::core as c, values::AsValueRef};
    let (value, mut length) = (instruction.as_value_ref(), 0);
    // SAFETY: the value is an instruction, and a name that is there has that many bytes.
    unsafe {
        let text = |data: *const std::ffi::c_char, length: u32| {
            String::from_utf8_lossy(ir::bytes(mlir_sys::MlirStringRef { data, length: length as usize }))
                .into_owned()
        };
        let folder = text(c::LLVMGetDebugLocDirectory(value, &mut length), length);
        let file = Some(text(c::LLVMGetDebugLocFilename(value, &mut length), length))
            .filter(|file| !file.is_empty())?;
        let name = std::path::Path::new(&folder).join(file).display().to_string();
        Some(format!("{name}:{}:{}", c::LLVMGetDebugLocLine(value), c::LLVMGetDebugLocColumn(value)))
    }
}
