//! Turns a module with a driver into machine code in this process.

use super::{driver, llvm, model};
use crate::{
    Format, Options, TargetChoice,
    error::Error,
    mlir::{ir, session::Session},
    plan::convert,
};
use inkwell::{
    OptimizationLevel,
    attributes::{Attribute, AttributeLoc},
    context::Context,
    execution_engine::ExecutionEngine,
    module::{Linkage, Module},
    targets::{CodeModel, InitializationConfig, RelocMode, Target, TargetMachine},
    values::FunctionValue,
};
use std::{ffi::c_void, sync::Once};

/// The engine is dropped before the context that it borrows.
pub struct Jit {
    /// The address of [`driver::KERNEL`].
    pub driver: usize,
    _engine: ExecutionEngine<'static>,
    _context: Box<Context>,
}

// SAFETY: nothing else refers to the engine or the context, and they are only ever dropped.
unsafe impl Send for Jit {}
// SAFETY: as above.
unsafe impl Sync for Jit {}

/// Whose results the code gives.
#[derive(Clone, Copy, PartialEq)]
pub enum Results {
    /// This machine's, from the portable sequences.
    Own,
    /// An NVIDIA GPU's.
    Modelled,
}

/// Runs truepow for this machine.
pub fn rewrite(
    session: &Session,
    module: &melior::ir::Module,
    options: &Options,
    results: Results,
) -> Result<(), Error> {
    let target = match (results, options.target) {
        (Results::Own, TargetChoice::Nvptx) => {
            return Err(Error::at(None, "target=nvptx cannot run on the CPU, but for its model"));
        }
        (Results::Modelled, TargetChoice::Portable) => {
            return Err(Error::at(None, "the model is that of target=nvptx"));
        }
        (Results::Modelled, _) => TargetChoice::Nvptx,
        (Results::Own, target) => target,
    };
    let options = &Options { target, ..options.clone() };
    // LLVM's own bf16 arithmetic would call a library that may be missing, or flush.
    llvm::rewrite(session, ir::root(module), None, options, |format| {
        format.bits() < 16 || format == Format::BF16
    })
}

/// Lowers a rewritten module to the LLVM dialect.
pub fn lower(session: &Session, module: &mut melior::ir::Module) -> Result<(), Error> {
    let lowering = "convert-vector-to-llvm,convert-math-to-llvm,convert-math-to-libm,convert-to-llvm,reconcile-unrealized-casts";
    session.run(module, &format!("{},{},{lowering}", llvm::STRUCTURED_LOWERING, llvm::BRANCH_LOWERING))
}

impl Jit {
    /// Compiles a lowered module.
    pub fn new(session: &Session, module: &melior::ir::Module, results: Results) -> Result<Self, Error> {
        let context = Box::new(Context::create());
        // SAFETY: the box keeps the context in place, and `Jit` drops it last.
        let lasting = unsafe { std::mem::transmute::<&Context, &'static Context>(&context) };
        let code = llvm::translate(session, ir::root(module), lasting)?;
        if results == Results::Modelled {
            model::apply(&code, lasting)?;
        }
        optimise(&code)?;
        let failed = |message: String| Error::at(None, format!("cannot compile for this machine: {message}"));
        let engine = code
            .create_jit_execution_engine(OptimizationLevel::Default)
            .map_err(|error| failed(error.to_string()))?;
        let driver =
            engine.get_function_address(driver::KERNEL).map_err(|error| failed(error.to_string()))?;
        drop(code);
        Ok(Self { driver, _engine: engine, _context: context })
    }
}

fn optimise(module: &Module) -> Result<(), Error> {
    static INITIALISE: Once = Once::new();
    INITIALISE.call_once(|| {
        Target::initialize_native(&InitializationConfig::default()).expect("LLVM has the host's target");
        inkwell::support::load_visible_symbols();
        for (name, function) in
            [(c"__truncsfbf2", single_to_bf16 as *mut c_void), (c"__truncdfbf2", double_to_bf16 as _)]
        {
            // SAFETY: LLVM copies the name, and the function has the signature that the name stands for.
            unsafe { inkwell::llvm_sys::support::LLVMAddSymbol(name.as_ptr(), function) };
        }
    });
    let (cpu, mut features) =
        (TargetMachine::get_host_cpu_name().to_string(), TargetMachine::get_host_cpu_features().to_string());
    // With these, LLVM flushes a bf16 that is live across any branch.
    if cfg!(target_arch = "x86_64") {
        features += ",-avx512bf16,-avxneconvert";
    }
    let triple = TargetMachine::get_default_triple();
    let machine = Target::from_triple(&triple).ok().and_then(|target| {
        target.create_target_machine(
            &triple,
            &cpu,
            &features,
            OptimizationLevel::Default,
            RelocMode::Default,
            CodeModel::JITDefault,
        )
    });
    let machine = machine.expect("LLVM has the host's target");
    inline_into_driver(module);
    // The JIT makes a target machine of its own, which learns the CPU from each function.
    for function in module.get_functions() {
        for (name, value) in [("target-cpu", &cpu), ("target-features", &features)] {
            function.add_attribute(
                AttributeLoc::Function,
                module.get_context().create_string_attribute(name, value),
            );
        }
    }
    llvm::set_target(module, &machine);
    llvm::optimise(module, &machine)?;
    // The JIT would call a missing function at address zero.
    let names = module
        .get_functions()
        .filter(|function| function.count_basic_blocks() == 0 && function.get_intrinsic_id() == 0);
    let mut names = names.map(|function| function.get_name().to_string_lossy().into_owned());
    match names.find(|name| inkwell::support::search_for_address_of_symbol(name).is_none()) {
        Some(name) => Err(Error::at(None, format!("@{name} is called, but not defined"))),
        None => Ok(()),
    }
}

/// Only the driver is called from outside, so the rest can be inlined into it, or dropped.
fn inline_into_driver(module: &Module) {
    let [always, never] = ["alwaysinline", "noinline"].map(Attribute::get_named_enum_kind_id);
    let is_inner = |function: &FunctionValue| {
        function.count_basic_blocks() > 0 && function.get_name().to_bytes() != driver::KERNEL.as_bytes()
    };
    for function in module.get_functions().filter(is_inner) {
        function.set_linkage(Linkage::Internal);
        if function.get_enum_attribute(AttributeLoc::Function, never).is_none() {
            function
                .add_attribute(AttributeLoc::Function, module.get_context().create_enum_attribute(always, 0));
        }
    }
}

/// LLVM calls these for a program's own bf16 values, and GCC 12's runtime lacks them. The result
/// travels in the low bits of a float register.
extern "C" fn single_to_bf16(value: f32) -> f32 {
    f32::from_bits(half::bf16::from_f32(value).to_bits().into())
}

extern "C" fn double_to_bf16(value: f64) -> f32 {
    f32::from_bits(convert(value.to_bits(), Format::F64, Format::BF16) as u32)
}
