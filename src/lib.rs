//! truepow makes powers right on GPUs: `exp2`, `pow` and their relatives keep subnormals, are exact
//! where the answer is representable, and need no libdevice.
//!
//! | To | Use |
//! |---|---|
//! | rewrite a melior module | [`rewrite`] |
//! | add the pass to a `PassManager` | [`create_pass`], or [`register_pass`] for textual pipelines |
//! | compile MLIR to PTX | [`compile`] |
//! | choose a literal's type | [`literal::describe`] |
//!
//! Those, and the types that they name, are the stable API. The hidden modules serve truepow's own tools.
#![warn(missing_docs)]

#[cfg(all(doctest, feature = "llvm"))]
#[doc = include_str!("../docs/embedding.md")]
struct EmbeddingExamples;

// Each module imports only from those above it.
mod format;
mod options;

#[doc(hidden)]
pub mod graph;

#[doc(hidden)]
pub mod numerics;

#[doc(hidden)]
pub mod sequences;

#[doc(hidden)]
pub mod plan;

pub mod literal;

#[doc(hidden)]
pub mod names;

#[doc(hidden)]
pub mod policy;

#[doc(hidden)]
pub mod cases;

#[doc(hidden)]
pub mod export;

#[cfg(feature = "llvm")]
mod error;

#[cfg(feature = "llvm")]
#[doc(hidden)]
pub mod files;

#[cfg(feature = "llvm")]
#[doc(hidden)]
pub mod mlir;

#[cfg(feature = "llvm")]
#[doc(hidden)]
pub mod target;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod device;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod verify;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod bench;

pub use format::{Format, NonFinite, Rounding};
pub use options::{
    Accuracy, DenormalMode, Denormals, Family, Flush, OptionError, Options, ScaleOverflow, TargetChoice,
};
#[cfg(feature = "llvm")]
pub use {
    error::{Diagnostic, Error, Severity},
    files::Source,
    melior,
    mlir::{create_pass, register_pass, rewrite},
    target::{Arch, CompileOptions, Compiled, Emit, compile},
};
