//! One operation a file, with its error budget at the top.

pub mod algebraic;
pub mod correct;
pub mod e8m0;
pub mod exp;
pub mod exponent;
pub mod hardware;
pub mod ipowi;
pub mod ldexp;
pub mod pow;
