//! The exponent of a power, and the special cases of C's Annex F, which turn on its parity.

use super::{
    double::Double,
    scaling::{Lifted, is_below_zero, is_negative_number, is_zero, sign, with_sign},
};
use crate::{
    format::Format,
    graph::{Bool, Builder, Float, Int, Type},
};

/// The y of x^y.
#[derive(Clone, Copy)]
pub enum Exponent<'g> {
    /// In the base's format.
    Real(Float<'g>),
    /// Signed, of any width, with the base's format.
    Integer(Int<'g>, Format),
    /// 1/n rounded, and n. An odd root keeps the sign. An even one keeps that of zero, and is otherwise NaN below it.
    Root(Float<'g>, i32),
}

/// What the sign of a power depends on.
#[derive(Clone, Copy)]
pub struct Parity<'g> {
    /// Whether y is one. Infinity is, and an odd root counts as one.
    pub is_integer: Bool<'g>,
    /// The sign bit if y is odd, otherwise zero.
    odd: Int<'g>,
}

/// From this size on, an exponent takes a base at either end of the range out of it.
pub const DECISIVE: f64 = 1.5;

impl<'g> Exponent<'g> {
    /// That of the nth root.
    pub fn root(builder: &'g Builder, format: Format, n: i32) -> Self {
        Self::Root(builder.float(format, f64::from(n).recip()), n)
    }

    /// y as a float, which is y itself if it [`fits`](Self::fits).
    pub fn rounded(self) -> Float<'g> {
        match self {
            Self::Real(y) | Self::Root(y, _) => y,
            Self::Integer(n, format) => saturated(n, format).to_float(format),
        }
    }

    /// y, but not known to be constant.
    pub fn as_variable(self) -> Self {
        match self {
            Self::Real(y) => Self::Real(Float(y.builder().as_variable(y.0))),
            Self::Integer(n, format) => Self::Integer(Int(n.builder().as_variable(n.0)), format),
            Self::Root(..) => self,
        }
    }

    /// Whether one float is known to hold y.
    pub fn fits(self) -> Bool<'g> {
        match self {
            Self::Integer(n, format) if n.width() > format.fraction_bits() + 2 => {
                self.rounded().abs().lt(f64::from(format.fraction_bits() + 1).exp2())
            }
            _ => self.rounded().builder().int(1, 1),
        }
    }

    /// y exactly, unless it is so large that its size no longer matters.
    pub fn exact(self) -> Double<'g> {
        match self {
            Self::Integer(n, format) if self.fits().constant() != Some(-1) => {
                let (n, low_bits) = (saturated(n, format), (1 << format.exponent_bits()) - 1);
                Double::sum((n & !low_bits).to_float(format), (n & low_bits).resize(32).to_float(format))
            }
            _ => self.words(),
        }
    }

    /// y, if it [`fits`](Self::fits). A root's is as close as two words hold.
    pub fn words(self) -> Double<'g> {
        let Self::Root(y, n) = self else { return self.rounded().into() };
        let leading = y.like(f64::from(n).recip()).constant().expect("a constant");
        let rest = (-leading).mul_add(n.into(), 1.0) / f64::from(n);
        Double { hi: y, lo: (rest != 0.0).then(|| y.like(rest)) }
    }

    /// Whether it is known to be zero, or 1 or more in size.
    pub fn is_never_small(self) -> bool {
        matches!(self, Self::Integer(..)) || self.rounded().constant().is_some_and(|y| y.abs() >= 1.0)
    }

    /// The sign bit of x^y, if y is known to be an integer, which makes it cheap.
    pub fn free_sign(self, x: Float<'g>) -> Option<Int<'g>> {
        let parity = self.parity();
        (parity.is_integer.constant() == Some(-1)).then(|| parity.odd & x.bits())
    }

    /// A quick test that y is an integer, which misses large ones and -0; and if it holds, a sign bit for an odd one.
    pub fn if_small_integer(self) -> (Bool<'g>, Int<'g>) {
        let Self::Real(y) = self else { return (self.fits() & self.parity().is_integer, self.parity().odd) };
        let format = y.format();
        let (units, rounded, is_small) = match y.builder().primitives.truncations {
            Some([to_integer, to_float]) if format == Format::F32 => {
                let n = Int(y.0.apply(to_integer, Type::Int(32))).labelled("special");
                (n, Float(n.0.apply(to_float, y.0.ty)), y.builder().int(1, 1))
            }
            _ => {
                // Within half of this on either side, the sum's last bit is the units.
                let whole = f64::from(format.fraction_bits()).exp2();
                let shifted = (y + 1.5 * whole).labelled("special");
                (shifted.bits(), shifted - 1.5 * whole, y.abs().lt(0.5 * whole))
            }
        };
        // Flushing code would find a subnormal equal to zero, so the bits are compared.
        (rounded.bits().eq(y.bits()) & is_small, units << (format.bits() - 1))
    }

    /// Whether y is an integer, and whether an odd one. Infinity counts as even.
    pub fn parity(self) -> Parity<'g> {
        match self {
            Self::Integer(n, format) => Parity {
                is_integer: n.builder().int(1, 1),
                odd: n.resize(format.bits()) << (format.bits() - 1),
            },
            Self::Root(y, n) => Parity {
                is_integer: y.builder().int(1, (n & 1).into()),
                odd: y.bits().like(y.format().sign_mask()),
            },
            Self::Real(y) => {
                // What is left of |y| beside the nearest even number. Where the sum is too large to tell, so is y
                // to be odd, and what is left is even.
                let (size, shift) = (y.abs(), f64::from(y.format().fraction_bits()).exp2());
                let rest = (size.fma(0.5, shift) - shift).fma(-2.0, size).abs();
                Parity {
                    is_integer: !rest.lt(1.0) | rest.eq(0.0) & (size.ge(1.0) | is_zero(y)),
                    odd: y.bits().like(0).replaced_if(rest.eq(1.0), y.format().sign_mask()),
                }
            }
        }
    }

    /// An exponent that gives the same power, even from a logarithm that takes 0 and infinity for numbers just
    /// beyond the range, and whose product with it is never NaN.
    pub fn for_extremes_of(self, x: Float<'g>) -> Self {
        if self.rounded().constant().is_some_and(|y| y.abs() >= DECISIVE) {
            return self;
        }
        // Only 0, 1 and infinity are their own squares. For these, the sign of y is all that counts.
        let size = Lifted::new(x).size;
        let is_replaced = (size * size).eq(size) & !self.is_zero();
        let enlarged = |y: Float<'g>| y.replaced_if(is_replaced, with_sign(y.like(2.0), sign(y)));
        match self {
            Self::Real(y) => Self::Real(enlarged(y)),
            Self::Root(y, n) => Self::Root(enlarged(y), n),
            Self::Integer(n, format) => {
                let n = n.resize(n.width().max(8));
                Self::Integer(n.replaced_if(is_replaced, n.shr_signed(n.width() - 1) ^ 2), format)
            }
        }
    }

    /// x^y for any operands, from |x|^y. That must be 1 where y is 0 or x is 1, and may be anything else for a NaN.
    pub fn with_sign_or_nan(self, x: Float<'g>, magnitude: Float<'g>) -> Float<'g> {
        let Parity { is_integer, odd } = self.parity();
        let has_nan = match self {
            Self::Real(y) if y.constant().is_none_or(f64::is_nan) => x.unordered(y) & !x.eq(1.0),
            _ => x.is_nan(),
        };
        let is_negative =
            if let Self::Root(..) = self { is_below_zero(x) & !has_nan } else { is_negative_number(x) };
        // At most one side holds. LLVM would turn an "or" into a row of selects.
        let is_nan = (has_nan & !self.is_zero()) ^ (is_negative & !is_integer);
        with_sign(magnitude.replaced_if(is_nan, f64::NAN), odd & x.bits())
    }

    /// x^y for any operands, from a magnitude that is right where both are finite and x is not zero.
    /// With none, the power is taken to overflow or underflow.
    pub fn with_special_cases(self, x: Float<'g>, magnitude: Option<Float<'g>>) -> Float<'g> {
        let (lifted, y) = (Lifted::new(x), self.rounded());
        let limit = x.like(0.0).replaced_if(lifted.size.gt(1.0) ^ y.bits().lt(0), f64::INFINITY);
        let is_limit = lifted.is_extreme() | y.abs().eq(f64::INFINITY);
        let magnitude = magnitude.map_or(limit, |magnitude| magnitude.replaced_if(is_limit, limit));
        self.with_sign_or_nan(x, magnitude.replaced_if(self.is_zero() | lifted.size.eq(1.0), 1.0))
    }

    fn is_zero(self) -> Bool<'g> {
        match self {
            Self::Real(y) | Self::Root(y, _) => is_zero(y),
            Self::Integer(n, _) => n.eq(0),
        }
    }
}

/// n in no more bits than the format has. Beyond that, every base but 1 and -1 overflows or underflows.
fn saturated(n: Int, format: Format) -> Int {
    let largest = i64::MAX >> (64 - format.bits());
    if n.width() > format.bits() {
        n.clamp(!largest, largest).resize(format.bits())
    } else {
        n.resize(n.width().max(32))
    }
}
