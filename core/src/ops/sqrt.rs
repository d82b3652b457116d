//! The square root, rounded to nearest in every tier, as hosts have it.
//!
//! A narrower result goes through f32, which has bits enough for rounding a root twice.

use super::{CaseName, Description, Export, Family, Signature, Slot, Taken, planner::Sequence};
use crate::{
    format::Format,
    graph::Float,
    numerics::{
        reciprocal::are_rounded,
        scaling::{Normalised, is_below_zero, is_subnormal},
    },
};

/// A host's own f32 root is within 2^-23, and so within this many steps of the nearest.
const MOST_STEPS: usize = 2;

pub const SQRT: Description = Description {
    family: Family::Sqrt,
    functions: &["sqrt"],
    signature: Signature::Unary,
    taken: Taken::IfAskedFor,
    usual_tier: None,
    manual: Some(["`math.sqrt`, `llvm.intr.sqrt`", ""]),
    cases: &[CaseName::new("sqrt", &[Slot::Named], "%r = math.sqrt %x : {x}")],
    exports: &[Export::of_libdevice(&["sqrt"])],
    sequence: |planner| planner.finish(Sequence::rounded(sqrt(planner.widened(0)), "square root")),
};

fn sqrt(x: Float) -> Float {
    let (builder, format) = (x.builder(), x.format());
    if let Some(unflushed) = builder.primitives.unflushed {
        return x.apply(unflushed.sqrt, &[]);
    }
    builder.redo("sqrt_edge", is_subnormal(x), x.sqrt(), || {
        let parts = Normalised::new(x);
        let (mantissa, half) = parts.for_root();
        let steps = if format == Format::F32 && !are_rounded(builder) { MOST_STEPS } else { 0 };
        let root = (0..steps).fold(mantissa.sqrt(), |root, _| toward_nearest(root, mantissa));
        let root = (root.bits() + (half << format.fraction_bits())).as_float(format);
        parts.is_regular().select(root, x).replaced_if(is_below_zero(x), f64::NAN)
    })
}

/// Tuckerman's test: the nearest root is the one whose products with its two neighbours lie on either side of x.
fn toward_nearest<'g>(root: Float<'g>, x: Float<'g>) -> Float<'g> {
    let [below, above] = [-1, 1].map(|step| (root.bits() + step).as_float(x.format()));
    root.replaced_if(root.fma(above, -x).lt(0.0), above).replaced_if(root.fma(below, -x).ge(0.0), below)
}
