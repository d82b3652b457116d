//! What a request asks for, as base^exponent, and whether a graph's stages start from those operands.

use super::{
    errors::WordBounds,
    flat::{FlatGraph, Pair},
};
use anyhow::{Context, Result, bail, ensure};
use rug::Float;
use truepow_core::{
    graph::{Graph, Machine, Op, Type},
    literal,
    plan::{Operation, Request},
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
}

fn number(bits: u64, ty: Type) -> f64 {
    ty.format().map_or(ty.signed(bits) as f64, |format| literal::value_of(bits, format))
}

impl<'r> PowerOperands<'r> {
    pub fn new(request: &'r Request) -> Result<Self> {
        let (real, first) = (|value: f64| Float::with_val(PRECISION, value), request.arguments[0]);
        let (exponent, base) = match request.operation {
            Operation::Exp2 => (0, Some(real(2.0))),
            Operation::Exp => (0, Some(real(1.0).exp())),
            Operation::Exp10 => (0, Some(real(10.0))),
            Operation::Pow | Operation::Powi => (1, first.constant.map(|bits| real(number(bits, first.ty)))),
            other => bail!("{other:?} has no proof"),
        };
        Ok(Self { request, exponent, log: base.map(|base| base.abs().log2()) })
    }

    pub fn has_constant_base(&self) -> bool {
        self.log.is_some()
    }

    pub fn constant_exponent(&self) -> Option<f64> {
        let argument = self.request.arguments[self.exponent];
        argument.constant.map(|bits| number(bits, argument.ty))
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
        let word = |id| flat.constant(id).context("the logarithm of a constant is not constant");
        let (hi, lo) = (word(log.hi)?, log.lo.map_or(Ok(0.0), word)?);
        let ratio =
            (Float::with_val(PRECISION, hi) + lo) / self.log.as_ref().context("the base is not constant")?;
        let error = (ratio - 1u8).abs().to_f64();
        ensure!(error.is_finite(), "the logarithm of a constant is not finite");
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
        self.check(flat, flat.summands(y)?, self.exponent, None)
            .context("a stage does not start from the exponent")
    }

    /// No arithmetic may lie between an argument and the words. At the probe, their sum must be the
    /// expected value, or else that argument.
    fn check(&self, flat: &FlatGraph, words: Pair, index: usize, expected: Option<f64>) -> Result<()> {
        let mut probes = Vec::new();
        for (argument, text) in self.request.arguments.iter().zip(PROBES) {
            probes.push([argument.constant.map_or_else(|| literal::parse(text, argument.ty), Ok)?]);
        }
        let mut sum = 0.0;
        for id in words.nodes() {
            let is_argument = |&origin: &usize| flat.node(origin).op == Op::Input(index);
            ensure!(flat.origins(id).iter().all(is_argument), "arithmetic or another operand comes first");
            let graph = Graph { outputs: vec![id], ..flat.0.clone() };
            let bits =
                Machine::default().run(&graph, &probes.iter().map(|probe| &probe[..]).collect::<Vec<_>>());
            sum += number(bits[0], graph.result());
        }
        let expected = expected.unwrap_or_else(|| number(probes[index][0], self.request.arguments[index].ty));
        ensure!(sum == expected, "it starts from {sum} where it should from {expected}");
        Ok(())
    }
}
