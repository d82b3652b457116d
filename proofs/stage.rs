//! Prints part of a graph as a Gappa script, and reads back the bounds that Gappa proves.
//!
//! Gappa cannot see by itself that a low word cancels a rounding error, so goals and residuals get hints:
//! the same quantity, written in terms of rounding errors. Gappa checks that each hint is an identity.

use crate::{
    terms::{Atom, Terms, exact},
    tools,
};
use regex::Regex;
use std::{collections::BTreeSet, fmt::Write, sync::LazyLock};
use truepow::{
    Format,
    graph::{Builder, Float, Form, Graph, Node, Op, Target, Type},
    numerics::coefficients::words,
};

/// How many nodes back a residual may find what it cancels.
const HINT_DEPTH: usize = 8;

/// A graph, and what is assumed of it. A node that is not float arithmetic is an unknown.
#[derive(Clone)]
pub struct Stage {
    pub graph: Graph,
    format: Format,
    cuts: Vec<usize>,
    zeros: Vec<usize>,
    exact: Option<usize>,
    hypotheses: Vec<String>,
    /// A product of two nodes, what it equals, and the definition of [`Atom::Slack`].
    estimate: Option<([Atom; 2], Terms, Terms)>,
}

impl Stage {
    /// The graph of a function of up to four floats. The inputs that it uses are its first nodes.
    pub fn new(
        format: Format,
        target: Target,
        form: Form,
        build: impl for<'g> FnOnce([Float<'g>; 4]) -> Vec<Float<'g>>,
    ) -> Self {
        let (builder, ty) = (Builder::new(target, form), Type::Float(format));
        let outputs = build([0, 1, 2, 3].map(|index| Float(builder.input(index, ty))));
        let graph = builder.finish(&[ty; 4], &outputs.iter().map(|output| output.0).collect::<Vec<_>>());
        Self {
            graph,
            format,
            cuts: Vec::new(),
            zeros: Vec::new(),
            exact: None,
            hypotheses: Vec::new(),
            estimate: None,
        }
    }

    /// The last node of a kind.
    pub fn find(&self, is_wanted: impl Fn(&Node) -> bool) -> usize {
        self.graph
            .nodes
            .iter()
            .rposition(is_wanted)
            .expect("the sequence has the shape that its proof expects")
    }

    /// The node that is reached by taking these operands in turn.
    pub fn operand(&self, id: usize, path: &[usize]) -> usize {
        path.iter().fold(id, |id, &index| self.graph.nodes[id].operands[index])
    }

    pub fn last_rounding(&self) -> usize {
        (0..self.graph.nodes.len()).rfind(|&id| self.is_rounded(id)).expect("some arithmetic")
    }

    pub fn assume(&self, hypothesis: String) -> Self {
        Self { hypotheses: [&self.hypotheses[..], &[hypothesis]].concat(), ..self.clone() }
    }

    pub fn within(&self, terms: Terms, [a, b]: [f64; 2]) -> Self {
        self.assume(format!("{terms} in [{}, {}]", exact(a.min(b)), exact(a.max(b))))
    }

    /// Makes a node an unknown float between two ends.
    pub fn given(&self, id: usize, range: [f64; 2]) -> Self {
        let mut stage = self.clone();
        stage.cuts.push(id);
        // Gappa does not know that adding a zero is exact.
        stage.zeros.extend((range == [0.0; 2]).then_some(id));
        stage
            .within(Atom::Value(id).into(), range)
            .assume(format!("@FLT(t{id}, {})", self.format.fraction_bits() + 1))
    }

    /// Takes a node's rounding away.
    pub fn exactly(&self, id: usize) -> Self {
        Self { exact: Some(id), ..self.clone() }
    }

    /// Assumes that a b + rest is within `slack` of 1.
    pub fn with_estimate(&self, a: usize, b: usize, rest: Terms, slack: f64) -> Self {
        let definition = self.value(a) * self.value(b) + rest.clone() - 1.0;
        let estimate = Some(([a, b].map(Atom::Value), Terms::from(Atom::Slack) + 1.0 - rest, definition));
        Self { estimate, ..self.within(Atom::Slack.into(), [-slack, slack]) }
    }

    pub fn value(&self, id: usize) -> Terms {
        let number = |bits| {
            if self.format == Format::F64 { f64::from_bits(bits) } else { f32::from_bits(bits as u32).into() }
        };
        match self.graph.nodes[id].op {
            _ if self.zeros.contains(&id) => Terms::default(),
            _ if self.exact == Some(id) => self.unrounded(id),
            Op::Constant(bits) => number(bits).into(),
            Op::Neg => self.value(self.operand(id, &[0])) * -1.0,
            Op::Lookup(table, column)
                if table.entries.chunks(table.columns).all(|row| row[column] == table.entries[column]) =>
            {
                number(table.entries[column]).into()
            }
            _ => Atom::Value(id).into(),
        }
    }

    pub fn sum(&self, ids: &[usize]) -> Terms {
        ids.iter().fold(Terms::default(), |sum, &id| sum + self.value(id))
    }

    pub fn unrounded(&self, id: usize) -> Terms {
        let operand = |index| self.value(self.operand(id, &[index]));
        match self.graph.nodes[id].op {
            Op::Add => operand(0) + operand(1),
            Op::Sub => operand(0) - operand(1),
            Op::Mul => operand(0) * operand(1),
            Op::Fma => operand(0) * operand(1) + operand(2),
            _ => unreachable!("only arithmetic rounds"),
        }
    }

    /// A polynomial of coefficients.txt at a node, and its derivative.
    pub fn polynomial(&self, name: &str, id: usize) -> (Terms, Terms) {
        words(name).chunks(2).rev().fold(Default::default(), |(value, slope), pair| {
            (value.clone() * self.value(id) + pair[0] + pair[1], slope * self.value(id) + value)
        })
    }

    /// Proves a bound on the magnitude of each goal.
    pub fn bound<const N: usize>(&self, goals: [Terms; N]) -> [f64; N] {
        static RESULT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\|goal(\d)\| in \[[^\]]*, (\d+)(?:b(-?\d+))?(?: \{[^}]*\})?\]").expect("a pattern")
        });
        let is_zero = |atoms: &[Atom]| self.zeros.iter().any(|&id| atoms.contains(&Atom::Value(id)));
        let nonzero =
            |atoms: &[Atom], factor| Terms::term(atoms.to_vec(), if is_zero(atoms) { 0.0 } else { factor });
        let script = self.script(&goals.map(|goal| goal.map(nonzero)));
        let text = tools::run("gappa", &["-Eprecision=140", "-Eno-auto-dichotomy"], &script);
        // A hint that is no identity, or hypotheses that contradict each other, do not make Gappa fail.
        let objects =
            |line: &str| line.contains("pointless") || line.contains("Warning") && !line.contains("renaming");
        assert!(!text.lines().any(objects), "gappa objects to\n{script}\n{text}");
        std::array::from_fn(|goal| {
            let found = RESULT.captures_iter(&text).find(|found| found[1] == goal.to_string());
            let found = found.unwrap_or_else(|| panic!("gappa gave no bound for\n{script}\n{text}"));
            let exponent = found.get(3).map_or(0, |digits| digits.as_str().parse().expect("an exponent"));
            found[2].parse::<f64>().expect("digits").next_up() * 2f64.powi(exponent.max(-900))
        })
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

    fn is_rounded(&self, id: usize) -> bool {
        let Node { op, ty, .. } = &self.graph.nodes[id];
        matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Fma)
            && ty.format().is_some()
            && !self.cuts.contains(&id)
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
