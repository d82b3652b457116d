//! From a linked LLVM module to PTX or a cubin.

use super::{CompileOptions, Compiled, Emit, selection, stores};
use crate::{
    arch::Arch,
    backend::llvm,
    error::{Diagnostic, Error, Severity},
    graph::Instruction,
    llvm_pass::{self, ir::Value},
    toolkit,
};
use inkwell::{
    OptimizationLevel,
    attributes::{Attribute, AttributeLoc},
    llvm_sys::{core as c, prelude::LLVMDiagnosticInfoRef},
    module::Module,
    targets::{CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetMachine, TargetTriple},
    values::CallSiteValue,
};
use std::{
    ffi::{CStr, c_void},
    sync::Once,
};

pub fn machine(arch: Arch) -> TargetMachine {
    static INITIALISE: Once = Once::new();
    INITIALISE.call_once(|| Target::initialize_nvptx(&InitializationConfig::default()));
    let triple = TargetTriple::create("nvptx64-nvidia-cuda");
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

/// Optimises a linked module, and emits it. `origin` finds where an op that cannot be selected came from.
pub fn finish(
    options: &CompileOptions,
    code: &Module,
    machine: &TargetMachine,
    mut diagnostics: Vec<Diagnostic>,
    renamings: Vec<String>,
    origin: impl FnOnce(&str) -> Option<String>,
) -> Result<Compiled, Error> {
    let (arch, mut errors, context) = (options.arch, Vec::<String>::new(), code.get_context().raw());
    // SAFETY: LLVM reports only while it optimises and emits below, and the vector is not touched meanwhile.
    unsafe { c::LLVMContextSetDiagnosticHandler(context, Some(collect_errors), (&raw mut errors).cast()) };
    mark_pure(code);
    llvm::optimise(code, machine)?;
    let mut output = if options.emit == Emit::Llvm {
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
    if options.emit == Emit::Cubin {
        output = toolkit::assemble(&output, arch)?;
    }
    let warn = |message| Diagnostic { severity: Severity::Warning, location: None, message };
    diagnostics.extend(renamings.into_iter().map(warn));
    Ok(Compiled { output, kernels: kernel_names(code), diagnostics })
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
