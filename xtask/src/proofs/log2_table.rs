//! The relative error of the logarithm that reads a table: log2 x = whole + row_lo + log2(1 + r).

use super::{
    errors::{WordBounds, both},
    flat::{FlatGraph, Pair},
    operands::PowerOperands,
    reciprocal::approximate,
    slice::Slice,
    sweep,
    terms::exact,
    tools::{self, SERIES_TAIL},
};
use anyhow::{Context, Result, bail, ensure};
use std::f64::consts::LOG2_E;
use truepow_core::{
    Format,
    graph::Op,
    numerics::{
        coefficients::{LOG2_STEP_BITS, log2_step},
        log2::field_unit,
    },
    targets::Target,
};

/// The largest |r| of any row.
const RESIDUAL: f64 = (1.0 + 1.0 / 128.0) / STEPS;
/// The relative error of the reciprocal that picks a row. No target's is larger.
const ESTIMATE: f64 = 1.0 / (1 << 19) as f64;
/// log2(1 + r) / r is at least this.
const LEAST_SLOPE: f64 = 1.44;
/// Below this size, each value of `whole` has a proof of its own.
const NEAR_ONE: f64 = 1.0 / 32.0;
/// Gappa sees that a difference is exact only where r is kept from zero, so smaller r are proved apart.
const TINY: f64 = 1.0 / (1 << 14) as f64;
/// Where `whole` is zero, the pieces of |r| end at these powers of two.
const EDGES_AT_ONE: [i32; 9] = [-53, -36, -20, -14, -12, -11, -10, -9, -8];
/// c is a multiple of 1/this.
const STEPS: f64 = (1 << LOG2_STEP_BITS) as f64;

/// c near 1/m, and -log2(c) in two words.
type LogRow = [f64; 3];

/// The ranges for one proof.
#[derive(Clone, Copy)]
struct Piece {
    whole: [f64; 2],
    row_lo: [f64; 2],
    r: [f64; 2],
}

/// In f32, [1/2, 2) is swept.
pub fn prove(flat: &FlatGraph, operands: &PowerOperands, log: Pair) -> Result<WordBounds> {
    let (format, find) = (flat.format(log.hi), |name| flat.find(name, log));
    let [x, r, whole, row_lo] =
        [find("log2.bits")?, find("log2.r")?, find("log2.whole")?, find("log2.row_lo")?];
    let (rows, unit) = read_rows(flat, operands, [x, r, whole, row_lo])?;
    let entry = tools::largest(
        rows.iter().map(|row| row.map(exact)).map(|[c, hi, lo]| format!("log2({c}) + ({hi}) + ({lo})")),
    )?;

    let slice = Slice::new(flat, &[r.into(), row_lo.into(), whole.into()], &[log])?;
    let residual = slice.value(r) * unit.recip();
    let is_short = find("log2.short").is_ok();
    let name = log2_step(format, is_short);
    let (step, _) = Slice::polynomial_at(name, residual.clone());
    let (quotient, text) = if is_short {
        (step, tools::polynomial(name))
    } else {
        let ln = (step * residual.clone() - 0.5) * residual.clone() + 1.0;
        let [factor, step] = ["log2_e.f64", name].map(tools::polynomial);
        (ln * slice.polynomial("log2_e.f64", r).0, format!("{factor} * (1 - x / 2 + x^2 * {step})"))
    };
    let series = tools::series(|k| format!("(-1)^{k} / ({k} + 1) / log(2)"));
    let approximation = tools::supnorm(&text, &series, both(RESIDUAL))? + SERIES_TAIL;
    let goal = slice.sum(log) - slice.value(whole) - slice.value(row_lo) - quotient * residual;

    let proved = WordBounds::over(pieces(format, &rows)?, |piece| {
        let known = slice
            .clone()
            .given(whole, piece.whole)
            .given(row_lo, piece.row_lo)
            .given(r, piece.r.map(|end| end * unit));
        let [rounding, low] =
            known.with_places(whole, whole_places(format)).bound([goal.clone(), slice.low(log)])?;
        let ends = [0, 1].map(|end| piece.whole[end] + piece.row_lo[end] + piece.r[end].ln_1p() * LOG2_E);
        let (least, reach) = (ends[0].abs().min(ends[1].abs()), piece.r[0].abs().max(piece.r[1].abs()));
        ensure!(ends[0] * ends[1] > 0.0 && low + rounding < least, "the logarithm may vanish in a piece");
        let model = if piece.whole == [0.0; 2] {
            approximation / LEAST_SLOPE
        } else {
            (approximation * reach + entry) / least
        };
        let mixed = (rounding + approximation * reach + entry) / (1.0 + least);
        Ok(WordBounds { error: rounding / least + model, low: low / (least - low - rounding), mixed })
    })?;
    if format == Format::F64 {
        return Ok(proved);
    }
    Ok(proved.worse(sweep::table(&Slice::new(flat, &[x.into()], &[log])?, log, 0.5..2.0)?))
}

/// The rows as the graph itself reads them, and the power of two that its r is multiplied by. Checks that r and
/// `whole` are each one fma of a row and a part of x, and that a reciprocal of m picks the row.
fn read_rows(
    flat: &FlatGraph,
    operands: &PowerOperands,
    [x, r, whole, row_lo]: [usize; 4],
) -> Result<(Vec<LogRow>, f64)> {
    let (format, primitives) = (flat.format(r), Target::ANY_NVPTX.primitives());
    let fma = Op::Instruction(primitives.unflushed.context("NVPTX has it")?.fma);
    let [m, c, minus_unit] = flat.operands(r, Op::Fma).or_else(|_| flat.operands(r, fma))?;
    let ([field, scale, row_hi], unit) =
        (flat.operands(whole, Op::Fma)?, -flat.constant(minus_unit).unwrap_or(0.0));
    ensure!(
        unit.log2().fract() == 0.0 && flat.constant(scale) == Some(field_unit(format)),
        "r or `whole` has changed"
    );
    ensure!(
        [row_hi, row_lo].iter().all(|&id| matches!(flat.node(id).op, Op::Lookup(..))),
        "a row is not as read"
    );
    ensure!(flat.origins(field) == flat.origins(m), "the exponent field is not that of x");
    let inverse = flat.node(c).operands[0];
    let inverse = if flat.node(c).op == Op::Sub { flat.node(inverse).operands[0] } else { inverse };
    let error = match approximate(flat, inverse, |estimates| estimates.reciprocal) {
        Some((error, operand)) if operand == m => error,
        _ if flat
            .operands(inverse, Op::Div)
            .is_ok_and(|[one, by]| flat.constant(one) == Some(1.0) && by == m) =>
        {
            0.0
        }
        _ => bail!("c is not a reciprocal of m"),
    };
    ensure!(error <= ESTIMATE, "the reciprocal is too rough");

    // Near either end of each row, the graph must pick its c.
    let steps = STEPS as u32 / 2..=STEPS as u32;
    let reader = Slice::new(flat, &[x.into()], &[c, whole, row_lo, m].map(Pair::from))?;
    let mut rows = Vec::new();
    for side in [-0.49, 0.49] {
        let point = |k: u32| f64::from(((STEPS / (f64::from(k) + side)) as f32).clamp(1.0, 2f32.next_down()));
        let points: Vec<_> = steps.clone().map(point).collect();
        let [cs, wholes, lows, ms] = [c, whole, row_lo, m].map(|id| reader.run(id, &[&points]));
        let factor = ms[0] / points[0];
        operands.check_scaled_mantissa(flat, m, factor)?;
        rows = (0..points.len()).map(|row| [cs[row] * factor / unit, wholes[row], lows[row]]).collect();
        ensure!(
            rows.iter().zip(steps.clone()).all(|(row, k)| row[0] * STEPS == f64::from(k)),
            "c is not 1/m rounded"
        );
    }
    Ok((rows, unit))
}

/// `whole` is exact in every binade if it has no more places than this.
fn whole_places(format: Format) -> i32 {
    (format.fraction_bits() + 2 - format.exponent_bits()) as i32
}

/// The intervals between edges, with either sign.
fn signed(edges: &[f64]) -> impl Iterator<Item = [f64; 2]> {
    edges.windows(2).flat_map(|pair| [[pair[0], pair[1]], [-pair[1], -pair[0]]])
}

/// Pieces that cover every input that is not swept. Checks on the way that `r` and `whole` are exact.
fn pieces(format: Format, rows: &[LogRow]) -> Result<Vec<Piece>> {
    let (mut pieces, mut largest_lo) = (Vec::new(), 0f64);
    for (j, &[c, hi, lo]) in rows.iter().enumerate() {
        // The m whose estimated reciprocal rounds to c. r then has at most the format's bits.
        let r = [-1.0, 1.0]
            .map(|side| ((1.0 + side * ESTIMATE) / (c - side * 0.5 / STEPS)).clamp(1.0, 2.0) * c - 1.0);
        ensure!(-RESIDUAL <= r[0] && r[1] <= RESIDUAL, "r is inexact in row {j}");
        let is_short = (hi * 2f64.powi(whole_places(format))).fract() == 0.0;
        ensure!(is_short && (0.0..=1.0).contains(&hi), "row {j} is too long");
        ensure!(hi.fract() != 0.0 || (lo == 0.0 && c == 1.0 - hi / 2.0), "row {j} must be exact");
        largest_lo = largest_lo.max(lo.abs());
        let wholes = [hi, hi - 1.0].into_iter().filter(|whole| *whole != 0.0 && whole.abs() < NEAR_ONE);
        pieces.extend(wholes.map(|whole| Piece { whole: [whole; 2], row_lo: [lo; 2], r }));
    }
    let far = |whole| Piece { whole, row_lo: both(largest_lo), r: both(RESIDUAL) };
    if format == Format::F32 {
        let binades: Vec<_> = (0..format.exponent_bits()).map(|power| f64::from(1 << power)).collect();
        return Ok(signed(&binades).map(far).collect());
    }
    pieces.extend(signed(&[NEAR_ONE, 1.0, (format.max_exponent() + 1) as f64]).map(far));
    let split = |piece: Piece| {
        let parts = [[piece.r[0], -TINY], both(TINY), [TINY, piece.r[1]]];
        let parts = parts.map(|[a, b]| [a.max(piece.r[0]), b.min(piece.r[1])]);
        parts.into_iter().filter(|r| r[0] <= r[1]).map(move |r| Piece { r, ..piece })
    };
    let edges = EDGES_AT_ONE.map(|power| 2f64.powi(power).min(RESIDUAL));
    let at_one = signed(&edges).map(|r| Piece { whole: [0.0; 2], row_lo: [0.0; 2], r });
    Ok(pieces.into_iter().flat_map(split).chain(at_one).collect())
}
