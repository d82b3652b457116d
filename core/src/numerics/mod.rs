//! The parts that sequences are made of.
//!
//! A value that the proofs cut a graph at has a label, such as `exp2.f`, after its name in the mathematics.
//! Between an operand, the stages and the result, the proofs allow only integer code, selects, and float
//! arithmetic that has one of these labels:
//!
//! | Label      | The value is                                             |
//! |------------|----------------------------------------------------------|
//! | `exact`    | A step in taking a float apart or widening it            |
//! | `rounding` | A result, rounded to a subnormal or to a narrower format |
//! | `special`  | A sign, an infinity or a NaN                             |

pub mod approximate;
pub mod base_log;
pub mod chain;
pub mod coefficients;
pub mod convert;
pub mod double;
pub mod exp2;
pub mod exp2_close;
pub mod exponent;
pub mod log2;
pub mod logarithm;
pub mod nearest;
pub mod power;
pub mod reciprocal;
pub mod rounding_test;
pub mod scale;
pub mod scaling;
