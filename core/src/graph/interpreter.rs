//! Runs a graph, a column of values at a time so that sweeps vectorise.

use super::{Approximation, Graph, Op, Relation, Setup, Type};
use crate::format::Format;
use half::f16;
use multiversion::multiversion;

/// Elements in flight at once: few enough for a node's operands to stay in the first cache.
const BLOCK: usize = 256;
const SINGLE: Type = Type::Float(Format::F32);
const DOUBLE: Type = Type::Float(Format::F64);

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
        let count = inputs[0].len();
        let (mut results, mut frame) = (Vec::with_capacity(count), Frame::new(graph, count.min(BLOCK)));
        for start in (0..count).step_by(BLOCK) {
            let rows = BLOCK.min(count - start);
            frame.run(self, rows, &|input, column| column.copy_from_slice(&inputs[input][start..][..rows]));
            results.extend_from_slice(&frame.output(0)[..rows]);
        }
        results
    }

    /// The value of one op on constants.
    pub(super) fn fold(self, op: &Op, ty: Type, operands: &[(Type, u64)]) -> u64 {
        let column = |index: usize| std::slice::from_ref(&operands[index.min(operands.len() - 1)].1);
        let mut result = [0];
        apply(self, op, operands[0].0, ty, [0, 1, 2].map(column), &mut result);
        result[0]
    }
}

/// A graph's columns. Nodes take turns at them, so that those in use stay in the first cache.
struct Frame<'g> {
    graph: &'g Graph,
    columns: Vec<Vec<u64>>,
    /// The column of each node.
    places: Vec<usize>,
    /// The nodes that take any work, each with the frame of its region or body once that has run.
    steps: Vec<(usize, Option<Frame<'g>>)>,
}

impl<'g> Frame<'g> {
    fn new(graph: &'g Graph, rows: usize) -> Self {
        // A node that leaves the bits as they are shares its operand's column.
        let (mut owners, mut last_uses) = (Vec::new(), vec![0; graph.nodes.len()]);
        for (id, node) in graph.nodes.iter().enumerate() {
            owners.push(if matches!(node.op, Op::Bitcast | Op::ZeroExtend) {
                owners[node.operands[0]]
            } else {
                id
            });
            node.operands.iter().for_each(|&operand| last_uses[owners[operand]] = id);
        }
        graph.outputs.iter().for_each(|&output| last_uses[owners[output]] = usize::MAX);
        let (mut frame, mut free) =
            (Self { graph, columns: Vec::new(), places: Vec::new(), steps: Vec::new() }, Vec::new());
        for (id, node) in graph.nodes.iter().enumerate() {
            let mut add_column = |bits| {
                frame.columns.push(vec![bits; rows]);
                frame.columns.len() - 1
            };
            frame.places.push(match node.op {
                _ if owners[id] != id => frame.places[owners[id]],
                Op::Constant(_) | Op::HiddenZero => {
                    last_uses[id] = usize::MAX;
                    add_column(node.constant().unwrap_or(0))
                }
                _ => {
                    frame.steps.push((id, None));
                    free.pop().unwrap_or_else(|| add_column(0))
                }
            });
            for owner in node.operands.iter().map(|&operand| owners[operand]) {
                if last_uses[owner] == id {
                    last_uses[owner] = usize::MAX;
                    free.push(frame.places[owner]);
                }
            }
        }
        frame
    }

    fn output(&self, index: usize) -> &[u64] {
        &self.columns[self.places[self.graph.outputs[index]]]
    }

    /// Computes the first rows of the outputs. `load` fills a column with the input of an index.
    fn run(&mut self, machine: Machine, rows: usize, load: &dyn Fn(usize, &mut [u64])) {
        let Self { graph, columns, places, steps } = self;
        for (id, inner) in steps {
            let (node, mut column) = (&graph.nodes[*id], std::mem::take(&mut columns[places[*id]]));
            let operand =
                |index: usize| &columns[places[node.operands[index.min(node.operands.len() - 1)]]][..rows];
            let (room, results) = (column.len(), &mut column[..rows]);
            match &node.op {
                Op::Input(index) => load(*index, results),
                Op::Rare(_) if operand(0).iter().fold(0, |any, holds| any | holds) == 0 => {
                    results.copy_from_slice(operand(1))
                }
                Op::Rare(region) => inner
                    .get_or_insert_with(|| Self::new(&region.graph, room))
                    .run_rare(machine, &operand, results),
                Op::Loop(body) => {
                    inner.get_or_insert_with(|| Self::new(body, room)).run_loop(machine, &operand, results)
                }
                op => apply(
                    machine,
                    op,
                    graph.nodes[node.operands[0]].ty,
                    node.ty,
                    [operand(0), operand(1), operand(2)],
                    results,
                ),
            }
            columns[places[*id]] = column;
        }
    }

    /// A region is safe on any input, so it runs on every row: gathering a few would save nothing in a sweep.
    fn run_rare<'a>(&mut self, machine: Machine, operand: &dyn Fn(usize) -> &'a [u64], results: &mut [u64]) {
        self.run(machine, results.len(), &|input, column| column.copy_from_slice(operand(input + 2)));
        let choices = [operand(0), self.output(0), operand(1)];
        apply(machine, &Op::Select, Type::Int(1), self.graph.result(), choices, results);
    }

    fn run_loop<'a>(&mut self, machine: Machine, operand: &dyn Fn(usize) -> &'a [u64], results: &mut [u64]) {
        let (rows, carried) = (results.len(), self.graph.outputs.len() - 1);
        self.run(machine, rows, &|input, column| column.copy_from_slice(operand(input)));
        while self.output(carried)[..rows].contains(&1) {
            let state: Vec<_> = (0..carried).map(|index| self.output(index)[..rows].to_vec()).collect();
            self.run(machine, rows, &|input, column| column.copy_from_slice(&state[input]));
        }
        results.copy_from_slice(&self.output(0)[..rows]);
    }
}

/// Computes a column. `source` is the type of the first operand.
#[multiversion(targets("x86_64+avx2+fma+f16c"))]
fn apply(machine: Machine, op: &Op, source: Type, ty: Type, operands: [&[u64]; 3], results: &mut [u64]) {
    let [first, second, third] = operands;
    let (mask, is_float) = (ty.mask(), source.format().is_some());
    // With this bit flipped, signed integers are in order as unsigned ones, which vectorise at any width.
    let sign = source.mask() ^ source.mask() >> 1;
    // A value with none of these bits set is flushed.
    let kept = |ty: Type| match ty {
        Type::Float(format @ (Format::F32 | Format::F64)) if machine.flushes => format.exponent_mask(),
        _ => u64::MAX,
    };
    let (source_kept, result_kept) = (kept(source), kept(ty));
    let flush = |bits: u64, kept: u64| if bits & kept == 0 { bits & !kept & kept << 1 } else { bits };

    macro_rules! each {
        (|$a:pat_param, $b:pat_param, $c:pat_param| $value:expr) => {
            for (((result, &$a), &$b), &$c) in results.iter_mut().zip(first).zip(second).zip(third) {
                *result = $value & mask;
            }
        };
    }
    macro_rules! each_float {
        (|$a:pat_param, $b:pat_param, $c:pat_param| $value:expr) => {
            if source == SINGLE {
                each_float!(f32, |$a, $b, $c| $value)
            } else {
                each_float!(f64, |$a, $b, $c| $value)
            }
        };
        ($float:ty, |$a:pat_param, $b:pat_param, $c:pat_param| $value:expr) => {
            if machine.flushes {
                each_float!($float, flush, |$a, $b, $c| $value)
            } else {
                each_float!($float, |bits, _| bits, |$a, $b, $c| $value)
            }
        };
        ($float:ty, $flush:expr, |$a:pat_param, $b:pat_param, $c:pat_param| $value:expr) => {
            each!(|a, b, c| {
                let read = |bits: u64| <$float>::from_bits($flush(bits, source_kept) as _);
                let ($a, $b, $c) = (read(a), read(b), read(c));
                $flush(u64::from($value), result_kept)
            })
        };
    }

    match op {
        Op::Input(_) | Op::Constant(_) | Op::HiddenZero | Op::Rare(_) | Op::Loop(_) => {
            unreachable!("the frame's business")
        }
        Op::Add if is_float => each_float!(|a, b, _| (a + b).to_bits()),
        Op::Sub if is_float => each_float!(|a, b, _| (a - b).to_bits()),
        Op::Mul if is_float => each_float!(|a, b, _| (a * b).to_bits()),
        Op::Div => each_float!(|a, b, _| (a / b).to_bits()),
        Op::Sqrt => each_float!(|a, _, _| a.sqrt().to_bits()),
        Op::Fma => each_float!(|a, b, c| a.mul_add(b, c).to_bits()),
        Op::Neg => each_float!(|a, _, _| (-a).to_bits()),
        Op::Add => each!(|a, b, _| a.wrapping_add(b)),
        Op::Sub => each!(|a, b, _| a.wrapping_sub(b)),
        Op::Mul => each!(|a, b, _| a.wrapping_mul(b)),
        Op::And => each!(|a, b, _| a & b),
        Op::Or => each!(|a, b, _| a | b),
        Op::Xor => each!(|a, b, _| a ^ b),
        Op::ShiftLeft => each!(|a, b, _| a.wrapping_shl(b as u32)),
        Op::ShiftRight => each!(|a, b, _| a.wrapping_shr(b as u32)),
        Op::ShiftRightSigned => {
            each!(|a, b, _| (a ^ sign).wrapping_shr(b as u32).wrapping_sub(sign.wrapping_shr(b as u32)))
        }
        Op::Min => each!(|a, b, _| (a ^ sign).min(b ^ sign) ^ sign),
        Op::Max => each!(|a, b, _| (a ^ sign).max(b ^ sign) ^ sign),
        Op::Compare(Relation::Equal) if is_float => each_float!(|a, b, _| a == b),
        Op::Compare(Relation::Less) if is_float => each_float!(|a, b, _| a < b),
        Op::Compare(Relation::LessOrEqual) if is_float => each_float!(|a, b, _| a <= b),
        Op::Compare(Relation::Unordered) => each_float!(|a, b, _| a.is_nan() | b.is_nan()),
        Op::Compare(Relation::Equal) => each!(|a, b, _| u64::from(a == b)),
        Op::Compare(Relation::Less) => each!(|a, b, _| u64::from(a ^ sign < b ^ sign)),
        Op::Compare(Relation::LessOrEqual) => {
            each!(|a, b, _| u64::from(a ^ sign <= b ^ sign))
        }
        Op::Compare(Relation::Below) => each!(|a, b, _| u64::from(a < b)),
        Op::Select => each!(|a, b, c| c ^ (b ^ c) & a.wrapping_neg()),
        Op::Bitcast | Op::ZeroExtend => results.copy_from_slice(first),
        Op::Convert => match (source.format(), ty.format()) {
            (None, None) => each!(|a, _, _| (a ^ sign).wrapping_sub(sign)),
            (None, Some(Format::F32)) if source == Type::Int(32) => {
                each!(|a, _, _| u64::from((a as i32 as f32).to_bits()))
            }
            (None, _) if source == Type::Int(32) => each!(|a, _, _| f64::from(a as i32).to_bits()),
            (None, Some(Format::F32)) => each!(|a, _, _| u64::from((source.signed(a) as f32).to_bits())),
            (None, _) => each!(|a, _, _| (source.signed(a) as f64).to_bits()),
            (Some(Format::F16), _) => each!(|a, _, _| u64::from(f16::from_bits(a as u16).to_f32().to_bits())),
            (Some(Format::F64), _) => each_float!(f64, |a, _, _| (a as f32).to_bits()),
            (_, Some(Format::F16)) => each_float!(f32, |a, _, _| f16::from_f32(a).to_bits()),
            _ => each_float!(f32, |a, _, _| f64::from(a).to_bits()),
        },
        Op::Instruction(instruction) => {
            let setup = Setup { is_double: source == DOUBLE, approximation: machine.approximation };
            (instruction.model)(setup, operands, results)
        }
        Op::Lookup(table, column) => each!(|row, _, _| table.entries[row as usize * table.columns + column]),
    }
}
