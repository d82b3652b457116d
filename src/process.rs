//! What MLIR and LLVM need of the process that they run in.

use crate::error::Error;
use std::{
    ffi::{CStr, c_char},
    panic, thread,
};

/// MLIR recurses on nested regions. Only the pages that are touched cost memory.
const STACK_BYTES: usize = 64 << 20;

/// Runs a job on a deep stack, in a thread that ends with it.
pub(crate) fn on_deep_stack<T: Send>(job: impl FnOnce() -> Result<T, Error> + Send) -> Result<T, Error> {
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, job);
        let worker = worker.map_err(|cause| Error::at(None, format!("cannot start a thread: {cause}")))?;
        worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
    })
}

/// Makes a fatal error in LLVM end the process with its reason and exit status 1, where it would abort.
///
/// LLVM has one such handler, so this is for a program's `main`. The library never calls it.
pub fn exit_on_fatal_errors() {
    extern "C" fn exit(reason: *const c_char) {
        // SAFETY: LLVM passes a C string.
        eprintln!("error: {}", unsafe { CStr::from_ptr(reason) }.to_string_lossy());
        std::process::exit(1)
    }
    // SAFETY: the handler is a plain function that does not unwind.
    unsafe { inkwell::support::error_handling::install_fatal_error_handler(exit) }
}
