//! What machine code costs on each pipe of a multiprocessor. The busiest one bounds a kernel's time.
//!
//! A slot is the time to issue one instruction for one warp. The rates are those of NVIDIA's table of throughputs.

use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use truepow::{Arch, targets::Target};

pub const WARP: usize = 32;
/// L1 gives so many bytes a clock, in banks that each serve one address at a time.
const LINE_BYTES: usize = 128;
/// Four schedulers share L1.
const SLOTS_A_CLOCK: f64 = 4.0;
/// L1 also looks up only so many lines a clock.
const LINES_A_CLOCK: f64 = 4.0;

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
    /// Table reads. See [`gather`].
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

/// The slots of L1 that one warp takes to read a row for each of these lanes.
///
/// Lanes are served in groups that could fill a line. A group takes a clock for each row in its fullest bank.
pub fn gather(reads: &[(usize, u64)], row_bytes: usize) -> f64 {
    let group = LINE_BYTES / row_bytes;
    let fullest = |reads: &[(usize, u64)]| {
        let distinct = BTreeSet::from_iter(reads.iter().map(|read| read.1 as usize));
        (0..group).map(|bank| distinct.iter().filter(|&&row| row % group == bank).count()).max().unwrap_or(0)
    };
    let banks: usize = reads.chunk_by(|a, b| a.0 / group == b.0 / group).map(fullest).sum();
    let lines = BTreeSet::from_iter(reads.iter().map(|read| read.1 as usize / group)).len();
    SLOTS_A_CLOCK * (banks as f64).max((lines as f64 / LINES_A_CLOCK).ceil())
}

#[test]
fn lanes_conflict_where_they_read_different_rows_of_one_bank() {
    let cost = |step: u64, bytes| {
        gather(&(0..WARP).map(|lane| (lane, lane as u64 * step)).collect::<Vec<_>>(), bytes)
    };
    assert_eq!([cost(1, 4), cost(1, 8), cost(1, 16), cost(0, 8)], [4.0, 8.0, 16.0, 8.0]);
    assert_eq!([cost(2, 8), cost(16, 8)], [16.0, 128.0]);
}
