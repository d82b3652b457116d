//! The error of 2^(y log), in ulp of a normal result, given that of the logarithm.
//!
//! The reduction splits y log into n + f. The core then approximates 2^f, and integer code applies n.

use super::{
    errors::{ErrorSum, LAST_ROUNDING, WordBounds, both, roundoff},
    flat::{FlatGraph, Pair},
    reciprocal::approximate,
    slice::Slice,
    terms::{Terms, exact},
    tools,
};
use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use std::f64::consts::LN_2;
use truepow_core::{Format, graph::Op};

/// So many binades below the least subnormal, a result is zero whatever its error.
const VANISHING: f64 = 3.0;
/// The ends of the pieces of f between -1/2 and 1/2. An ulp doubles at f = 0.
const PIECES: [f64; 5] = [-0.4, -0.25, -0.01, 0.01, 0.25];

const POLYNOMIAL: &str = "Polynomial and table";
const ROUNDINGS: &str = "Their roundings";

/// n, which is a number rounded to a multiple of `step` by adding a constant and taking it away.
pub struct Grid {
    n: usize,
    shifted: usize,
    shift: f64,
    step: f64,
    /// The nodes hold so many times z and n.
    scale: f64,
}

impl Grid {
    /// The one that `root` needs.
    pub fn find(flat: &FlatGraph, root: usize) -> Result<Self> {
        let n = flat.find("exp2.n", root)?;
        let [shifted, constant] = flat.operands(n, Op::Sub)?;
        let (sum, shift) =
            (flat.node(shifted), flat.constant(constant).context("the shift is not constant")?);
        let binade = shift / 1.5;
        let is_added = matches!(sum.op, Op::Add | Op::Fma) && sum.operands.last() == Some(&constant);
        ensure!(is_added && binade == binade.log2().round().exp2(), "n is not rounded by a shift");
        let scale = if flat.has_label(n, "exp2.doubled") { 2.0 } else { 1.0 };
        Ok(Self { n, shifted, shift, step: binade * 2.0 * roundoff(flat.format(n)) / scale, scale })
    }

    /// Checks that f is z less its nearest point, which is exact, and gives the largest |f|.
    pub fn remainder(&self, flat: &FlatGraph, f: usize, z: usize) -> Result<f64> {
        let is_rest = if self.scale == 1.0 {
            flat.beside_constant(self.shifted, Op::Add, self.shift)? == z
                && flat.operands(f, Op::Sub)? == [z, self.n]
        } else {
            let ([of, up, _], [n, down, from]) =
                (flat.operands(self.shifted, Op::Fma)?, flat.operands(f, Op::Fma)?);
            [of, n, from] == [z, self.n, z]
                && [up, down].map(|id| flat.constant(id)) == [self.scale, -1.0 / self.scale].map(Some)
        };
        ensure!(is_rest, "f is not z - n");
        Ok(self.step / 2.0)
    }

    /// For each n from 0 to 1, n and the two values that the graph itself reads for it.
    pub fn rows(&self, flat: &FlatGraph, nodes: [usize; 2]) -> Result<Vec<[f64; 3]>> {
        let reader = Slice::new(flat, &[self.shifted.into()], &nodes.map(Pair::from))?;
        let points: Vec<_> = (0..self.step.recip() as u32).map(|row| f64::from(row) * self.step).collect();
        let shifted: Vec<_> = points.iter().map(|n| self.shift + n * self.scale).collect();
        let [first, second] = nodes.map(|id| reader.run(id, &[&shifted]));
        Ok((0..points.len()).map(|row| [points[row], first[row], second[row]]).collect())
    }

    /// Without a table, integer code can apply only a whole n.
    pub fn check_is_whole(&self) -> Result<()> {
        ensure!(self.step == 1.0, "n is not an integer");
        Ok(())
    }
}

/// y log = n + f + z_lo, but for errors.
struct Reduction {
    grid: Grid,
    f: usize,
    /// The largest |f|.
    size: f64,
    /// A low word that the core applies as a factor, and its largest magnitude.
    z_lo: Option<(usize, f64)>,
    /// Relative errors of the power.
    inherited: [(&'static str, f64); 2],
}

/// What a relative error of the logarithm is multiplied by in the power.
///
/// |y log| is larger only where a subnormal result has lost more than that in bits.
pub fn amplification(format: Format) -> f64 {
    (format.max_exponent() + 1) as f64 * LN_2
}

/// The error of `result` as 2^(y log), or as 2^y if there is no logarithm.
pub fn prove(flat: &FlatGraph, y: Pair, log: Option<(Pair, WordBounds)>, result: usize) -> Result<ErrorSum> {
    let reduction = Reduction::new(flat, y, log, result)?;
    if let Ok(t) = flat.find("exp2.t", result) {
        return reduction.by_table(flat, t, result);
    }
    reduction.grid.check_is_whole()?;
    match approximate(flat, result, |estimates| estimates.exp2) {
        Some((error, operand)) => {
            ensure!(operand == reduction.f && reduction.z_lo.is_none(), "the instruction does not take f");
            Ok(reduction.sum(1.0 / roundoff(flat.format(result)), &[("The instruction", error)]))
        }
        None => reduction.by_polynomial(flat, result),
    }
}

/// The slice from y and a logarithm to some outputs, for |y log| up to `reach`; and y log, but for the product of the
/// low words. `low` bounds the logarithm's |lo / hi|.
fn product(
    flat: &FlatGraph,
    [y, log]: [Pair; 2],
    low: f64,
    outputs: &[Pair],
    reach: f64,
) -> Result<(Slice, Terms)> {
    let (mut slice, mut ideal) = (Slice::new(flat, &[y, log], outputs)?, Terms::default());
    let (y_hi, log_hi) = (slice.value(y.hi), slice.value(log.hi));
    for (term, share) in [
        (y_hi.clone() * log_hi.clone(), 1.0),
        (y_hi * slice.low(log), low),
        (log_hi * slice.low(y), roundoff(slice.format())),
    ] {
        ideal = ideal + term.clone();
        slice = slice.within(term, both(reach * share));
    }
    Ok((slice, ideal))
}

/// The absolute error of z as that product, and the largest magnitude of its low word.
pub fn product_error(
    flat: &FlatGraph,
    factors: [Pair; 2],
    low: f64,
    z: Pair,
    reach: f64,
) -> Result<[f64; 2]> {
    let (slice, ideal) = product(flat, factors, low, &[z], reach)?;
    slice.bound([slice.sum(z) - ideal, slice.low(z)])
}

impl Reduction {
    fn new(flat: &FlatGraph, y: Pair, log: Option<(Pair, WordBounds)>, result: usize) -> Result<Self> {
        let (format, f, grid) =
            (flat.format(result), flat.find("exp2.f", result)?, Grid::find(flat, result)?);
        let terms = |log, own| [("The logarithm, times y", log), ("The reduction", own)];
        let Some((log, bounds)) = log else {
            ensure!(y.lo.is_none(), "the exponent's low word is lost");
            let size = grid.remainder(flat, f, y.hi)?;
            return Ok(Self { grid, f, size, z_lo: None, inherited: terms(0.0, 0.0) });
        };
        ensure!(grid.scale == 1.0, "n is not that of the product");
        let (unit, reach) = (roundoff(format), VANISHING - format.least_exponent() as f64);
        let from_log = amplification(format) * (bounds.error + y.lo.map_or(0.0, |_| bounds.low * unit));

        let Ok(z) = flat.find_pair("exp2.z", result) else {
            let (slice, ideal) = product(flat, [y, log], bounds.low, &[f.into(), grid.n.into()], reach)?;
            let [error, size] =
                slice.bound([slice.value(f) + slice.value(grid.n) - ideal, slice.value(f)])?;
            return Ok(Self { grid, f, size, z_lo: None, inherited: terms(from_log, LN_2 * error) });
        };
        let [error, low] = product_error(flat, [y, log], bounds.low, z, reach)?;
        // The core takes 2^z_lo to be 1 + z_lo ln 2, with ln 2 rounded.
        let linearisation = low * unit + (low * LN_2).powi(2) * 0.501;
        let (size, inherited) =
            (grid.remainder(flat, f, z.hi)?, terms(from_log, LN_2 * error + linearisation));
        Ok(Self { grid, f, size, z_lo: z.lo.map(|lo| (lo, low)), inherited })
    }

    /// The inherited errors, at so many ulp for a relative error of 1, and the core's own.
    fn sum(&self, ulp: f64, own: &[(&'static str, f64)]) -> ErrorSum {
        ErrorSum([&self.inherited.map(|(name, error)| (name, error * ulp)), own].concat())
    }

    /// t (1 + tail + f p(f)), where t (1 + tail) is 2^n.
    fn by_table(&self, flat: &FlatGraph, t: usize, result: usize) -> Result<ErrorSum> {
        let (Self { grid, f, size, .. }, format) = (self, flat.format(result));
        let (tail, name) = (flat.find("exp2.tail", result)?, format!("exp2_step.{format}"));
        ensure!(self.z_lo.is_none(), "the table's core has no use for a low word");

        let rows = grid.rows(flat, [t, tail])?;
        let entry = tools::largest(
            rows.iter()
                .map(|row| row.map(exact))
                .map(|[n, t, tail]| format!("2^({n}) / ({t}) - 1 - ({tail})")),
        )?;
        let largest_tail = rows.iter().fold(0.0, |largest, row| row[2].abs().max(largest));

        let slice = Slice::new(flat, &[(*f).into(), tail.into(), t.into()], &[result.into()])?;
        let ideal =
            (slice.polynomial(&name, *f).0 * slice.value(*f) + slice.value(tail) + 1.0) * slice.value(t);
        let goal = slice.unrounded(result)? - ideal;
        // The last step is linear in t, so one value of it gives the relative error.
        let [rounding] =
            slice.given(t, [1.0; 2]).given(*f, both(*size)).given(tail, both(largest_tail)).bound([goal])?;
        let polynomial =
            tools::supnorm(&format!("1 + x * {}", tools::polynomial(&name)), "2^x", both(*size))?;
        let approximation = polynomial + entry + largest_tail * (size.exp2() - 1.0);
        let (ulp, growth) = (1.0 / roundoff(format), size.exp2());
        Ok(self.sum(
            ulp,
            &[
                (POLYNOMIAL, approximation * growth * ulp),
                (ROUNDINGS, rounding * growth * ulp),
                LAST_ROUNDING,
            ],
        ))
    }

    /// p(f) (1 + z_lo ln 2)
    fn by_polynomial(&self, flat: &FlatGraph, result: usize) -> Result<ErrorSum> {
        let format = flat.format(result);
        let (name, cuts) = (format!("exp2.{format}"), Pair { hi: self.f, lo: self.z_lo.map(|(lo, _)| lo) });
        let approximation = tools::supnorm(&tools::polynomial(&name), "2^x", both(self.size))?;
        let slice = Slice::new(flat, &[cuts], &[result.into()])?;
        let ln_2 = if format == Format::F32 { std::f32::consts::LN_2.into() } else { LN_2 };
        let goal =
            slice.unrounded(result)? - slice.polynomial(&name, self.f).0 * (slice.low(cuts) * ln_2 + 1.0);
        let piece = |ends: &[f64]| {
            let known =
                slice.clone().given_pair(cuts, [ends[0], ends[1]], self.z_lo.map_or(0.0, |(_, low)| low));
            let [rounding] = known.bound([goal.clone()])?;
            let ulp = 1.0 / roundoff(format) / if ends[0] > 0.0 { 2.0 } else { 1.0 };
            let own = [(POLYNOMIAL, approximation * ulp), (ROUNDINGS, rounding * ulp), LAST_ROUNDING];
            Ok(self.sum(ends[1].exp2() * ulp, &own))
        };
        ensure!(self.size < 1.0, "f is too large for the result to stay within two binades");
        let ends = [&[-self.size], &PIECES[..], &[self.size]].concat();
        ends.par_windows(2).map(piece).try_reduce(ErrorSum::default, |a, b| Ok(a.worse(b)))
    }
}
