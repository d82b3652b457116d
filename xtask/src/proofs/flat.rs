//! A planned graph with its rare regions inlined, and the questions that the proofs ask of it.
//!
//! The label of a cut point only says where to look. A proof then checks the node's shape or bounds the
//! slice that ends there, so a wrong label makes it fail.

use anyhow::{Context, Result, ensure};
use std::collections::{BTreeSet, HashMap};
use truepow_core::{
    Format,
    graph::{Graph, Node, Op, Type},
};

/// The nodes of a number in one or two words.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pair {
    pub hi: usize,
    pub lo: Option<usize>,
}

impl Pair {
    pub fn nodes(self) -> Vec<usize> {
        [self.hi].into_iter().chain(self.lo).collect()
    }
}

impl From<usize> for Pair {
    fn from(hi: usize) -> Self {
        Self { hi, lo: None }
    }
}

/// A graph with a select for each rare region. A label occurs once for each path that has its stage.
pub struct FlatGraph(pub Graph);

impl FlatGraph {
    pub fn new(graph: &Graph) -> Self {
        let mut flat = Self(Graph {
            inputs: graph.inputs.clone(),
            nodes: Vec::new(),
            outputs: Vec::new(),
            labels: Vec::new(),
        });
        let output = flat.inline(graph, None, &mut HashMap::new());
        flat.0.outputs.push(output);
        flat
    }

    /// Copies a graph, whose inputs are the given nodes if it is a region, and returns its output.
    fn inline(&mut self, graph: &Graph, inputs: Option<&[usize]>, known: &mut HashMap<Node, usize>) -> usize {
        let mut places = Vec::new();
        for node in &graph.nodes {
            let operands: Vec<usize> = node.operands.iter().map(|&operand| places[operand]).collect();
            let (op, operands) = match (&node.op, inputs) {
                (Op::Input(index), Some(inputs)) => {
                    places.push(inputs[*index]);
                    continue;
                }
                (Op::Rare(region), _) => {
                    let rare = self.inline(&region.graph, Some(&operands[2..]), known);
                    (Op::Select, vec![operands[0], rare, operands[1]])
                }
                (op, _) => (op.clone(), operands),
            };
            places.push(*known.entry(Node { op, ty: node.ty, operands }).or_insert_with_key(|node| {
                self.0.nodes.push(node.clone());
                self.0.nodes.len() - 1
            }));
        }
        self.0.labels.extend(graph.labels.iter().map(|&(name, id)| (name, places[id])));
        places[graph.outputs[0]]
    }

    pub fn output(&self) -> usize {
        self.0.outputs[0]
    }

    pub fn node(&self, id: usize) -> &Node {
        &self.0.nodes[id]
    }

    pub fn format(&self, id: usize) -> Format {
        self.node(id).ty.format().expect("a stage ends in a float")
    }

    pub fn constant(&self, id: usize) -> Option<f64> {
        self.node(id).constant_value()
    }

    pub fn has_label(&self, id: usize, name: &str) -> bool {
        self.0.labels.contains(&(name, id))
    }

    /// For each node, whether one of `roots` is or needs it, with no path through a cut.
    pub fn needed(&self, roots: &[usize], cuts: &[usize]) -> Vec<bool> {
        let mut needed = vec![false; self.0.nodes.len()];
        roots.iter().for_each(|&root| needed[root] = true);
        for (id, node) in self.0.nodes.iter().enumerate().rev() {
            if needed[id] && !cuts.contains(&id) {
                node.operands.iter().for_each(|&operand| needed[operand] = true);
            }
        }
        needed
    }

    /// The last node with this label that `root` needs.
    pub fn find(&self, name: &str, root: impl Into<Pair>) -> Result<usize> {
        let needed = self.needed(&root.into().nodes(), &[]);
        let found = self.0.labels.iter().filter(|label| label.0 == name && needed[label.1]);
        found.map(|label| label.1).max().with_context(|| format!("no value has the label {name}"))
    }

    /// The last words with the labels `STEM.hi` and `STEM.lo` that `root` needs.
    pub fn find_pair(&self, stem: &str, root: impl Into<Pair>) -> Result<Pair> {
        let needed = self.needed(&root.into().nodes(), &[]);
        let found = self.pairs(stem).filter(|pair| needed[pair.hi]);
        let found = found.map(|pair| Pair { lo: pair.lo.filter(|&lo| needed[lo]), ..pair });
        found
            .max_by_key(|pair| (pair.hi, pair.lo))
            .with_context(|| format!("no value has the label {stem}.hi"))
    }

    /// All words with such labels. A low word's label follows that of its leading word.
    pub fn pairs(&self, stem: &str) -> impl Iterator<Item = Pair> {
        let word = move |at: usize, suffix| {
            self.0
                .labels
                .get(at)
                .filter(|label| label.0.strip_prefix(stem) == Some(suffix))
                .map(|label| label.1)
        };
        (0..self.0.labels.len())
            .filter_map(move |at| Some(Pair { hi: word(at, ".hi")?, lo: word(at + 1, ".lo") }))
    }

    /// The operands of a node, which must have this op.
    pub fn operands<const N: usize>(&self, id: usize, op: Op) -> Result<[usize; N]> {
        let node = self.node(id);
        ensure!(node.op == op, "expected {op:?}, but found {:?}", node.op);
        Ok(node.operands[..].try_into()?)
    }

    /// The a of `a op constant`, which the node must be.
    pub fn beside_constant(&self, id: usize, op: Op, constant: f64) -> Result<usize> {
        let [a, b] = self.operands(id, op)?;
        ensure!(self.constant(b) == Some(constant), "expected the operand {constant}");
        Ok(a)
    }

    /// The two numbers whose exact sum the words are, by `Double::sum`. One word is its own sum.
    pub fn summands(&self, sum: Pair) -> Result<Pair> {
        let Some(lo) = sum.lo else { return Ok(sum) };
        let ([a, b], [rest, small]) = (self.operands(sum.hi, Op::Add)?, self.operands(lo, Op::Add)?);
        ensure!(
            small == b && self.operands(rest, Op::Sub)? == [a, sum.hi],
            "a sum of two words is not exact"
        );
        Ok(Pair { hi: a, lo: Some(b) })
    }

    /// The inputs and the arithmetic whose bits reach a node through selects and integer code.
    ///
    /// numerics/mod.rs lists the labels of the arithmetic that belongs to such code.
    pub fn origins(&self, root: usize) -> BTreeSet<usize> {
        let (mut origins, mut seen, mut pending) = (BTreeSet::new(), BTreeSet::new(), vec![root]);
        while let Some(id) = pending.pop() {
            let (Node { op, ty, operands }, is) = (self.node(id), |name| self.has_label(id, name));
            let moves_bits = match (op, ty) {
                (Op::Input(_) | Op::Loop(_), _) => false,
                (Op::Select | Op::Bitcast, _) | (_, Type::Int(_)) => true,
                (Op::Convert, _) => {
                    self.node(operands[0]).ty.format().is_none_or(|from| from.bits() < ty.bits())
                }
                _ => false,
            };
            match op {
                _ if !seen.insert(id) => {}
                Op::Constant(_) | Op::Compare(_) => {}
                Op::Select => pending.extend(&operands[1..]),
                _ if is("special") || is("exp2.shifted") => {}
                _ if moves_bits || is("exact") || is("rounding") => pending.extend(operands),
                _ => drop(origins.insert(id)),
            }
        }
        origins
    }
}
