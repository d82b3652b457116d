//! Reads numbers, and says what each format makes of them, so that a front end can choose a literal's type.

use crate::{
    format::{Format, NonFinite},
    graph::Type,
    plan::convert,
};
use rustc_apfloat::{Float, Round, Status, ieee::Double};
use strum::VariantArray;

/// A literal in one format.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Literal {
    /// The format.
    pub format: Format,
    /// The bits of the nearest value.
    pub bits: u64,
    /// The nearest value.
    pub value: f64,
    /// Whether that is the literal itself.
    pub is_exact: bool,
    /// Whether it is subnormal.
    pub is_subnormal: bool,
    /// Whether the literal is too large for the format.
    pub overflows: bool,
    /// The format's significant bits at this size: fewer for a subnormal, and none for zero, infinity or NaN.
    pub bits_kept: u32,
}

/// Text that is not a value of the type asked for.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
pub enum LiteralError {
    /// It is no float.
    #[error("'{0}' is not a number; write a decimal, a hex float such as 0x1p-149, inf or nan")]
    NotANumber(String),
    /// It is no integer of this width, signed or unsigned.
    #[error("'{0}' is not an integer that fits in {1} bits")]
    NotAnInteger(String, u32),
    /// It is too large for this format.
    #[error("'{0}' is out of range for {1}")]
    OutOfRange(String, Format),
}

/// What every format makes of a decimal, a hex float, `inf` or `nan`.
///
/// ```
/// let single = truepow_core::literal::describe("1e-40")?[1];
/// assert_eq!((single.format, single.bits), (truepow_core::Format::F32, 0x000116c2));
/// assert!(single.is_subnormal && !single.is_exact && single.bits_kept == 17);
/// # Ok::<(), truepow_core::literal::LiteralError>(())
/// ```
pub fn describe(text: &str) -> Result<Vec<Literal>, LiteralError> {
    Format::VARIANTS.iter().map(|&format| nearest(text, format)).collect()
}

/// What one format makes of a decimal, a hex float, `inf` or `nan`.
pub fn nearest(text: &str, format: Format) -> Result<Literal, LiteralError> {
    let spelling = text.trim().to_lowercase().replace("infinity", "inf").replace("nan", "NaN");
    let spelling =
        spelling.strip_prefix('+').filter(|rest| !rest.starts_with(['+', '-'])).unwrap_or(&spelling);
    let round = if format == Format::F64 { Round::NearestTiesToEven } else { Round::TowardZero };
    // The parser would take `e5` and `1e` for numbers.
    let is_whole =
        !spelling.trim_start_matches(['-', '.']).starts_with('e') && !spelling.ends_with(['e', '+', '-']);
    let parsed = Double::from_str_r(spelling, round).ok().filter(|_| is_whole);
    let parsed = parsed.ok_or_else(|| LiteralError::NotANumber(text.to_owned()))?;
    let is_inexact = parsed.status.contains(Status::INEXACT);
    // Rounded to odd, an f64 narrows as the literal itself would.
    let double = parsed.value.to_bits() as u64 | u64::from(is_inexact && format != Format::F64);
    let literal = Literal::narrowed(double, format);
    Ok(Literal {
        is_exact: literal.is_exact && !is_inexact,
        overflows: literal.overflows || parsed.status.contains(Status::OVERFLOW),
        ..literal
    })
}

impl Literal {
    /// What a format makes of the f64 with these bits.
    pub fn narrowed(double: u64, format: Format) -> Self {
        let (source, bits) = (f64::from_bits(double), convert(double, Format::F64, format));
        let value = value_of(bits, format);
        let is_subnormal = value != 0.0 && value.abs() < (format.min_exponent() as f64).exp2();
        let bits_kept = match value {
            _ if is_subnormal => (bits & format.fraction_mask()).ilog2() + 1,
            _ if value == 0.0 || !value.is_finite() => 0,
            _ => format.fraction_bits() + 1,
        };
        let overflows = match format.non_finite() {
            NonFinite::None => source.abs() >= (format.max_exponent() as f64 + 1.0).exp2(),
            _ => !value.is_finite() && !source.is_nan() && value != source,
        };
        let is_exact = value == source || value.is_nan() && source.is_nan();
        Self { format, bits, value, is_exact, is_subnormal, overflows, bits_kept }
    }
}

/// The number that a format's bits stand for.
pub fn value_of(bits: u64, format: Format) -> f64 {
    f64::from_bits(convert(bits, format, Format::F64))
}

/// The same for any scalar type. An integer is signed, and may be rounded.
pub fn number(bits: u64, ty: Type) -> f64 {
    ty.format().map_or(ty.signed(bits) as f64, |format| value_of(bits, format))
}

/// The bits of a value of a scalar type.
pub fn parse(text: &str, ty: Type) -> Result<u64, LiteralError> {
    let Type::Int(width) = ty else {
        let literal = nearest(text, ty.format().expect("a float"))?;
        return if literal.overflows {
            Err(LiteralError::OutOfRange(text.to_owned(), literal.format))
        } else {
            Ok(literal.bits)
        };
    };
    let value = match text.trim().strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(digits, 16),
        None => text.trim().parse(),
    };
    let value = value.ok().filter(|value| (-1 << (width - 1)..1 << width).contains(value));
    value
        .map(|value| value as u64 & ty.mask())
        .ok_or_else(|| LiteralError::NotAnInteger(text.to_owned(), width))
}

/// A value of a scalar type, in digits that read back as the same value.
pub fn show(bits: u64, ty: Type) -> String {
    let text = match ty {
        Type::Int(_) => ty.signed(bits).to_string(),
        Type::Float(Format::F64) => format!("{:?}", f64::from_bits(bits)),
        Type::Float(format) => format!("{:?}", value_of(bits, format) as f32),
    };
    text.trim_end_matches(".0").to_lowercase()
}

/// A value's bits in hex, with all their leading zeros.
pub fn show_bits(bits: u64, ty: Type) -> String {
    format!("0x{bits:0digits$x}", digits = ty.bits().div_ceil(4) as usize)
}
