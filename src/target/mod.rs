//! Through LLVM, on inkwell: to PTX, and to the host's JIT.

mod arch;
pub mod driver;
mod guard;
pub mod host;
mod llvm;
mod nvptx;
pub mod toolkit;

pub use arch::Arch;
pub use guard::guarded;
pub use nvptx::{CompileOptions, Compiled, Emit, compile, compile_elementwise};
