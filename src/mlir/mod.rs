//! The pass, on melior.

mod apply;
mod budget;
mod callbacks;
mod constants;
pub(crate) mod cursor;
mod emit;
mod flow;
pub(crate) mod foreign;
pub(crate) mod ir;
mod job;
mod leftovers;
mod listener;
mod marks;
mod matching;
mod origins;
pub(crate) mod pass;
pub(crate) mod pipeline;
pub(crate) mod session;
pub(crate) mod shape;
pub(crate) mod shim;
mod subnormals;
mod surroundings;
pub(crate) mod widening;

use crate::{
    Options,
    error::{Diagnostic, Error},
};
use melior::{ir::Module, pass::Pass};

/// Rewrites a valid module in place, and gives the warnings and remarks. After an error it is unchanged.
///
/// ```
/// use truepow::melior::{Context, dialect::DialectRegistry, ir::Module, utility::register_all_dialects};
///
/// let registry = DialectRegistry::new();
/// register_all_dialects(&registry);
/// let context = Context::new_with_registry(&registry, false);
/// let text = "func.func @f(%x: f32) -> f32 { %r = math.exp2 %x : f32  return %r : f32 }";
/// let mut module = Module::parse(&context, text).unwrap();
///
/// truepow::rewrite(&mut module, &"accuracy=correct".parse()?)?;
/// assert!(!module.as_operation().to_string().contains("math.exp2"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn rewrite(module: &mut Module, options: &Options) -> Result<Vec<Diagnostic>, Error> {
    let listener = listener::Listener::of(module);
    shim::load_dialects(ir::root(module));
    listener.check(pass::run(ir::root(module), options, pass::BackEnd::Host))?;
    Ok(listener.take())
}

/// The pass, for a `PassManager` on any op. Its diagnostics go to the context's handlers.
///
/// ```
/// use truepow::melior::{Context, pass::PassManager};
///
/// let context = Context::new();
/// let manager = PassManager::new(&context);
/// manager.add_pass(truepow::create_pass(&truepow::Options::default()));
/// assert!(manager.as_operation_pass_manager().to_string().contains("truepow"));
/// ```
pub fn create_pass(options: &Options) -> Pass {
    shim::create_pass(&options.to_string())
}

/// Lets textual pipelines name the pass, as `truepow{accuracy=fast}`, and `truepow-lower-to-nvvm`.
pub fn register_pass() {
    shim::register_pass();
}
