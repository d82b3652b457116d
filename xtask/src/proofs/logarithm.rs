//! Picks the proof for the words that stand for log2 of the base, or of a logarithm's operand.

use super::{
    errors::{ErrorSum, LAST_ROUNDING, PartErrors, WordBounds, as_power, roundoff},
    exp2::amplification,
    flat::{FlatGraph, Pair},
    log2_series, log2_table,
    operands::PowerOperands,
    product::Multiplication,
};
use anyhow::{Result, ensure};
use truepow_core::{
    Format,
    graph::Op,
    numerics::{coefficients::IMMEDIATE_FRACTION_BITS, log2::ACCURATE_LOG2_ERROR},
};

/// A constant is rounded to f64 before it is rounded to f32, which adds less than this factor.
const TWO_ROUNDINGS: f64 = 1.01;

/// For a faithful or `fast` power.
pub fn ordinary(
    flat: &FlatGraph,
    operands: &PowerOperands,
    log: Pair,
    parts: &mut PartErrors,
) -> Result<WordBounds> {
    let format = flat.format(log.hi);
    let (name, bounds) = match (operands.has_constant_base(), flat.has_label(log.hi, "log2.hi")) {
        (true, false) => return within(operands.measure_log(flat, log)?, any_base(format)),
        // The builder has folded one of the two below, whose proof holds for every base.
        (true, true) => return operands.measure_log(flat, log),
        _ => of_operand(flat, operands, log)?,
    };
    // At this limit the logarithm alone takes all that the last rounding leaves of a faithful result's ulp.
    let limit = (1.0 - LAST_ROUNDING.1) * roundoff(format) / amplification(format);
    parts.record_total(&format!("{format} log2, {name}"), bounds.error, limit)?;
    Ok(bounds)
}

/// The error of a logarithm that is itself the result, in ulp.
pub fn as_result(flat: &FlatGraph, operands: &PowerOperands, result: usize) -> Result<ErrorSum> {
    let (log, unit) = (flat.find_pair("log.binary", result)?, roundoff(flat.format(result)));
    let (_, bounds) = of_operand(flat, operands, log)?;
    let change = match flat.find_pair("log.factor", result) {
        Ok(factor) => {
            let constant = operands.measure_factor(flat, factor)?;
            let product =
                Multiplication::new(flat, [(log, bounds.low), (factor, constant.low)], result.into())?;
            constant.error + product.in_one_word()?
        }
        Err(_) => {
            operands.check_base_is_two()?;
            ensure!(
                flat.operands::<2>(result, Op::Add)?[..] == log.nodes(),
                "the result is not the sum of both words"
            );
            0.0
        }
    };
    Ok(ErrorSum(vec![
        ("The logarithm in base 2", bounds.error / unit),
        ("The change of base", change / unit),
        LAST_ROUNDING,
    ]))
}

/// The name of the core that computes the words, and their bounds.
fn of_operand(flat: &FlatGraph, operands: &PowerOperands, log: Pair) -> Result<(&'static str, WordBounds)> {
    Ok(match flat.find("log2.r", log) {
        Ok(_) => ("table", log2_table::prove(flat, operands, log)?),
        Err(_) => {
            ("series", log2_series::prove(flat, operands, log, &format!("log2.{}", flat.format(log.hi)))?)
        }
    })
}

/// For the second stage of the `correct` tier.
pub fn accurate(
    flat: &FlatGraph,
    operands: &PowerOperands,
    log: Pair,
    parts: &mut PartErrors,
) -> Result<WordBounds> {
    let bounds = if operands.has_constant_base() {
        operands.measure_log(flat, log)?
    } else {
        log2_series::prove(flat, operands, log, "log2.accurate")?
    };
    parts.record_total("`log2_accurate`", bounds.error, ACCURATE_LOG2_ERROR)?;
    Ok(bounds)
}

/// What holds of `BaseLog` for any base: `log2_accurate`, with its second word cut to an immediate and rounded.
fn any_base(format: Format) -> WordBounds {
    let (cut, low) = (
        roundoff(Format::F64) * 0.5f64.powi(IMMEDIATE_FRACTION_BITS as i32),
        TWO_ROUNDINGS * roundoff(format),
    );
    WordBounds::new(ACCURATE_LOG2_ERROR + cut + low * roundoff(format), low)
}

fn within(measured: WordBounds, allowed: WordBounds) -> Result<WordBounds> {
    let [error, limit] = [measured.error, allowed.error].map(as_power);
    ensure!(
        measured.error <= allowed.error,
        "the base's logarithm has an error of {error}, and its limit is {limit}"
    );
    ensure!(measured.low <= allowed.low, "the low word of the base's logarithm is too large");
    Ok(allowed)
}
