//! Loads PTX and launches elementwise kernels. It needs NVIDIA's driver at run time, and nothing to build.
#![warn(missing_docs)]

mod gpu;

pub use gpu::{Error, Gpu, Kernel};
