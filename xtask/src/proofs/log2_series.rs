//! The relative error of the logarithm without a table: log2(m 2^e) = e + s p(s^2), where s = (m - 1) / (m + 1).

use super::{
    errors::{WordBounds, both, roundoff},
    flat::{FlatGraph, Pair},
    operands::PowerOperands,
    reciprocal::{BINADE, Inverse},
    slice::Slice,
    sweep,
    tools::{self, SERIES_TAIL},
};
use anyhow::{Result, ensure};
use truepow_core::{Format, graph::Op, numerics::log2::field_unit};

/// m - 1 is between these, as m is within a factor sqrt(2) of 1.
const NUMERATOR: [f64; 2] = [-0.293, 0.4143];
/// The largest s^2.
const SQUARE: f64 = 0.029438;
/// log2(m) / s is between these.
const RATIO: [f64; 2] = [2.885, 2.915];
/// As a function of s^2, that ratio has a slope below this, and a second derivative below 2.
const RATIO_SLOPE: f64 = 1.01;
/// The largest |log2 m|, as it is computed.
const HALF: f64 = 0.501;
/// |log2 m| is at most so many times |e + log2 m|.
const CANCELLATION: f64 = 1.005;
/// Far more than the error of any reciprocal.
const ROOM: f64 = 1e-6;

/// The nodes between the steps.
struct SeriesCuts<'f> {
    flat: &'f FlatGraph,
    format: Format,
    numerator: usize,
    inverse: Inverse,
    s: Pair,
    p: Pair,
    e: usize,
    log: Pair,
}

/// `polynomial` names the line of coefficients.txt that p should be. In f32, every m is swept.
pub fn prove(flat: &FlatGraph, operands: &PowerOperands, log: Pair, polynomial: &str) -> Result<WordBounds> {
    let (numerator, e) = (flat.find("log2.numerator", log)?, flat.find("log2.e", log)?);
    let (m, inverse) = (flat.beside_constant(numerator, Op::Sub, 1.0)?, Inverse::reciprocal(flat, log.hi)?);
    ensure!(flat.beside_constant(inverse.x, Op::Add, 1.0)? == m, "the denominator is not m + 1");
    ensure!(
        inverse.domain[0] <= 2.0 + NUMERATOR[0] && 2.0 + NUMERATOR[1] <= inverse.domain[1],
        "m + 1 is out of reach"
    );
    operands.check_base(flat, m)?;
    operands.check_binade(flat, e)?;
    let (s, p) = (flat.find_pair("log2.s", log)?, flat.find_pair("log2.p", log)?);
    let cuts = SeriesCuts { flat, format: flat.format(log.hi), numerator, inverse, s, p, e, log };

    let quotient = cuts.quotient()?;
    let ratio = cuts.ratio(polynomial, quotient)?;
    let last = cuts.last_step(quotient.low, ratio.low)?;
    if cuts.format == Format::F64 {
        return Ok(WordBounds::new(ratio.error * CANCELLATION + last.error, last.low));
    }
    let slice = Slice::new(flat, &[m.into(), inverse.estimate.into(), e.into()], &[log])?;
    let lowest = std::f32::consts::FRAC_1_SQRT_2;
    // The sweep holds the last step for e = 0, which is taken away to add that for any e.
    let swept = sweep::series(&slice, log, lowest..2.0 * lowest)?;
    Ok(WordBounds::new(swept.error * CANCELLATION + 2.0 * last.error, last.low))
}

impl SeriesCuts<'_> {
    /// The error of s, one binade of m - 1 at a time.
    fn quotient(&self) -> Result<WordBounds> {
        let &Self { numerator, inverse: Inverse { estimate, error, .. }, s, format, .. } = self;
        let slice = Slice::new(self.flat, &[numerator.into(), estimate.into()], &[s])?;
        // m + 1 is rounded before it is inverted.
        let slack = (error + roundoff(format)) * (1.0 + ROOM);
        let goal = slice.sum(s) * (slice.value(numerator) + 2.0) - slice.value(numerator);
        let binades = (2..=format.fraction_bits() as i32 + 1).flat_map(|k| both(2f64.powi(-k)));
        WordBounds::over(binades.collect(), |least: f64| {
            let most = (2.0 * least).clamp(NUMERATOR[0], NUMERATOR[1]);
            let inverses = [1.0 / (2.0 + least.max(most)) - ROOM, 1.0 / (2.0 + least.min(most)) + ROOM];
            let known = slice.clone().given(numerator, [least, most]).given(estimate, inverses);
            let known = known.with_estimate([numerator, estimate], slice.value(estimate) * 2.0, slack);
            let [error, low] = known.bound([goal.clone(), slice.low(s)])?;
            Ok(WordBounds::new(error / least.abs(), low / (least.abs() * inverses[0] * (1.0 - ROOM))))
        })
    }

    /// The error of p as log2(m) / s, with the share of s's own error. Its low word is absolute.
    fn ratio(&self, name: &str, quotient: WordBounds) -> Result<WordBounds> {
        let &Self { flat, s, p, .. } = self;
        let q = flat.find_pair("log2.square", p)?;
        let slice = Slice::new(flat, &[s], &[q])?.given_pair(s, BINADE, BINADE[1] * quotient.low);
        let [square, square_low] = slice.bound([slice.sum(q) - slice.sum(s) * slice.sum(s), slice.low(q)])?;

        let low = square_low * SQUARE;
        let slice = Slice::new(flat, &[q], &[p])?.given_pair(q, [0.0, SQUARE], low);
        let (value, slope) = slice.polynomial(name, q.hi);
        let [rounding, p_low] = slice.bound([slice.sum(p) - value - slope * slice.low(q), slice.low(p)])?;

        let (text, series) =
            (tools::polynomial(name), tools::series(|k| format!("2 / (2 * {k} + 1) / log(2)")));
        let value = tools::supnorm(&text, &series, [0.0, SQUARE])? + SERIES_TAIL;
        let slope = tools::supnorm(&format!("diff({text})"), &format!("diff({series})"), [0.0, SQUARE])?
            + SERIES_TAIL;
        let argument = RATIO_SLOPE * SQUARE * (square + 2.0 * quotient.error) + low * low;
        Ok(WordBounds::new((rounding + value + slope * low + argument) / RATIO[0] + quotient.error, p_low))
    }

    /// The error that the last step adds, given the low words of s and p.
    fn last_step(&self, s_low: f64, p_low: f64) -> Result<WordBounds> {
        let &Self { flat, s, p, e, log, format, .. } = self;
        let product = flat.find("log2.product", log)?;
        ensure!(flat.operands(product, Op::Mul)? == [p.hi, s.hi], "the product is not p s");
        let slice = Slice::new(flat, &[s, p, e.into()], &[log, product.into()])?;
        let unit = field_unit(format);
        let goal = slice.sum(log) - slice.value(e) * unit - slice.sum(p) * slice.sum(s);

        // The ranges of e, s and the product, and the least logarithm. Signs are symmetric, and with e = 0
        // the step is the same in every binade of s.
        let any_s = both(SQUARE.sqrt());
        let near = [
            ([0.0; 2], BINADE, [2.0, 6.0], RATIO[0]),
            ([1.0; 2], any_s, [-HALF, -0.5], 1.0 - HALF),
            ([1.0; 2], any_s, [-0.5, HALF], 1.0 - HALF),
        ];
        let binades = (1..format.exponent_bits()).map(|power| f64::from(1 << power));
        let far = binades.map(|e| ([e, 2.0 * e], any_s, both(HALF), e - HALF));
        WordBounds::over(far.chain(near).collect(), |(es, ss, products, least)| {
            let known = slice.clone().given(e, es.map(|e: f64| e / unit)).with_places(e, unit.log2() as i32);
            let known = known.within(slice.value(product), products);
            let known = known.given_pair(s, ss, s_low * ss[1]).given_pair(p, RATIO, p_low);
            let [error, low] = known.bound([goal.clone(), slice.low(log)])?;
            Ok(WordBounds::new(error / least, low / least))
        })
    }
}
