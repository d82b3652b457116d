//! Runs a pipeline of passes on MLIR text, as a host would.

use anyhow::Context as _;
use std::sync::Once;
use truepow::melior::{
    Context,
    dialect::DialectRegistry,
    ir::{BlockLike, Module, operation::OperationLike},
    pass::PassManager,
    utility,
};

/// The ops of a module after these passes, as in `func.func(truepow)`. MLIR prints any error.
pub fn run(passes: &str, text: &str) -> anyhow::Result<String> {
    static PASSES: Once = Once::new();
    PASSES.call_once(utility::register_all_passes);
    truepow::register_pass();
    let registry = DialectRegistry::new();
    utility::register_all_dialects(&registry);
    let context = Context::new_with_registry(&registry, false);
    let (mut module, manager) =
        (Module::parse(&context, text).context("invalid MLIR")?, PassManager::new(&context));
    utility::parse_pass_pipeline(manager.as_operation_pass_manager(), &format!("builtin.module({passes})"))?;
    manager.run(&mut module).with_context(|| format!("{passes} failed"))?;
    let ops = std::iter::successors(module.body().first_operation(), OperationLike::next_in_block);
    Ok(ops.map(|op| format!("{op}\n")).collect())
}
