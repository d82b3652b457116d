//! Collects the diagnostics of a context.

use super::shim;
use crate::error::{Diagnostic, Error, Severity};
use melior::{
    Context,
    ir::{Location, Module},
};
use mlir_sys as c;
use std::{
    ffi::c_void,
    marker::PhantomData,
    sync::{Arc, Mutex},
};

/// By MLIR's C numbering.
const SEVERITIES: [Severity; 4] = [Severity::Error, Severity::Warning, Severity::Note, Severity::Remark];

type Heard = Mutex<Vec<Diagnostic>>;

/// It hears for as long as it lives. melior's own handlers panic on a message that is not UTF-8.
pub struct Listener<'c> {
    context: (c::MlirContext, PhantomData<&'c Context>),
    heard: Arc<Heard>,
    handler: c::MlirDiagnosticHandlerID,
}

impl<'c> Listener<'c> {
    pub fn new(context: &'c Context) -> Self {
        // SAFETY: the context is borrowed for `'c`.
        unsafe { Self::attach(context.to_raw()) }
    }

    pub fn of(module: &Module<'c>) -> Self {
        // SAFETY: the module is alive, and its context lives for `'c`.
        unsafe { Self::attach(c::mlirModuleGetContext(module.to_raw())) }
    }

    /// # Safety
    /// The context must live for `'c`.
    unsafe fn attach(context: c::MlirContext) -> Self {
        let heard = Arc::<Heard>::default();
        let pointer = Arc::as_ptr(&heard).cast_mut().cast();
        // SAFETY: the context is alive, and the list is freed only once the handler is detached.
        let handler = unsafe { c::mlirContextAttachDiagnosticHandler(context, Some(hear), pointer, None) };
        Self { context: (context, PhantomData), heard, handler }
    }

    /// What has been heard since the last call.
    pub fn take(&self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.heard.lock().expect("no holder panics"))
    }

    /// Turns a failed step into an error with what has been heard.
    pub fn check(&self, succeeded: bool) -> Result<(), Error> {
        if succeeded { Ok(()) } else { Err(self.failure()) }
    }

    /// Checks a step whose diagnostics matter only if it fails.
    pub fn quietly(&self, step: impl FnOnce() -> bool) -> Result<(), Error> {
        let earlier = self.take();
        self.check(step())?;
        *self.heard.lock().expect("no holder panics") = earlier;
        Ok(())
    }

    /// An error, after what has been heard, which may explain it.
    pub fn with_earlier(&self, error: Error) -> Error {
        match error {
            Error::Rejected(diagnostics) => Error::Rejected([self.take(), diagnostics].concat()),
            other => other,
        }
    }

    pub fn failure(&self) -> Error {
        match self.take() {
            heard if heard.iter().any(|diagnostic| diagnostic.severity == Severity::Error) => {
                Error::Rejected(heard)
            }
            _ => Error::at(None, "MLIR failed, and gave no reason"),
        }
    }
}

impl Drop for Listener<'_> {
    fn drop(&mut self) {
        // SAFETY: the context is alive.
        unsafe { c::mlirContextDetachDiagnosticHandler(self.context.0, self.handler) }
    }
}

unsafe extern "C" fn hear(diagnostic: c::MlirDiagnostic, heard: *mut c_void) -> c::MlirLogicalResult {
    // SAFETY: MLIR passes a live diagnostic, and the pointer that came with this handler.
    unsafe {
        (*heard.cast::<Heard>()).lock().expect("no holder panics").push(Diagnostic {
            severity: SEVERITIES[c::mlirDiagnosticGetSeverity(diagnostic) as usize],
            location: shim::position(Location::from_raw(c::mlirDiagnosticGetLocation(diagnostic))),
            message: shim::message(diagnostic),
        });
    }
    c::MlirLogicalResult { value: 1 }
}
