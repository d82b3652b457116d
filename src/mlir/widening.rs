//! Moves arithmetic on narrow formats to f32, with casts that the pass then lowers.

use super::{
    cursor::{Cursor, Vocabulary},
    ir::{self, OpRef, ValueRef},
    matching::format_of,
    shape::Shape,
};
use crate::Format;
use melior::ir::{Type, TypeLike, ValueLike, operation::OperationLike};

/// Widens every op that computes in such a format, and says whether there was any.
pub fn widen(root: OpRef, is_narrow: impl Fn(Format) -> bool + Copy) -> bool {
    let has_narrow = |op: OpRef| op.operands().chain([ir::result(op)]).filter_map(format_of).any(is_narrow);
    let ops: Vec<_> =
        ir::descendants(root).map(|(op, _)| op).filter(|&op| computes(op) && has_narrow(op)).collect();
    let vocabulary = Vocabulary::of(root);
    for cast in ops.iter().flat_map(|&op| widen_op(op, &vocabulary, is_narrow)) {
        // The cast is part of an op that is not truepow's, so no denormal mode applies to it.
        let ends = [ir::operands(cast)[0], ir::result(cast)].into_iter().filter_map(format_of);
        let formats = ends.chain([Format::F32]).filter(|&format| format != Format::E8M0);
        let modes: Vec<_> = formats.map(|format| format!("{format}:ieee")).collect();
        ir::set_attribute(cast, "truepow.denormals", vocabulary.attribute(format!("{:?}", modes.join(","))));
        ir::set_attribute(cast, "truepow.skip", vocabulary.attribute(false));
    }
    !ops.is_empty()
}

/// Widens one op, and gives the new casts.
pub fn widen_op<'c>(
    op: OpRef<'c>,
    vocabulary: &Vocabulary<'c>,
    is_narrow: impl Fn(Format) -> bool,
) -> Vec<OpRef<'c>> {
    let [extend, truncate] = if ir::dialect(op) == "llvm" {
        ["llvm.fpext", "llvm.fptrunc"]
    } else {
        ["arith.extf", "arith.truncf"]
    };
    let wide = |value: ValueRef<'c>| -> Option<Type<'c>> {
        format_of(value).filter(|&format| is_narrow(format))?;
        Some(Shape(value.r#type()).of(vocabulary.ty(wide_format(op))))
    };
    let (result, mut casts) = (ir::result(op), Vec::new());
    for (index, operand) in ir::operands(op).into_iter().enumerate() {
        let Some(wide) = wide(operand) else { continue };
        let cast = Cursor::before(op, vocabulary).op(extend, &[operand]).finish(&[wide]);
        ir::set_operand(op, index, ir::result(cast));
        casts.push(cast);
    }
    if let Some((wide, next)) = wide(result).zip(op.next_in_block()) {
        let cast = Cursor::before(next, vocabulary).op(truncate, &[result]).finish(&[result.r#type()]);
        ir::replace_uses(result, ir::result(cast));
        ir::set_operand(cast, 0, result);
        ir::set_type(result, wide);
        casts.push(cast);
    }
    casts
}

/// Whether LLVM computes an op in f32 and narrows it to a bf16, which may be subnormal.
pub fn narrows_to_bf16(op: OpRef) -> bool {
    let Some(result) = op.results().next().map(|result| result.r#type()) else { return false };
    let is_arithmetic = || match ir::name(op) {
        // These round at every step, and a host may have an instruction for them.
        "vector.contract" | "vector.reduction" | "vector.multi_reduction" | "llvm.intr.matrix.multiply" => {
            false
        }
        "llvm.fadd" | "llvm.fsub" | "llvm.fmul" | "llvm.fdiv" | "llvm.frem" => true,
        name if name.starts_with("llvm.intr.") => op.operands().all(|operand| operand.r#type() == result),
        _ => computes(op),
    };
    Shape(result).element().is_bf16()
        && op.operands().any(|operand| format_of(operand) == Some(Format::BF16))
        && is_arithmetic()
}

fn computes(op: OpRef) -> bool {
    let (dialect, name) = ir::name(op).split_once('.').unwrap_or_default();
    let moves_or_casts =
        ["constant", "bitcast", "select", "extf", "truncf"].contains(&name) || name.starts_with("scaling_");
    let is_vector_arithmetic =
        ["fma", "reduction", "multi_reduction", "contract", "outerproduct"].contains(&name);
    op.result_count() == 1
        && (matches!(dialect, "arith" | "math") && !moves_or_casts
            || dialect == "vector" && is_vector_arithmetic)
}

/// f32, unless rounding there first could change the narrow result.
fn wide_format(op: OpRef) -> Format {
    let has_full_range =
        Shape(ir::result(op).r#type()).format().is_some_and(|format| format.exponent_bits() == 8);
    let is_exposed = ir::name(op).ends_with("itofp") && has_full_range || ir::name(op).ends_with(".fma");
    if is_exposed { Format::F64 } else { Format::F32 }
}
