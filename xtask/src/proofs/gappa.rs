//! Prints a small graph as a Gappa script, and reads back the bounds that Gappa proves.
//!
//! Gappa cannot see by itself that a low word cancels a rounding error, so goals and residuals get hints:
//! the same quantity, written in terms of rounding errors. Gappa checks that each hint is an identity.

use super::{
    memo::Memo,
    terms::{Atom, Terms},
    tools,
};
use anyhow::{Context, Result, ensure};
use std::{collections::BTreeSet, fmt::Write};
use truepow_core::{
    Format,
    graph::{Graph, Node, Op, Type},
};

/// How many nodes back a residual may find what it cancels.
const HINT_DEPTH: usize = 8;
/// A bound is raised to this power of two, so that an f64 holds it.
const LEAST_EXPONENT: i32 = -900;

/// A graph, and what is assumed of it. A node that is not float arithmetic is an unknown.
#[derive(Clone, Debug)]
pub struct Premises {
    pub graph: Graph,
    pub format: Format,
    /// Inputs that are zero. Gappa does not know that adding a zero is exact.
    pub zeros: Vec<usize>,
    /// An input whose atom stands for its square root.
    pub square: Option<usize>,
    pub hypotheses: Vec<String>,
    /// A product of two nodes, what it equals, and the definition of [`Atom::Slack`].
    pub estimate: Option<([Atom; 2], Terms, Terms)>,
}

/// The upper end in Gappa's line `|goal0| in [0, 3b-52 {...}]`.
fn upper_end(text: &str, goal: usize) -> Option<f64> {
    let (_, interval) = text.split_once(&format!("|goal{goal}| in ["))?;
    let end = interval.split_once(']')?.0;
    let end = end.split_once('}').filter(|(_, rest)| rest.starts_with(',')).map_or(end, |(_, rest)| rest);
    let number = end.split_once(", ")?.1.split(' ').next()?;
    let (digits, exponent) = number.split_once('b').unwrap_or((number, "0"));
    Some(digits.parse::<f64>().ok()?.next_up() * 2f64.powi(exponent.parse::<i32>().ok()?.max(LEAST_EXPONENT)))
}

impl Premises {
    pub fn value(&self, id: usize) -> Terms {
        let node = &self.graph.nodes[id];
        match node.constant_value() {
            _ if self.zeros.contains(&id) => Terms::default(),
            _ if self.square == Some(id) => Terms::from(Atom::Value(id)) * Atom::Value(id),
            Some(number) => number.into(),
            None if node.op == Op::Neg => self.value(node.operands[0]) * -1.0,
            None => Atom::Value(id).into(),
        }
    }

    /// What a node of arithmetic is before it is rounded.
    pub fn unrounded(&self, id: usize) -> Terms {
        let node = &self.graph.nodes[id];
        let operand = |index: usize| self.value(node.operands[index]);
        match node.op {
            Op::Add => operand(0) + operand(1),
            Op::Sub => operand(0) - operand(1),
            Op::Mul => operand(0) * operand(1),
            Op::Fma => operand(0) * operand(1) + operand(2),
            _ => unreachable!("only arithmetic rounds"),
        }
    }

    /// Proves a bound on the magnitude of each goal.
    pub fn bound(&self, goals: &[Terms]) -> Result<Vec<f64>> {
        static PROVED: Memo<String, Vec<f64>> = Memo::new();
        PROVED.get(format!("{self:?}{goals:?}"), || self.ask(goals))
    }

    fn ask(&self, goals: &[Terms]) -> Result<Vec<f64>> {
        let is_zero = |atoms: &[Atom]| self.zeros.iter().any(|&id| atoms.contains(&Atom::Value(id)));
        let nonzero =
            |atoms: &[Atom], factor| Terms::term(atoms.to_vec(), if is_zero(atoms) { 0.0 } else { factor });
        let script = self.script(&goals.iter().map(|goal| goal.map(nonzero)).collect::<Vec<_>>());
        let text = tools::run("gappa", &["-Eprecision=140", "-Eno-auto-dichotomy"], &script)?;
        // A hint that is no identity, or hypotheses that contradict each other, do not make Gappa fail.
        let objects =
            |line: &str| line.contains("pointless") || line.contains("Warning") && !line.contains("renaming");
        ensure!(!text.lines().any(objects), "gappa objects to\n{script}\n{text}");
        let bounds: Option<_> = (0..goals.len()).map(|goal| upper_end(&text, goal)).collect();
        bounds.with_context(|| format!("gappa gave no bound for\n{script}\n{text}"))
    }

    fn script(&self, goals: &[Terms]) -> String {
        let mut script = format!("@round = float<ieee_{}, ne>;\n", self.format.bits());
        let (mut hints, mut questions) = (BTreeSet::new(), Vec::new());
        for id in self.needed(goals) {
            writeln!(script, "x{id} = {}; t{id} = round(x{id});", self.unrounded(id)).expect("a string");
            let steps = self.expansions(self.unrounded(id));
            let cancellations = steps.iter().take(HINT_DEPTH).filter(|(_, cancels)| *cancels);
            let last = steps.last().filter(|_| self.estimate.is_some());
            let forms = cancellations.chain(last).map(|(terms, _)| terms.clone());
            let forms = forms.chain(last.map(|(terms, _)| self.using_estimate(terms)));
            hints.extend(forms.filter(|form| *form != steps[0].0).map(|form| format!("x{id} -> {form};\n")));
        }
        if let Some((_, _, definition)) = &self.estimate {
            writeln!(script, "slack = {definition};").expect("a string");
        }
        for (index, goal) in goals.iter().enumerate() {
            // A factor of its own keeps the name apart from that of an equal expression.
            writeln!(script, "goal{index} = {goal} + 0 * {};", index + 1).expect("a string");
            questions.push(format!("|goal{index}| in ?"));
            let (expanded, _) = self.expansions(goal.clone()).pop().expect("a step");
            hints.insert(format!("goal{index} -> {};\n", self.using_estimate(&expanded)));
        }
        let claim = format!("{{ {} -> {} }}\n", self.hypotheses.join(" /\\ "), questions.join(" /\\ "));
        script + &claim + &String::from_iter(hints)
    }

    pub fn is_rounded(&self, id: usize) -> bool {
        let Node { op, ty, .. } = &self.graph.nodes[id];
        matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Fma) && *ty == Type::Float(self.format)
    }

    fn rounded_nodes(&self, atoms: &[Atom]) -> Vec<usize> {
        let id = |atom: &Atom| if let Atom::Value(id) = atom { Some(*id) } else { None };
        atoms.iter().filter_map(id).filter(|&id| self.is_rounded(id)).collect()
    }

    /// The roundings that the goals depend on.
    fn needed(&self, goals: &[Terms]) -> BTreeSet<usize> {
        let (mut needed, mut pending) = (BTreeSet::new(), goals.to_vec());
        while let Some(terms) = pending.pop() {
            let ids = terms.0.keys().flat_map(|atoms| self.rounded_nodes(atoms));
            pending.extend(ids.filter(|&id| needed.insert(id)).map(|id| self.unrounded(id)));
        }
        needed
    }

    /// Writes each node, last first, as its operation plus its error, in terms that hold no error yet.
    /// Gives the result of each step, and whether something cancelled in it.
    fn expansions(&self, mut terms: Terms) -> Vec<(Terms, bool)> {
        let is_large = |atoms: &[Atom]| !atoms.iter().any(|atom| matches!(atom, Atom::Error(_)));
        let mut steps = vec![(terms.clone(), false)];
        while let Some(id) =
            terms.0.keys().filter(|atoms| is_large(atoms)).flat_map(|atoms| self.rounded_nodes(atoms)).max()
        {
            let replacement = self.unrounded(id) + Atom::Error(id);
            let replace = |atoms: &[Atom], factor| {
                atoms.iter().fold(Terms::term(Vec::new(), factor), |product, &atom| {
                    if atom == Atom::Value(id) && is_large(atoms) {
                        product * replacement.clone()
                    } else {
                        product * atom
                    }
                })
            };
            let apart: usize = terms.0.iter().map(|(atoms, &factor)| replace(atoms, factor).0.len()).sum();
            terms = terms.map(replace);
            steps.push((terms.clone(), terms.0.len() < apart));
        }
        steps
    }

    fn using_estimate(&self, terms: &Terms) -> Terms {
        let Some((pair, value, _)) = &self.estimate else { return terms.clone() };
        terms.map(|atoms, factor| {
            let [Some(a), Some(b)] = pair.map(|wanted| atoms.iter().position(|&atom| atom == wanted)) else {
                return Terms::term(atoms.to_vec(), factor);
            };
            let rest = (0..atoms.len()).filter(|&at| at != a && at != b).map(|at| atoms[at]).collect();
            self.using_estimate(&(Terms::term(rest, factor) * value.clone()))
        })
    }
}
