//! The relative error of the logarithms.

use crate::{
    Words, algebraic, both, precision,
    stage::Stage,
    sweep::sweep,
    terms::{Terms, exact},
    tools::{self, SERIES_TAIL},
};
use rayon::prelude::*;
use std::f64::consts::LOG2_E;
use truepow::{
    Format,
    graph::{Form, Op, Target},
    numerics::{
        coefficients::{LOG2_STEP_BITS, log2_step, words},
        log2::{log2_accurate, log2_normal},
    },
};

/// The largest |r| of any row.
const RESIDUAL: f64 = 3.0 / 1024.0;
/// Below this size, each value of `whole` has a proof of its own.
const NEAR_ONE: f64 = 1.0 / 32.0;
/// The largest s^2, where s = (m - 1) / (m + 1).
const SQUARE: f64 = 0.029438;
/// log2(m) / s is between these.
const RATIO: [f64; 2] = [2.885, 2.915];

fn stage(format: Format, target: Target, form: Form, is_accurate: bool) -> Stage {
    Stage::new(format, target, form, |[x, ..]| {
        let log = if is_accurate { log2_accurate(x) } else { log2_normal(x) };
        vec![log.hi, log.lo.expect("two words")]
    })
}

/// log2 x = whole + row_lo + log2(1 + r), for ranges of `whole` and `r`.
#[derive(Clone, Copy)]
struct Case {
    whole: [f64; 2],
    row_lo: [f64; 2],
    r: [f64; 2],
}

/// The logarithm that reads a table. In f32, [1/2, 2) is swept.
pub fn table(format: Format) -> Words {
    let stage = stage(format, Target::Portable, Form::Tuned, false);
    let column = |wanted| stage.find(|node| matches!(node.op, Op::Lookup(_, column) if column == wanted));
    let [r, whole] = [0, 1].map(|index| stage.find(|node| node.operands.contains(&column(index))));
    let (row_lo, outputs) = (column(2), stage.graph.outputs.clone());

    let (step, _) = stage.polynomial(log2_step(format), r);
    let (quotient, text) = if format == Format::F32 {
        (step, tools::polynomial(log2_step(format)))
    } else {
        let ln = (step * stage.value(r) - 0.5) * stage.value(r) + 1.0;
        let [factor, step] = ["log2_e.f64", log2_step(format)].map(tools::polynomial);
        (ln * stage.polynomial("log2_e.f64", r).0, format!("{factor} * (1 - x / 2 + x^2 * {step})"))
    };
    let series = tools::series(|k| format!("(-1)^{k} / ({k} + 1) / log(2)"));
    let approximation = tools::supnorm(&text, &series, both(RESIDUAL)) + SERIES_TAIL;
    let rows = words(&format!("log2_table.{format}")).chunks(3);
    let entry = tools::largest(
        rows.map(|row| format!("log2({}) + ({}) + ({})", exact(row[0]), exact(row[1]), exact(row[2]))),
    );
    let goal = stage.sum(&outputs) - stage.sum(&[whole, row_lo]) - quotient * stage.value(r);

    let prove = |case: Case| {
        let known = stage.given(whole, case.whole).given(row_lo, case.row_lo).given(r, case.r);
        let known = known.assume(format!("@FIX(t{whole}, -{})", whole_places(format)));
        let [rounding, low] = known.bound([goal.clone(), stage.value(outputs[1])]);
        let ends = [0, 1].map(|end| case.whole[end] + case.row_lo[end] + case.r[end].ln_1p() * LOG2_E);
        assert!(ends[0] * ends[1] > 0.0, "a case holds x = 1");
        let (least, reach) = (ends[0].abs().min(ends[1].abs()), case.r[0].abs().max(case.r[1].abs()));
        let model = if case.whole == [0.0; 2] {
            approximation / 1.44
        } else {
            (approximation * reach + entry) / least
        };
        Words { error: rounding / least + model, low: low / (least - low - rounding) }
    };
    let proved = cases(format).into_par_iter().map(prove).reduce(Words::default, Words::worse);
    let targets = if format == Format::F32 { &[Target::Portable, Target::ANY_NVPTX][..] } else { &[] };
    targets
        .iter()
        .map(|&target| sweep(&self::stage(format, target, Form::Tuned, false), 0.5..2.0))
        .fold(proved, Words::worse)
}

fn whole_places(format: Format) -> i32 {
    (format.fraction_bits() + 2 - format.exponent_bits()) as i32
}

/// Cases that cover every input that is not swept. Checks on the way that `r` and `whole` are exact.
fn cases(format: Format) -> Vec<Case> {
    let (mut cases, mut largest_lo, rows) = (Vec::new(), 0f64, f64::from(1 << LOG2_STEP_BITS));
    for (j, row) in (0..).map(f64::from).zip(words(&format!("log2_table.{format}")).chunks(3)) {
        let &[c, hi, lo] = row else { unreachable!() };
        let r = [-0.5, 0.5].map(|side| (1.0 + (j + side) / rows).clamp(1.0, 2.0) * c - 1.0);
        assert!(
            (c * 2.0 * rows).fract() == 0.0 && -RESIDUAL <= r[0] && r[1] <= RESIDUAL,
            "r is inexact in row {j}"
        );
        assert!(
            (hi * 2f64.powi(whole_places(format))).fract() == 0.0 && (0.0..=1.0).contains(&hi),
            "row {j} is too long"
        );
        assert!(hi.fract() != 0.0 || (lo == 0.0 && c == 1.0 - hi / 2.0), "row {j} must be exact");
        largest_lo = largest_lo.max(lo.abs());
        let wholes = [hi, hi - 1.0].into_iter().filter(|whole| *whole != 0.0 && whole.abs() < NEAR_ONE);
        cases.extend(wholes.map(|whole| Case { whole: [whole; 2], row_lo: [lo; 2], r }));
    }
    let signed = |edges: &[f64]| -> Vec<_> {
        edges.windows(2).flat_map(|pair| [[pair[0], pair[1]], [-pair[1], -pair[0]]]).collect()
    };
    let far = |whole| Case { whole, row_lo: both(largest_lo), r: both(RESIDUAL) };
    if format == Format::F32 {
        return signed(&[0, 1, 2, 3, 4, 5, 6, 7].map(|power| 2f64.powi(power)))
            .into_iter()
            .map(far)
            .collect();
    }
    cases.extend(signed(&[NEAR_ONE, 1.0, 1024.0]).into_iter().map(far));
    // Gappa sees that a difference is exact only where r is kept from zero.
    let tiny = 2f64.powi(-14);
    let split = |case: Case| {
        let pieces = [[case.r[0], -tiny], both(tiny), [tiny, case.r[1]]]
            .map(|[a, b]| [a.max(case.r[0]), b.min(case.r[1])]);
        pieces.into_iter().filter(|r| r[0] <= r[1]).map(move |r| Case { r, ..case })
    };
    let edges = [-53, -36, -20, -14, -12, -11, -10, -9, -8].map(|power| 2f64.powi(power).min(RESIDUAL));
    let at_one = signed(&edges).into_iter().map(|r| Case { whole: [0.0; 2], row_lo: [0.0; 2], r });
    cases.into_iter().flat_map(split).chain(at_one).collect()
}

/// The logarithm e + s p(s^2), and the nodes between its steps.
struct Series {
    stage: Stage,
    e: usize,
    s: [usize; 2],
    p: [usize; 2],
}

impl Series {
    fn new(format: Format, is_accurate: bool) -> Self {
        let stage = stage(format, Target::ANY_NVPTX, Form::TableFree, is_accurate);
        let at = |path: &[usize]| stage.operand(stage.graph.outputs[1], path);
        let (s, p) = ([at(&[0]), at(&[2, 1])], [at(&[2, 0]), at(&[1])]);
        Self { e: stage.find(|node| node.op == Op::Convert && node.ty.format().is_some()), s, p, stage }
    }

    /// The error of s, one binade of m - 1 at a time.
    fn quotient(&self, format: Format) -> Words {
        let Self { stage, s, .. } = self;
        let [numerator, inverse] = [0, 1].map(|index| stage.operand(s[0], &[index]));
        let slack = (algebraic::reciprocal_error(format) + precision(format)) * 1.001;
        let binades = (2..=format.fraction_bits() as i32 + 1)
            .flat_map(|k| [1.0, -1.0].map(|sign| sign * 2f64.powi(-k)));
        let prove = |least: f64| {
            let most = (2.0 * least).clamp(-0.293, 0.4143);
            let inverses = [1.0 / (2.0 + least.max(most)) - 1e-6, 1.0 / (2.0 + least.min(most)) + 1e-6];
            let known = stage.given(numerator, [least, most]).given(inverse, inverses);
            let known = known.with_estimate(numerator, inverse, stage.value(inverse) * 2.0, slack);
            let goal = stage.sum(s) * (stage.value(numerator) + 2.0) - stage.value(numerator);
            let [error, low] = known.bound([goal, stage.value(s[1])]);
            Words { error: error / least.abs(), low: low / (least.abs() * inverses[0] * 0.999) }
        };
        binades.collect::<Vec<_>>().into_par_iter().map(prove).reduce(Words::default, Words::worse)
    }

    /// The error of p as log2(m) / s, with the share of s's own error. Its low word is absolute.
    fn ratio(&self, name: &str, quotient: Words) -> Words {
        let Self { stage, s, p, .. } = self;
        let q = [[s[0]; 2], *s].map(|factors| {
            stage.find(|node| node.operands.starts_with(&factors) && (node.op == Op::Mul) == (factors != *s))
        });
        let known = stage.given(s[0], [1.0, 2.0]).given(s[1], both(2.0 * quotient.low));
        let [square, square_low] =
            known.bound([stage.sum(&q) - stage.sum(s) * stage.sum(s), stage.value(q[1])]);

        let (low, (value, slope)) = (square_low * SQUARE, stage.polynomial(name, q[0]));
        let known = stage.given(q[0], [0.0, SQUARE]).given(q[1], both(low));
        let [rounding, p_low] =
            known.bound([stage.sum(p) - value - slope * stage.value(q[1]), stage.value(p[1])]);

        let (text, series) =
            (tools::polynomial(name), tools::series(|k| format!("2 / (2 * {k} + 1) / log(2)")));
        let value = tools::supnorm(&text, &series, [0.0, SQUARE]) + SERIES_TAIL;
        let slope =
            tools::supnorm(&format!("diff({text})"), &format!("diff({series})"), [0.0, SQUARE]) + SERIES_TAIL;
        // As a function of s^2, the ratio has a slope below 1.01 and a second derivative below 2.
        let argument = 1.01 * SQUARE * (square + 2.0 * quotient.error) + low * low;
        Words { error: (rounding + value + slope * low + argument) / RATIO[0] + quotient.error, low: p_low }
    }

    /// The error that the last step adds, given the low words of s and p.
    fn last_step(&self, s_low: f64, p_low: f64) -> Words {
        let Self { stage, e, s, p } = self;
        let (outputs, product) =
            (&stage.graph.outputs, stage.find(|node| node.op == Op::Mul && node.operands == [p[0], s[0]]));
        let prove = |es: [f64; 2], ss: [f64; 2], products: [f64; 2], least: f64| {
            let known =
                stage.given(*e, es).assume(format!("@FIX(t{e}, 0)")).within(stage.value(product), products);
            let known = known
                .given(s[0], ss)
                .given(s[1], both(s_low * ss[1]))
                .given(p[0], RATIO)
                .given(p[1], both(p_low));
            let goal: Terms = stage.sum(outputs) - stage.value(*e) - stage.sum(p) * stage.sum(s);
            let [error, low] = known.bound([goal, stage.value(outputs[1])]);
            Words { error: error / least, low: low / least }
        };
        // Signs are symmetric, and with e = 0 the step is the same in every binade of s.
        let ss = both(SQUARE.sqrt());
        let near = [
            prove([0.0; 2], [1.0, 2.0], [2.0, 6.0], RATIO[0]),
            prove([1.0; 2], ss, [-0.501, -0.5], 0.499),
            prove([1.0; 2], ss, [-0.5, 0.501], 0.499),
        ];
        let far = (1..11).map(|k| 2f64.powi(k)).map(|e| prove([e, 2.0 * e], ss, both(0.501), e - 0.501));
        far.chain(near).fold(Words::default(), Words::worse)
    }
}

/// The table-free f32 logarithm. The sweep, with e = 0, holds one last step too many.
pub fn single_series() -> Words {
    let series = Series::new(Format::F32, false);
    let quotient = series.quotient(Format::F32);
    let last = series.last_step(quotient.low, series.ratio("log2.f32", quotient).low);
    let lowest = std::f32::consts::FRAC_1_SQRT_2;
    Words { error: sweep(&series.stage, lowest..2.0 * lowest).error * 1.005 + 2.0 * last.error, ..last }
}

/// The table-free f64 logarithm, and the accurate one. They find s by the same code.
pub fn double_series() -> [Words; 2] {
    let quotient = Series::new(Format::F64, false).quotient(Format::F64);
    [("log2.f64", false), ("log2.accurate", true)].map(|(name, is_accurate)| {
        let series = Series::new(Format::F64, is_accurate);
        let ratio = series.ratio(name, quotient);
        let last = series.last_step(quotient.low, ratio.low);
        // |log2 m| is at most 1.005 |e + log2 m|.
        Words { error: ratio.error * 1.005 + last.error, ..last }
    })
}
