//! `truepow compile`: from MLIR to PTX, in process.

mod libdevice;
mod prepare;
mod stores;

use super::{
    Arch,
    driver::{self, Launch, Signature},
    guarded, llvm, toolkit,
};
use crate::{
    error::{Diagnostic, Error, Severity},
    files::Source,
    graph::Ptx,
    mlir::{
        ir,
        session::{self, Listener},
    },
    options::{Options, TargetChoice},
};
use inkwell::{
    OptimizationLevel,
    attributes::{Attribute, AttributeLoc},
    context::Context,
    llvm_sys::{core as c, prelude::LLVMDiagnosticInfoRef},
    module::Module,
    targets::{CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetMachine, TargetTriple},
    values::AsValueRef,
};
use std::{
    ffi::{CStr, c_void},
    path::PathBuf,
    sync::Once,
};

/// The generic intrinsics for which NVPTX has no exact instruction.
const LIBM: &str = "sin cos sincos tan asin acos atan atan2 sinh cosh tanh log log2 log10 exp exp2 exp10 pow powi ldexp frexp modf";

/// What [`compile`] makes, and for which GPU.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(about = None, long_about = None)]
pub struct CompileOptions {
    /// The GPU architecture
    #[arg(long, default_value_t)]
    pub arch: Arch,
    /// The stage at which to stop
    #[arg(long, value_enum, default_value_t)]
    pub emit: Emit,
    /// libdevice.10.bc, for math ops that are not truepow's [default: from CUDA_HOME or NVIDIA's pip wheel]
    #[arg(long, value_name = "FILE")]
    pub libdevice: Option<PathBuf>,
    /// The options of the pass. Its target is NVPTX unless they say `portable`.
    #[command(flatten)]
    pub pass: Options,
}

/// A stage of compilation.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, clap::ValueEnum)]
pub enum Emit {
    /// MLIR, just after the pass
    Mlir,
    /// Optimised LLVM IR
    Llvm,
    /// PTX
    #[default]
    Ptx,
    /// Machine code, from ptxas
    Cubin,
}

/// What [`compile`] gives.
#[derive(Clone, Debug)]
pub struct Compiled {
    /// UTF-8 text, but for a cubin.
    pub output: Vec<u8>,
    /// Warnings and remarks.
    pub diagnostics: Vec<Diagnostic>,
}

/// Compiles the kernels of every `gpu.module`, and plain functions as device functions.
///
/// ```
/// use truepow::{CompileOptions, Source};
///
/// let text = "func.func @f(%x: f32, %y: f32) -> f32 { %r = math.powf %x, %y : f32  return %r : f32 }";
/// let options = CompileOptions { arch: "sm_80".parse()?, ..CompileOptions::default() };
/// let ptx = String::from_utf8(truepow::compile(&Source::new("pow.mlir", text)?, &options)?.output)?;
/// assert!(ptx.contains(".target sm_80") && !ptx.contains("__nv_"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn compile(source: &Source, options: &CompileOptions) -> Result<Compiled, Error> {
    Job { source: source.clone(), options: options.clone(), entry: None }.run().map(|(compiled, _)| compiled)
}

/// Compiles a module with a kernel, [`driver::NAME`], that applies one of its functions to arrays.
pub fn compile_elementwise(
    source: &Source,
    entry: &str,
    options: &CompileOptions,
) -> Result<(Compiled, Signature), Error> {
    let (compiled, signature) =
        Job { source: source.clone(), options: options.clone(), entry: Some(entry.to_owned()) }.run()?;
    Ok((compiled, signature.expect("a driver was added")))
}

#[derive(Clone)]
struct Job {
    source: Source,
    options: CompileOptions,
    entry: Option<String>,
}

impl Job {
    fn run(self) -> Result<(Compiled, Option<Signature>), Error> {
        let job = self.clone();
        match guarded(move || job.compile()) {
            Err(Error::Rejected(diagnostics)) if diagnostics[0].location.is_none() => {
                let reason = diagnostics[0].message.clone();
                Err(guarded(move || self.find_unselectable(&reason))
                    .ok()
                    .flatten()
                    .unwrap_or(Error::Rejected(diagnostics)))
            }
            result => result,
        }
    }

    fn compile(&self) -> Result<(Compiled, Option<Signature>), Error> {
        let mlir = session::context();
        let listener = Listener::new(&mlir);
        let (mut module, signature) = self.rewritten(&listener)?;
        if self.options.emit == Emit::Mlir {
            let output = module.as_operation().to_string().into_bytes();
            return Ok((Compiled { output, diagnostics: listener.take() }, signature));
        }
        let callers = libdevice::Callers::record(ir::root(&module));
        prepare::lower(&listener, &mut module, "")?;

        let (mut errors, context, machine) = (Vec::<String>::new(), Context::create(), self.machine());
        // SAFETY: the vector outlives the context, and is not touched while LLVM runs.
        unsafe {
            c::LLVMContextSetDiagnosticHandler(context.raw(), Some(collect_errors), (&raw mut errors).cast())
        };
        let (code, renamings) = prepare::link(&listener, &module, &context, &machine)?;
        libdevice::link(&code, self.options.libdevice.as_deref(), |callee| {
            callers.find(ir::root(&module), callee)
        })?;
        mark_pure(&code);
        llvm::optimise(&code, &machine)?;
        let mut output = if self.options.emit == Emit::Llvm {
            code.print_to_string().to_bytes().to_vec()
        } else {
            let buffer = machine
                .write_to_memory_buffer(&code, FileType::Assembly)
                .map_err(|message| Error::at(None, message.to_string()))?;
            stores::narrow_explicitly(String::from_utf8_lossy(buffer.as_slice()).trim_end_matches('\0'))
                .into_bytes()
        };
        if let Some(reason) = errors.first() {
            return Err(Error::at(None, reason));
        }
        if self.options.emit == Emit::Cubin {
            output = toolkit::assemble(&output, self.options.arch)?;
        }
        let warn = |message| Diagnostic { severity: Severity::Warning, location: None, message };
        let diagnostics = listener.take().into_iter().chain(renamings.into_iter().map(warn)).collect();
        Ok((Compiled { output, diagnostics }, signature))
    }

    fn rewritten<'c>(
        &self,
        listener: &Listener<'c>,
    ) -> Result<(melior::ir::Module<'c>, Option<Signature>), Error> {
        let mut module = listener.parse(&self.source)?;
        let signature = self
            .entry
            .as_ref()
            .map(|entry| driver::add(listener, &mut module, entry, Launch::Gpu))
            .transpose()?;
        prepare::gather(listener, &mut module, self.options.arch)?;
        // MLIR's own tools compile each module alone.
        let library = (self.options.emit != Emit::Mlir)
            .then(|| prepare::add_module(ir::root(&module), prepare::LIBRARY));
        let target = if self.options.pass.target == TargetChoice::Portable {
            TargetChoice::Portable
        } else {
            TargetChoice::Nvptx
        };
        let options = Options { target, ..self.options.pass.clone() };
        llvm::rewrite(listener, ir::root(&module), library, &options, |format| format.bits() < 16)?;
        Ok((module, signature))
    }

    fn machine(&self) -> TargetMachine {
        static INITIALISE: Once = Once::new();
        INITIALISE.call_once(|| Target::initialize_nvptx(&InitializationConfig::default()));
        let (triple, arch) = (TargetTriple::create("nvptx64-nvidia-cuda"), self.options.arch);
        let machine = Target::from_triple(&triple).ok().and_then(|target| {
            target.create_target_machine(
                &triple,
                &arch.to_string(),
                &arch.features(),
                OptimizationLevel::Default,
                RelocMode::Default,
                CodeModel::Default,
            )
        });
        machine.expect("LLVM has the NVPTX target")
    }

    /// Finds the intrinsic that LLVM's message is about, by lowering again with debug locations.
    fn find_unselectable(&self, reason: &str) -> Result<Option<Error>, Error> {
        if !["Cannot select", "no libcall", "Undefined external symbol"]
            .iter()
            .any(|sign| reason.contains(sign))
        {
            return Ok(None);
        }
        let (mlir, context) = (session::context(), Context::create());
        let listener = Listener::new(&mlir);
        let (mut module, _) = self.rewritten(&listener)?;
        prepare::lower(&listener, &mut module, ",ensure-debug-info-scope-on-llvm-func")?;
        let (code, _) = prepare::link(&listener, &module, &context, &self.machine())?;
        let first_line = reason.lines().next().unwrap_or_default();
        let words: Vec<_> =
            first_line.split(|letter: char| !letter.is_alphanumeric() && letter != '.').collect();
        // LLVM names a target's own intrinsic, but not one that it would have left to libm.
        let is_named = |name: &str| match words.iter().find(|word| word.starts_with("llvm.")) {
            Some(word) => name.starts_with(word),
            None => name.split('.').nth(1).is_some_and(|stem| LIBM.split(' ').any(|known| known == stem)),
        };
        let culprit = llvm::calls(&code).find_map(|call| {
            let name = call.get_called_fn_value()?.get_name().to_string_lossy().into_owned();
            // SAFETY: the call is an instruction.
            let (line, column) = unsafe {
                (c::LLVMGetDebugLocLine(call.as_value_ref()), c::LLVMGetDebugLocColumn(call.as_value_ref()))
            };
            (name.starts_with("llvm.") && is_named(&name))
                .then(|| (name, Some(format!("{}:{line}:{column}", self.source.name))))
        });
        let (name, location) = culprit.unwrap_or((format!("an op ({first_line})"), None));
        Ok(Some(Error::at(location, format!("NVPTX cannot select {name} for {}", self.options.arch))))
    }
}

/// MLIR cannot say that inline assembly is pure, and without that LLVM moves no load or store across it.
fn mark_pure(module: &Module) {
    let pure = ["memory", "nounwind", "willreturn"]
        .map(|name| module.get_context().create_enum_attribute(Attribute::get_named_enum_kind_id(name), 0));
    for call in llvm::calls(module) {
        let (callee, mut length) = (llvm::callee(call).as_value_ref(), 0);
        // SAFETY: the text is read only from inline assembly, which owns that many bytes of it.
        let is_ours = unsafe {
            !c::LLVMIsAInlineAsm(callee).is_null() && {
                let text = c::LLVMGetInlineAsmAsmString(callee, &mut length);
                std::slice::from_raw_parts(text.cast::<u8>(), length).ends_with(Ptx::MARK.as_bytes())
            }
        };
        if is_ours {
            pure.iter().for_each(|&attribute| call.add_attribute(AttributeLoc::Function, attribute));
        }
    }
}

/// Without a handler, LLVM exits on an error.
extern "C" fn collect_errors(diagnostic: LLVMDiagnosticInfoRef, errors: *mut c_void) {
    // SAFETY: LLVM passes a live diagnostic and the pointer given with this handler, and the description is ours to free.
    unsafe {
        if c::LLVMGetDiagInfoSeverity(diagnostic) == inkwell::llvm_sys::LLVMDiagnosticSeverity::LLVMDSError {
            let description = c::LLVMGetDiagInfoDescription(diagnostic);
            (*errors.cast::<Vec<String>>())
                .push(CStr::from_ptr(description).to_string_lossy().trim().to_owned());
            c::LLVMDisposeMessage(description);
        }
    }
}
