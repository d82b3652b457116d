//! Runs a graph on blocks of rows.
//!
//! Neighbouring rows of a sweep mostly make the same choices. So a node is computed only when another asks for it,
//! and only once if its operands are the same in every row.

use super::{Approximation, Graph, Node, Op, Type, meaning::apply};
use multiversion::multiversion;
use std::rc::Rc;

/// Rows in flight at once: few enough for a node's operands to stay in the first cache.
const BLOCK: usize = 1024;

/// What a graph runs on. Values are bits in the low end of a `u64`, so no type may be wider.
#[derive(Clone, Copy, Debug, Default)]
pub struct Machine {
    /// Whether f32 and f64 arithmetic flushes subnormal operands and results, as under FTZ and DAZ.
    pub flushes: bool,
    /// Where the approximate instructions land.
    pub approximation: Approximation,
}

impl Machine {
    /// The graph's first output for each row of the input columns.
    pub fn run(self, graph: &Graph, inputs: &[&[u64]]) -> Vec<u64> {
        let (mut results, mut pool) = (vec![0; inputs[0].len()], Pool::default());
        for (start, results) in (0..).step_by(BLOCK).zip(results.chunks_mut(BLOCK)) {
            let rows = results.len();
            let load =
                |input: &&[u64]| pool.fill(rows, |column| column.copy_from_slice(&input[start..][..rows]));
            let inputs: Vec<_> = inputs.iter().map(load).collect();
            Frame::new(self, graph, &inputs, rows, &mut pool).output(0).write_to(results);
        }
        results
    }

    /// The value of one op on constants. `source` is the type of the first.
    pub(super) fn fold(self, op: &Op, source: Type, ty: Type, operands: &[u64]) -> u64 {
        let column = |index: usize| std::slice::from_ref(&operands[index.min(operands.len() - 1)]);
        let mut result = [0];
        apply(self, op, source, ty, [column(0), column(1), column(2)], &mut result);
        result[0]
    }
}

/// A node's values in the rows of a block.
#[derive(Clone)]
enum Values {
    Same(u64),
    Varied(Rc<Column>),
}

/// No vector load of it straddles two cache lines.
#[repr(align(64))]
struct Column([u64; BLOCK]);

impl Values {
    fn at(&self, row: usize) -> u64 {
        match self {
            Self::Same(bits) => *bits,
            Self::Varied(column) => column.0[row],
        }
    }

    fn write_to(&self, rows: &mut [u64]) {
        match self {
            Self::Same(bits) => repeat(*bits, rows),
            Self::Varied(column) => rows.copy_from_slice(&column.0[..rows.len()]),
        }
    }
}

/// Columns are used again as soon as nothing else holds them, which keeps them in the cache.
#[derive(Default)]
struct Pool(Vec<Rc<Column>>);

impl Pool {
    fn column(&mut self, rows: usize, write: impl FnOnce(&mut [u64])) -> Rc<Column> {
        let free = self.0.iter().position(|column| Rc::strong_count(column) == 1).unwrap_or_else(|| {
            self.0.push(Rc::new(Column([0; BLOCK])));
            self.0.len() - 1
        });
        write(&mut Rc::get_mut(&mut self.0[free]).expect("nothing else holds it").0[..rows]);
        self.0[free].clone()
    }

    fn fill(&mut self, rows: usize, write: impl FnOnce(&mut [u64])) -> Values {
        let column = self.column(rows, write);
        let values = &column.0[..rows];
        if values[0] == values[rows - 1] && are_same(values) {
            Values::Same(values[0])
        } else {
            Values::Varied(column)
        }
    }

    fn spread(&mut self, rows: usize, values: Values) -> Rc<Column> {
        match values {
            Values::Same(bits) => self.column(rows, |column| repeat(bits, column)),
            Values::Varied(column) => column,
        }
    }
}

/// One run of a graph on one block.
struct Frame<'a> {
    machine: Machine,
    graph: &'a Graph,
    inputs: &'a [Values],
    rows: usize,
    pool: &'a mut Pool,
    /// For each node, how many more times it may be asked for, and its values until then.
    nodes: Vec<(usize, Option<Values>)>,
}

impl<'a> Frame<'a> {
    fn new(
        machine: Machine,
        graph: &'a Graph,
        inputs: &'a [Values],
        rows: usize,
        pool: &'a mut Pool,
    ) -> Self {
        let mut nodes = vec![(0, None); graph.nodes.len()];
        graph
            .nodes
            .iter()
            .flat_map(|node| &node.operands)
            .chain(&graph.outputs)
            .for_each(|&id| nodes[id].0 += 1);
        Self { machine, graph, inputs, rows, pool, nodes }
    }

    fn output(&mut self, index: usize) -> Values {
        self.ask(self.graph.outputs[index])
    }

    fn ask(&mut self, id: usize) -> Values {
        let values = self.nodes[id].1.take().unwrap_or_else(|| self.compute(&self.graph.nodes[id]));
        let (uses, kept) = &mut self.nodes[id];
        *uses -= 1;
        *kept = (*uses > 0).then(|| values.clone());
        values
    }

    fn ask_all(&mut self, ids: &[usize]) -> Vec<Values> {
        ids.iter().map(|&id| self.ask(id)).collect()
    }

    fn compute(&mut self, node: &'a Node) -> Values {
        let Some((&first, others)) = node.operands.split_first() else {
            return match node.op {
                Op::Input(index) => self.inputs[index].clone(),
                _ => Values::Same(node.constant().unwrap_or(0)),
            };
        };
        match (&node.op, self.ask(first)) {
            (Op::Bitcast | Op::ZeroExtend, values) => values,
            (Op::Select, Values::Same(holds)) => self.ask(others[usize::from(holds == 0)]),
            (Op::Rare(_), Values::Same(0)) => self.ask(others[0]),
            (Op::Rare(region), enters) => self.run_rare(&region.graph, enters, others),
            (Op::Loop(body), values) => {
                let state = [vec![values], self.ask_all(others)].concat();
                self.run_loop(body, state)
            }
            (op, a) => {
                let [b, c] = [0, 1].map(|index| others.get(index).map(|&id| self.ask(id)));
                self.apply(op, self.graph.nodes[first].ty, node.ty, a, [b, c])
            }
        }
    }

    fn apply(
        &mut self,
        op: &Op,
        source: Type,
        ty: Type,
        first: Values,
        others: [Option<Values>; 2],
    ) -> Values {
        let Self { machine, rows, .. } = *self;
        let others_or_first = others.each_ref().map(|values| values.as_ref().unwrap_or(&first));
        if let (&Values::Same(a), [&Values::Same(b), &Values::Same(c)]) = (&first, others_or_first) {
            return Values::Same(machine.fold(op, source, ty, &[a, b, c]));
        }
        let a = self.pool.spread(rows, first);
        let [b, c] =
            others.map(|values| values.map_or_else(|| a.clone(), |values| self.pool.spread(rows, values)));
        let operands = [&a.0[..rows], &b.0[..rows], &c.0[..rows]];
        self.pool.fill(rows, |results| apply(machine, op, source, ty, operands, results))
    }

    /// `operands` are the usual result and the region's inputs.
    fn run_rare(&mut self, region: &Graph, enters: Values, operands: &[usize]) -> Values {
        let inputs = self.ask_all(&operands[1..]);
        let Values::Varied(enters) = enters else {
            return Frame::new(self.machine, region, &inputs, self.rows, self.pool).output(0);
        };
        let rows: Vec<_> = (0..self.rows).filter(|&row| enters.0[row] == 1).collect();
        let gather = |input: &Values| {
            self.pool.fill(rows.len(), |column| {
                column.iter_mut().zip(&rows).for_each(|(value, &row)| *value = input.at(row))
            })
        };
        let inputs: Vec<_> = inputs.iter().map(gather).collect();
        let rare = Frame::new(self.machine, region, &inputs, rows.len(), self.pool).output(0);
        let usual = self.ask(operands[0]);
        self.pool.fill(self.rows, |results| {
            usual.write_to(results);
            rows.iter().enumerate().for_each(|(index, &row)| results[row] = rare.at(index));
        })
    }

    /// A row that has finished keeps its result, so all run until the last has.
    fn run_loop(&mut self, body: &Graph, mut state: Vec<Values>) -> Values {
        loop {
            state = Frame::new(self.machine, body, &state, self.rows, self.pool).ask_all(&body.outputs);
            if matches!(state.pop(), Some(Values::Same(0))) {
                return state.swap_remove(0);
            }
        }
    }
}

#[multiversion(targets("x86_64+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn repeat(bits: u64, column: &mut [u64]) {
    column.fill(bits);
}

/// It has no early exit, so that it vectorises.
#[multiversion(targets("x86_64+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn are_same(column: &[u64]) -> bool {
    column.iter().fold(0, |differences, bits| differences | bits ^ column[0]) == 0
}
