//! The exponent of a power, and the special cases of C's Annex F, which turn on its parity.

use super::{
    double::Double,
    scaling::{stand_in, with_sign},
};
use crate::{
    format::Format,
    graph::{Bool, Float, Int},
};

/// The y of x^y.
#[derive(Clone, Copy)]
pub enum Exponent<'g> {
    /// In the base's format.
    Real(Float<'g>),
    /// Signed, of any width, with the base's format.
    Integer(Int<'g>, Format),
}

/// What the sign of a power depends on.
#[derive(Clone, Copy)]
pub struct Parity<'g> {
    /// Whether y is one. Infinity is.
    pub is_integer: Bool<'g>,
    /// The sign bit if y is odd, otherwise zero.
    odd: Int<'g>,
}

impl<'g> Exponent<'g> {
    /// y as a float, which is y itself if it [`fits`](Self::fits).
    pub fn rounded(self) -> Float<'g> {
        match self {
            Self::Real(y) => y,
            Self::Integer(n, format) => saturated(n, format).to_float(format),
        }
    }

    /// y, but not known to be constant.
    pub fn as_variable(self) -> Self {
        match self {
            Self::Real(y) => Self::Real(Float(y.builder().as_variable(y.0))),
            Self::Integer(n, format) => Self::Integer(Int(n.builder().as_variable(n.0)), format),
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
            _ => self.rounded().into(),
        }
    }

    /// The sign bit of x^y, if y is known to be an integer, which makes it cheap.
    pub fn free_sign(self, x: Float<'g>) -> Option<Int<'g>> {
        let parity = self.parity();
        (parity.is_integer.constant() == Some(-1)).then(|| parity.odd & x.bits())
    }

    /// A quick test that y is an integer, which misses large ones and -0; and the sign bit of x^y if it holds.
    pub fn if_small_integer(self, x: Float<'g>) -> (Bool<'g>, Int<'g>) {
        let Self::Real(y) = self else { return (self.fits(), self.parity().odd & x.bits()) };
        // Within half of this on either side, the sum's last bit is the units.
        let whole = f64::from(y.format().fraction_bits()).exp2();
        let shifted = (y + 1.5 * whole).labelled("special");
        // Flushing code would find a subnormal equal to zero, so the bits are compared.
        let is_integer = (shifted - 1.5 * whole).bits().eq(y.bits()) & y.abs().lt(0.5 * whole);
        (is_integer, shifted.bits() << (y.format().bits() - 1) & x.bits())
    }

    /// Whether y is an integer, and whether an odd one. Infinity counts as even.
    pub fn parity(self) -> Parity<'g> {
        match self {
            Self::Integer(n, format) => Parity {
                is_integer: n.builder().int(1, 1),
                odd: n.resize(format.bits()) << (format.bits() - 1),
            },
            Self::Real(y) => {
                let format = y.format();
                // From `whole` on, floats are integers and the last bit is the units.
                let (size, whole) = (stand_in(y).abs(), f64::from(format.fraction_bits()).exp2());
                let shift = y.like(0.0).replaced_if(size.lt(whole), whole);
                let shifted = (size + shift).labelled("special");
                let is_integer = (shifted - shift).eq(size);
                let odd = shifted.bits() << (format.bits() - 1);
                Parity { is_integer, odd: odd.replaced_if(!(is_integer & size.lt(2.0 * whole)), 0) }
            }
        }
    }
}

impl<'g> Parity<'g> {
    /// x^y for any operands, from a magnitude that is right where both are finite and x is not zero.
    /// With none, the power is taken to overflow or underflow.
    pub fn apply_special_cases(self, x: Float<'g>, y: Float<'g>, magnitude: Option<Float<'g>>) -> Float<'g> {
        let (x, y) = (stand_in(x), stand_in(y));
        let (size, is_endless) = (x.abs(), y.abs().eq(f64::INFINITY));
        let limit = x.like(0.0).replaced_if(size.gt(1.0) ^ y.lt(0.0), f64::INFINITY);
        let is_extreme = size.eq(0.0) | size.eq(f64::INFINITY);
        let magnitude = magnitude
            .map_or(limit, |magnitude| magnitude.replaced_if(is_extreme | is_endless, limit))
            .replaced_if(x.unordered(y) | x.lt(0.0) & !(is_extreme | self.is_integer), f64::NAN)
            .replaced_if(y.eq(0.0) | x.eq(1.0) | size.eq(1.0) & is_endless, 1.0);
        self.signed(x, magnitude)
    }

    fn signed(self, x: Float<'g>, magnitude: Float<'g>) -> Float<'g> {
        with_sign(magnitude, self.odd & x.bits())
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
