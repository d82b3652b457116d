//! What `compile` takes and gives.

use crate::{
    Options,
    arch::Arch,
    error::{Diagnostic, Error},
    files::Source,
    mlir::shim,
};
use std::{borrow::Cow, path::PathBuf};

/// What [`crate::compile`] makes, and for which GPU.
///
/// Releases add fields, so end a literal with `..CompileOptions::default()`.
#[derive(Clone, Debug, Default)]
pub struct CompileOptions {
    /// The GPU architecture.
    pub arch: Arch,
    /// The stage at which to stop.
    pub emit: Emit,
    /// libdevice.10.bc, for math ops that are not truepow's. With none, [`crate::toolkit::find`] looks for it.
    pub libdevice: Option<PathBuf>,
    /// The options of the pass. Its target is NVPTX unless they say `portable`.
    pub pass: Options,
}

/// A stage of compilation.
#[derive(
    Clone, Copy, Debug, Default, strum::Display, strum::EnumString, Eq, PartialEq, strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
pub enum Emit {
    /// MLIR, just after the pass.
    Mlir,
    /// Optimised LLVM IR.
    Llvm,
    /// PTX.
    #[default]
    Ptx,
    /// Machine code, from ptxas.
    Cubin,
}

/// What [`crate::compile`] gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// UTF-8 text, but for a cubin.
    pub output: Vec<u8>,
    /// The names of the kernels in the output, in the input's order.
    pub kernels: Vec<String>,
    /// Warnings and remarks.
    pub diagnostics: Vec<Diagnostic>,
}

/// What [`crate::compile`] takes: a [`Source`], or a melior module, which it leaves unchanged.
pub trait Input {
    /// The MLIR or the LLVM IR.
    fn source(&self) -> Result<Cow<'_, Source>, Error>;
}

impl Input for Source {
    fn source(&self) -> Result<Cow<'_, Source>, Error> {
        Ok(Cow::Borrowed(self))
    }
}

impl Input for melior::ir::Module<'_> {
    /// The copy keeps its locations, and the module's context need not have the dialects that it is lowered to.
    fn source(&self) -> Result<Cow<'_, Source>, Error> {
        Source::new("<module>", shim::bytecode(self)).map(Cow::Owned)
    }
}
