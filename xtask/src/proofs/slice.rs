//! The part of a planned graph between cut points, and what is assumed there.
//!
//! Methods take the nodes of the whole graph. Inside, they are numbered afresh, so that equal slices of
//! different plans are proved once.

use super::{
    errors::both,
    flat::{FlatGraph, Pair},
    gappa::Premises,
    terms::{Atom, Terms, exact},
};
use anyhow::{Result, bail, ensure};
use std::{collections::HashMap, sync::Arc};
use truepow_core::{
    Format,
    graph::{Graph, Machine, Node, Op},
    numerics::coefficients::words,
};

#[derive(Clone)]
pub struct Slice {
    premises: Premises,
    places: Arc<HashMap<usize, usize>>,
}

impl Slice {
    /// Fails if the outputs depend on an input in any way but through the cuts.
    pub fn new(flat: &FlatGraph, cuts: &[Pair], outputs: &[Pair]) -> Result<Self> {
        let [cuts, outputs] =
            [cuts, outputs].map(|pairs| pairs.iter().flat_map(|pair| pair.nodes()).collect::<Vec<_>>());
        let (mut inputs, mut nodes, mut places) = (Vec::new(), Vec::new(), HashMap::new());
        for &id in &cuts {
            places.entry(id).or_insert_with(|| {
                nodes.push(Node { op: Op::Input(inputs.len()), ty: flat.node(id).ty, operands: Vec::new() });
                inputs.push(flat.node(id).ty);
                nodes.len() - 1
            });
        }
        let needed = flat.needed(&outputs, &cuts);
        for id in (0..needed.len()).filter(|id| needed[*id] && !cuts.contains(id)) {
            let node = flat.node(id);
            match node.op {
                Op::Input(_) => bail!("a stage reads more than the stage before it gives"),
                // Where a constant first stands depends on the code before the slice.
                Op::Constant(_) if !outputs.contains(&id) => continue,
                _ => {}
            }
            let mut place = |id: usize, node: Node| {
                *places.entry(id).or_insert_with(|| {
                    nodes.push(node);
                    nodes.len() - 1
                })
            };
            let operands =
                node.operands.iter().map(|&operand| place(operand, flat.node(operand).clone())).collect();
            place(id, Node { operands, ..node.clone() });
        }
        let format = flat.format(outputs[0]);
        let graph = Graph {
            inputs,
            nodes,
            outputs: outputs.iter().map(|id| places[id]).collect(),
            labels: Vec::new(),
        };
        let premises = Premises {
            graph,
            format,
            zeros: Vec::new(),
            square: None,
            hypotheses: Vec::new(),
            estimate: None,
        };
        Ok(Self { premises, places: Arc::new(places) })
    }

    pub fn graph(&self) -> &Graph {
        &self.premises.graph
    }

    pub fn format(&self) -> Format {
        self.premises.format
    }

    /// The values of a node, for columns of values of the cuts.
    pub fn run(&self, id: usize, columns: &[&[f64]]) -> Vec<f64> {
        self.run_on(Machine::default(), id, columns)
    }

    pub fn run_on(&self, machine: Machine, id: usize, columns: &[&[f64]]) -> Vec<f64> {
        let is_double = self.format() == Format::F64;
        let bits = |&value: &f64| if is_double { value.to_bits() } else { (value as f32).to_bits().into() };
        let value =
            |bits: u64| if is_double { f64::from_bits(bits) } else { f32::from_bits(bits as u32).into() };
        let columns: Vec<Vec<u64>> = columns.iter().map(|column| column.iter().map(bits).collect()).collect();
        let graph = Graph { outputs: vec![self.places[&id]], ..self.graph().clone() };
        let results = machine.run(&graph, &columns.iter().map(Vec::as_slice).collect::<Vec<_>>());
        results.into_iter().map(value).collect()
    }

    pub fn value(&self, id: usize) -> Terms {
        self.premises.value(self.places[&id])
    }

    /// The low word, or zero.
    pub fn low(&self, pair: Pair) -> Terms {
        pair.lo.map_or_else(Terms::default, |lo| self.value(lo))
    }

    pub fn sum(&self, pair: Pair) -> Terms {
        self.value(pair.hi) + self.low(pair)
    }

    /// A result before its last rounding.
    pub fn unrounded(&self, id: usize) -> Result<Terms> {
        ensure!(self.premises.is_rounded(self.places[&id]), "a result is not a sum or a product");
        Ok(self.premises.unrounded(self.places[&id]))
    }

    /// What a node would be if nothing were rounded after an earlier one.
    pub fn without_roundings_after(&self, earlier: usize, id: usize) -> Terms {
        let expand = |terms: Terms, id: usize| {
            let factor = |&atom: &Atom| {
                if atom == Atom::Value(id) { self.premises.unrounded(id) } else { atom.into() }
            };
            terms.map(|atoms, number| {
                atoms.iter().map(factor).fold(Terms::term(Vec::new(), number), |a, b| a * b)
            })
        };
        let later = (self.places[&earlier] + 1..=self.places[&id]).filter(|&id| self.premises.is_rounded(id));
        later.rev().fold(self.value(id), expand)
    }

    /// A polynomial of coefficients.txt at a node, and its derivative.
    ///
    /// If the graph has other coefficients, the difference counts among its roundings.
    pub fn polynomial(&self, name: &str, id: usize) -> (Terms, Terms) {
        Self::polynomial_at(name, self.value(id))
    }

    pub fn polynomial_at(name: &str, x: Terms) -> (Terms, Terms) {
        words(name).chunks(2).rev().fold(Default::default(), |(value, slope), pair| {
            (value.clone() * x.clone() + pair[0] + pair[1], slope * x.clone() + value)
        })
    }

    /// Assumes that a quantity lies between two ends, unless it is absent.
    pub fn within(self, terms: Terms, [a, b]: [f64; 2]) -> Self {
        if terms == Terms::default() {
            return self;
        }
        self.assume(format!("{terms} in [{}, {}]", exact(a.min(b)), exact(a.max(b))))
    }

    /// Assumes that a cut is a float between two ends.
    pub fn given(mut self, id: usize, range: [f64; 2]) -> Self {
        let (place, precision) = (self.places[&id], self.format().fraction_bits() + 1);
        self.premises.zeros.extend((range == [0.0; 2]).then_some(place));
        self.within(Atom::Value(place).into(), range).assume(format!("@FLT(t{place}, {precision})"))
    }

    /// The same for a leading word, and for any low word up to a magnitude.
    pub fn given_pair(self, pair: Pair, range: [f64; 2], low: f64) -> Self {
        pair.lo.into_iter().fold(self.given(pair.hi, range), |slice, lo| slice.given(lo, both(low)))
    }

    /// Assumes that a cut is a multiple of 2^-places.
    pub fn with_places(self, id: usize, places: i32) -> Self {
        let hypothesis = format!("@FIX(t{}, {})", self.places[&id], -places);
        self.assume(hypothesis)
    }

    /// Assumes that a cut is the square of a real number between two ends, and gives that number.
    pub fn given_root(mut self, id: usize, range: [f64; 2]) -> (Self, Terms) {
        let place = self.places[&id];
        self.premises.square = Some(place);
        (self.within(Atom::Value(place).into(), range), Atom::Value(place).into())
    }

    /// Assumes that a b + rest is within `slack` of 1. After [`Self::given_root`], a stands for the root.
    pub fn with_estimate(mut self, [a, b]: [usize; 2], rest: Terms, slack: f64) -> Self {
        let factors = [a, b].map(|id| Atom::Value(self.places[&id]));
        let definition = Terms::from(factors[0]) * factors[1] + rest.clone() - 1.0;
        self.premises.estimate = Some((factors, Terms::from(Atom::Slack) + 1.0 - rest, definition));
        self.within(Atom::Slack.into(), both(slack))
    }

    /// Proves a bound on the magnitude of each goal.
    pub fn bound<const N: usize>(&self, goals: [Terms; N]) -> Result<[f64; N]> {
        Ok(self.premises.bound(&goals)?[..].try_into()?)
    }

    fn assume(mut self, hypothesis: String) -> Self {
        self.premises.hypotheses.push(hypothesis);
        self
    }
}
