//! Conversions done the plain way: by searching a format's values.

use truepow::{Format, NonFinite, Rounding};

pub fn decode(code: u64, format: Format) -> f64 {
    if format == Format::F64 {
        return f64::from_bits(code);
    }
    let (magnitude, places) = (code & !format.sign_mask(), format.fraction_bits() as i32);
    let (field, fraction) = ((magnitude >> places) as i32, (code & format.fraction_mask()) as f64);
    let size = match format.non_finite() {
        NonFinite::NanNegativeZero if code == format.sign_mask() => f64::NAN,
        NonFinite::Ieee if magnitude == format.exponent_mask() => f64::INFINITY,
        _ if magnitude > format.max_finite() => f64::NAN,
        _ if field == 0 && format != Format::E8M0 => fraction * 2f64.powi(1 - format.bias() as i32 - places),
        _ => (1.0 + fraction / 2f64.powi(places)) * 2f64.powi(field - format.bias() as i32),
    };
    if code & format.sign_mask() == 0 { size } else { -size }
}

pub fn encode(value: f64, format: Format, rounding: Rounding) -> u64 {
    if format == Format::F64 {
        return value.to_bits();
    }
    if value.is_nan() {
        return format.nan().unwrap_or(format.max_finite());
    }
    let (size, largest, is_negative) =
        (value.abs(), format.max_finite(), value.is_sign_negative() && format != Format::E8M0);
    let (mut below, mut above) = (0, largest + 1);
    while above - below > 1 {
        let middle = (below + above) / 2;
        if decode(middle, format) <= size { below = middle } else { above = middle }
    }
    let low = decode(below, format);
    let high = if below < largest {
        decode(above, format)
    } else {
        low + 2f64.powi(format.max_exponent() as i32 - format.fraction_bits() as i32)
    };
    let goes_up = match rounding {
        _ if size <= low => false,
        _ if size.is_infinite() || format == Format::E8M0 && size >= high => true,
        Rounding::TowardZero => false,
        Rounding::Upward => !is_negative,
        Rounding::Downward => is_negative,
        _ if size != (low + high) / 2.0 => size > (low + high) / 2.0,
        _ => rounding == Rounding::ToNearestAway || format == Format::E8M0 || below % 2 == 1,
    };
    let magnitude = if goes_up { above } else { below };
    let sign = if is_negative { format.sign_mask() } else { 0 };
    match format.non_finite() {
        NonFinite::None => magnitude.min(largest) | sign,
        NonFinite::NanNegativeZero if magnitude == 0 => 0,
        _ => magnitude | sign,
    }
}
