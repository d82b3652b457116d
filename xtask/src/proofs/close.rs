//! The relative error of an f32 estimate in two words, which the `correct` tier rounds by Ziv's test.

use super::{
    chain,
    errors::{ErrorSum, LAST_ROUNDING, PartErrors, both, roundoff},
    exp2::{Grid, product_error},
    flat::{FlatGraph, Pair},
    logarithm,
    operands::PowerOperands,
    slice::Slice,
    terms::exact,
    tools,
};
use anyhow::{Context, Result, ensure};
use std::f64::consts::LN_2;
use truepow_core::{
    Format,
    graph::Op,
    numerics::{
        chain::close_error,
        exp2_close::{CLOSE_EXP2_ERROR, CLOSE_EXP2_REACH},
        log2::TABLE_LOG2_ERROR,
    },
};

const POLYNOMIAL: &str = "exp2_step.close";

/// Holds the estimate whose leading word is `result` to the error that its test assumes.
pub fn prove(
    flat: &FlatGraph,
    operands: &PowerOperands,
    result: usize,
    parts: &mut PartErrors,
) -> Result<()> {
    if !flat.has_label(result, "chain.result") {
        let power =
            flat.pairs("close").find(|pair| pair.hi == result).context("the estimate is of no stage")?;
        flat.summands(power)?;
        let error = exponential(flat, operands, result, parts)?;
        return parts.record("f32 exponential in two words", error, CLOSE_EXP2_ERROR);
    }
    let (x, y) =
        (flat.find("chain.x", result)?, operands.constant_exponent().context("a chain needs a constant")?);
    operands.check_base(flat, x)?;
    check_rest(flat, result, flat.find("chain.rest", flat.output())?)?;
    let terms = chain::prove(flat, x, y, result, false)?.0.into_iter().filter(|&term| term != LAST_ROUNDING);
    let scale = close_error(1.0) / close_error(y);
    let error = ErrorSum(terms.map(|(name, ulp)| (name, ulp * roundoff(Format::F32) * scale)).collect());
    parts.record("f32 chain in two words, scaled to x^1", error, close_error(1.0))
}

/// Checks that `rest` is the result's own operation less the result. Its first step is exact, or nearly.
fn check_rest(flat: &FlatGraph, result: usize, rest: usize) -> Result<()> {
    let cuts: Vec<_> = flat.node(result).operands.iter().map(|&id| Pair::from(id)).collect();
    let slice = Slice::new(flat, &cuts, &[result.into(), rest.into()])?;
    ensure!(
        slice.without_roundings_after(result, rest) == slice.unrounded(result)? - slice.value(result),
        "the low word is not what the result's rounding dropped"
    );
    Ok(())
}

/// All but the error of a logarithm that is not constant, which the test adds for each operand.
fn exponential(
    flat: &FlatGraph,
    operands: &PowerOperands,
    result: usize,
    parts: &mut PartErrors,
) -> Result<ErrorSum> {
    let find = |name| flat.find(name, result);
    let (y, z, grid) =
        (flat.find_pair("close.a", result)?, flat.find_pair("close.z", result)?, Grid::find(flat, result)?);
    let [f, t, tail, shift] = [find("close.f")?, find("close.t")?, find("close.tail")?, find("close.shift")?];
    operands.check_exponent(flat, y)?;
    // Only a root has an exponent of two words.
    let root = operands.constant_exponent().filter(|_| y.lo.is_some());
    let reach = root.map_or(CLOSE_EXP2_REACH, |y| y.abs() * Format::F32.max_exponent() as f64) + 1.0;
    let [from_z, z_low] = match flat.find_pair("close.b", z) {
        Ok(log) => {
            let bounds = logarithm::ordinary(flat, operands, log, parts)?;
            let [error, low] = product_error(flat, [y, log], bounds.low, z, reach)?;
            let unit = roundoff(Format::F32);
            if operands.has_constant_base() {
                [error + reach * bounds.error, low]
            } else {
                parts.record_total("f32 log2, table, over 1 + its size", bounds.mixed, TABLE_LOG2_ERROR)?;
                [error + y.lo.map_or(0.0, |_| reach * unit * (bounds.low + unit)), low]
            }
        }
        Err(_) => {
            operands.check_base_is_two()?;
            ensure!(z == y, "z is not the exponent");
            [0.0; 2]
        }
    };
    let size = grid.remainder(flat, f, z.hi)?;

    let rows = grid.rows(flat, [t, tail])?;
    let entry = tools::largest(
        rows.iter().map(|row| row.map(exact)).map(|[n, t, tail]| format!("{n} - log2({t}) - ({tail})")),
    )?;
    let largest_shift = (z_low + rows.iter().fold(0.0, |largest, row| row[2].abs().max(largest))) * 1.001;
    let is_sum =
        z.lo.map_or(shift == tail, |lo| flat.operands(shift, Op::Add).is_ok_and(|terms| terms == [lo, tail]));
    ensure!(is_sum, "the shift is not the tail and z's low word");

    // The steps that involve t are the same in every binade, and their error is largest against t = 1.
    let slice = Slice::new(flat, &[f.into(), shift.into(), t.into()], &[result.into()])?;
    let g = slice.value(f) + slice.value(shift);
    let ideal = (Slice::polynomial_at(POLYNOMIAL, g.clone()).0 * g + 1.0) * slice.value(t);
    let goal = slice.unrounded(result)? - ideal;
    let rounding = [[1.0, 1.4], [1.4, 2.0]].into_iter().try_fold(0f64, |worst, ts| {
        let known = slice.clone().given(t, ts).given(f, both(size)).given(shift, both(largest_shift));
        anyhow::Ok(worst.max(known.bound([goal.clone()])?[0] / ts[0]))
    })?;
    let polynomial = tools::supnorm(
        &format!("1 + x * {}", tools::polynomial(POLYNOMIAL)),
        "2^x",
        both(size + largest_shift),
    )?;
    let growth = (size + largest_shift).exp2();
    Ok(ErrorSum(vec![
        ("The exponent", LN_2 * (from_z + entry + largest_shift * roundoff(Format::F32))),
        ("The polynomial", polynomial * growth),
        ("Its roundings", rounding * growth),
        ("Flushed low words", 3.0 * (Format::F32.min_exponent() as f64 + reach).exp2()),
    ]))
}
