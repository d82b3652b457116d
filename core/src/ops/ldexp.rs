//! x 2^n, with one rounding.

use super::{CaseName, Description, Export, Family, Signature, Slot, Taken, planner::Sequence};
use crate::{
    graph::{Float, Int, Type},
    numerics::scaling::{Normalised, exponent_field, scale, sign, with_sign},
};

/// MLIR's own op takes no vector of exponents.
const MLIR: &str = r#"%r = llvm.call_intrinsic "llvm.ldexp"(%x, %y) : ({x}, {y}) -> {x}"#;

pub const LDEXP: Description = Description {
    family: Family::Ldexp,
    functions: &["ldexp", "scalbn", "scalbln"],
    signature: Signature::WithInteger,
    taken: Taken::Always,
    usual_tier: None,
    manual: Some(["`llvm.intr.ldexp`", "One rounding"]),
    cases: &[CaseName::new("ldexp", &[Slot::Named, Slot::Fixed(Type::Int(32))], MLIR).on_wide_floats()],
    exports: &[Export::of_libdevice(&["ldexp", "scalbn"])],
    sequence: |planner| {
        let x = planner.widened(0);
        planner.finish(Sequence::rounded(ldexp(x, planner.int(1)), "ldexp"))
    },
};

/// x 2^n in f32 or f64, for any signed n.
pub fn ldexp<'g>(x: Float<'g>, n: Int<'g>) -> Float<'g> {
    let (builder, format) = (x.builder(), x.format());
    // That is more than from the least subnormal to overflow.
    let reach = 4 * format.max_exponent();
    let bounded = || n.clamp(-reach, reach).resize(format.bits());
    let general = || with_exponent(x, |exponent| exponent + bounded());
    let k = if n.width() > format.bits() { bounded() } else { n.resize(format.bits()) };
    let is_normal = |field: Int<'g>| (field - 1).below(2 * format.bias());
    let (is_ordinary, ordinary) = if let Some(unflushed) = builder.primitives.unflushed {
        let field = k + format.bias();
        (is_normal(field), x.apply(unflushed.product, &[(field << format.fraction_bits()).as_float(format)]))
    } else {
        let field = exponent_field(x);
        (is_normal(field) & is_normal(field + k), (x.bits() + (k << format.fraction_bits())).as_float(format))
    };
    builder.redo("ldexp_edge", !is_ordinary, ordinary, general)
}

/// x with its exponent replaced. Zeros, infinities and NaNs stay as they are.
pub fn with_exponent<'g>(x: Float<'g>, replace: impl FnOnce(Int<'g>) -> Int<'g>) -> Float<'g> {
    let parts = Normalised::new(x);
    x.replaced_if(parts.is_regular(), with_sign(scale(parts.mantissa, replace(parts.exponent)), sign(x)))
}
