//! `truepow compile`: from MLIR or LLVM IR to PTX, in process.

mod bitcode;
mod emission;
mod interface;
mod kernels;
mod libdevice;
mod names;
mod prepare;
pub(super) mod selection;
mod stores;

pub use bitcode::{export_bitcode, export_libdevice};
pub use interface::{CompileOptions, Compiled, Emit, Input};

use super::{
    arrays,
    driver::{self, ElementTypes, Launch},
    llvm,
};
use crate::{
    Options, TargetChoice,
    error::Error,
    files::Source,
    llvm_pass::{self, ir::Value},
    mlir::{
        ir,
        session::{self, Session},
    },
    process::on_deep_stack,
};
use inkwell::{attributes::AttributeLoc, context::Context};
use std::collections::HashSet;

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

        let (context, machine) = (Context::create(), emission::machine(self.options.arch));
        let (code, renamings) = prepare::link(&session, &module, &context, &machine)?;
        libdevice::link(&code, self.options.libdevice.as_deref(), |callee| {
            callers.find(ir::root(&module), callee)
        })?;
        let compiled =
            emission::finish(self.options, &code, &machine, session.listener.take(), renamings, |name| {
                self.origin(name)
            })?;
        Ok((compiled, signature))
    }

    fn run_on_llvm(&self) -> Result<Compiled, Error> {
        let (context, machine) = (Context::create(), emission::machine(self.options.arch));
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
        emission::finish(self.options, &code, &machine, diagnostics, renamings, |_| None)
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

    /// Lowering again, with debug locations, shows where something that cannot be selected came from.
    fn origin(&self, name: &str) -> Option<String> {
        let (mlir, context) = (session::context(), Context::create());
        let session = Session::new(&mlir);
        let (mut module, _) = self.rewritten(&session).ok()?;
        prepare::lower(&session, &mut module, ",ensure-debug-info-scope-on-llvm-func").ok()?;
        let (code, _) =
            prepare::link(&session, &module, &context, &emission::machine(self.options.arch)).ok()?;
        Value::of(selection::obstacle(&code, self.options.arch).filter(|found| found.1 == name)?.0).position()
    }
}
