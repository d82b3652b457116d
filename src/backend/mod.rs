//! Through LLVM, on inkwell: to PTX, and to the host's JIT.

mod arrays;
mod driver;
mod host;
mod jit;
mod llvm;
mod model;
mod nvptx;
pub mod program;

pub use nvptx::{CompileOptions, Compiled, Emit, Input, compile, export_bitcode, export_libdevice};

/// Applies a `func.func` to arrays: on this machine, or in a kernel for a GPU.
pub mod elementwise {
    pub use super::{
        driver::{ElementTypes, KERNEL},
        host::HostFunction,
        nvptx::compile_kernel,
    };
}
