//! The PTX instructions that sequences may use: their text, and a model of what the manual promises.
//!
//! They are emitted as inline assembly or as NVVM's intrinsics, which no host fuses and no function attribute makes flush.

use super::Type;
use crate::format::Format;
use half::bf16;

/// One PTX instruction. Only those that say so flush subnormals.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Ptx {
    /// 2^a within 2 ulp of the rounded result. Flushes.
    Exp2,
    /// log2(a) within 2^-22, times the result where that exceeds 1.
    Log2 {
        /// Whether a subnormal counts as zero, which is three instructions shorter.
        flushes: bool,
    },
    /// 1/a within 1 ulp in f32. The manual gives f64 no bound; 2^-20 is assumed. Flushes.
    Reciprocal,
    /// 1/sqrt(a) within 2^-22.9 in f32. For f64, 2^-20 is assumed. Flushes.
    ReciprocalRoot,
    /// a & b, for i32, which LLVM cannot see through.
    And,
    /// |a|
    Abs,
    /// a + b
    Add,
    /// a - b
    Sub,
    /// a * b
    Mul,
    /// a * b, rounded toward zero.
    MulTowardZero,
    /// a * b + c
    Fma,
    /// a * b + c, clamped to [0, 1]. NaN gives 0.
    FmaSaturating,
    /// The greater of a and b, ignoring a NaN.
    Max,
    /// f32 to f64, f64 to f32, or f32 to the bits of a bf16 in an i32 (from sm_80).
    Convert,
    /// A nonnegative f32 to an E8M0 code in an i16 (from sm_100a).
    ToScale {
        /// Rounds up, and not toward zero.
        upward: bool,
        /// Overflow gives 0xFE.
        saturating: bool,
    },
    /// Two E8M0 codes in an i16 to the bits of two bf16 in an i32 (from sm_100a).
    FromScale,
}

/// Where in their documented error the approximate instructions land.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub enum Approximation {
    /// On the rounded result.
    #[default]
    Nearest,
    /// At the upper end.
    High,
    /// At the lower end.
    Low,
}

impl Ptx {
    /// Ends the inline assembly of every instruction, so that a later stage can tell that it is pure.
    pub const MARK: &str = " // truepow";

    /// The instruction's text, in which `$0` is the result and `$1` the first operand.
    pub fn assembly(self, result: Type) -> String {
        match self {
            Self::Exp2 => "ex2.approx.ftz.f32 $0, $1;".into(),
            Self::Log2 { flushes } => format!("lg2.approx{}.f32 $0, $1;", if flushes { ".ftz" } else { "" }),
            Self::Reciprocal => format!("rcp.approx.ftz.{result} $0, $1;"),
            Self::ReciprocalRoot => format!("rsqrt.approx.ftz.{result} $0, $1;"),
            Self::And => "and.b32 $0, $1, $2;".into(),
            Self::Abs => format!("abs.{result} $0, $1;"),
            Self::Add => format!("add.rn.{result} $0, $1, $2;"),
            Self::Sub => format!("sub.rn.{result} $0, $1, $2;"),
            Self::Mul => format!("mul.rn.{result} $0, $1, $2;"),
            Self::MulTowardZero => format!("mul.rz.{result} $0, $1, $2;"),
            Self::Fma => format!("fma.rn.{result} $0, $1, $2, $3;"),
            Self::FmaSaturating => "fma.rn.sat.f32 $0, $1, $2, $3;".into(),
            Self::Max => format!("max.{result} $0, $1, $2;"),
            Self::Convert => match result {
                Type::Float(Format::F64) => "cvt.f64.f32 $0, $1;".into(),
                Type::Float(Format::F32) => "cvt.rn.f32.f64 $0, $1;".into(),
                // The packed form runs at full rate, and the scalar form on the slow conversion pipe.
                _ => "cvt.rn.bf16x2.f32 $0, 0f00000000, $1;".into(),
            },
            Self::ToScale { upward, saturating } => {
                let (mode, limit) =
                    (if upward { "rp" } else { "rz" }, if saturating { ".satfinite" } else { "" });
                format!("cvt.{mode}{limit}.ue8m0x2.f32 $0, $1, $1;")
            }
            Self::FromScale => "cvt.rn.bf16x2.ue8m0x2 $0, $1;".into(),
        }
    }

    /// The inline-assembly constraint of a register of this type.
    pub fn constraint(ty: Type) -> char {
        match (ty, ty.bits()) {
            (_, 16) => 'h',
            (Type::Float(_), 32) => 'f',
            (Type::Float(_), _) => 'd',
            (Type::Int(_), 32) => 'r',
            (Type::Int(_), _) => 'l',
        }
    }

    /// What the instruction gives for operands of type `source`.
    #[inline(always)]
    pub(super) fn model(self, source: Type, result: Type, operands: [u64; 3], side: Approximation) -> u64 {
        let is_single = source == Type::Float(Format::F32);
        let singles = operands.map(|bits| f32::from_bits(bits as u32));
        let [a, b, c] = if is_single { singles.map(f64::from) } else { operands.map(f64::from_bits) };
        let format = if is_single { Format::F32 } else { Format::F64 };
        let least_normal = if is_single { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
        let flush = |value: f64| if value.abs() < least_normal { 0f64.copysign(value) } else { value };
        let relative = |exact: f64, single_error: f64| {
            let error = if is_single { single_error } else { 2f64.powi(-20) };
            flush(side.within(exact, exact.abs() * error, format))
        };
        let value = match self {
            Self::Exp2 if flush(a) == 0.0 => 1.0,
            Self::Exp2 => flush(side.steps_from(a.exp2(), 2).into()),
            Self::Log2 { flushes } => {
                let exact = if flushes { flush(a) } else { a }.log2();
                side.within(exact, 2f64.powi(-22) * exact.abs().max(1.0), format)
            }
            Self::Reciprocal => relative(1.0 / flush(a), f32::EPSILON.into()),
            Self::ReciprocalRoot => relative(1.0 / flush(a).sqrt(), (-22.9f64).exp2()),
            Self::And => return operands[0] & operands[1],
            Self::Abs => a.abs(),
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
            Self::MulTowardZero => return product_toward_zero(a, b, format),
            Self::Fma if is_single => singles[0].mul_add(singles[1], singles[2]).into(),
            Self::Fma => a.mul_add(b, c),
            Self::FmaSaturating => {
                let sum = singles[0].mul_add(singles[1], singles[2]);
                if sum > 0.0 { sum.min(1.0).into() } else { 0.0 }
            }
            Self::Max => a.max(b),
            Self::Convert => a,
            Self::ToScale { upward, saturating } => return scale_code(a, upward, saturating) * 0x101,
            Self::FromScale => return scale_bits(operands[0] >> 8) << 16 | scale_bits(operands[0] & 0xff),
        };
        match result {
            Type::Float(Format::F64) => value.to_bits(),
            Type::Float(Format::F32) => (value as f32).to_bits().into(),
            _ => bf16::from_f32(value as f32).to_bits().into(),
        }
    }
}

impl Approximation {
    /// The value of the format that is farthest from `exact` on this side, within the error.
    #[inline(always)]
    fn within(self, exact: f64, error: f64, format: Format) -> f64 {
        let side = f64::from(i8::from(self == Self::High) - i8::from(self == Self::Low));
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
    fn steps_from(self, value: f64, steps: u32) -> f32 {
        // An f64 that looks like a tie may be on either side of it, so the steps start from the far neighbour.
        let rounded = match self {
            Self::Nearest => value,
            Self::High => value * (1.0 - f64::EPSILON),
            Self::Low => value * (1.0 + f64::EPSILON),
        } as f32;
        match self {
            _ if rounded == 0.0 || !rounded.is_finite() => rounded,
            Self::Nearest => rounded,
            Self::High => f32::from_bits(rounded.to_bits() + steps).min(f32::MAX),
            Self::Low => f32::from_bits(rounded.to_bits().saturating_sub(steps).max(1)),
        }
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

fn scale_code(value: f64, upward: bool, saturating: bool) -> u64 {
    let exponent = if upward { value.log2().ceil() } else { value.log2().floor() };
    if value.is_nan() { 255 } else { (exponent + 127.0).clamp(0.0, 255.0 - f64::from(saturating)) as u64 }
}

fn scale_bits(code: u64) -> u64 {
    let value = if code == 255 { bf16::NAN } else { bf16::from_f32((code as f64 - 127.0).exp2() as f32) };
    value.to_bits().into()
}
