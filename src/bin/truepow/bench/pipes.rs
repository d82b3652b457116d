//! What machine code costs on each pipe of a multiprocessor. The busiest one bounds a kernel's time.
//!
//! A slot is the time to issue one instruction for one warp. The rates are those of NVIDIA's table of throughputs.

use rand::{Rng, SeedableRng, rngs::StdRng};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashSet};
use truepow::{
    Arch,
    graph::{Graph, Op, Table},
    targets::Target,
};

const WARP: usize = 32;
/// L1 gives so many bytes a clock, in banks that each serve one address at a time.
const LINE_BYTES: usize = 128;
/// Four schedulers share L1.
const SLOTS_A_CLOCK: f64 = 4.0;
/// L1 also looks up only so many lines a clock.
const LINES_A_CLOCK: f64 = 4.0;
const WARPS_DRAWN: usize = 2000;

const LOGIC: &str = "LOP3 PLOP3 SHF IADD3 IADD LEA PRMT IABS IMNMX VIMNMX VIADDMNMX FMNMX SEL FSEL ISETP FSETP FSET \
                     F2FP I2FP P2R R2P";

/// A part of a multiprocessor that works beside the others.
#[derive(Clone, Copy, Debug, Deserialize, strum::Display, PartialEq, Serialize, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Pipe {
    /// Every instruction is issued.
    Issue,
    /// Logic, shifts, integer sums, comparisons and selects.
    Alu,
    /// Products: of integers, and on sm_80 of f32 too.
    Fma,
    Fp64,
    /// Estimates, and most conversions.
    Special,
    /// Table reads. See [`gathers`].
    L1,
}

impl Pipe {
    /// The slots that an instruction takes here.
    pub fn slots(self, opcode: &str, arch: Arch) -> f64 {
        let Target::Nvptx { sm, .. } = arch.target() else { unreachable!("an architecture is NVIDIA's") };
        let is = |names: &str| names.split(' ').any(|name| opcode.split('.').next() == Some(name));
        match self {
            Self::Issue => 1.0,
            Self::Alu if sm >= 120 && is("ISETP FSETP SEL FSEL") => 1.0,
            Self::Alu if is(LOGIC) => 2.0,
            // ptxas moves values with IMAD only where this pipe is idle.
            Self::Fma if opcode.starts_with("IMAD.MOV") => 0.0,
            Self::Fma if is("IMAD") && (opcode.contains(".WIDE") || opcode.contains(".HI")) => 4.0,
            Self::Fma if is("IMAD") || sm <= 80 && is("FFMA FADD FMUL") => 2.0,
            Self::Fp64 if is("DADD DMUL DFMA DSETP DMNMX") => match sm {
                80 => 4.0,
                90 | 100 => 2.0,
                _ => 64.0,
            },
            Self::Special if is("MUFU F2F F2I I2F FRND") => 8.0,
            _ => 0.0,
        }
    }
}

/// The slots of L1 that a graph's ordinary path takes, where each lane reads a row at random.
pub fn gathers(graph: &Graph) -> f64 {
    let reads = graph.nodes.iter().filter_map(|node| match node.op {
        Op::Lookup(table, _) => Some((table, node.operands[0])),
        _ => None,
    });
    let cost = |(table, _): (&Table, _)| {
        gather(table.entries.len() / table.columns, table.columns * table.format.bits() as usize / 8)
    };
    reads.collect::<HashSet<_>>().into_iter().map(cost).sum()
}

/// Lanes are served in groups that could fill a line. A group takes a clock for each row in its fullest bank.
fn gather(rows: usize, row_bytes: usize) -> f64 {
    let (mut random, group) = (StdRng::seed_from_u64(0), LINE_BYTES / row_bytes);
    let clocks = |_| {
        let lanes: Vec<_> = (0..WARP).map(|_| random.random_range(0..rows)).collect();
        let fullest = |lanes: &[usize]| {
            let distinct = BTreeSet::from_iter(lanes);
            (0..group)
                .map(|bank| distinct.iter().filter(|&&row| row % group == bank).count())
                .max()
                .unwrap_or(0)
        };
        let lines = BTreeSet::from_iter(lanes.iter().map(|row| row / group)).len();
        (lanes.chunks(group).map(fullest).sum::<usize>() as f64).max((lines as f64 / LINES_A_CLOCK).ceil())
    };
    SLOTS_A_CLOCK * (0..WARPS_DRAWN).map(clocks).sum::<f64>() / WARPS_DRAWN as f64
}

#[test]
fn a_table_of_one_line_has_no_conflicts_and_a_large_one_has_many() {
    assert_eq!([gather(32, 4), gather(16, 8), gather(8, 16)], [4.0, 8.0, 16.0]);
    assert!((22.0..26.0).contains(&gather(512, 8)) && (39.0..43.0).contains(&gather(256, 16)));
}
