//! What a request asks for, as base^exponent or as a logarithm in a base, and whether a graph's stages start from those operands.

use super::{
    errors::{WordBounds, roundoff},
    flat::{FlatGraph, Pair},
};
use anyhow::{Context, Result, bail, ensure};
use rug::Float;
use truepow_core::{
    graph::{Graph, Machine, Op},
    literal::{self, number},
    plan::{Argument, Operation, Request},
};

/// MPFR's precision, far beyond the 106 bits of two words.
const PRECISION: u32 = 300;
/// A base that is its own mantissa for every stage, and an exponent that every type holds.
const PROBES: [&str; 2] = ["1.25", "3"];

pub struct PowerOperands<'r> {
    request: &'r Request,
    /// The index of the exponent among the arguments. Any base comes first.
    exponent: usize,
    /// log2 of the base's magnitude, if that is constant.
    log: Option<Float>,
    /// For a root, its n.
    root: Option<i32>,
}

impl<'r> PowerOperands<'r> {
    pub fn new(request: &'r Request) -> Result<Self> {
        let (real, first) = (|value: f64| Float::with_val(PRECISION, value), request.arguments[0]);
        let (exponent, base) = match request.operation {
            Operation::Exp2 | Operation::Log2 => (0, Some(real(2.0))),
            Operation::Exp | Operation::Log => (0, Some(real(1.0).exp())),
            Operation::Exp10 | Operation::Log10 => (0, Some(real(10.0))),
            Operation::Pow | Operation::Powi => (1, first.constant.map(|bits| real(number(bits, first.ty)))),
            Operation::Rsqrt | Operation::Cbrt => (0, None),
            other => bail!("{other:?} has no proof"),
        };
        let root = [(Operation::Rsqrt, -2), (Operation::Cbrt, 3)]
            .into_iter()
            .find(|root| root.0 == request.operation);
        Ok(Self { request, exponent, root: root.map(|root| root.1), log: base.map(|base| base.abs().log2()) })
    }

    pub fn has_constant_base(&self) -> bool {
        self.log.is_some()
    }

    pub fn constant_exponent(&self) -> Option<f64> {
        let argument = self.request.arguments[self.exponent];
        self.root.map(|n| f64::from(n).recip()).or(argument.constant.map(|bits| number(bits, argument.ty)))
    }

    /// For a sequence that has no logarithm.
    pub fn check_base_is_two(&self) -> Result<()> {
        ensure!(
            self.log.as_ref().is_some_and(|log| *log == 1),
            "the exponent is not multiplied by a logarithm"
        );
        Ok(())
    }

    /// Compares constant words of the graph with the base's true logarithm.
    pub fn measure_log(&self, flat: &FlatGraph, log: Pair) -> Result<WordBounds> {
        self.measure(flat, log, self.log.clone().context("the base is not constant")?)
    }

    /// The same with its reciprocal, which takes a logarithm from base 2 to that base.
    pub fn measure_factor(&self, flat: &FlatGraph, factor: Pair) -> Result<WordBounds> {
        self.measure(flat, factor, self.log.clone().context("the base is not constant")?.recip())
    }

    fn measure(&self, flat: &FlatGraph, words: Pair, truth: Float) -> Result<WordBounds> {
        let word = |id| self.probe(flat, id, None).context("a constant depends on an operand");
        let (hi, lo) = (word(words.hi)?, words.lo.map_or(Ok(0.0), word)?);
        let error = ((Float::with_val(PRECISION, hi) + lo) / truth - 1u8).abs().to_f64();
        ensure!(error.is_finite(), "a constant is not finite");
        Ok(WordBounds::new(error, (lo / hi).abs()))
    }

    /// Checks that a node is the base or its mantissa.
    pub fn check_base(&self, flat: &FlatGraph, x: usize) -> Result<()> {
        self.check(flat, x.into(), 0, None).context("a stage does not start from the base")
    }

    /// Checks that a node is the base's mantissa times a factor.
    pub fn check_scaled_mantissa(&self, flat: &FlatGraph, m: usize, factor: f64) -> Result<()> {
        self.check(flat, m.into(), 0, Some(PROBES[0].parse::<f64>()? * factor))
            .context("a stage does not start from the base")
    }

    /// Checks that a node is the base's binary exponent.
    pub fn check_binade(&self, flat: &FlatGraph, e: usize) -> Result<()> {
        self.check(flat, e.into(), 0, Some(0.0)).context("a stage does not start from the base's binade")
    }

    /// Checks that words are the exponent.
    pub fn check_exponent(&self, flat: &FlatGraph, y: Pair) -> Result<()> {
        if let Some(n) = self.root {
            // That is far within the margin, as a root's y log is a third of the largest at most.
            let limit = roundoff(flat.format(y.hi)).powi(2);
            let WordBounds { error, .. } = self.measure(flat, y, Float::with_val(PRECISION, n).recip())?;
            ensure!(error <= limit, "a stage does not start from the exponent of the root");
            return Ok(());
        }
        self.check(flat, flat.summands(y)?, self.exponent, None)
            .context("a stage does not start from the exponent")
    }

    /// No arithmetic may lie between an argument and the words. At the probe, their sum must be the
    /// expected value, or else that argument.
    fn check(&self, flat: &FlatGraph, words: Pair, index: usize, expected: Option<f64>) -> Result<()> {
        let sum: f64 =
            words.nodes().into_iter().map(|id| self.probe(flat, id, Some(index))).sum::<Result<_>>()?;
        let expected = expected.unwrap_or(number(self.probes()?[index][0], self.request.arguments[index].ty));
        ensure!(sum == expected, "it starts from {sum} where it should from {expected}");
        Ok(())
    }

    /// The value of a node at the probe. Its bits may come from the argument of this index alone.
    fn probe(&self, flat: &FlatGraph, id: usize, index: Option<usize>) -> Result<f64> {
        let is_argument =
            |&origin: &usize| index.is_some_and(|index| flat.node(origin).op == Op::Input(index));
        ensure!(flat.origins(id).iter().all(is_argument), "arithmetic or another operand comes first");
        let (graph, probes) = (Graph { outputs: vec![id], ..flat.0.clone() }, self.probes()?);
        let bits = Machine::default().run(&graph, &probes.iter().map(|probe| &probe[..]).collect::<Vec<_>>());
        Ok(number(bits[0], graph.result()))
    }

    fn probes(&self) -> Result<Vec<[u64; 1]>> {
        let probe = |(argument, text): (&Argument, _)| {
            Ok([argument.constant.map_or_else(|| literal::parse(text, argument.ty), Ok)?])
        };
        self.request.arguments.iter().zip(PROBES).map(probe).collect()
    }
}
