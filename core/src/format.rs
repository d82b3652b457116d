//! Floating-point formats, and what derives from their widths.

use strum::{Display, EnumString, VariantArray};

/// A floating-point format, under its MLIR name.
#[derive(Clone, Copy, Debug, Display, EnumString, Eq, Hash, Ord, PartialEq, PartialOrd, VariantArray)]
#[allow(missing_docs)]
pub enum Format {
    #[strum(serialize = "f64")]
    F64,
    #[strum(serialize = "f32")]
    F32,
    #[strum(serialize = "bf16")]
    BF16,
    #[strum(serialize = "f16")]
    F16,
    #[strum(serialize = "f8E5M2")]
    E5M2,
    #[strum(serialize = "f8E5M2FNUZ")]
    E5M2FNUZ,
    #[strum(serialize = "f8E4M3")]
    E4M3,
    #[strum(serialize = "f8E4M3FN")]
    E4M3FN,
    #[strum(serialize = "f8E4M3FNUZ")]
    E4M3FNUZ,
    #[strum(serialize = "f8E4M3B11FNUZ")]
    E4M3B11FNUZ,
    #[strum(serialize = "f8E3M4")]
    E3M4,
    #[strum(serialize = "f6E3M2FN")]
    E3M2FN,
    #[strum(serialize = "f6E2M3FN")]
    E2M3FN,
    #[strum(serialize = "f4E2M1FN")]
    E2M1FN,
    /// The power-of-two scale of the MX formats. It has no sign, no zero and no infinity.
    #[strum(serialize = "f8E8M0FNU")]
    E8M0,
}

/// Which codes of a format are not finite numbers.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum NonFinite {
    /// The top exponent holds the infinities and the NaNs.
    Ieee,
    /// A magnitude of all ones is NaN.
    NanAllOnes,
    /// The code of -0 is NaN.
    NanNegativeZero,
    /// Every code is finite.
    None,
}

impl Format {
    /// Exponent bits, fraction bits, bias, and the codes that are not finite.
    const fn layout(self) -> (u32, u32, i64, NonFinite) {
        match self {
            Self::F64 => (11, 52, 1023, NonFinite::Ieee),
            Self::F32 => (8, 23, 127, NonFinite::Ieee),
            Self::BF16 => (8, 7, 127, NonFinite::Ieee),
            Self::F16 => (5, 10, 15, NonFinite::Ieee),
            Self::E5M2 => (5, 2, 15, NonFinite::Ieee),
            Self::E5M2FNUZ => (5, 2, 16, NonFinite::NanNegativeZero),
            Self::E4M3 => (4, 3, 7, NonFinite::Ieee),
            Self::E4M3FN => (4, 3, 7, NonFinite::NanAllOnes),
            Self::E4M3FNUZ => (4, 3, 8, NonFinite::NanNegativeZero),
            Self::E4M3B11FNUZ => (4, 3, 11, NonFinite::NanNegativeZero),
            Self::E3M4 => (3, 4, 3, NonFinite::Ieee),
            Self::E3M2FN => (3, 2, 3, NonFinite::None),
            Self::E2M3FN => (2, 3, 1, NonFinite::None),
            Self::E2M1FN => (2, 1, 1, NonFinite::None),
            Self::E8M0 => (8, 0, 127, NonFinite::NanAllOnes),
        }
    }

    /// The width of the exponent field.
    pub const fn exponent_bits(self) -> u32 {
        self.layout().0
    }

    /// The width of the stored fraction: one less than the precision.
    pub const fn fraction_bits(self) -> u32 {
        self.layout().1
    }

    /// What the exponent field holds for 1.0.
    pub const fn bias(self) -> i64 {
        self.layout().2
    }

    /// Which codes are not finite.
    pub const fn non_finite(self) -> NonFinite {
        self.layout().3
    }

    /// The width of a value.
    pub const fn bits(self) -> u32 {
        self.exponent_bits() + self.fraction_bits() + (self.sign_mask() != 0) as u32
    }

    /// The exponent of the least normal number.
    pub const fn min_exponent(self) -> i64 {
        !matches!(self, Self::E8M0) as i64 - self.bias()
    }

    /// The exponent of the least positive number.
    pub const fn least_exponent(self) -> i64 {
        self.min_exponent() - self.fraction_bits() as i64
    }

    /// The exponent of the largest finite number.
    pub const fn max_exponent(self) -> i64 {
        (self.max_finite() >> self.fraction_bits()) as i64 - self.bias()
    }

    /// The fraction's bits, in place.
    pub const fn fraction_mask(self) -> u64 {
        (1 << self.fraction_bits()) - 1
    }

    /// The exponent's bits, in place. In an IEEE format this is also the code of infinity.
    pub const fn exponent_mask(self) -> u64 {
        ((1 << self.exponent_bits()) - 1) << self.fraction_bits()
    }

    /// The sign bit, in place, or 0 if there is none.
    pub const fn sign_mask(self) -> u64 {
        (!matches!(self, Self::E8M0) as u64) << (self.exponent_bits() + self.fraction_bits())
    }

    /// The code of 2^exponent, which must be normal.
    pub const fn power_of_two(self, exponent: i64) -> u64 {
        ((exponent + self.bias()) as u64) << self.fraction_bits()
    }

    /// The code of the largest finite number.
    pub const fn max_finite(self) -> u64 {
        let all_ones = self.exponent_mask() | self.fraction_mask();
        match self.non_finite() {
            NonFinite::Ieee => self.exponent_mask() - 1,
            NonFinite::NanAllOnes => all_ones - 1,
            NonFinite::NanNegativeZero | NonFinite::None => all_ones,
        }
    }

    /// The code of the usual quiet NaN.
    pub const fn nan(self) -> Option<u64> {
        match self.non_finite() {
            NonFinite::Ieee => Some(self.exponent_mask() | 1 << (self.fraction_bits() - 1)),
            NonFinite::NanAllOnes => Some(self.max_finite() + 1),
            NonFinite::NanNegativeZero => Some(self.sign_mask()),
            NonFinite::None => None,
        }
    }

    /// The format in which arithmetic on this one is done.
    pub const fn working(self) -> Self {
        if matches!(self, Self::F64) { Self::F64 } else { Self::F32 }
    }

    /// The format in which values of this one and of another are handled together.
    pub const fn working_with(self, other: Self) -> Self {
        if matches!(self, Self::F64) { self } else { other.working() }
    }
}

/// How a value that a format cannot hold is rounded, in the order of MLIR's numbering.
#[derive(Clone, Copy, Debug, Display, EnumString, Eq, Hash, PartialEq, VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[allow(missing_docs)]
pub enum Rounding {
    #[strum(to_string = "to-nearest-even", serialize = "nearest")]
    ToNearestEven,
    Downward,
    Upward,
    TowardZero,
    ToNearestAway,
}
