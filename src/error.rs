//! What can go wrong, and what MLIR and LLVM have to say along the way.

use std::{fmt, io, path::PathBuf};

/// Why truepow could not do its job.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input does not parse or verify, or cannot be rewritten or compiled. At least one of the
    /// diagnostics is an error.
    #[error("{}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))]
    Rejected(Vec<Diagnostic>),
    /// A file cannot be read.
    #[error("cannot read {}: {cause}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },
    /// A file cannot be written.
    #[error("cannot write {}: {cause}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },
    /// Part of the CUDA toolkit is missing or has failed.
    #[error("{0}")]
    Toolkit(String),
}

impl Error {
    /// A rejection with one diagnostic.
    pub(crate) fn at(location: Option<String>, message: impl Into<String>) -> Self {
        Self::Rejected(vec![Diagnostic { severity: Severity::Error, location, message: message.into() }])
    }
}

/// A message about the input.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Diagnostic {
    /// How much it matters.
    pub severity: Severity,
    /// `file:line:column`, where that is known.
    pub location: Option<String>,
    /// What is the matter.
    pub message: String,
}

/// How much a diagnostic matters, in the order of MLIR's numbering.
#[derive(Clone, Copy, Debug, strum::Display, Eq, PartialEq)]
#[strum(serialize_all = "lowercase")]
#[allow(missing_docs)]
pub enum Severity {
    Note,
    Warning,
    Error,
    Remark,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if let Some(location) = &self.location {
            write!(formatter, "{location}: ")?;
        }
        write!(formatter, "{}: {}", self.severity, self.message)
    }
}
