//! Survives LLVM's fatal errors, and gives MLIR's recursion room.

use crate::error::Error;
use std::{
    cell::RefCell,
    ffi::{CStr, c_char},
    sync::{Once, mpsc},
    thread,
};

/// Only the pages that are touched cost memory.
const STACK_BYTES: usize = 64 << 20;

/// Tells the waiting thread the reason for a fatal error.
type Alarm = Box<dyn FnOnce(String)>;

thread_local! {
    static ON_FATAL: RefCell<Option<Alarm>> = const { RefCell::new(None) };
}

/// Runs a job on a thread of its own, and turns a fatal error in LLVM into an ordinary one.
///
/// LLVM exits if its handler returns, so the thread is parked for good, and its memory is not freed.
pub fn guarded<T: Send + 'static>(
    job: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    static INSTALL: Once = Once::new();
    // SAFETY: the handler is a plain function that does not unwind.
    INSTALL.call_once(|| unsafe { inkwell::support::error_handling::install_fatal_error_handler(on_fatal) });
    let (sender, receiver) = mpsc::channel();
    let work = move || {
        let alarm = sender.clone();
        ON_FATAL.set(Some(Box::new(move |reason| drop(alarm.send(Err(Error::at(None, reason)))))));
        drop(sender.send(job()));
    };
    thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(work)
        .map_err(|cause| Error::at(None, format!("cannot start a thread: {cause}")))?;
    receiver
        .recv()
        .unwrap_or_else(|_| Err(Error::at(None, "truepow has hit a bug of its own; please report it")))
}

extern "C" fn on_fatal(reason: *const c_char) {
    // SAFETY: LLVM passes a C string.
    let reason = unsafe { CStr::from_ptr(reason) }.to_string_lossy().into_owned();
    let Some(report) = ON_FATAL.take() else { return eprintln!("LLVM ERROR: {reason}") };
    report(reason);
    loop {
        thread::park();
    }
}
