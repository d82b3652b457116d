//! What a sequence costs beyond its ordinary path, when each lane of a warp has operands of its own.
//!
//! The graph runs on the operands. That tells which rows each warp reads, and which rare regions it enters: all that
//! any of its lanes does. No machine code is followed there, so a region counts as one instruction for each node.

use super::pipes::{self, Pipe, WARP};
use std::collections::HashSet;
use strum::VariantArray;
use truepow::{
    Arch, Format,
    graph::{Graph, Machine, Node, Op, Type},
};

/// A call and its return, with the moves of the return address and of the result. Each argument takes one more.
const CALL: [&str; 5] = ["CALL", "RET", "MOV", "MOV", "MOV"];

/// The slots on each pipe for one element of each lane, as a mean over the warps.
pub fn beyond_ordinary(graph: &Graph, columns: &[Vec<u64>], arch: Arch) -> Vec<f64> {
    let (mut tally, count) = (Tally { arch, slots: vec![0.0; Pipe::VARIANTS.len()] }, columns[0].len());
    tally.run(graph, &Threads { ids: (0..count).collect(), columns: columns.to_vec() }, false);
    tally.slots.iter().map(|slots| slots / count.div_ceil(WARP) as f64).collect()
}

struct Tally {
    arch: Arch,
    slots: Vec<f64>,
}

/// The threads that are active, and a column for each input of a graph.
struct Threads {
    ids: Vec<usize>,
    columns: Vec<Vec<u64>>,
}

impl Threads {
    fn values(&self, graph: &Graph, id: usize) -> Vec<u64> {
        let columns: Vec<_> = self.columns.iter().map(Vec::as_slice).collect();
        Machine::default().run(&Graph { outputs: vec![id], ..graph.clone() }, &columns)
    }

    /// Those for which a condition holds, with some nodes as their inputs.
    fn entering(&self, graph: &Graph, condition: Option<usize>, inputs: &[usize]) -> Self {
        let holds = condition.map_or_else(|| vec![1; self.ids.len()], |id| self.values(graph, id));
        let rows: Vec<_> = (0..holds.len()).filter(|&row| holds[row] == 1).collect();
        let column = |&id: &usize| {
            let values = self.values(graph, id);
            rows.iter().map(|&row| values[row]).collect()
        };
        Self {
            ids: rows.iter().map(|&row| self.ids[row]).collect(),
            columns: inputs.iter().map(column).collect(),
        }
    }

    fn warps(&self) -> usize {
        self.ids.chunk_by(|a, b| a / WARP == b / WARP).count()
    }
}

impl Tally {
    fn run(&mut self, graph: &Graph, threads: &Threads, is_rare: bool) {
        let mut read = HashSet::new();
        for node in graph.nodes.iter().filter(|_| !threads.ids.is_empty()) {
            match &node.op {
                Op::Lookup(table, _) if read.insert((*table, node.operands[0])) => {
                    let rows = threads.ids.iter().copied().zip(threads.values(graph, node.operands[0]));
                    for warp in rows.collect::<Vec<_>>().chunk_by(|a, b| a.0 / WARP == b.0 / WARP) {
                        self.slots[Pipe::L1 as usize] += pipes::gather(warp, table.columns * node.ty.bytes());
                    }
                }
                Op::Rare(region) => {
                    let inside = threads.entering(graph, Some(node.operands[0]), &node.operands[2..]);
                    if region.is_outlined {
                        self.issue(CALL.into_iter().chain(inside.columns.iter().map(|_| "MOV")), &inside);
                    }
                    self.run(&region.graph, &inside, true);
                }
                Op::Loop(body) => {
                    let (mut inside, (&again, state)) = (
                        threads.entering(graph, None, &node.operands),
                        body.outputs.split_last().expect("a condition"),
                    );
                    while !inside.ids.is_empty() {
                        self.run(body, &inside, true);
                        self.issue(["BRA"], &inside);
                        inside = inside.entering(body, Some(again), state);
                    }
                }
                _ => {}
            }
            if is_rare {
                self.issue(opcode(graph, node), threads);
            }
        }
    }

    fn issue(&mut self, opcodes: impl IntoIterator<Item = &'static str>, threads: &Threads) {
        for opcode in opcodes {
            for &pipe in Pipe::VARIANTS {
                self.slots[pipe as usize] += pipe.slots(opcode, self.arch) * threads.warps() as f64;
            }
        }
    }
}

/// An instruction that runs on the same pipe as a node, unless the node is free.
fn opcode(graph: &Graph, node: &Node) -> Option<&'static str> {
    let source = graph.nodes[*node.operands.first()?].ty;
    let is_magnitude =
        || node.operands.iter().any(|&id| graph.nodes[id].constant() == Some(node.ty.mask() >> 1));
    Some(match (&node.op, source) {
        // These are modifiers of the instruction that uses them, or part of a comparison.
        (Op::Bitcast | Op::Neg | Op::ZeroExtend | Op::Loop(_), _)
        | (Op::And | Op::Or | Op::Xor, Type::Int(1)) => return None,
        (Op::And, _) if is_magnitude() => return None,
        (Op::Convert, Type::Int(_)) if node.ty.format().is_none() => return None,
        (Op::Rare(_), _) => "BRA",
        (Op::Lookup(..), _) => "LDG",
        (Op::Instruction(instruction), _) if instruction.error.is_some() || node.ty != source => "MUFU",
        (_, Type::Float(Format::F64)) => "DFMA",
        (Op::Add | Op::Sub | Op::Mul | Op::Fma | Op::Instruction(_), Type::Float(_)) => "FFMA",
        (Op::Mul, _) => "IMAD",
        _ => "LOP3",
    })
}
