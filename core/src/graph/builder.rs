//! Builds a graph: folds constants, shares equal nodes and drops unused ones.

use super::{Bool, Float, Graph, Handle, Int, Machine, Node, Op, Primitives, Region, Type, Value};
use crate::format::Format;
use rustc_hash::FxHashMap;
use std::{
    cell::{Cell, Ref, RefCell},
    sync::Arc,
};

/// What a graph may hold beyond arithmetic.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub enum Form {
    /// Nothing: no branch, loop or table.
    General,
    /// Rare regions and loops.
    TableFree,
    /// Rare regions, loops and tables.
    Tuned,
}

/// A graph under construction.
pub struct Builder {
    /// What sequences may use beyond plain arithmetic.
    pub primitives: Primitives,
    /// Whether they may branch, and read tables.
    pub form: Form,
    nodes: RefCell<Vec<Node>>,
    /// The nodes of the innermost region. Sharing an outer one would cost the call an argument.
    shared: RefCell<FxHashMap<Node, usize>>,
    /// Those of the innermost region.
    labels: RefCell<Vec<(&'static str, usize)>>,
    /// Whether an outlined region is being built.
    is_in_function: Cell<bool>,
}

/// Which of [`Builder::rare`], [`Builder::redo`] and [`Builder::mend`] makes a region.
#[derive(Clone, Copy, PartialEq)]
enum Branch {
    Partial,
    Complete,
    Inline,
}

impl Builder {
    /// Starts an empty graph.
    pub fn new(primitives: Primitives, form: Form) -> Self {
        Self {
            primitives,
            form,
            nodes: RefCell::default(),
            shared: RefCell::default(),
            labels: RefCell::default(),
            is_in_function: Cell::default(),
        }
    }

    /// The graph's input of this index.
    pub fn input(&self, index: usize, ty: Type) -> Value<'_> {
        self.share(Node { op: Op::Input(index), ty, operands: Vec::new() })
    }

    /// A constant with these bits.
    pub fn constant(&self, ty: Type, bits: u64) -> Value<'_> {
        self.share(Node { op: Op::Constant(bits & ty.mask()), ty, operands: Vec::new() })
    }

    /// An integer constant.
    pub fn int(&self, bits: u32, value: i64) -> Int<'_> {
        Int(self.constant(Type::Int(bits), value as u64))
    }

    /// The f32 or f64 nearest to the value.
    pub fn float(&self, format: Format, value: f64) -> Float<'_> {
        let bits = if format == Format::F64 { value.to_bits() } else { (value as f32).to_bits().into() };
        Float(self.constant(Type::Float(format), bits))
    }

    /// Appends a node, unless a constant or an existing node has its value.
    pub fn append<'g>(&'g self, op: Op, ty: Type, operands: &[Value<'g>]) -> Value<'g> {
        if let Some(constants) = operands.iter().map(|value| value.constant()).collect::<Option<Vec<_>>>()
            && operands.iter().all(|value| value.ty.bits() <= 64)
            && ty.bits() <= 64
        {
            return self.constant(ty, Machine::default().fold(&op, operands[0].ty, ty, &constants));
        }
        self.simplify(&op, ty, operands).unwrap_or_else(|| self.append_as_it_is(op, ty, operands))
    }

    /// Appends a node without folding it.
    pub(super) fn append_as_it_is<'g>(&'g self, op: Op, ty: Type, operands: &[Value<'g>]) -> Value<'g> {
        self.share(Node { op, ty, operands: operands.iter().map(|value| value.id).collect() })
    }

    /// The same value, but not known to be constant, so that regions for different constants are equal.
    pub fn as_variable<'g>(&'g self, value: Value<'g>) -> Value<'g> {
        if value.constant().is_none() {
            return value;
        }
        self.append_as_it_is(Op::Bitcast, value.ty, &[value])
    }

    /// `ordinary`, unless the condition holds: then what `region` builds.
    ///
    /// The region may use any value from outside, and none of its own may escape. It becomes a function, unless
    /// it is inside one. In the general form it always runs, and a select picks the result.
    pub fn rare<'g, T: Handle<'g>>(
        &'g self,
        name: &'static str,
        condition: Bool<'g>,
        ordinary: T,
        region: impl FnOnce() -> T,
    ) -> T {
        self.branch(name, condition, ordinary, region, Branch::Partial)
    }

    /// The same, for a region that is right for any operand, and gives the bits of `ordinary` wherever the
    /// condition does not hold. The general form is the region alone.
    pub fn redo<'g, T: Handle<'g>>(
        &'g self,
        name: &'static str,
        condition: Bool<'g>,
        ordinary: T,
        region: impl FnOnce() -> T,
    ) -> T {
        self.branch(name, condition, ordinary, region, Branch::Complete)
    }

    /// The same, for a few instructions that everyday operands need. They stay inline, as a call would cost as much.
    pub fn mend<'g, T: Handle<'g>>(
        &'g self,
        condition: Bool<'g>,
        ordinary: T,
        region: impl FnOnce() -> T,
    ) -> T {
        self.branch("", condition, ordinary, region, Branch::Inline)
    }

    fn branch<'g, T: Handle<'g>>(
        &'g self,
        name: &'static str,
        condition: Bool<'g>,
        ordinary: T,
        region: impl FnOnce() -> T,
        kind: Branch,
    ) -> T {
        let (ordinary, is_complete) = (ordinary.value(), kind != Branch::Partial);
        if self.form == Form::General && is_complete {
            return region();
        }
        if self.form == Form::General || condition.0.constant().is_some() {
            return T::of(self.append(Op::Select, ordinary.ty, &[condition.0, region().value(), ordinary]));
        }
        let was_in_function = self.is_in_function.get();
        let is_outlined = kind != Branch::Inline && !was_in_function;
        self.is_in_function.set(was_in_function || is_outlined);
        let (graph, captured) = self.enclose(|| vec![region().value()]);
        self.is_in_function.set(was_in_function);
        let op = Op::Rare(Arc::new(Region { name, graph, is_outlined, is_complete }));
        T::of(self.append(op, ordinary.ty, &[&[condition.0, ordinary], &captured[..]].concat()))
    }

    /// Applies `step` to the state at least once, until it says to stop, and gives the state's first value.
    pub fn repeat<'g, const N: usize>(
        &'g self,
        start: [Int<'g>; N],
        step: impl for<'b> FnOnce([Int<'b>; N]) -> ([Int<'b>; N], Bool<'b>),
    ) -> Int<'g> {
        let (body, types) = (Builder::new(self.primitives, self.form), start.map(|value| value.0.ty));
        let (next, again) = step(std::array::from_fn(|index| Int(body.input(index, types[index]))));
        let outputs: Vec<_> = next.iter().chain([&again]).map(|value| value.0).collect();
        let op = Op::Loop(Arc::new(body.finish(&types, &outputs)));
        Int(self.append(op, types[0], &start.map(|value| value.0)))
    }

    /// Appends another graph's nodes, on these inputs, and gives its outputs.
    pub fn inline<'g>(&'g self, graph: &Graph, inputs: &[Value<'g>]) -> Vec<Value<'g>> {
        let mut values = Vec::new();
        for Node { op, ty, operands } in &graph.nodes {
            let operands: Vec<_> = operands.iter().map(|&operand| values[operand]).collect();
            values.push(match *op {
                Op::Input(index) => inputs[index],
                Op::Constant(bits) => self.constant(*ty, bits),
                _ => self.append(op.clone(), *ty, &operands),
            });
        }
        graph.outputs.iter().map(|&output| values[output]).collect()
    }

    /// The graph that computes the outputs.
    pub fn finish(&self, inputs: &[Type], outputs: &[Value]) -> Graph {
        Graph { inputs: inputs.to_vec(), ..self.extract(0, outputs).0 }
    }

    pub(super) fn label(&self, name: &'static str, value: Value) {
        self.labels.borrow_mut().push((name, value.id));
    }

    pub(super) fn node(&self, value: Value) -> Ref<'_, Node> {
        Ref::map(self.nodes.borrow(), |nodes| &nodes[value.id])
    }

    /// The operand of a value, if it is the result of this op.
    pub(super) fn operand_of(&self, op: &Op, value: Value) -> Option<Value<'_>> {
        let node = self.node(value);
        (node.op == *op).then(|| self.value(node.operands[0]))
    }

    fn value(&self, id: usize) -> Value<'_> {
        Value { builder: self, id, ty: self.nodes.borrow()[id].ty }
    }

    fn share(&self, node: Node) -> Value<'_> {
        let id = *self.shared.borrow_mut().entry(node).or_insert_with_key(|node| {
            let mut nodes = self.nodes.borrow_mut();
            nodes.push(node.clone());
            nodes.len() - 1
        });
        self.value(id)
    }

    /// The identities that let a sequence with a constant operand shrink. None touches float arithmetic.
    fn simplify<'g>(&'g self, op: &Op, ty: Type, operands: &[Value<'g>]) -> Option<Value<'g>> {
        match (op, operands) {
            (Op::Select, &[condition, a, b]) => {
                condition.constant().map(|holds| if holds == 1 { a } else { b })
            }
            (Op::Convert | Op::ZeroExtend, &[a]) => (a.ty == ty).then_some(a),
            (Op::Bitcast, &[a]) => self.operand_of(op, a).filter(|source| source.ty == ty),
            (_, &[a, b]) if ty.format().is_none() && a.ty == ty => {
                let commutes = matches!(op, Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor);
                let (a, b) = if commutes && a.constant().is_some() { (b, a) } else { (a, b) };
                match (op, ty.signed(b.constant()?)) {
                    (
                        Op::Add
                        | Op::Sub
                        | Op::Or
                        | Op::Xor
                        | Op::ShiftLeft
                        | Op::ShiftRight
                        | Op::ShiftRightSigned,
                        0,
                    )
                    | (Op::Mul, 1)
                    | (Op::And, -1) => Some(a),
                    (Op::And, 0) | (Op::Or, -1) => Some(b),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// Moves what `build` appends into a graph of its own, whose inputs are the outer values that it uses.
    fn enclose<'g>(&'g self, build: impl FnOnce() -> Vec<Value<'g>>) -> (Graph, Vec<Value<'g>>) {
        let (start, shared, labels) = (self.nodes.borrow().len(), self.shared.take(), self.labels.take());
        let (graph, captured) = self.extract(start, &build());
        self.nodes.borrow_mut().truncate(start);
        self.shared.replace(shared);
        self.labels.replace(labels);
        (graph, captured.into_iter().map(|id| self.value(id)).collect())
    }

    /// Copies the nodes that the outputs need. Those before `start` become inputs, and are returned.
    fn extract(&self, start: usize, outputs: &[Value]) -> (Graph, Vec<usize>) {
        let nodes = self.nodes.borrow();
        let mut used = vec![false; nodes.len()];
        outputs.iter().for_each(|output| used[output.id] = true);
        for id in (start..nodes.len()).rev() {
            if used[id] {
                nodes[id].operands.iter().for_each(|&operand| used[operand] = true);
            }
        }
        let mut graph =
            Graph { inputs: Vec::new(), nodes: Vec::new(), outputs: Vec::new(), labels: Vec::new() };
        let (mut captured, mut renumbered) = (Vec::new(), vec![0; nodes.len()]);
        for (id, node) in nodes.iter().enumerate().filter(|&(id, _)| used[id]) {
            renumbered[id] = graph.nodes.len();
            graph.nodes.push(if id < start && !matches!(node.op, Op::Constant(_)) {
                captured.push(id);
                graph.inputs.push(node.ty);
                Node { op: Op::Input(captured.len() - 1), ty: node.ty, operands: Vec::new() }
            } else {
                Node {
                    operands: node.operands.iter().map(|&operand| renumbered[operand]).collect(),
                    ..node.clone()
                }
            });
        }
        graph.outputs = outputs.iter().map(|output| renumbered[output.id]).collect();
        let labels = self.labels.borrow();
        graph.labels =
            labels.iter().filter(|label| used[label.1]).map(|&(name, id)| (name, renumbered[id])).collect();
        (graph, captured)
    }
}
