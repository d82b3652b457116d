//! Proves a planned graph: follows its output back to the result of each path, and bounds that path.

use super::{
    chain, close,
    errors::{ErrorSum, PartErrors},
    exp2,
    flat::FlatGraph,
    logarithm,
    operands::PowerOperands,
    second_stage,
};
use anyhow::{Context, Result, bail, ensure};
use truepow_core::{
    Accuracy, Format,
    graph::{Builder, Graph, Op},
    numerics::reciprocal::are_rounded,
    plan::Request,
};

/// The most ulp at `fast`.
const FAST_LIMIT: f64 = 4.0;
/// A faithful error is below so many ulp.
const FAITHFUL_LIMIT: f64 = 1.0;

/// The error of the graph's worst path, in ulp. Fails if that is too much for the request's tier.
pub fn prove(request: &Request, graph: &Graph, parts: &mut PartErrors) -> Result<ErrorSum> {
    let flat = FlatGraph::new(graph);
    worst_path(request, &flat, flat.output(), parts)
}

/// For the `correct` tier: the first stage must be faithful in f64, and the second must tell a tie. An estimate in
/// two f32 words may come before both.
pub fn prove_rounding_test(request: &Request, graph: &Graph, parts: &mut PartErrors) -> Result<()> {
    let flat = FlatGraph::new(graph);
    let (first, second) =
        (flat.find("first stage", flat.output())?, flat.find_pair("accurate", flat.output())?);
    let (estimates, others): (Vec<_>, Vec<_>) =
        results(&flat, flat.output()).partition(|&result| flat.format(result) == Format::F32);
    let stages = results(&flat, first).chain([second.hi]);
    ensure!(others.into_iter().eq(stages), "the output is not that of the two stages");
    for estimate in estimates {
        close::prove(&flat, &PowerOperands::new(request)?, estimate, parts)?;
    }
    if !flat.has_label(first, "chain.shortcut") {
        worst_path(request, &flat, first, parts).context("in the first stage")?;
    }
    second_stage::prove(&flat, &PowerOperands::new(request)?, second, parts)
}

/// The arithmetic that a node may get its value from. The operands themselves give only signs and special values.
fn results(flat: &FlatGraph, id: usize) -> impl Iterator<Item = usize> {
    flat.origins(id).into_iter().filter(|&origin| !matches!(flat.node(origin).op, Op::Input(_)))
}

fn worst_path(
    request: &Request,
    flat: &FlatGraph,
    output: usize,
    parts: &mut PartErrors,
) -> Result<ErrorSum> {
    let (operands, mut worst) = (PowerOperands::new(request)?, ErrorSum::default());
    for result in results(flat, output) {
        ensure!(flat.node(result).ty == flat.node(output).ty, "a path is in another format");
        worst = worst.worse(path(request, flat, &operands, result, parts)?);
    }
    ensure!(!worst.0.is_empty(), "the output derives from no result");
    let holds = if request.accuracy == Accuracy::Fast {
        worst.ulp() <= FAST_LIMIT
    } else {
        worst.ulp() < FAITHFUL_LIMIT
    };
    ensure!(
        holds && worst.total().is_finite(),
        "a bound of {} ulp is too much for {}: {:?}",
        worst.ulp(),
        request.accuracy,
        worst.0
    );
    Ok(worst)
}

fn path(
    request: &Request,
    flat: &FlatGraph,
    operands: &PowerOperands,
    result: usize,
    parts: &mut PartErrors,
) -> Result<ErrorSum> {
    if flat.has_label(result, "chain.result") {
        let (x, y) = (
            flat.find("chain.x", result)?,
            operands.constant_exponent().context("a chain needs a constant")?,
        );
        operands.check_base(flat, x)?;
        return chain::prove(
            flat,
            x,
            y,
            result,
            are_rounded(&Builder::new(request.target.primitives(), request.form)),
        );
    }
    if flat.has_label(result, "log.result") {
        return logarithm::as_result(flat, operands, result);
    }
    if !flat.has_label(result, "exp2.result") {
        bail!("the output derives from {:?}, which is the result of no stage", flat.node(result).op);
    }
    let y = flat.find_pair("exp2.a", result)?;
    operands.check_exponent(flat, y)?;
    let log = match flat.find_pair("exp2.b", result) {
        Ok(log) => Some((log, logarithm::ordinary(flat, operands, log, parts)?)),
        Err(_) => operands.check_base_is_two().map(|()| None)?,
    };
    exp2::prove(flat, y, log, result)
}
