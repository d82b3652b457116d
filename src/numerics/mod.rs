//! The parts that sequences are made of.

pub mod coefficients;
pub mod convert;
pub mod double;
pub mod exp2;
pub mod log2;
pub mod primitives;
pub mod scaling;
