//! Wraps each operation's sequence in its conversions and denormal modes.

use super::{Argument, Bound, Operation, Request};
use crate::{
    format::{Format, Rounding},
    graph::{Builder, Float, Int, Type, Value},
    numerics::{
        convert::{narrow, widen},
        scaling::{flush, power_of_two},
    },
    options::Flush,
    sequences::{
        e8m0::{self, Scale},
        ipowi::ipowi,
        ldexp::ldexp,
    },
};

/// A value, the name of the sequence that gave it, and its error.
pub type Chosen<T> = (T, &'static str, Bound);

pub struct Planner<'g> {
    pub request: &'g Request,
    pub builder: &'g Builder,
}

impl<'g> Planner<'g> {
    pub fn result(&self) -> Chosen<Value<'g>> {
        let Type::Float(format) = self.request.result else {
            return (ipowi(self.int(0), self.int(1)).0, "square and multiply", Bound::Rounded);
        };
        let mode = self.request.denormals.of(format);
        let flushes = mode.output != Flush::Ieee;
        let exact = |value, sequence| (value, sequence, Bound::Rounded);
        let to_nearest = |value| self.cast(value, format, Some(Rounding::ToNearestEven));
        let (value, sequence, bound) = match self.request.operation {
            Operation::Ipowi => unreachable!("its result is an integer"),
            Operation::Exp2OfInt => {
                return (power_of_two(self.int(0), format, flushes).0, "bits", Bound::Rounded);
            }
            // Flushing is built in, where it saves work. A subnormal operand gives 1 either way.
            Operation::Exp2 if flushes => {
                let (value, sequence, bound) = self.exp2_flushing(Float(self.argument(0)), format);
                return (to_nearest(value).0, sequence, bound);
            }
            Operation::Exp2 | Operation::Exp | Operation::Exp10 | Operation::Pow => {
                let (value, sequence, bound) = self.power(format);
                (to_nearest(value), sequence, bound)
            }
            Operation::Ldexp => {
                exact(to_nearest(ldexp(self.wide(0, format.working()), self.int(1))), "ldexp")
            }
            Operation::Cast(rounding) => exact(self.cast(self.float(0), format, rounding), "conversion"),
            Operation::DivideByScale => {
                let (x, loses_subnormals) =
                    (self.wide(0, format.working()), flushes || mode.input != Flush::Ieee);
                exact(
                    to_nearest(Scale::new(self.float(1)).divide(x, format, loses_subnormals)),
                    "reciprocal scale",
                )
            }
            Operation::ScalingExtend => exact(self.scaled(self.scale(), format, None), "scaled conversion"),
            Operation::ScalingTruncate(rounding) => {
                exact(self.scaled(self.scale().reciprocal(), format, rounding), "scaled conversion")
            }
        };
        (flush(value, mode.output).0, sequence, bound)
    }

    pub fn argument(&self, index: usize) -> Value<'g> {
        let Argument { ty, constant } = self.request.arguments[index];
        constant.map_or_else(|| self.builder.input(index, ty), |bits| self.builder.constant(ty, bits))
    }

    pub fn int(&self, index: usize) -> Int<'g> {
        Int(self.argument(index))
    }

    fn float(&self, index: usize) -> Float<'g> {
        let x = Float(self.argument(index));
        flush(x, self.request.denormals.of(x.format()).input)
    }

    pub fn wide(&self, index: usize, format: Format) -> Float<'g> {
        self.cast(self.float(index), format, None)
    }

    fn scale(&self) -> Scale<'g> {
        Scale::new(self.cast(self.float(1), Format::E8M0, None))
    }

    pub fn cast(&self, x: Float<'g>, to: Format, rounding: Option<Rounding>) -> Float<'g> {
        let wide = || widen(x, wider(x.format(), to));
        match (x.format(), to) {
            (from, _) if from == to => x,
            (Format::E8M0, _) if to.bits() >= 16 => e8m0::decode(x, to),
            (Format::E8M0, _) => self.cast(e8m0::decode(x, Format::F32), to, rounding),
            (_, Format::E8M0) => e8m0::encode(
                wide(),
                rounding.unwrap_or(self.request.scale_rounding),
                self.request.scale_overflow,
            ),
            _ => narrow(wide(), to, rounding.unwrap_or(Rounding::ToNearestEven)),
        }
    }

    fn scaled(&self, scale: Scale<'g>, to: Format, rounding: Option<Rounding>) -> Float<'g> {
        let from = self.float(0).format();
        // A product that overflows or is rounded as a subnormal would narrow wrongly in these cases alone.
        let must_be_exact = rounding.is_some_and(|mode| mode != Rounding::ToNearestEven)
            || to == Format::E8M0
            || (from, to) == (Format::F32, Format::BF16);
        let product = if must_be_exact {
            scale.times_exactly(
                self.wide(0, if to.exponent_bits() == 8 { Format::F64 } else { wider(from, to) }),
            )
        } else {
            scale.times(self.wide(0, wider(from, to)))
        };
        self.cast(product, to, rounding)
    }
}

/// The format in which values of both are handled.
fn wider(a: Format, b: Format) -> Format {
    if a == Format::F64 { a } else { b.working() }
}
