//! The model against the hashes from real cards.

use truepow_core::targets::sfu;

const BLOCK: u32 = 4096;
const NAN: u32 = 0x7fff_ffff;

/// FNV-1a with a whole value a step: over each block of inputs, and then over the blocks' hashes.
fn hash(result: impl Fn(u32) -> u32) -> u64 {
    let block = |first: u32| fnv((0..BLOCK).map(|index| result(first + index).into()));
    fnv((0..=u32::MAX).step_by(BLOCK as usize).map(block))
}

fn fnv(values: impl Iterator<Item = u64>) -> u64 {
    values.fold(0xcbf2_9ce4_8422_2325, |hash, value| (hash ^ value).wrapping_mul(0x100_0000_01b3))
}

fn of_singles(function: impl Fn(f32) -> f32) -> u64 {
    hash(|bits| Some(function(f32::from_bits(bits))).filter(|y| !y.is_nan()).map_or(NAN, f32::to_bits))
}

fn of_high_words(function: impl Fn(f64) -> f64) -> u64 {
    let result = |bits| function(f64::from_bits(u64::from(bits) << 32));
    hash(|bits| Some(result(bits)).filter(|y| !y.is_nan()).map_or(NAN, |y| (y.to_bits() >> 32) as u32))
}

#[test]
fn exp2() {
    assert!(sfu::HASHES.contains(&("ex2.approx.ftz.f32", of_singles(sfu::exp2))));
}

#[test]
#[ignore = "`make sweeps` runs it"]
fn log2() {
    assert!(sfu::HASHES.contains(&("lg2.approx.ftz.f32", of_singles(sfu::log2_flushing))));
}

#[test]
#[ignore = "`make sweeps` runs it"]
fn reciprocal() {
    assert!(sfu::HASHES.contains(&("rcp.approx.ftz.f32", of_singles(sfu::reciprocal))));
}

#[test]
#[ignore = "`make sweeps` runs it"]
fn reciprocal_root() {
    assert!(sfu::HASHES.contains(&("rsqrt.approx.ftz.f32", of_singles(sfu::reciprocal_root))));
}

#[test]
#[ignore = "`make sweeps` runs it"]
fn reciprocal_of_double() {
    assert!(sfu::HASHES.contains(&("rcp.approx.ftz.f64", of_high_words(sfu::reciprocal_of_double))));
}

#[test]
#[ignore = "`make sweeps` runs it"]
fn reciprocal_root_of_double() {
    assert!(sfu::HASHES.contains(&("rsqrt.approx.ftz.f64", of_high_words(sfu::reciprocal_root_of_double))));
}
