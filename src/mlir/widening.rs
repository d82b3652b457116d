//! Moves arithmetic on formats that LLVM cannot compute in to f32, with casts that the pass then lowers.

use super::{
    cursor::{Cursor, Vocabulary},
    ir::{self, OpRef, ValueRef},
    shape::Shape,
};
use crate::Format;
use melior::ir::{ValueLike, operation::OperationLike};

/// Widens every op that computes in such a format, and says whether there was any.
pub fn widen<'c>(root: OpRef<'c>, is_narrow: impl Fn(Format) -> bool) -> bool {
    let vocabulary = Vocabulary::of(root);
    let narrow_format = |value: ValueRef| Shape(value.r#type()).format().filter(|&format| is_narrow(format));
    let mut has_changed = false;
    for op in ir::descendants(root).map(|(op, _)| op).filter(|&op| computes(op)).collect::<Vec<_>>() {
        let result = ir::result(op);
        let wide = |value: ValueRef<'c>| Shape(value.r#type()).of(vocabulary.ty(wide_format(op)));
        for (index, operand) in ir::operands(op).into_iter().enumerate() {
            let Some(format) = narrow_format(operand) else { continue };
            ir::set_operand(
                op,
                index,
                cast(Cursor::before(op, &vocabulary), "arith.extf", operand, format, wide(operand)),
            );
            has_changed = true;
        }
        if let Some((format, next)) = narrow_format(result).zip(op.next_in_block()) {
            let (ty, wide) = (result.r#type(), wide(result));
            let narrowed = cast(Cursor::before(next, &vocabulary), "arith.truncf", result, format, ty);
            ir::replace_uses(result, narrowed);
            ir::set_operand(ir::defining_op(narrowed).expect("a cast"), 0, result);
            ir::set_type(result, wide);
            has_changed = true;
        }
    }
    has_changed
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

/// The cast is part of an op that is not truepow's, so no denormal mode applies to it.
fn cast<'c>(
    cursor: Cursor<'c, '_>,
    name: &str,
    value: ValueRef<'c>,
    narrow: Format,
    ty: melior::ir::Type<'c>,
) -> ValueRef<'c> {
    let formats = [Format::F32, Format::F64, narrow].into_iter().filter(|&format| format != Format::E8M0);
    let modes: Vec<_> = formats.map(|format| format!("{format}:ieee")).collect();
    cursor
        .op(name, &[value])
        .set("truepow.denormals", format!("{:?}", modes.join(",")))
        .set("truepow.skip", "false")
        .value(ty)
}
