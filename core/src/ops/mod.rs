//! The operations. Each is one file, whose [`Description`] all else reads: matching, `ops=`, case names,
//! exports and the manual's table.

mod cast;
mod cbrt;
mod description;
mod exp;
mod exp10;
mod exp2;
mod frexp;
mod ilogb;
mod ipowi;
mod ldexp;
mod log;
mod log10;
mod log2;
mod planner;
mod pow;
mod powi;
mod rsqrt;
mod scale;
mod scaled;
mod sqrt;

pub use description::{CaseName, Description, Export, Signature, Slot, Taken};
pub use planner::{Argument, Request};
pub(crate) use planner::{Claim, Planner};

use strum::{Display, EnumString, IntoStaticStr, VariantArray};

/// Lists each operation with its description. A function also gives its name to a [`Family`].
macro_rules! operations {
    (functions { $($function:ident: $of_function:path,)* } others { $($other:ident: $of_other:path,)* }) => {
        /// What is computed.
        #[derive(Clone, Copy, Debug, Eq, Hash, PartialEq, VariantArray)]
        pub enum Operation {
            $(#[doc = concat!("See the description in `", stringify!($of_function), "`.")] $function,)*
            $(#[doc = concat!("See the description in `", stringify!($of_other), "`.")] $other,)*
        }

        impl Operation {
            /// All that there is to know of it.
            pub fn description(self) -> &'static Description {
                match self {
                    $(Self::$function => &$of_function,)*
                    $(Self::$other => &$of_other,)*
                }
            }
        }

        /// A group of ops that `ops=` selects.
        #[derive(Clone, Copy, Debug, Display, EnumString, Eq, Hash, IntoStaticStr, PartialEq, VariantArray)]
        #[strum(serialize_all = "lowercase")]
        #[non_exhaustive]
        pub enum Family {
            /// Every other family.
            All,
            /// No op.
            None,
            $(#[doc = concat!("[`Operation::", stringify!($function), "`]")] $function,)*
            /// Conversions of E8M0 scales, and scaling by them.
            E8m0,
            /// Conversions of bf16 that would flush.
            Bf16,
        }
    };
}

operations! {
    functions {
        Exp2: exp2::EXP2,
        Exp: exp::EXP,
        Exp10: exp10::EXP10,
        Pow: pow::POW,
        Powi: powi::POWI,
        Ipowi: ipowi::IPOWI,
        Ldexp: ldexp::LDEXP,
        Log2: log2::LOG2,
        Log: log::LOG,
        Log10: log10::LOG10,
        Frexp: frexp::FRACTION,
        Ilogb: ilogb::ILOGB,
        Sqrt: sqrt::SQRT,
        Rsqrt: rsqrt::RSQRT,
        Cbrt: cbrt::CBRT,
    }
    others {
        Exp2OfInt: exp2::OF_INTEGER,
        Exp2OfWhole: exp2::OF_WHOLE,
        FloorLog2: log2::FLOOR,
        CeilLog2: log2::CEILING,
        FrexpExponent: frexp::EXPONENT,
        ScaleCast: cast::OF_SCALE,
        DivideByScale: scale::DIVISION,
        TimesScale: scaled::PRODUCT,
        OverScale: scaled::QUOTIENT,
        OverAnyScale: scaled::WIDE_QUOTIENT,
        ScalingExtend: scale::EXTENSION,
        ScalingTruncate: scale::TRUNCATION,
        Bf16Cast: cast::OF_BF16,
        Cast: cast::OTHER,
    }
}
