//! Loads PTX, and launches, checks and times elementwise kernels. It needs NVIDIA's driver at run
//! time, and nothing to build.
#![warn(missing_docs)]

mod accuracy;
pub mod bundle;
mod files;
mod gpu;
mod measure;
pub mod report;
mod special;
mod timing;

pub use gpu::{Gpu, GpuError, Kernel};
pub use measure::{measure, progress};
pub use special::hashing_ptx;
pub use timing::{interleaved_medians, warm_medians};

/// The PTX of the kernels that make operands, gather errors and probe the hardware.
pub const HELPERS: &str = include_str!("helpers.ptx");
