//! A small scalar graph. Sequences append to it, and each back end is one `match` over [`Op`].

mod builder;
mod handles;
mod interpreter;
mod meaning;
mod passes;
mod primitives;

pub use builder::{Builder, Form};
pub use handles::{Bool, Float, Handle, Int, Operand, Value};
pub use interpreter::Machine;
pub use passes::{Fence, share};
pub use primitives::{
    Approximation, Builtin, Estimates, Instruction, Primitives, ScaleConversions, Setup, Unflushed, Unfused,
};

use crate::format::Format;
use std::{
    fmt,
    hash::{Hash, Hasher},
    str::FromStr,
    sync::Arc,
};

/// The type of a node. A truth value is `Int(1)`.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Type {
    /// A signless integer of this width.
    Int(u32),
    /// Arithmetic takes f32 and f64 alone; other formats are only converted or bit-cast.
    Float(Format),
}

impl Type {
    /// The width of a value.
    pub fn bits(self) -> u32 {
        match self {
            Self::Int(bits) => bits,
            Self::Float(format) => format.bits(),
        }
    }

    /// The bytes that a value takes in memory.
    pub fn bytes(self) -> usize {
        self.bits().div_ceil(8).next_power_of_two() as usize
    }

    /// The format, if this is a float.
    pub fn format(self) -> Option<Format> {
        match self {
            Self::Int(_) => None,
            Self::Float(format) => Some(format),
        }
    }

    /// The bits of a `u64` that a value occupies.
    pub fn mask(self) -> u64 {
        u64::MAX >> 64u32.saturating_sub(self.bits())
    }

    /// The value of the bits, as a signed integer.
    pub fn signed(self, bits: u64) -> i64 {
        let unused = 64u32.saturating_sub(self.bits());
        ((bits << unused) as i64) >> unused
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Int(bits) => write!(formatter, "i{bits}"),
            Self::Float(format) => format.fmt(formatter),
        }
    }
}

impl FromStr for Type {
    type Err = strum::ParseError;

    /// Reads MLIR's spelling.
    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let width = name.strip_prefix('i').and_then(|digits| digits.parse().ok()).filter(|&bits| bits > 0);
        width.map_or_else(|| name.parse().map(Self::Float), |bits| Ok(Self::Int(bits)))
    }
}

/// A comparison. On floats it is false for NaN, but for `Unordered`.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Relation {
    /// a = b
    Equal,
    /// a < b; integers are signed.
    Less,
    /// a <= b; integers are signed.
    LessOrEqual,
    /// a < b, for unsigned integers.
    Below,
    /// Either float is NaN.
    Unordered,
}

/// What a node computes.
///
/// Float arithmetic rounds to nearest, and [`Graph::fenced`] keeps a host from fusing it. The code around it may flush
/// subnormals, so a sequence lets none that matters reach it, nor a float comparison.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub enum Op {
    /// The graph's input of this index.
    Input(usize),
    /// These bits. An integer of more than 64 bits is their sign extension.
    Constant(u64),
    /// Float, or wrapping integer.
    Add,
    /// Float, or wrapping integer.
    Sub,
    /// Float, or wrapping integer.
    Mul,
    /// Float.
    Div,
    /// Float.
    Sqrt,
    /// a * b + c, with one rounding.
    Fma,
    /// Float.
    Neg,
    /// Bitwise.
    And,
    /// Bitwise.
    Or,
    /// Bitwise.
    Xor,
    /// The amount, here and in the other shifts, is below the width.
    ShiftLeft,
    /// Shifts zeros in.
    ShiftRight,
    /// Shifts the sign in.
    ShiftRightSigned,
    /// Signed integer.
    Min,
    /// Signed integer.
    Max,
    /// Gives an `Int(1)`.
    Compare(Relation),
    /// If a then b, otherwise c.
    Select,
    /// The same bits, as another type.
    Bitcast,
    /// Signed integer to integer or float; or f32 to and from f16 and f64, to nearest.
    Convert,
    /// Unsigned integer to a wider one.
    ZeroExtend,
    /// An i32 zero that no compiler can see: the sign of the grid's size less the block's index. It is one
    /// scalar for all lanes.
    HiddenZero,
    /// One of the target's own instructions.
    Instruction(&'static Instruction),
    /// This column of the row at an i64 index, which is always in range. A second operand is a
    /// [`Self::HiddenZero`], which is to be added to the table's address.
    Lookup(&'static Table, usize),
    /// Takes a condition, the ordinary value, and then the region's inputs. Gives the region's
    /// output if the condition holds, which is seldom, and otherwise the ordinary value.
    Rare(Arc<Region>),
    /// Runs the body on the operands, then on its own outputs for as long as its last output
    /// holds, and gives its first. A further run would not change that one.
    Loop(Arc<Graph>),
}

/// One value.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct Node {
    /// What it computes.
    pub op: Op,
    /// The type of its result.
    pub ty: Type,
    /// Indices of earlier nodes.
    pub operands: Vec<usize>,
}

impl Node {
    /// Its bits, if it is a constant.
    pub fn constant(&self) -> Option<u64> {
        if let Op::Constant(bits) = self.op { Some(bits) } else { None }
    }

    /// Its value, if it is a constant f32 or f64.
    pub fn constant_value(&self) -> Option<f64> {
        match self.ty {
            Type::Float(Format::F32) => Some(f32::from_bits(self.constant()? as u32).into()),
            Type::Float(Format::F64) => Some(f64::from_bits(self.constant()?)),
            _ => None,
        }
    }
}

/// A function of scalars. Every node is used, and follows its operands.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct Graph {
    /// The types of its inputs, used or not.
    pub inputs: Vec<Type>,
    /// Its values, in order.
    pub nodes: Vec<Node>,
    /// Indices of nodes. Only a loop's body has more than one.
    pub outputs: Vec<usize>,
    /// The nodes at which the proofs cut it, and [`Self::LATER_CONSTANT`], by name. Passes drop them.
    pub labels: Vec<(&'static str, usize)>,
}

impl Graph {
    /// The type of the first output.
    pub fn result(&self) -> Type {
        self.nodes[self.outputs[0]].ty
    }

    /// The node that has a label.
    pub fn labelled(&self, name: &str) -> Option<usize> {
        self.labels.iter().find(|label| label.0 == name).map(|label| label.1)
    }

    /// Whether it reads the input of this index.
    pub fn reads_input(&self, index: usize) -> bool {
        self.nodes.iter().any(|node| node.op == Op::Input(index))
    }

    /// Whether it has a rare region or a loop.
    pub fn branches(&self) -> bool {
        self.nodes.iter().any(|node| matches!(node.op, Op::Rare(_) | Op::Loop(_)))
    }

    /// Whether it reads a table, but for its rare regions.
    pub fn reads_tables(&self) -> bool {
        self.nodes.iter().any(|node| matches!(node.op, Op::Lookup(..)))
    }
}

/// Code that seldom runs, or a whole sequence that is a function.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Region {
    /// A stem for its symbol. Different regions may share one.
    pub name: &'static str,
    /// Its code, which is safe to run on any input.
    pub graph: Graph,
    /// Whether it is a function that is never inlined.
    pub is_outlined: bool,
    /// Whether it gives the ordinary value's own bits where the condition does not hold. A vector then needs no
    /// select after it, and so keeps nothing alive across its call.
    pub is_complete: bool,
}

impl Hash for Region {
    /// Regions nest, and hashing all of each would be most of the time that planning takes.
    fn hash<H: Hasher>(&self, state: &mut H) {
        let constants = self.graph.nodes.iter().flat_map(Node::constant);
        (self.name, self.graph.nodes.len(), constants.fold(0, u64::wrapping_add)).hash(state);
    }
}

/// Constants in short rows, each of which is one load.
#[derive(Eq, PartialEq)]
pub struct Table {
    /// Unique among tables.
    pub name: String,
    /// The format of every entry.
    pub format: Format,
    /// Entries in a row.
    pub columns: usize,
    /// The entries' bits, row after row.
    pub entries: Vec<u64>,
}

impl Table {
    /// In bytes: a line of a GPU's cache.
    pub const ALIGNMENT: usize = 128;
}

impl Hash for Table {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.name)
    }
}

/// Values as little-endian numbers of 1, 2, 4 or 8 bytes each.
pub fn pack(values: &[u64], size: usize) -> Vec<u8> {
    fn sized<const SIZE: usize>(values: &[u64]) -> Vec<u8> {
        let low_bytes = |value: &u64| std::array::from_fn(|index| value.to_le_bytes()[index]);
        values.iter().map(low_bytes).collect::<Vec<[u8; SIZE]>>().into_flattened()
    }
    [sized::<1>, sized::<2>, sized::<4>, sized::<8>][size.ilog2() as usize](values)
}

/// The inverse of [`pack`].
pub fn unpack(bytes: &[u8], size: usize) -> Vec<u64> {
    fn sized<const SIZE: usize>(bytes: &[u8]) -> Vec<u64> {
        let widen = |value: &[u8; SIZE]| {
            let mut wide = [0; 8];
            wide[..SIZE].copy_from_slice(value);
            u64::from_le_bytes(wide)
        };
        bytes.as_chunks().0.iter().map(widen).collect()
    }
    [sized::<1>, sized::<2>, sized::<4>, sized::<8>][size.ilog2() as usize](bytes)
}
