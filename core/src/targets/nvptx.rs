//! NVIDIA's GPUs: the PTX instructions that sequences may use, with a model of each.

use super::sfu;
use crate::{
    format::Format,
    graph::{
        Approximation, Builtin, Estimates, Instruction, Primitives, ScaleConversions, Setup, Type, Unflushed,
        Unfused,
    },
};
use half::bf16;
use multiversion::multiversion;

/// The manual gives the f64 estimates no bound. They are f32's on the top 20 bits, cut to 20 bits, and on
/// the hardware the reciprocal reaches 2^-19.94.
const DOUBLE_ESTIMATE_ERROR: f64 = 1.0 / (1 << 19) as f64;
/// The manual counts these from the rounded result.
const EXP2_STEPS: u32 = 2;
const LOG2_ERROR: f64 = 1.0 / (1 << 22) as f64;
const RECIPROCAL_ERROR: f64 = f32::EPSILON as f64;
/// 2^-22.9
const RECIPROCAL_ROOT_ERROR: f64 = 1.277_653_528_3e-7;

/// Those of every architecture.
pub const INSTRUCTIONS: &[Instruction] = &[
    SUM,
    DIFFERENCE,
    PRODUCT,
    PRODUCT_TOWARD_ZERO,
    FMA,
    FMA_SATURATING,
    ABS,
    MAX,
    SQRT,
    AND,
    COPY_TRUTH,
    TO_DOUBLE,
    TO_SINGLE,
    TO_INTEGER,
    FROM_INTEGER,
    EXP2,
    LOG2,
    LOG2_FLUSHING,
    RECIPROCAL,
    RECIPROCAL_ROOT,
];

pub fn primitives(sm: u32, specific: bool) -> Primitives {
    Primitives {
        unfused: Some(Unfused { sum: &SUM, difference: &DIFFERENCE, product: &UNFUSED_PRODUCT }),
        unflushed: Some(Unflushed {
            abs: &ABS,
            product: &PRODUCT,
            product_toward_zero: &PRODUCT_TOWARD_ZERO,
            fma: &FMA,
            fma_saturating: &FMA_SATURATING,
            max: &MAX,
            sqrt: &SQRT,
            to_double: &TO_DOUBLE,
            to_single: &TO_SINGLE,
        }),
        estimates: Some(Estimates {
            exp2: &EXP2,
            log2: &LOG2,
            log2_flushing: &LOG2_FLUSHING,
            reciprocal: &RECIPROCAL,
            reciprocal_root: &RECIPROCAL_ROOT,
        }),
        scales: (sm >= 100 && specific).then_some(ScaleConversions {
            decode: &FROM_SCALES,
            encode: [[&TO_SCALE[0], &TO_SCALE[1]], [&TO_SCALE[2], &TO_SCALE[3]]],
        }),
        to_bf16: (sm >= 80).then_some(&TO_BF16),
        truncations: Some([&TO_INTEGER, &FROM_INTEGER]),
        opaque_and: Some(&AND),
        opaque_truth: Some(&COPY_TRUTH),
        narrowest_product: 32,
        has_slow_doubles: true,
        needs_pins: true,
    }
}

/// The inline-assembly constraint of a PTX register of this type.
pub fn constraint(ty: Type) -> char {
    match (ty, ty.bits()) {
        (_, 1) => 'b',
        (_, 16) => 'h',
        (Type::Float(_), 32) => 'f',
        (Type::Float(_), _) => 'd',
        (Type::Int(_), 32) => 'r',
        (Type::Int(_), _) => 'l',
    }
}

/// A model from the bits of each result, given the operands' values and the format and side that it runs for.
macro_rules! model {
    (|$operands:pat_param, $format:pat_param, $side:pat_param| $bits:expr) => {{
        // A loop of its own for each format, in which its choices fold away.
        #[multiversion(targets("x86_64+avx512bw+avx512dq+avx512vl", "x86_64+avx2+fma"))]
        fn model(setup: Setup, [first, second, third]: [&[u64]; 3], results: &mut [u64]) {
            #[inline(always)]
            fn one($operands: [f64; 3], $format: Format, $side: Approximation) -> u64 {
                $bits
            }
            let rows = results.iter_mut().zip(first).zip(second).zip(third);
            if setup.is_double {
                for (((result, &a), &b), &c) in rows {
                    *result = one([a, b, c].map(f64::from_bits), Format::F64, setup.approximation);
                }
            } else {
                for (((result, &a), &b), &c) in rows {
                    *result = one([single(a), single(b), single(c)], Format::F32, setup.approximation);
                }
            }
        }
        model
    }};
}

const fn exact(assembly: &'static str, model: fn(Setup, [&[u64]; 3], &mut [u64])) -> Instruction {
    Instruction { assembly, builtin: None, error: None, model }
}

const SUM: Instruction = Instruction {
    builtin: Some(Builtin::Sum),
    ..exact("add.rn.{type} $0, $1, $2;", model!(|[a, b, _], format, _| bits(a + b, format)))
};
const DIFFERENCE: Instruction = Instruction {
    builtin: Some(Builtin::Difference),
    ..exact("sub.rn.{type} $0, $1, $2;", model!(|[a, b, _], format, _| bits(a - b, format)))
};
const PRODUCT: Instruction = Instruction {
    builtin: Some(Builtin::Product { may_flush: false }),
    ..exact("mul.rn.{type} $0, $1, $2;", model!(|[a, b, _], format, _| bits(a * b, format)))
};
const UNFUSED_PRODUCT: Instruction =
    Instruction { builtin: Some(Builtin::Product { may_flush: true }), ..PRODUCT };
const PRODUCT_TOWARD_ZERO: Instruction =
    exact("mul.rz.{type} $0, $1, $2;", model!(|[a, b, _], format, _| product_toward_zero(a, b, format)));
const FMA: Instruction =
    exact("fma.rn.{type} $0, $1, $2, $3;", model!(|operands, format, _| bits(fma(operands, format), format)));
const FMA_SATURATING: Instruction = exact(
    "fma.rn.sat.f32 $0, $1, $2, $3;",
    model!(|operands, format, _| {
        let sum = fma(operands, format);
        bits(if sum > 0.0 { sum.min(1.0) } else { 0.0 }, format)
    }),
);
const ABS: Instruction = exact("abs.{type} $0, $1;", model!(|[a, ..], format, _| bits(a.abs(), format)));
const MAX: Instruction =
    exact("max.{type} $0, $1, $2;", model!(|[a, b, _], format, _| bits(a.max(b), format)));
const SQRT: Instruction =
    exact("sqrt.rn.{type} $0, $1;", model!(|[a, ..], format, _| bits(a.sqrt(), format)));
const AND: Instruction = exact("and.b32 $0, $1, $2;", |_, [first, second, _], results| {
    results.iter_mut().zip(first).zip(second).for_each(|((result, a), b)| *result = a & b);
});
const COPY_TRUTH: Instruction =
    exact("mov.pred $0, $1;", |_, [truths, ..], results| results.copy_from_slice(truths));

const TO_DOUBLE: Instruction = exact("cvt.f64.f32 $0, $1;", model!(|[a, ..], _, _| bits(a, Format::F64)));
const TO_SINGLE: Instruction = exact("cvt.rn.f32.f64 $0, $1;", model!(|[a, ..], _, _| bits(a, Format::F32)));
const TO_INTEGER: Instruction =
    exact("cvt.rzi.s32.f32 $0, $1;", model!(|[a, ..], _, _| (a as i32 as u32).into()));
const FROM_INTEGER: Instruction = exact("cvt.rz.f32.s32 $0, $1;", |_, [integers, ..], results| {
    let convert = |&n: &u64| product_toward_zero((n as i32).into(), 1.0, Format::F32);
    results.iter_mut().zip(integers).for_each(|(result, n)| *result = convert(n));
});
/// The packed form runs at full rate, and the scalar form on the slow conversion pipe.
const TO_BF16: Instruction = Instruction {
    builtin: Some(Builtin::NarrowingToBf16),
    ..exact(
        "cvt.rn.bf16x2.f32 $0, 0f00000000, $1;",
        model!(|[a, ..], _, _| bf16::from_f32(a as f32).to_bits().into()),
    )
};
static TO_SCALE: [Instruction; 4] = [
    exact("cvt.rz.ue8m0x2.f32 $0, $1, $1;", model!(|[a, ..], _, _| scale_pair(a.log2().floor(), 0xff))),
    exact(
        "cvt.rz.satfinite.ue8m0x2.f32 $0, $1, $1;",
        model!(|[a, ..], _, _| scale_pair(a.log2().floor(), 0xfe)),
    ),
    exact("cvt.rp.ue8m0x2.f32 $0, $1, $1;", model!(|[a, ..], _, _| scale_pair(a.log2().ceil(), 0xff))),
    exact(
        "cvt.rp.satfinite.ue8m0x2.f32 $0, $1, $1;",
        model!(|[a, ..], _, _| scale_pair(a.log2().ceil(), 0xfe)),
    ),
];
const FROM_SCALES: Instruction = exact("cvt.rn.bf16x2.ue8m0x2 $0, $1;", |_, [pairs, ..], results| {
    results
        .iter_mut()
        .zip(pairs)
        .for_each(|(result, pair)| *result = scale(pair >> 8) << 16 | scale(pair & 0xff));
});

/// An approximate instruction: the hardware's own result in f32 and in f64, or else one end of its documented error.
macro_rules! approximate {
    ($assembly:expr, $error:expr, $single:expr, $double:expr, |$a:ident, $format:pat_param, $side:ident| $on_paper:expr) => {
        Instruction {
            error: Some($error),
            ..exact($assembly, |setup, [first, ..], results| {
                let on_hardware: fn(u64) -> u64 = match setup.is_double {
                    true => |a| $double(f64::from_bits(a)).to_bits(),
                    false => |a| $single(f32::from_bits(a as u32)).to_bits().into(),
                };
                match setup.approximation {
                    Approximation::Hardware => {
                        results.iter_mut().zip(first).for_each(|(result, &a)| *result = on_hardware(a))
                    }
                    _ => model!(|[$a, ..], $format, $side| $on_paper)(setup, [first; 3], results),
                }
            })
        }
    };
}

const EXP2: Instruction = approximate!(
    "ex2.approx.ftz.f32 $0, $1;",
    |_| f64::from(EXP2_STEPS) + 0.5,
    sfu::exp2,
    no_double,
    |a, format, side| {
        let power = if flush(a, format) == 0.0 { 1.0 } else { steps_from(a.exp2(), EXP2_STEPS, side) };
        bits(flush(power.into(), format), format)
    }
);
const LOG2: Instruction =
    approximate!("lg2.approx.f32 $0, $1;", |_| LOG2_ERROR, sfu::log2, no_double, |a, _, side| log2(a, side));
const LOG2_FLUSHING: Instruction = approximate!(
    "lg2.approx.ftz.f32 $0, $1;",
    |_| LOG2_ERROR,
    sfu::log2_flushing,
    no_double,
    |a, format, side| log2(flush(a, format), side)
);
const RECIPROCAL: Instruction = approximate!(
    "rcp.approx.ftz.{type} $0, $1;",
    |format| relative_error(RECIPROCAL_ERROR, format),
    sfu::reciprocal,
    sfu::reciprocal_of_double,
    |a, format, side| estimate(1.0 / flush(a, format), RECIPROCAL_ERROR, format, side)
);
const RECIPROCAL_ROOT: Instruction = approximate!(
    "rsqrt.approx.ftz.{type} $0, $1;",
    |format| relative_error(RECIPROCAL_ROOT_ERROR, format),
    sfu::reciprocal_root,
    sfu::reciprocal_root_of_double,
    |a, format, side| estimate(1.0 / flush(a, format).sqrt(), RECIPROCAL_ROOT_ERROR, format, side)
);

fn no_double(_: f64) -> f64 {
    unreachable!("the instruction is for f32")
}

#[inline(always)]
fn single(bits: u64) -> f64 {
    f32::from_bits(bits as u32).into()
}

/// An f64 has room to round a sum or a product of two f32 twice.
#[inline(always)]
fn bits(value: f64, format: Format) -> u64 {
    if format == Format::F64 { value.to_bits() } else { (value as f32).to_bits().into() }
}

#[inline(always)]
fn fma([a, b, c]: [f64; 3], format: Format) -> f64 {
    if format == Format::F64 { a.mul_add(b, c) } else { (a as f32).mul_add(b as f32, c as f32).into() }
}

#[inline(always)]
fn flush(value: f64, format: Format) -> f64 {
    let least_normal = if format == Format::F64 { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE.into() };
    if value.abs() < least_normal { 0f64.copysign(value) } else { value }
}

#[inline(always)]
fn relative_error(of_single: f64, format: Format) -> f64 {
    if format == Format::F64 { DOUBLE_ESTIMATE_ERROR } else { of_single }
}

#[inline(always)]
fn estimate(exact: f64, error_of_single: f64, format: Format, side: Approximation) -> u64 {
    let error = exact.abs() * relative_error(error_of_single, format);
    bits(flush(within(exact, error, format, side), format), format)
}

#[inline(always)]
fn log2(value: f64, side: Approximation) -> u64 {
    let exact = value.log2();
    bits(within(exact, LOG2_ERROR * exact.abs().max(1.0), Format::F32, side), Format::F32)
}

/// The value of the format that is farthest from `exact` on this side, within the error.
#[inline(always)]
fn within(exact: f64, error: f64, format: Format, side: Approximation) -> f64 {
    let side = if side == Approximation::High { 1.0 } else { -1.0 };
    let end = error.mul_add(side, exact);
    let nearest = end as f32;
    // One step back, if rounding went past the end. No branch, so that sweeps vectorise.
    let step = if end * side > 0.0 { -1 } else { 1 };
    let inside = f32::from_bits(nearest.to_bits().wrapping_add_signed(step));
    let single = if (f64::from(nearest) - end) * side > 0.0 { inside } else { nearest };
    let moved = if format == Format::F64 { end } else { single.into() };
    if (f64::MIN_POSITIVE..f64::INFINITY).contains(&exact.abs()) { moved } else { exact }
}

/// Some steps to this side of a positive value once it is rounded, but never to or from zero or infinity.
fn steps_from(value: f64, steps: u32, side: Approximation) -> f32 {
    // An f64 that looks like a tie may be on either side of it, so the steps start from the far neighbour.
    let is_high = side == Approximation::High;
    match (value * if is_high { 1.0 - f64::EPSILON } else { 1.0 + f64::EPSILON }) as f32 {
        rounded if rounded == 0.0 || !rounded.is_finite() => rounded,
        rounded if is_high => f32::from_bits(rounded.to_bits() + steps).min(f32::MAX),
        rounded => f32::from_bits(rounded.to_bits().saturating_sub(steps).max(1)),
    }
}

#[inline(always)]
fn product_toward_zero(a: f64, b: f64, format: Format) -> u64 {
    use rustc_apfloat::{Float, Round, ieee::Double};
    if format == Format::F64 {
        let [a, b] = [a, b].map(|value| Double::from_bits(value.to_bits().into()));
        return a.mul_r(b, Round::TowardZero).value.to_bits() as u64;
    }
    let nearest = (a * b) as f32;
    (nearest.to_bits() - u32::from(f64::from(nearest).abs() > (a * b).abs())).into()
}

/// The code of 2^exponent, twice.
fn scale_pair(exponent: f64, largest: u8) -> u64 {
    let code = (exponent + Format::E8M0.bias() as f64).clamp(0.0, largest.into());
    0x101 * if exponent.is_nan() { 0xff } else { code as u64 }
}

/// The bf16 for a code.
fn scale(code: u64) -> u64 {
    let power = (code as f64 - Format::E8M0.bias() as f64).exp2();
    if code == 0xff { bf16::NAN } else { bf16::from_f32(power as f32) }.to_bits().into()
}
