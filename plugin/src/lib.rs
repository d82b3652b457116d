//! The pass for C++ hosts: as a plugin of `mlir-opt`, `opt` and `clang`, or through include/truepow.h.

mod llvm;

use std::ffi::c_char;

const VERSION: *const c_char = concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast();

/// MLIR's `PassPluginLibraryInfo`.
#[repr(C)]
pub struct PluginInfo {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    register: extern "C" fn(),
}

/// Adds the pass to MLIR's global registry.
#[unsafe(export_name = "truepowRegisterPass")]
pub extern "C" fn register_pass() {
    truepow::register_pass();
}

/// What `--load-pass-plugin` looks for.
#[unsafe(export_name = "mlirGetPassPluginInfo")]
pub extern "C" fn plugin_info() -> PluginInfo {
    PluginInfo { api_version: 1, name: c"truepow".as_ptr(), version: VERSION, register: register_pass }
}
