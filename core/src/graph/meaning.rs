//! What each op computes, on a column of values at a time so that sweeps vectorise.

use super::{Machine, Op, Relation, Setup, Type};
use crate::format::Format;
use half::f16;
use multiversion::multiversion;

const SINGLE: Type = Type::Float(Format::F32);
const DOUBLE: Type = Type::Float(Format::F64);

/// Computes a column. `source` is the type of the first operand.
#[multiversion(targets("x86_64+avx512bw+avx512dq+avx512vl", "x86_64+avx2+fma+f16c"))]
pub(super) fn apply(
    machine: Machine,
    op: &Op,
    source: Type,
    ty: Type,
    operands: [&[u64]; 3],
    results: &mut [u64],
) {
    let [first, second, third] = operands;
    let (mask, is_float) = (ty.mask(), source.format().is_some());
    // With this bit flipped, signed integers are in order as unsigned ones, which vectorise at any width.
    let sign = source.mask() ^ source.mask() >> 1;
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
            if source == SINGLE {
                each_float!(f32, |$a, $b, $c| $value)
            } else {
                each_float!(f64, |$a, $b, $c| $value)
            }
        };
        ($float:ty, |$a:pat_param, $b:pat_param, $c:pat_param| $value:expr) => {
            if machine.flushes {
                each_float!($float, flush, |$a, $b, $c| $value)
            } else {
                each_float!($float, |bits, _| bits, |$a, $b, $c| $value)
            }
        };
        ($float:ty, $flush:expr, |$a:pat_param, $b:pat_param, $c:pat_param| $value:expr) => {
            each!(|a, b, c| {
                let read = |bits: u64| <$float>::from_bits($flush(bits, source_kept) as _);
                let ($a, $b, $c) = (read(a), read(b), read(c));
                $flush(u64::from($value), result_kept)
            })
        };
    }

    match op {
        Op::Input(_) | Op::Constant(_) | Op::HiddenZero | Op::Rare(_) | Op::Loop(_) => {
            unreachable!("the interpreter's business")
        }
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
        Op::ShiftRightSigned => {
            each!(|a, b, _| (a ^ sign).wrapping_shr(b as u32).wrapping_sub(sign.wrapping_shr(b as u32)))
        }
        Op::Min => each!(|a, b, _| (a ^ sign).min(b ^ sign) ^ sign),
        Op::Max => each!(|a, b, _| (a ^ sign).max(b ^ sign) ^ sign),
        Op::Compare(Relation::Equal) if is_float => each_float!(|a, b, _| a == b),
        Op::Compare(Relation::Less) if is_float => each_float!(|a, b, _| a < b),
        Op::Compare(Relation::LessOrEqual) if is_float => each_float!(|a, b, _| a <= b),
        Op::Compare(Relation::Unordered) => each_float!(|a, b, _| a.is_nan() | b.is_nan()),
        Op::Compare(Relation::Equal) => each!(|a, b, _| u64::from(a == b)),
        Op::Compare(Relation::Less) => each!(|a, b, _| u64::from(a ^ sign < b ^ sign)),
        Op::Compare(Relation::LessOrEqual) => {
            each!(|a, b, _| u64::from(a ^ sign <= b ^ sign))
        }
        Op::Compare(Relation::Below) => each!(|a, b, _| u64::from(a < b)),
        Op::Select => each!(|a, b, c| c ^ (b ^ c) & a.wrapping_neg()),
        Op::Bitcast | Op::ZeroExtend => results.copy_from_slice(first),
        Op::Convert => match (source.format(), ty.format()) {
            (None, None) => each!(|a, _, _| (a ^ sign).wrapping_sub(sign)),
            (None, Some(Format::F32)) if source == Type::Int(32) => {
                each!(|a, _, _| u64::from((a as i32 as f32).to_bits()))
            }
            (None, _) if source == Type::Int(32) => each!(|a, _, _| f64::from(a as i32).to_bits()),
            (None, Some(Format::F32)) => each!(|a, _, _| u64::from((source.signed(a) as f32).to_bits())),
            (None, _) => each!(|a, _, _| (source.signed(a) as f64).to_bits()),
            (Some(Format::F16), _) => each!(|a, _, _| u64::from(f16::from_bits(a as u16).to_f32().to_bits())),
            (Some(Format::F64), _) => each_float!(f64, |a, _, _| (a as f32).to_bits()),
            (_, Some(Format::F16)) => each_float!(f32, |a, _, _| f16::from_f32(a).to_bits()),
            _ => each_float!(f32, |a, _, _| f64::from(a).to_bits()),
        },
        Op::Instruction(instruction) => {
            let setup = Setup { is_double: source == DOUBLE, approximation: machine.approximation };
            (instruction.model)(setup, operands, results)
        }
        Op::Lookup(table, column) => each!(|row, _, _| table.entries[row as usize * table.columns + column]),
    }
}
