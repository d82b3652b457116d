//! Rounds an exponent z to the n of 2^z = 2^n 2^f, by adding a constant and taking it away.

use crate::graph::{Bool, Float, Int, Table};

/// So far below the least subnormal, a power rounds to zero whatever f is.
const VANISHING_BINADES: f64 = 2.0;

/// z rounded to a multiple of 2^-places.
#[derive(Clone, Copy)]
pub struct Nearest<'g> {
    /// n, or z itself.
    pub value: Float<'g>,
    /// Whether the value is z.
    pub is_exact: bool,
    /// n plus a constant, which leaves n * 2^places in the low bits.
    shifted: Float<'g>,
    /// Those of the table's index, or none.
    pub places: u32,
}

impl<'g> Nearest<'g> {
    /// For z = a, or z = a b.
    pub fn new(a: Float<'g>, b: Option<Float<'g>>, places: u32) -> Self {
        let shift = Self::shift(a, places);
        let shifted = b.map_or_else(|| a + shift, |b| a.fma(b, shift)).labelled("exp2.shifted");
        Self { value: (shifted - shift).labelled("exp2.n"), is_exact: false, shifted, places }
    }

    /// For a z that is an operand, and with f. The value is z, so that tests of its range need not wait for n.
    pub fn and_rest(z: Float<'g>, places: u32) -> (Self, Float<'g>) {
        let (shifted, f) = if z.builder().primitives.unfused.is_some() {
            let Self { value, shifted, .. } = Self::new(z, None, places);
            (shifted, z - value)
        } else {
            // z may be the caller's product. On twice z the two sums are fmas, which need no fence against that.
            let shift = Self::shift(z, places) * 2.0;
            let shifted = z.fma(2.0, shift).labelled("exp2.shifted");
            (shifted, (shifted - shift).labelled("exp2.n").labelled("exp2.doubled").fma(-0.5, z))
        };
        (Self { value: z, is_exact: true, shifted, places }, f)
    }

    /// Its last bit is worth 2^-places. The factor 1.5 keeps a sum with either sign in the same binade.
    fn shift(like: Float<'g>, places: u32) -> Float<'g> {
        like.like(1.5 * f64::from(like.format().fraction_bits() - places).exp2())
    }

    /// The floor of n, unless this is from [`Self::and_rest`].
    pub fn whole(self) -> Int<'g> {
        (self.shifted.bits() - Self::shift(self.value, self.places).bits()).shr_signed(self.places)
    }

    /// n in fixed point, with its whole part on a float's exponent field.
    pub fn on_exponent(self) -> Int<'g> {
        self.shifted.bits() << (self.value.format().fraction_bits() - self.places)
    }

    /// The row for n's fraction.
    pub fn row_of(self, table: &'static Table) -> [Float<'g>; 2] {
        (self.shifted.bits().resize(32) & ((1 << self.places) - 1)).resize_unsigned(64).row_of(table)
    }

    /// Whether 2^z is so small that it must be zero.
    pub fn vanishes(self) -> Bool<'g> {
        self.value.lt(self.value.format().least_exponent() as f64 - VANISHING_BINADES)
    }
}
