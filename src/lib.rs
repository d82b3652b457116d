//! truepow makes powers right on GPUs: `exp2`, `pow` and their relatives keep subnormals, are exact
//! where the answer is representable, and need no libdevice.
//!
//! | To | Use |
//! |---|---|
//! | rewrite a melior module | [`rewrite`] |
//! | add the pass to a `PassManager` | [`create_pass`], or [`register_pass`] for textual pipelines |
//! | rewrite an inkwell module | [`llvm_pass::rewrite`] |
//! | compile MLIR or LLVM IR to PTX | [`compile`] |
//! | apply a function of scalars to arrays | [`elementwise`] |
//! | run a function on tensors and memrefs | [`program`] |
//! | choose a literal's type | [`literal::describe`] |
//! | put the sequences in another compiler | [`plan`], [`policy`], [`graph`] and [`export`] |
//!
//! The last two rows are those of [`truepow_core`], which needs no LLVM.
#![warn(missing_docs)]

#[cfg(all(doctest, feature = "llvm"))]
#[doc = include_str!("../docs/embedding.md")]
struct EmbeddingExamples;

pub use truepow_core::*;

// Each module imports only from those above it.
#[cfg(feature = "llvm")]
mod error;

#[cfg(feature = "llvm")]
mod arch;

#[cfg(feature = "llvm")]
pub mod files;

#[cfg(feature = "llvm")]
pub mod process;

#[cfg(feature = "llvm")]
pub mod toolkit;

#[cfg(feature = "llvm")]
mod remarks;

#[cfg(feature = "llvm")]
pub mod llvm_pass;

#[cfg(feature = "llvm")]
mod mlir;

#[cfg(feature = "llvm")]
pub mod opt;

#[cfg(feature = "llvm")]
mod backend;

#[cfg(feature = "llvm")]
pub use {
    arch::{Arch, UnknownArch},
    backend::{
        CompileOptions, Compiled, Emit, Input, compile, elementwise, export_bitcode, export_libdevice,
        program,
    },
    error::{Diagnostic, Error, Severity},
    files::Source,
    inkwell, melior,
    mlir::{create_pass, register_pass, rewrite},
};
