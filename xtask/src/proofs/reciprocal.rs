//! Checks that reciprocals and reciprocal roots are as good as the later stages assume.

use super::{errors::roundoff, flat::FlatGraph, slice::Slice, terms::Terms, tools};
use anyhow::{Context, Result, ensure};
use truepow_core::{
    Format,
    graph::{Estimates, Instruction, Op},
    numerics::reciprocal::{reciprocal_roundoffs, root_roundoffs},
    targets::Target,
};

/// Every step is the same in each binade, so one is enough.
pub const BINADE: [f64; 2] = [1.0, 2.0];
/// Holds any estimate of the reciprocal of a number in [`BINADE`].
const INVERSES: [f64; 2] = [0.499, 1.002];

const POSITIVE: [f64; 2] = [0.0, f64::INFINITY];
/// Where the polynomial is to stand for 1/x.
const NEAR_TWO: [f64; 2] = [1.7069, 2.4144];

/// An estimate of 1/x or 1/sqrt(x).
#[derive(Clone, Copy)]
pub struct Inverse {
    pub x: usize,
    pub estimate: usize,
    /// Relative.
    pub error: f64,
    /// The x that it holds for.
    pub domain: [f64; 2],
}

/// The documented error of a node, and its operand, if the node is this approximate instruction.
pub fn approximate(
    flat: &FlatGraph,
    id: usize,
    which: fn(Estimates) -> &'static Instruction,
) -> Option<(f64, usize)> {
    let instruction = which(Target::ANY_NVPTX.primitives().estimates?);
    let [operand] = flat.operands(id, Op::Instruction(instruction)).ok()?;
    Some((instruction.error?(flat.format(id)), operand))
}

/// The relative error of a plain division or root. In f32 a host may approximate them.
fn plain_error(format: Format) -> f64 {
    roundoff(format) * if format == Format::F32 { 2.0 } else { 1.0 }
}

/// The x of 1/x.
pub fn divisor(flat: &FlatGraph, id: usize) -> Result<usize> {
    let [one, x] = flat.operands(id, Op::Div)?;
    ensure!(flat.constant(one) == Some(1.0), "a quotient is not a reciprocal");
    Ok(x)
}

impl Inverse {
    /// The reciprocal that `root` needs.
    pub fn reciprocal(flat: &FlatGraph, root: usize) -> Result<Self> {
        let id = flat.find("reciprocal", root)?;
        let format = flat.format(id);
        let proved = match divisor(flat, id) {
            Ok(x) => Self { x, estimate: id, error: plain_error(format), domain: POSITIVE },
            Err(_) if let Ok(seed) = flat.find("seed", id) => {
                let second = flat.find("estimate", id).ok().filter(|&second| second > seed).unwrap_or(seed);
                Self::from_polynomial(flat, seed)?.refined(flat, second, false)?.refined(flat, id, false)?
            }
            Err(_) => Self::from_instruction(flat, id, |estimates| estimates.reciprocal)?
                .refined(flat, id, false)?,
        };
        proved.allowing(reciprocal_roundoffs(format) * roundoff(format))
    }

    /// The reciprocal root that `root` needs.
    pub fn root(flat: &FlatGraph, root: usize) -> Result<Self> {
        let id = flat.find("root", root)?;
        let format = flat.format(id);
        let proved = match divisor(flat, id) {
            // Two errors, and their product.
            Ok(root) => Self {
                x: flat.operands::<1>(root, Op::Sqrt)?[0],
                estimate: id,
                error: 2.001 * plain_error(format),
                domain: POSITIVE,
            },
            Err(_) => Self::from_instruction(flat, id, |estimates| estimates.reciprocal_root)?
                .refined(flat, id, true)?,
        };
        proved.allowing(root_roundoffs(format) * roundoff(format))
    }

    /// Assumes this reciprocal of a slice that is cut at it and at x.
    pub fn assumed(self, slice: Slice) -> Slice {
        self.estimated(slice.given(self.x, BINADE))
    }

    /// The same for a reciprocal root. Also gives sqrt(x).
    pub fn assumed_of_root(self, slice: Slice) -> (Slice, Terms) {
        let (slice, root) = slice.given_root(self.x, BINADE);
        (self.estimated(slice), root)
    }

    fn estimated(self, slice: Slice) -> Slice {
        slice.given(self.estimate, INVERSES).with_estimate(
            [self.x, self.estimate],
            Terms::default(),
            self.error,
        )
    }

    fn from_instruction(
        flat: &FlatGraph,
        id: usize,
        which: fn(Estimates) -> &'static Instruction,
    ) -> Result<Self> {
        let estimate = flat.find("estimate", id)?;
        let (error, x) = approximate(flat, estimate, which).context("an estimate is of another function")?;
        Ok(Self { x, estimate, error, domain: POSITIVE })
    }

    fn from_polynomial(flat: &FlatGraph, seed: usize) -> Result<Self> {
        let [_, x, _] = flat.operands(seed, Op::Fma)?;
        let slice = Slice::new(flat, &[x.into()], &[seed.into()])?.given(x, NEAR_TWO);
        let [rounding] = slice.bound([slice.value(seed) - slice.polynomial("reciprocal", x).0])?;
        let fit = tools::supnorm(&format!("x * {}", tools::polynomial("reciprocal")), "1", NEAR_TWO)?;
        Ok(Self { x, estimate: seed, error: fit + rounding * NEAR_TWO[1], domain: NEAR_TWO })
    }

    /// The better estimate that a node makes of this one.
    fn refined(self, flat: &FlatGraph, id: usize, is_root: bool) -> Result<Self> {
        if id == self.estimate {
            return Ok(self);
        }
        let slice = Slice::new(flat, &[self.x.into(), self.estimate.into()], &[id.into()])?;
        let (slice, inverted) = if is_root {
            self.assumed_of_root(slice)
        } else {
            (self.assumed(slice.clone()), slice.value(self.x))
        };
        let [error] = slice.bound([slice.unrounded(id)? * inverted - 1.0])?;
        Ok(Self { estimate: id, error: error + roundoff(slice.format()), ..self })
    }

    /// With one allowance for all targets, the later stages are proved once.
    fn allowing(self, error: f64) -> Result<Self> {
        ensure!(self.error <= error, "an estimate's error is {:e}, and its limit is {error:e}", self.error);
        Ok(Self { error, ..self })
    }
}
