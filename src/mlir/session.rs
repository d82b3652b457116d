//! A context with every upstream dialect, and the diagnostics that it hears.

use super::{ir, shim};
use crate::{
    error::{Diagnostic, Error, Severity},
    files::{MAX_DEPTH, Source, too_deep},
};
use melior::{
    Context,
    diagnostic::{DiagnosticHandlerId, DiagnosticSeverity},
    dialect::DialectRegistry,
    ir::{Module, operation::OperationLike},
    pass::PassManager,
    utility,
};
use std::sync::{Arc, Mutex, Once};

pub use shim::position;

/// Every upstream dialect. It also registers every pass, truepow's too.
pub fn registry() -> DialectRegistry {
    static PASSES: Once = Once::new();
    PASSES.call_once(utility::register_all_passes);
    super::register_pass();
    let registry = DialectRegistry::new();
    utility::register_all_dialects(&registry);
    registry
}

/// A context that can parse, rewrite, lower and translate.
pub fn context() -> Context {
    let context = Context::new_with_registry(&registry(), false);
    utility::register_all_llvm_translations(&context);
    shim::load_dialects(&context);
    context
}

/// Collects a context's diagnostics for as long as it lives.
pub struct Listener<'c> {
    pub context: &'c Context,
    heard: Arc<Mutex<Vec<Diagnostic>>>,
    handler: DiagnosticHandlerId,
}

impl<'c> Listener<'c> {
    pub fn new(context: &'c Context) -> Self {
        let heard = Arc::<Mutex<Vec<_>>>::default();
        let sink = heard.clone();
        let handler = context.attach_diagnostic_handler(move |diagnostic| {
            let severity = match diagnostic.severity() {
                DiagnosticSeverity::Error => Severity::Error,
                DiagnosticSeverity::Warning => Severity::Warning,
                DiagnosticSeverity::Remark => Severity::Remark,
                DiagnosticSeverity::Note => Severity::Note,
            };
            let message = shim::message(&diagnostic);
            sink.lock().expect("no holder panics").push(Diagnostic {
                severity,
                location: position(diagnostic.location()),
                message,
            });
            true
        });
        Self { context, heard, handler }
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

    /// Parses text or bytecode, without verifying it.
    pub fn parse_unverified(&self, source: &Source) -> Result<Module<'c>, Error> {
        let module = shim::parse(self.context, source).ok_or_else(|| self.failure())?;
        if ir::descendants(ir::root(&module)).any(|(_, depth)| depth > MAX_DEPTH + 1) {
            // Destroying it would recurse as deeply.
            std::mem::forget(module);
            return Err(too_deep(Some(source.name.clone())));
        }
        Ok(module)
    }

    pub fn parse(&self, source: &Source) -> Result<Module<'c>, Error> {
        let module = self.parse_unverified(source)?;
        self.check(module.as_operation().verify())?;
        Ok(module)
    }

    /// Runs stock passes, as in `cse,canonicalize`. They are trusted to leave valid IR.
    pub fn run(&self, module: &mut Module<'c>, passes: &str) -> Result<(), Error> {
        let manager = PassManager::new(self.context);
        manager.enable_verifier(false);
        utility::parse_pass_pipeline(
            manager.as_operation_pass_manager(),
            &format!("builtin.module({passes})"),
        )
        .expect("a valid pipeline");
        self.check(manager.run(module).is_ok())
    }
}

impl Drop for Listener<'_> {
    fn drop(&mut self) {
        self.context.detach_diagnostic_handler(self.handler);
    }
}
