//! How the error varies along one input.

use std::collections::BTreeMap;
use truepow::graph::Type;

/// Inputs are told apart by this many leading bits.
const BIN_BITS: u32 = 16;
/// Smaller errors would not show. They are left out, with the long stretches of inputs that have no others.
pub const VISIBLE_ULP: f64 = 0.01;

/// The largest error in each stretch of inputs, in the order of their values.
#[derive(Clone, Debug, Default)]
pub struct Profile(pub BTreeMap<u64, Summit>);

/// An error, and the input that gives it.
#[derive(Clone, Copy, Debug)]
pub struct Summit {
    pub ulp: f64,
    pub ty: Type,
    pub input: u64,
}

impl Profile {
    /// No error up to this one, at any of these inputs, would change the profile.
    pub fn floor(&self, ty: Type, inputs: &[u64]) -> f64 {
        let is_one_bin =
            inputs.iter().all(|input| (input ^ inputs[0]) >> ty.bits().saturating_sub(BIN_BITS) == 0);
        self.0.get(&bin(ty, inputs[0])).filter(|_| is_one_bin).map_or(VISIBLE_ULP, |peak| peak.ulp)
    }

    /// Notes the error at an input.
    pub fn record(&mut self, ty: Type, input: u64, ulp: f64) {
        if ulp > VISIBLE_ULP {
            let peak = self.0.entry(bin(ty, input)).or_insert(Summit { ulp, ty, input });
            if ulp > peak.ulp {
                *peak = Summit { ulp, ty, input };
            }
        }
    }

    /// Takes over another's errors.
    pub fn merge(&mut self, other: Self) {
        other.0.into_values().for_each(|peak| self.record(peak.ty, peak.input, peak.ulp));
    }
}

fn bin(ty: Type, input: u64) -> u64 {
    let sign = ty.format().map_or(1 << (ty.bits() - 1), |format| format.sign_mask());
    // Negative floats run backward.
    let rank = if ty.format().is_some() && input & sign != 0 { !input & ty.mask() } else { input ^ sign };
    rank >> ty.bits().saturating_sub(BIN_BITS)
}
