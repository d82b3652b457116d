//! Constant exponents: a bound for each kind of step, which holds in every binade, and their sum along a chain.

use crate::{
    Words, both, precision,
    stage::Stage,
    terms::{Atom, Terms},
};
use truepow::{
    Format,
    graph::{Form, Op, Ptx, Target},
    numerics::{
        double::Double,
        primitives::{reciprocal, reciprocal_root},
    },
    sequences::algebraic::{chain, inverse, root_parts, takes},
};

/// Assumed of `rcp.approx.ftz.f64` and `rsqrt.approx.ftz.f64`.
const DOUBLE_ESTIMATE: f64 = 1.0 / (1 << 20) as f64;
/// No chain raises x higher.
const LARGEST_POWER: f64 = 32.0;
/// No chain has more instructions.
const MOST_STEPS: f64 = 48.0;
/// On the ordinary path every power is at least 2^(precision + 9) least normal numbers.
const FLUSH_ULP: f64 = 1.0 / 512.0;

/// The relative error of `reciprocal`, on either target.
pub fn reciprocal_error(format: Format) -> f64 {
    if format == Format::F32 {
        return f32::EPSILON.into();
    }
    let stage = Stage::new(format, Target::ANY_NVPTX, Form::General, |[x, ..]| vec![reciprocal(x)]);
    let known =
        with_reciprocal(&stage, stage.find(|node| node.op == Op::Ptx(Ptx::Reciprocal)), DOUBLE_ESTIMATE);
    known.bound([stage.unrounded(stage.last_rounding()) * stage.value(0) - 1.0])[0] + precision(format)
}

/// The relative error of `reciprocal_root`. The portable form has two roundings, or in f32 two approximations.
fn root_error(format: Format) -> f64 {
    if format == Format::F32 {
        return 2.001 * f64::from(f32::EPSILON);
    }
    let stage = Stage::new(format, Target::ANY_NVPTX, Form::General, |[w, ..]| vec![reciprocal_root(w * w)]);
    let (known, w) =
        with_root(&stage, stage.find(|node| node.op == Op::Ptx(Ptx::ReciprocalRoot)), DOUBLE_ESTIMATE);
    let [error] = known.bound([known.unrounded(stage.last_rounding()) * w - 1.0]);
    (error + precision(format)).max(2.001 * precision(format))
}

fn with_reciprocal(stage: &Stage, estimate: usize, slack: f64) -> Stage {
    stage.given(0, [1.0, 2.0]).given(estimate, [0.499, 1.001]).with_estimate(
        0,
        estimate,
        Terms::default(),
        slack,
    )
}

/// For the stage of a function of w w. That product stands for the operand, so it is not rounded.
fn with_root(stage: &Stage, estimate: usize, slack: f64) -> (Stage, Terms) {
    let square = stage.find(|node| node.operands == [0, 0]);
    let known =
        stage.exactly(square).within(Atom::Value(0).into(), [1.0, 2.0]).given(estimate, [0.499, 1.001]);
    (known.with_estimate(0, estimate, Terms::default(), slack), stage.value(0))
}

/// The error of `Double::times` on factors with such low words, what it adds to them, and the error of
/// `times_rounded` before its last rounding.
pub fn product(format: Format, lows: [f64; 2]) -> [f64; 3] {
    let stage = Stage::new(format, Target::Portable, Form::General, |[a, b, a_lo, b_lo]| {
        let (a, b) = (Double::new(a, a_lo), Double::new(b, b_lo));
        vec![a.times(b).hi, a.times(b).lo.expect("two words"), a.times_rounded(b)]
    });
    let known = stage
        .given(0, [1.0, 2.0])
        .given(1, [1.0, 2.0])
        .given(2, both(2.0 * lows[0]))
        .given(3, both(2.0 * lows[1]));
    let (outputs, term) = (&stage.graph.outputs, |a, b| stage.value(a) * stage.value(b));
    let cross = term(0, 3) + term(1, 2);
    let ideal = term(0, 1) + cross.clone();
    let [error, growth, last] = known.bound([
        stage.sum(&outputs[..2]) - ideal.clone(),
        stage.value(outputs[1]) - cross,
        stage.unrounded(outputs[2]) - ideal,
    ]);
    [error + lows[0] * lows[1], growth, last + lows[0] * lows[1]]
}

/// The square root in two words, and the errors of x^0.5 and x^-0.5 before their last rounding.
fn roots(format: Format) -> (Words, f64) {
    let stage = Stage::new(format, Target::ANY_NVPTX, Form::General, |[w, ..]| {
        let (root, residual, half_inverse) = root_parts(w * w);
        vec![root, residual * half_inverse, chain(w * w, 0.5), chain(w * w, -0.5), reciprocal_root(w * w)]
    });
    let outputs = &stage.graph.outputs;
    let (known, w) = with_root(&stage, outputs[4], root_error(format));
    let [error, low, root, inverse] = known.bound([
        stage.sum(&outputs[..2]) - w.clone(),
        stage.value(outputs[1]),
        known.unrounded(outputs[2]) - w.clone(),
        known.unrounded(outputs[3]) * w - 1.0,
    ]);
    (Words { error, low }, root.max(inverse))
}

fn inverse_error(format: Format, low: f64) -> f64 {
    let stage = Stage::new(format, Target::ANY_NVPTX, Form::General, |[x, lo, ..]| {
        vec![inverse(Double::new(x, lo)), reciprocal(x)]
    });
    let known =
        with_reciprocal(&stage, stage.graph.outputs[1], reciprocal_error(format)).given(1, both(2.0 * low));
    known.bound([stage.unrounded(stage.graph.outputs[0]) * stage.sum(&[0, 1]) - 1.0])[0]
}

/// The ulp of error of any chain with a normal result.
///
/// Written out as a tree, x^n has n - 1 products, and relative errors and low words add up along it.
pub fn any_chain(format: Format) -> f64 {
    for y in (-4096..=4096).map(|halves| f64::from(halves) / 2.0).filter(|&y| takes(y) && y != 1.0) {
        let stage = Stage::new(format, Target::Portable, Form::General, |[x, ..]| vec![chain(x, y)]);
        let steps =
            stage.graph.nodes.iter().filter(|node| !node.operands.is_empty() && node.op != Op::Neg).count();
        assert!(y.abs() <= LARGEST_POWER && steps as f64 <= MOST_STEPS, "the chain for x^{y} is too long");
    }
    let (low, (root, alone)) = (80.0 * precision(format), roots(format));
    let [each, growth, last] = product(format, [low; 2]);
    assert!((LARGEST_POWER * growth + root.low) * 1.001 <= low, "low words outgrow their bound");
    let error = alone.max(LARGEST_POWER * each + root.error + last.max(inverse_error(format, low)));
    0.5 + error / precision(format) + MOST_STEPS * FLUSH_ULP
}
