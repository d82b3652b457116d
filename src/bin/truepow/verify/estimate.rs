//! x^y in plain f64, from Taylor series, for results of 32 bits or fewer.
//!
//! It is several times faster than libm because it vectorises. z = y log2|x| is within 2^-50 of
//! itself and below 150 wherever it matters, and the series for 2^z is within 2^-47, so the result
//! is within 2^-43 of the true value: 2^-19 ulp of f32.

use multiversion::multiversion;
use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// Every narrow format has overflowed or underflowed well before 2^(+-REACH).
const REACH: f64 = 400.0;
/// Adding this rounds a small number to an integer, which it leaves in the low bits.
const SHIFT: f64 = (3u64 << 51) as f64;

/// 1/1, 1/3, 1/5, ...
const ATANH: [f64; 10] = {
    let (mut terms, mut n) = ([1.0; 10], 1);
    while n < terms.len() {
        terms[n] = 1.0 / (2 * n + 1) as f64;
        n += 1;
    }
    terms
};

/// ln(2)^n / n!
const EXP2: [f64; 12] = {
    let (mut terms, mut n) = ([1.0; 12], 1);
    while n < terms.len() {
        terms[n] = terms[n - 1] * LN_2 / n as f64;
        n += 1;
    }
    terms
};

/// x^y for each row, with the special values of C's Annex F. No x is a subnormal f64.
#[multiversion(targets("x86_64+avx512bw+avx512dq+avx512vl", "x86_64+avx2+fma"))]
pub fn powers(bases: &[f64], exponents: &[f64]) -> Vec<f64> {
    let Some(first) = bases.first() else { return Vec::new() };
    // The logarithms and the powers have loops of their own, whose short chains overlap better.
    let mut column = vec![log2(first.abs()); bases.len()];
    if bases.iter().fold(0, |differences, x| differences | (x.to_bits() ^ first.to_bits())) != 0 {
        for (log, x) in column.iter_mut().zip(bases) {
            *log = log2(x.abs());
        }
    }
    for (value, y) in column.iter_mut().zip(exponents) {
        *value = exp2(*value * y);
    }
    for ((value, &x), &y) in column.iter_mut().zip(bases).zip(exponents) {
        *value = with_special_cases(x, y, *value);
    }
    column
}

#[inline(always)]
fn with_special_cases(x: f64, y: f64, magnitude: f64) -> f64 {
    let is_integer = y.floor() == y;
    let is_odd = is_integer & ((0.5 * y).floor() != 0.5 * y);
    let is_undefined = x.is_nan() | y.is_nan() | (x < 0.0) & x.is_finite() & !is_integer;
    let signed = if is_odd { magnitude.copysign(x) } else { magnitude };
    let power = if is_undefined { f64::NAN } else { signed };
    if is_one_by_definition(x, y) { 1.0 } else { power }
}

/// Whether Annex F says that x^y is 1.
#[inline(always)]
pub fn is_one_by_definition(x: f64, y: f64) -> bool {
    (y == 0.0) | (x == 1.0) | (x == -1.0) & y.is_infinite()
}

/// log2(m 2^e) = e + 2 atanh(s) / ln 2, where s = (m - 1) / (m + 1) is at most 0.172.
#[inline(always)]
fn log2(x: f64) -> f64 {
    let field = (x.to_bits() + (1f64.to_bits() - FRAC_1_SQRT_2.to_bits())) >> 52;
    let m = f64::from_bits(x.to_bits().wrapping_sub(field.wrapping_sub(1023) << 52));
    let e = f64::from_bits(SHIFT.to_bits() + field) - (SHIFT + 1023.0);
    let s = (m - 1.0) / (m + 1.0);
    let log = (2.0 * LOG2_E * s).mul_add(series(s * s, &ATANH), e);
    let extreme = if x == 0.0 { f64::NEG_INFINITY } else { x };
    if (x == 0.0) | x.is_infinite() { extreme } else { log }
}

#[inline(always)]
fn exp2(z: f64) -> f64 {
    let z = z.clamp(-REACH, REACH);
    let shifted = z + SHIFT;
    f64::from_bits(series(z - (shifted - SHIFT), &EXP2).to_bits().wrapping_add(shifted.to_bits() << 52))
}

/// The even and the odd terms are summed apart, which halves the chain of dependent operations.
#[inline(always)]
fn series<const TERMS: usize>(x: f64, terms: &[f64; TERMS]) -> f64 {
    let (mut even, mut odd) = (terms[TERMS - 2], terms[TERMS - 1]);
    for pair in (0..TERMS / 2 - 1).rev() {
        (even, odd) = (even.mul_add(x * x, terms[2 * pair]), odd.mul_add(x * x, terms[2 * pair + 1]));
    }
    odd.mul_add(x, even)
}
