//! `truepow compile`: from MLIR or LLVM IR to PTX, in process.

mod bitcode;
mod kernels;
mod libdevice;
mod names;
mod prepare;
pub(super) mod selection;
mod stores;

pub use bitcode::{export_bitcode, export_libdevice};

use super::{
    arrays,
    driver::{self, ElementTypes, Launch},
    llvm,
};
use crate::{
    Options, TargetChoice,
    arch::Arch,
    error::{Diagnostic, Error, Severity},
    files::Source,
    graph::Instruction,
    llvm_pass::{self, ir::Value},
    mlir::{
        ir,
        session::{self, Session},
        shim,
    },
    process::on_deep_stack,
    toolkit,
};
use inkwell::{
    OptimizationLevel,
    attributes::{Attribute, AttributeLoc},
    context::Context,
    llvm_sys::{core as c, prelude::LLVMDiagnosticInfoRef},
    module::Module,
    targets::{CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetMachine, TargetTriple},
    values::CallSiteValue,
};
use std::{
    borrow::Cow,
    collections::HashSet,
    ffi::{CStr, c_void},
    path::PathBuf,
    sync::Once,
};

/// What [`compile`] makes, and for which GPU.
///
/// Releases add fields, so end a literal with `..CompileOptions::default()`.
#[derive(Clone, Debug, Default)]
pub struct CompileOptions {
    /// The GPU architecture.
    pub arch: Arch,
    /// The stage at which to stop.
    pub emit: Emit,
    /// libdevice.10.bc, for math ops that are not truepow's. With none, [`toolkit::find`] looks for it.
    pub libdevice: Option<PathBuf>,
    /// The options of the pass. Its target is NVPTX unless they say `portable`.
    pub pass: Options,
}

/// A stage of compilation.
#[derive(
    Clone, Copy, Debug, Default, strum::Display, strum::EnumString, Eq, PartialEq, strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
pub enum Emit {
    /// MLIR, just after the pass.
    Mlir,
    /// Optimised LLVM IR.
    Llvm,
    /// PTX.
    #[default]
    Ptx,
    /// Machine code, from ptxas.
    Cubin,
}

/// What [`compile`] gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// UTF-8 text, but for a cubin.
    pub output: Vec<u8>,
    /// The names of the kernels in the output, in the input's order.
    pub kernels: Vec<String>,
    /// Warnings and remarks.
    pub diagnostics: Vec<Diagnostic>,
}

/// What [`compile`] takes: a [`Source`], or a melior module, which it leaves unchanged.
pub trait Input {
    /// The MLIR or the LLVM IR.
    fn source(&self) -> Result<Cow<'_, Source>, Error>;
}

impl Input for Source {
    fn source(&self) -> Result<Cow<'_, Source>, Error> {
        Ok(Cow::Borrowed(self))
    }
}

impl Input for melior::ir::Module<'_> {
    /// The copy keeps its locations, and the module's context need not have the dialects that it is lowered to.
    fn source(&self) -> Result<Cow<'_, Source>, Error> {
        Source::new("<module>", shim::bytecode(self)).map(Cow::Owned)
    }
}

/// Compiles the kernels of every `gpu.module`, and plain functions as device functions. It makes kernels of the work on
/// tensors and memrefs in a module that launches none.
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
pub fn compile(input: &impl Input, options: &CompileOptions) -> Result<Compiled, Error> {
    let source = &input.source()?;
    let compilation = Compilation { source, options, entry: None };
    on_deep_stack(|| if source.is_llvm() { compilation.run_on_llvm() } else { Ok(compilation.run()?.0) })
}

/// Compiles a module with a kernel, [`driver::KERNEL`], that applies one of its functions to arrays.
pub fn compile_kernel(
    source: &Source,
    entry: &str,
    options: &CompileOptions,
) -> Result<(Compiled, ElementTypes), Error> {
    let (compiled, signature) = on_deep_stack(|| Compilation { source, options, entry: Some(entry) }.run())?;
    Ok((compiled, signature.expect("a driver was added")))
}

struct Compilation<'a> {
    source: &'a Source,
    options: &'a CompileOptions,
    entry: Option<&'a str>,
}

impl Compilation<'_> {
    fn run(&self) -> Result<(Compiled, Option<ElementTypes>), Error> {
        let mlir = session::context();
        let session = Session::new(&mlir);
        let (mut module, signature) = self.rewritten(&session)?;
        if self.options.emit == Emit::Mlir {
            let output = module.as_operation().to_string().into_bytes();
            let kernels = prepare::kernels(ir::root(&module));
            return Ok((Compiled { output, kernels, diagnostics: session.listener.take() }, signature));
        }
        let callers = libdevice::Callers::record(ir::root(&module));
        prepare::lower(&session, &mut module, "")?;

        let (context, machine) = (Context::create(), self.machine());
        let (code, renamings) = prepare::link(&session, &module, &context, &machine)?;
        libdevice::link(&code, self.options.libdevice.as_deref(), |callee| {
            callers.find(ir::root(&module), callee)
        })?;
        let compiled =
            self.finish(&code, &machine, session.listener.take(), renamings, |name| self.origin(name))?;
        Ok((compiled, signature))
    }

    fn run_on_llvm(&self) -> Result<Compiled, Error> {
        let (context, machine) = (Context::create(), self.machine());
        let refuse = |message: String| Err(Error::at(Some(self.source.name.clone()), message));
        if self.options.emit == Emit::Mlir {
            return refuse("this is LLVM IR, so there is no MLIR to emit".into());
        }
        let code = llvm::parse(self.source, &context)?;
        let triple = code.get_triple().as_str().to_string_lossy().into_owned();
        if !triple.is_empty() && !triple.starts_with("nvptx64") {
            return refuse(format!(
                "its target is {triple}, not nvptx64; for other targets, load the plugin in opt or clang"
            ));
        }
        llvm::set_target(&code, &machine);
        for function in code.get_functions().filter(|&function| Value::of(function).is_defined()) {
            function.remove_string_attribute(AttributeLoc::Function, "target-features");
            let chip = context.create_string_attribute("target-cpu", &self.options.arch.to_string());
            function.add_attribute(AttributeLoc::Function, chip);
        }
        let options = self.options.pass.without_host();
        llvm_pass::defer(&code, &options);
        llvm::run(&code, &machine, "function(sroa),cgscc(inline,function(sroa,instsimplify))")?;
        let diagnostics = llvm_pass::rewrite(&code, &options)?;
        let renamings = names::make_valid(&code, "", &mut HashSet::new());
        libdevice::link(&code, self.options.libdevice.as_deref(), |_| ("a call", None))?;
        self.finish(&code, &machine, diagnostics, renamings, |_| None)
    }

    /// Optimises a linked module, and emits it. `origin` finds where an op that cannot be selected came from.
    fn finish(
        &self,
        code: &Module,
        machine: &TargetMachine,
        mut diagnostics: Vec<Diagnostic>,
        renamings: Vec<String>,
        origin: impl FnOnce(&str) -> Option<String>,
    ) -> Result<Compiled, Error> {
        let (arch, mut errors, context) = (self.options.arch, Vec::<String>::new(), code.get_context().raw());
        // SAFETY: LLVM reports only while it optimises and emits below, and the vector is not touched meanwhile.
        unsafe {
            c::LLVMContextSetDiagnosticHandler(context, Some(collect_errors), (&raw mut errors).cast())
        };
        mark_pure(code);
        llvm::optimise(code, machine)?;
        let mut output = if self.options.emit == Emit::Llvm {
            code.print_to_string().to_bytes().to_vec()
        } else if let Some((instruction, name)) = selection::obstacle(code, arch) {
            let location = Value::of(instruction).position().or_else(|| origin(&name));
            let message = format!("NVPTX cannot select {name} for {arch}");
            diagnostics.push(Diagnostic { severity: Severity::Error, location, message });
            return Err(Error::Rejected(diagnostics));
        } else {
            let buffer = machine
                .write_to_memory_buffer(code, FileType::Assembly)
                .map_err(|message| Error::at(None, message.to_string()))?;
            let ptx =
                stores::narrow_explicitly(String::from_utf8_lossy(buffer.as_slice()).trim_end_matches('\0'));
            format!("// Compiled by truepow {}\n{ptx}", env!("CARGO_PKG_VERSION")).into_bytes()
        };
        if let Some(reason) = errors.first() {
            return Err(Error::at(None, reason));
        }
        if self.options.emit == Emit::Cubin {
            output = toolkit::assemble(&output, arch)?;
        }
        let warn = |message| Diagnostic { severity: Severity::Warning, location: None, message };
        diagnostics.extend(renamings.into_iter().map(warn));
        Ok(Compiled { output, kernels: kernel_names(code), diagnostics })
    }

    fn rewritten<'c>(
        &self,
        session: &Session<'c>,
    ) -> Result<(melior::ir::Module<'c>, Option<ElementTypes>), Error> {
        let (mut module, shows_mlir) =
            (arrays::parse(session, self.source)?, self.options.emit == Emit::Mlir);
        let signature =
            self.entry.map(|entry| driver::add(session, &mut module, entry, Launch::Gpu)).transpose()?;
        let mut host_code = prepare::HostCode::AsGiven;
        if self.entry.is_none() && kernels::are_missing(ir::root(&module)) {
            arrays::check(ir::root(&module))?;
            kernels::make(session, &mut module, &self.options.pass)?;
            host_code = if shows_mlir { prepare::HostCode::Kept } else { prepare::HostCode::Dropped };
        }
        prepare::gather(session, &mut module, self.options.arch, host_code)?;
        // MLIR's own tools compile each module alone.
        let library = (!shows_mlir).then(|| prepare::add_module(ir::root(&module), prepare::LIBRARY));
        // The modules name their target, and host code must stay portable.
        let is_portable = self.options.pass.target == TargetChoice::Portable;
        let target = if is_portable { TargetChoice::Portable } else { TargetChoice::Auto };
        let options = Options { target, ..self.options.pass.clone() };
        llvm::rewrite(session, ir::root(&module), library, &options, |format| format.bits() < 16)?;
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

    /// Lowering again, with debug locations, shows where something that cannot be selected came from.
    fn origin(&self, name: &str) -> Option<String> {
        let (mlir, context) = (session::context(), Context::create());
        let session = Session::new(&mlir);
        let (mut module, _) = self.rewritten(&session).ok()?;
        prepare::lower(&session, &mut module, ",ensure-debug-info-scope-on-llvm-func").ok()?;
        let (code, _) = prepare::link(&session, &module, &context, &self.machine()).ok()?;
        Value::of(selection::obstacle(&code, self.options.arch).filter(|found| found.1 == name)?.0).position()
    }
}

fn kernel_names(module: &Module) -> Vec<String> {
    let convention = inkwell::llvm_sys::LLVMCallConv::LLVMPTXKernelCallConv as u32;
    let kernels = module.get_functions().filter(|function| function.get_call_conventions() == convention);
    kernels.map(|kernel| kernel.get_name().to_string_lossy().into_owned()).collect()
}

/// MLIR cannot say that inline assembly is pure, and without that LLVM moves no load or store across it.
fn mark_pure(module: &Module) {
    let pure = ["memory", "nounwind", "willreturn"]
        .map(|name| module.get_context().create_enum_attribute(Attribute::get_named_enum_kind_id(name), 0));
    let is_ours = |&call: &CallSiteValue| {
        Value::of(call).assembly().is_some_and(|text| text.ends_with(Instruction::MARK))
    };
    for call in llvm_pass::ir::instructions(module).flat_map(CallSiteValue::try_from).filter(is_ours) {
        pure.iter().for_each(|&attribute| call.add_attribute(AttributeLoc::Function, attribute));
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
