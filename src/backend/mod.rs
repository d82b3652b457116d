//! Through LLVM, on inkwell: to PTX, and to the host's JIT.

mod driver;
mod host;
mod llvm;
mod nvptx;

pub use nvptx::{CompileOptions, Compiled, Emit, Input, compile};

/// Applies a `func.func` to arrays: on this machine, or in a kernel for a GPU.
pub mod elementwise {
    pub use super::{
        driver::{ElementTypes, KERNEL},
        host::HostFunction,
        nvptx::compile_kernel,
    };
}
