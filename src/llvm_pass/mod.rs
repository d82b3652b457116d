//! The pass for LLVM IR, with the options, the policy and the sequences of the one for MLIR.

mod apply;
mod calls;
pub(crate) mod ir;
mod matching;
mod place;
mod program;
mod survey;
mod widening;

use crate::{
    Options,
    error::{Diagnostic, Error, Severity},
};
use inkwell::module::Module;
use survey::{Findings, survey};

/// Rewrites a valid module in place, and gives the warnings and remarks. After an error it is unchanged.
///
/// Each op becomes a call to an internal function that is marked `alwaysinline`.
pub fn rewrite(module: &Module, options: &Options) -> Result<Vec<Diagnostic>, Error> {
    let Findings { rewrites, narrowings, diagnostics } = survey(module, options);
    if diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error) {
        return Err(Error::Rejected(diagnostics));
    }
    apply::apply(module, &rewrites);
    if !narrowings.is_empty() {
        let widen = |old| widening::widen(module, old).expect("the builder has a position");
        let casts = narrowings.into_iter().flat_map(widen).collect();
        apply::apply(module, &survey::of_casts(module, options, &casts));
    }
    Ok(diagnostics)
}

/// Hides the calls that [`rewrite`] would take, which must then follow.
///
/// An optimiser in between can find their constants, but cannot inline or simplify them: it would make a
/// product of `pow(x, 2)`, which may flush.
pub fn defer(module: &Module, options: &Options) {
    survey(module, options).rewrites.iter().for_each(|rewrite| matching::defer(module, rewrite.instruction));
}
