//! The pass for `opt -load-pass-plugin` and `clang -fpass-plugin`.

use std::{
    ffi::{CStr, CString, c_char, c_void},
    mem::ManuallyDrop,
};
use truepow::{
    Diagnostic, Error, Options, Severity,
    inkwell::{
        llvm_sys::{LLVMDiagnosticSeverity, prelude::LLVMModuleRef},
        module::Module,
    },
    llvm_pass,
};

unsafe extern "C" {
    fn truepow_shim_register_llvm_pass(builder: *mut c_void);
    fn truepow_shim_diagnose(module: LLVMModuleRef, severity: LLVMDiagnosticSeverity, message: *const c_char);
}

/// LLVM's `PassPluginLibraryInfo`.
#[repr(C)]
pub struct PluginInfo {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    register: unsafe extern "C" fn(*mut c_void),
    before_code_generation: *const c_void,
}

#[unsafe(export_name = "llvmGetPassPluginInfo")]
pub extern "C" fn plugin_info() -> PluginInfo {
    let (name, version, register) = (c"truepow".as_ptr(), crate::VERSION, truepow_shim_register_llvm_pass);
    PluginInfo { api_version: 2, name, version, register, before_code_generation: std::ptr::null() }
}

/// # Safety
/// The module must be alive, and the options a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn truepow_run_llvm_pass(raw: LLVMModuleRef, options: *const c_char, defers: bool) {
    // SAFETY: as above. The module stays its host's.
    let (module, options) = unsafe { (ManuallyDrop::new(Module::new(raw)), CStr::from_ptr(options)) };
    let say = |severity, message: String| {
        let message = CString::new(message.replace('\0', "")).expect("it has no NUL");
        // SAFETY: the module is alive, and LLVM is done with the message when this returns.
        unsafe { truepow_shim_diagnose(raw, severity, message.as_ptr()) }
    };
    // A pipeline's text cannot hold a space or a comma.
    let diagnostics = match options.to_string_lossy().replace(';', " ").replace('+', ",").parse::<Options>() {
        Ok(options) if defers => return llvm_pass::defer(&module, &options),
        Ok(options) => match llvm_pass::rewrite(&module, &options) {
            Ok(diagnostics) | Err(Error::Rejected(diagnostics)) => diagnostics,
            Err(error) => return say(LLVMDiagnosticSeverity::LLVMDSError, error.to_string()),
        },
        Err(_) if defers => return,
        Err(error) => return say(LLVMDiagnosticSeverity::LLVMDSError, format!("truepow: {error}")),
    };
    for Diagnostic { severity, location, message } in diagnostics {
        let severity = match severity {
            Severity::Error => LLVMDiagnosticSeverity::LLVMDSError,
            Severity::Warning => LLVMDiagnosticSeverity::LLVMDSWarning,
            Severity::Remark | Severity::Note => LLVMDiagnosticSeverity::LLVMDSRemark,
        };
        say(severity, format!("{}: {message}", location.unwrap_or_default()));
    }
}
