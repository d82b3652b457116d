//! Runs a graph, a column of values at a time so that sweeps vectorise.

use super::{Approximation, Graph, Op, Relation, Type};
use crate::format::Format;
use half::f16;
use multiversion::multiversion;

/// Elements in flight at once: few enough for a node's operands to stay in the first cache.
const BLOCK: usize = 512;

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
        let (mut results, mut columns) = (Vec::with_capacity(count), Vec::new());
        for start in (0..count).step_by(BLOCK) {
            let block: Vec<_> = inputs.iter().map(|input| &input[start..count.min(start + BLOCK)]).collect();
            self.run_block(graph, &block, block[0].len(), &mut columns);
            results.extend_from_slice(&columns[graph.outputs[0]]);
        }
        results
    }

    /// The value of one op on constants.
    pub(super) fn fold(self, op: &Op, ty: Type, operands: &[(Type, u64)]) -> u64 {
        let columns: Vec<_> = operands.iter().map(|(_, bits)| std::slice::from_ref(bits)).collect();
        let mut result = [0];
        apply(self, op, operands[0].0, ty, &columns, &mut result);
        result[0]
    }

    /// Fills a column for each node.
    fn run_block(self, graph: &Graph, inputs: &[&[u64]], count: usize, columns: &mut Vec<Vec<u64>>) {
        columns.resize(graph.nodes.len(), Vec::new());
        for (id, node) in graph.nodes.iter().enumerate() {
            let (earlier, [column, ..]) = columns.split_at_mut(id) else { unreachable!() };
            column.resize(count, 0);
            match node.op {
                Op::Input(index) => column.copy_from_slice(inputs[index]),
                Op::Constant(bits) => column.fill(bits),
                _ => {
                    let operands: Vec<_> =
                        node.operands.iter().map(|&operand| &earlier[operand][..]).collect();
                    apply(self, &node.op, graph.nodes[node.operands[0]].ty, node.ty, &operands, column);
                }
            }
        }
    }

    fn run_rare(self, region: &Graph, operands: &[&[u64]], results: &mut [u64]) {
        results.copy_from_slice(operands[1]);
        let rows: Vec<_> = (0..results.len()).filter(|&row| operands[0][row] == 1).collect();
        if !rows.is_empty() {
            let inputs: Vec<Vec<_>> =
                operands[2..].iter().map(|input| rows.iter().map(|&row| input[row]).collect()).collect();
            let mut columns = Vec::new();
            self.run_block(
                region,
                &inputs.iter().map(Vec::as_slice).collect::<Vec<_>>(),
                rows.len(),
                &mut columns,
            );
            rows.iter().zip(&columns[region.outputs[0]]).for_each(|(&row, &value)| results[row] = value);
        }
    }

    fn run_loop(self, body: &Graph, start: &[&[u64]], results: &mut [u64]) {
        let mut columns = Vec::new();
        self.run_block(body, start, results.len(), &mut columns);
        while columns[body.outputs[start.len()]].contains(&1) {
            let previous = std::mem::take(&mut columns);
            let state: Vec<_> = body.outputs.iter().map(|&output| &previous[output][..]).collect();
            self.run_block(body, &state, results.len(), &mut columns);
        }
        results.copy_from_slice(&columns[body.outputs[0]]);
    }
}

/// Computes a column. `source` is the type of the first operand.
#[multiversion(targets("x86_64+avx2+fma+f16c"))]
fn apply(machine: Machine, op: &Op, source: Type, ty: Type, operands: &[&[u64]], results: &mut [u64]) {
    let [first, second, third] = [0, 1, 2].map(|index| *operands.get(index).unwrap_or(&operands[0]));
    let (mask, is_float) = (ty.mask(), source.format().is_some());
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
            if source == Type::Float(Format::F32) {
                each_float!(f32, |$a, $b, $c| $value)
            } else {
                each_float!(f64, |$a, $b, $c| $value)
            }
        };
        ($float:ty, |$a:pat_param, $b:pat_param, $c:pat_param| $value:expr) => {
            each!(|a, b, c| {
                let read = |bits: u64| <$float>::from_bits(flush(bits, source_kept) as _);
                let ($a, $b, $c) = (read(a), read(b), read(c));
                flush(u64::from($value), result_kept)
            })
        };
    }

    match op {
        Op::Input(_) | Op::Constant(_) => unreachable!("leaves have no operands"),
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
        Op::ShiftRightSigned => each!(|a, b, _| ty.signed(a).wrapping_shr(b as u32) as u64),
        Op::Min => each!(|a, b, _| ty.signed(a).min(ty.signed(b)) as u64),
        Op::Max => each!(|a, b, _| ty.signed(a).max(ty.signed(b)) as u64),
        Op::Compare(Relation::Equal) if is_float => each_float!(|a, b, _| a == b),
        Op::Compare(Relation::Less) if is_float => each_float!(|a, b, _| a < b),
        Op::Compare(Relation::LessOrEqual) if is_float => each_float!(|a, b, _| a <= b),
        Op::Compare(Relation::Unordered) => each_float!(|a, b, _| a.is_nan() | b.is_nan()),
        Op::Compare(Relation::Equal) => each!(|a, b, _| u64::from(a == b)),
        Op::Compare(Relation::Less) => each!(|a, b, _| u64::from(source.signed(a) < source.signed(b))),
        Op::Compare(Relation::LessOrEqual) => {
            each!(|a, b, _| u64::from(source.signed(a) <= source.signed(b)))
        }
        Op::Compare(Relation::Below) => each!(|a, b, _| u64::from(a < b)),
        Op::Select => each!(|a, b, c| if a == 1 { b } else { c }),
        Op::Bitcast | Op::ZeroExtend => results.copy_from_slice(first),
        Op::Convert => match (source.format(), ty.format()) {
            (None, None) => each!(|a, _, _| source.signed(a) as u64),
            (None, Some(Format::F32)) => each!(|a, _, _| u64::from((source.signed(a) as f32).to_bits())),
            (None, _) => each!(|a, _, _| (source.signed(a) as f64).to_bits()),
            (Some(Format::F16), _) => each!(|a, _, _| u64::from(f16::from_bits(a as u16).to_f32().to_bits())),
            (Some(Format::F64), _) => each_float!(f64, |a, _, _| (a as f32).to_bits()),
            (_, Some(Format::F16)) => each_float!(f32, |a, _, _| f16::from_f32(a).to_bits()),
            _ => each_float!(f32, |a, _, _| f64::from(a).to_bits()),
        },
        Op::Ptx(instruction) => {
            each!(|a, b, c| instruction.model(source, ty, [a, b, c], machine.approximation))
        }
        Op::Lookup(table, column) => each!(|row, _, _| table.entries[row as usize * table.columns + column]),
        Op::Rare(region) => machine.run_rare(&region.graph, operands, results),
        Op::Loop(body) => machine.run_loop(body, operands, results),
    }
}
