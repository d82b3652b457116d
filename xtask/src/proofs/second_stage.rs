//! The relative error of the `correct` tier's second stage: 2^(y log) in two f64 words.

use super::{
    errors::{ErrorSum, PartErrors, both, roundoff},
    exp2::Grid,
    flat::{FlatGraph, Pair},
    logarithm,
    operands::PowerOperands,
    product::Multiplication,
    slice::Slice,
    tools,
};
use anyhow::{Result, ensure};
use std::f64::consts::LN_2;
use truepow_core::{
    Format,
    numerics::{exp2::ACCURATE_EXP2_ERROR, rounding_test::TIE_EXPONENT},
};

pub const NAME: &str = "The `correct` tier's second stage";
/// No low word of y log is larger.
const LARGEST_LOW: f64 = 1.0 / (1 << 30) as f64;
const POLYNOMIAL: &str = "exp2.accurate";

/// Fails unless the error of `power` is below the distance at which it counts as a tie.
pub fn prove(flat: &FlatGraph, operands: &PowerOperands, power: Pair, parts: &mut PartErrors) -> Result<()> {
    // No midpoint between two f32 is further from 1, in binades.
    let reach = 1.0 - Format::F32.least_exponent() as f64;
    let z = flat.find_pair("accurate.z", power)?;
    let [from_log, from_product] = match flat.find_pair("accurate.log", z) {
        Ok(log) => {
            let (y, bounds) =
                (flat.find_pair("accurate.y", z)?, logarithm::accurate(flat, operands, log, parts)?);
            operands.check_exponent(flat, y)?;
            let unit = roundoff(Format::F64);
            let [error, growth] =
                Multiplication::new(flat, [(log, bounds.low.max(unit)), (y, unit)], z)?.in_two_words()?;
            ensure!(reach * (bounds.low + unit + growth) < LARGEST_LOW, "the low word of y log is too large");
            [bounds.error, error].map(|error| reach * LN_2 * error)
        }
        Err(_) => {
            operands.check_base_is_two()?;
            operands.check_exponent(flat, z)?;
            [0.0; 2]
        }
    };
    let own = exponential(flat, z, power)?;
    parts.record_total("`exp2_accurate`", own, ACCURATE_EXP2_ERROR)?;
    let terms =
        vec![("The logarithm, times y", from_log), ("That product", from_product), ("The exponential", own)];
    parts.record(NAME, ErrorSum(terms), TIE_EXPONENT.exp2())
}

/// The relative error of `power` as 2^(z - n).
fn exponential(flat: &FlatGraph, z: Pair, power: Pair) -> Result<f64> {
    let (f, grid) = (flat.find_pair("accurate.f", power)?, Grid::find(flat, power.hi)?);
    let summands = flat.summands(f)?;
    grid.check_is_whole()?;
    ensure!(summands.lo == z.lo, "f lacks the low word of y log");
    let size = grid.remainder(flat, summands.hi, z.hi)? + LARGEST_LOW;
    let low = size * roundoff(Format::F64);

    let slice = Slice::new(flat, &[f], &[power])?.given_pair(f, both(size), low);
    let (value, slope) = slice.polynomial(POLYNOMIAL, f.hi);
    let [rounding] = slice.bound([slice.sum(power) - value - slope * slice.low(f)])?;
    let text = tools::polynomial(POLYNOMIAL);
    let value = tools::supnorm(&text, "2^x", both(size))?;
    let slope = tools::supnorm(&format!("diff({text})"), "log(2) * 2^x", both(size))?;
    Ok((rounding + value + slope * low + low * low) * size.exp2())
}
