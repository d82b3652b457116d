//! 2^z in two f32 words, about 12 bits closer than one word holds. That rounds all but one f32 in some thousands.
//!
//! z = n + f, with n a multiple of 1/64. Row n of the table has t and a tail, with 2^n = t 2^tail. The tail and
//! z's low word make up a small shift s, and then 2^z = t (1 + c f + c s + g^2 h(g)), where g = f + s and c = ln 2.
//! Only c f is too large for one word.

use super::{
    coefficients::{CLOSE_EXP2_STEP_BITS, close_exp2_table, polynomial},
    double::{Double, horner},
    nearest::Nearest,
};
use crate::graph::Bool;

/// The relative error that the proofs allow it, with that of a product that gives z, and of a constant logarithm.
pub const CLOSE_EXP2_ERROR: f64 = 1.0 / (1u64 << 36) as f64;
/// Below this |n|, flushing a low word costs less than 2^-42 of the power.
pub const CLOSE_EXP2_REACH: f64 = 83.0;

/// 2^z, where [`Self::is_in_reach`] holds.
#[derive(Clone, Copy)]
pub struct CloseExponential<'g> {
    /// The power, rounded, and what that dropped.
    pub power: Double<'g>,
    /// z, rounded to a row.
    pub nearest: Nearest<'g>,
}

impl<'g> CloseExponential<'g> {
    /// 2^(a b), or 2^a.
    pub fn new(a: Double<'g>, b: Option<Double<'g>>) -> Self {
        let a = a.labelled(["close.a.hi", "close.a.lo"]);
        let z = b
            .map_or(a, |b| a.times(b.labelled(["close.b.hi", "close.b.lo"])))
            .labelled(["close.z.hi", "close.z.lo"]);
        let nearest = Nearest::new(z.hi, None, CLOSE_EXP2_STEP_BITS);
        let (f, [row, tail]) =
            ((z.hi - nearest.value).labelled("close.f"), nearest.row_of(close_exp2_table()));
        let t = (row.bits() + nearest.on_exponent()).as_float(f.format()).labelled("close.t");
        let tail = tail.labelled("close.tail");
        let shift = z.lo.map_or(tail, |lo| lo + tail).labelled("close.shift");

        let (coefficients, g) = (polynomial("exp2_step.close", f), f + shift);
        let Double { hi: c, lo: Some(c_lo) } = coefficients[0] else { unreachable!() };
        let Double { hi: linear, lo: Some(small) } = Double::new(f, shift).times(c.into()) else {
            unreachable!()
        };
        let small = horner(g, &coefficients[1..]).fma(g, c_lo).fma(g, small);
        let Double { hi, lo: Some(lo) } = Double::corrected(t, t, linear) else { unreachable!() };
        Self { power: Double::sum(hi, t.fma(small, lo)).labelled(["close.hi", "close.lo"]), nearest }
    }

    /// Whether the power is right. It is false for a NaN.
    pub fn is_in_reach(self) -> Bool<'g> {
        self.nearest.value.abs().lt(CLOSE_EXP2_REACH)
    }
}
