//! Parses and runs stock passes, in a context with every upstream dialect.

use super::{ir, listener::Listener, shim};
use crate::{
    error::Error,
    files::{MAX_DEPTH, Source, too_deep},
};
use melior::{
    Context,
    dialect::DialectRegistry,
    ir::{Location, Module, operation::OperationLike},
    pass::PassManager,
    utility,
};
use std::sync::Once;

/// Every upstream dialect. It also registers every pass, truepow's too.
pub fn registry() -> DialectRegistry {
    static PASSES: Once = Once::new();
    PASSES.call_once(utility::register_all_passes);
    shim::register_pass();
    let registry = DialectRegistry::new();
    utility::register_all_dialects(&registry);
    registry
}

/// A context that can parse, rewrite, lower and translate.
pub fn context() -> Context {
    let context = Context::new_with_registry(&registry(), false);
    utility::register_all_llvm_translations(&context);
    shim::load_dialects(ir::root(&Module::new(Location::unknown(&context))));
    context
}

/// Work in such a context.
pub struct Session<'c> {
    pub context: &'c Context,
    pub listener: Listener<'c>,
}

impl<'c> Session<'c> {
    pub fn new(context: &'c Context) -> Self {
        Self { context, listener: Listener::new(context) }
    }

    /// Parses text or bytecode, without verifying it.
    pub fn parse_unverified(&self, source: &Source) -> Result<Module<'c>, Error> {
        let module = shim::parse(self.context, source).ok_or_else(|| self.listener.failure())?;
        if ir::descendants(ir::root(&module)).any(|(_, depth)| depth > MAX_DEPTH + 1) {
            // Destroying it would recurse as deeply.
            std::mem::forget(module);
            return Err(too_deep(Some(source.name.clone())));
        }
        Ok(module)
    }

    pub fn parse(&self, source: &Source) -> Result<Module<'c>, Error> {
        let module = self.parse_unverified(source)?;
        self.listener.check(module.as_operation().verify())?;
        Ok(module)
    }

    /// Runs stock passes, as in `cse,canonicalize`. They are trusted to leave valid IR.
    pub fn run(&self, module: &mut Module, passes: &str) -> Result<(), Error> {
        let manager = PassManager::new(self.context);
        manager.enable_verifier(false);
        utility::parse_pass_pipeline(
            manager.as_operation_pass_manager(),
            &format!("builtin.module({passes})"),
        )
        .expect("a valid pipeline");
        self.listener.check(manager.run(module).is_ok())
    }
}
