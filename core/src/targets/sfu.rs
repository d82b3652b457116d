//! The special-function unit of NVIDIA's GPUs, bit for bit.
//!
//! It evaluates one quadratic in fixed point. The top bits of the operand's fraction pick the segment, and the
//! rest are the offset into it. Subnormal operands and results count as zero.

use std::sync::LazyLock;

/// Hashes of all 2^32 results of each instruction, which the pantheonsim project recorded on an RTX 3060, and reports as
/// equal on the A10G, the H100 and the RTX PRO 6000. The tests have the recipe.
pub const HASHES: [(&str, u64); 6] = [
    ("ex2.approx.ftz.f32", 0xf1fd_e09a_33fa_9392),
    ("lg2.approx.ftz.f32", 0x393b_0167_387a_8835),
    ("rcp.approx.ftz.f32", 0x3fcc_d12a_3fc4_1ce5),
    ("rsqrt.approx.ftz.f32", 0xfe02_3d88_8bdc_1a43),
    ("rcp.approx.ftz.f64", 0x8ba0_9192_dc17_0845),
    ("rsqrt.approx.ftz.f64", 0xad59_52d2_f20c_571c),
];

const FRACTION_BITS: u32 = 23;
const ONE: i64 = 1 << FRACTION_BITS;
/// The offset has this many bits when it is squared.
const SQUARED_BITS: u32 = 17;

static SEGMENTS: LazyLock<Vec<[i32; 3]>> = LazyLock::new(|| {
    let lines = include_str!("sfu.txt").lines().filter(|line| !line.starts_with('#'));
    let numbers: Vec<_> =
        lines.flat_map(str::split_whitespace).map(|word| word.parse().expect("a number")).collect();
    numbers.as_chunks().0.to_vec()
});

/// The squarer drops the low end of each partial product, so it is no plain product.
static SQUARES: LazyLock<Vec<i32>> = LazyLock::new(|| {
    let square = |offset: i32| {
        let set_bits = (0..SQUARED_BITS).filter(|bit| offset >> bit & 1 == 1);
        set_bits.map(|bit| offset >> (SQUARED_BITS + 1 - bit)).sum::<i32>() >> 1
    };
    (0..1 << SQUARED_BITS).map(square).collect()
});

/// Where a function's segments are, and how its three terms line up.
struct Quadratic {
    first_segment: usize,
    offset_bits: u32,
    constant_shift: u32,
    square_shift: u32,
    /// It makes up for all the truncations.
    bias: i64,
    dropped_bits: u32,
}

/// 2^24 / m, for m in [1, 2).
const RECIPROCAL: Quadratic = Quadratic {
    first_segment: 0,
    offset_bits: 16,
    constant_shift: 13,
    square_shift: 0,
    bias: 0x47e7,
    dropped_bits: 15,
};
/// 2^24 / sqrt(m), for m in [1, 4). The bit above the fraction says whether m is 2 or more.
const ROOT: Quadratic = Quadratic {
    first_segment: 128,
    offset_bits: 17,
    constant_shift: 14,
    square_shift: 2,
    bias: 0x7fff,
    dropped_bits: 16,
};
/// 2^(23 + f), for f in [0, 1).
const EXP2: Quadratic = Quadratic {
    first_segment: 256,
    offset_bits: 17,
    constant_shift: 13,
    square_shift: 0,
    bias: 0x77e2,
    dropped_bits: 15,
};
/// 2^36 log2(m), for m in [1, 2).
const LOG2: Quadratic = Quadratic {
    first_segment: 320,
    offset_bits: 17,
    constant_shift: 12,
    square_shift: 1,
    bias: 0x3345,
    dropped_bits: 2,
};
const LOG2_PLACES: i32 = 36;

impl Quadratic {
    #[inline]
    fn at(&self, fraction: i64) -> i64 {
        let offset = fraction & ((1 << self.offset_bits) - 1);
        let [constant, linear, quadratic] =
            SEGMENTS[self.first_segment + (fraction >> self.offset_bits) as usize].map(i64::from);
        let square =
            i64::from(SQUARES[(offset as usize) << (SQUARED_BITS - self.offset_bits)]) << self.square_shift;
        ((constant << self.constant_shift) + linear * offset + quadratic * square + self.bias)
            >> self.dropped_bits
    }
}

/// `rcp.approx.ftz.f32`
#[inline]
pub fn reciprocal(x: f32) -> f32 {
    single(reciprocal_of(flushed(x).into()))
}

/// `rsqrt.approx.ftz.f32`
#[inline]
pub fn reciprocal_root(x: f32) -> f32 {
    single(reciprocal_root_of(flushed(x).into()))
}

/// `rcp.approx.ftz.f64`
#[inline]
pub fn reciprocal_of_double(x: f64) -> f64 {
    high_word(reciprocal_of(high_word(x)))
}

/// `rsqrt.approx.ftz.f64`
#[inline]
pub fn reciprocal_root_of_double(x: f64) -> f64 {
    high_word(reciprocal_root_of(high_word(x)))
}

/// `ex2.approx.ftz.f32`
#[inline]
pub fn exp2(x: f32) -> f32 {
    if x.is_nan() || x.abs() >= 128.0 {
        return if x < 0.0 { 0.0 } else { x * f32::INFINITY };
    }
    // The operand is cut to 23 places. A negative fraction is then inverted, which leaves it one place short.
    let cut = (f64::from(x) * ONE as f64) as i64;
    let fixed = cut - i64::from(cut < 0 && cut % ONE != 0);
    single(scaled(EXP2.at(fixed.rem_euclid(ONE)), (fixed >> FRACTION_BITS) as i32 - 23))
}

/// `lg2.approx.ftz.f32`
#[inline]
pub fn log2_flushing(x: f32) -> f32 {
    if !x.is_normal() || x < 0.0 || x == 1.0 {
        return flushed(x).log2();
    }
    let (exponent, fraction) = parts(x.into());
    let fixed = (i64::from(exponent) << LOG2_PLACES) + LOG2.at(fraction);
    // A negative sum is inverted too, and the result is rounded toward zero.
    let size = scaled(if fixed < 0 { !fixed } else { fixed }, -LOG2_PLACES);
    let unheld = (1 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS)) - 1;
    (f64::from_bits(size.to_bits() & !unheld) as f32).copysign(x - 1.0)
}

/// `lg2.approx.f32`, for which ptxas first raises a subnormal.
pub fn log2(x: f32) -> f32 {
    if x.is_subnormal() { log2_flushing(x * 24f32.exp2()) - 24.0 } else { log2_flushing(x) }
}

fn reciprocal_of(x: f64) -> f64 {
    let (exponent, fraction) = parts(x);
    if x.is_normal() { scaled(RECIPROCAL.at(fraction), -24 - exponent).copysign(x) } else { 1.0 / x }
}

fn reciprocal_root_of(x: f64) -> f64 {
    let (exponent, fraction) = parts(x);
    match fraction + ONE * i64::from(exponent & 1) {
        place if place != 0 && x.is_normal() && x > 0.0 => scaled(ROOT.at(place), -24 - (exponent >> 1)),
        // An even power of two is exact.
        _ => 1.0 / x.sqrt(),
    }
}

/// The exponent of a normal number, and the top 23 bits of its fraction.
fn parts(x: f64) -> (i32, i64) {
    let top = (x.abs().to_bits() >> (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS)) as i64;
    ((top >> FRACTION_BITS) as i32 - (f64::MAX_EXP - 1), top % ONE)
}

/// value 2^exponent. It takes two steps, as that power may be no f64.
fn scaled(value: i64, exponent: i32) -> f64 {
    let power =
        |exponent: i32| f64::from_bits(((exponent + f64::MAX_EXP - 1) as u64) << (f64::MANTISSA_DIGITS - 1));
    value as f64 * power(exponent / 2) * power(exponent - exponent / 2)
}

fn flushed(x: f32) -> f32 {
    if x.is_subnormal() { 0f32.copysign(x) } else { x }
}

fn single(x: f64) -> f32 {
    (if x.abs() < f32::MIN_POSITIVE.into() { 0f64.copysign(x) } else { x }) as f32
}

/// The unit takes and gives only the top 32 bits of an f64.
fn high_word(x: f64) -> f64 {
    if x.is_subnormal() { 0f64.copysign(x) } else { f64::from_bits(x.to_bits() >> 32 << 32) }
}
