//! Any machine with IEEE arithmetic and an fma. Sequences do the rest in integer code.

use crate::graph::Primitives;

pub const PRIMITIVES: Primitives = Primitives::NONE;
