//! The steps that the two back ends share: from upstream dialects to optimised LLVM IR.

use crate::{
    Family, Format, Options,
    error::Error,
    files::Source,
    mlir::{
        foreign,
        ir::{self, OpRef},
        pass::{self, BackEnd},
        session::Session,
        shim, widening,
    },
};
use inkwell::{
    context::Context, memory_buffer::MemoryBuffer, module::Module, passes::PassBuilderOptions,
    support::LLVMString, targets::TargetMachine,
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
        let step = foreign::first_step(ir::dialect(op)).filter(|_| ir::dialect(op) != "vector");
        let advice =
            step.unwrap_or("convert it to the arith, scf, vector, memref, gpu or llvm dialect first");
        let error = Error::at(
            shim::position(op.location()),
            format!("{} cannot be lowered for this target; {advice}", ir::name(op)),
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

/// Reads and verifies LLVM IR, as text or bitcode.
pub fn parse<'l>(source: &Source, context: &'l Context) -> Result<Module<'l>, Error> {
    let refuse = |message: LLVMString| {
        let message = message.to_string();
        let (location, message) = message.split_once(": error: ").unwrap_or((&source.name, &message));
        Error::at(Some(location.into()), message.lines().next().unwrap_or_default())
    };
    let buffer = MemoryBuffer::create_from_memory_range_copy(&source.bytes, &source.name);
    let module = context.create_module_from_ir(buffer).map_err(refuse)?;
    module.verify().map_err(refuse)?;
    Ok(module)
}

pub fn optimise(module: &Module, machine: &TargetMachine) -> Result<(), Error> {
    run(module, machine, "default<O2>")
}

pub fn run(module: &Module, machine: &TargetMachine, passes: &str) -> Result<(), Error> {
    module
        .run_passes(passes, machine, PassBuilderOptions::create())
        .map_err(|message| Error::at(None, message.to_string()))
}
