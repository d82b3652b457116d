//! Typed handles with operators, so that a sequence reads like its mathematics.

use super::{Builder, Instruction, Op, Relation, Table, Type};
use crate::format::Format;
use std::ops;

/// A node of a graph under construction.
#[derive(Clone, Copy)]
pub struct Value<'g> {
    /// The graph that it belongs to.
    pub builder: &'g Builder,
    /// Its type.
    pub ty: Type,
    pub(super) id: usize,
}

/// A value of a float type.
#[derive(Clone, Copy)]
pub struct Float<'g>(pub Value<'g>);

/// A value of an integer type.
#[derive(Clone, Copy)]
pub struct Int<'g>(pub Value<'g>);

/// An integer of one bit.
pub type Bool<'g> = Int<'g>;

/// A value, with or without its kind.
pub trait Handle<'g>: Copy {
    /// The value alone.
    fn value(self) -> Value<'g>;
    /// The handle of a value.
    fn of(value: Value<'g>) -> Self;
}

impl<'g> Handle<'g> for Value<'g> {
    fn value(self) -> Self {
        self
    }

    fn of(value: Self) -> Self {
        value
    }
}

/// A handle, or a number that takes the type of the handle beside it.
pub trait Operand<'g, Kind>: Copy {
    /// The operand's node.
    fn beside(self, other: Value<'g>) -> Value<'g>;
}

impl<'g> Operand<'g, Float<'g>> for f64 {
    fn beside(self, other: Value<'g>) -> Value<'g> {
        other.builder.float(Float(other).format(), self).0
    }
}

macro_rules! integer_operands {
    ($($number:ty),*) => {$(
        impl<'g> Operand<'g, Int<'g>> for $number {
            fn beside(self, other: Value<'g>) -> Value<'g> {
                other.builder.constant(other.ty, self as u64)
            }
        }
    )*};
}
integer_operands!(i32, u32, i64, u64);

macro_rules! handle {
    ($Handle:ident: $($Trait:ident $method:ident $op:ident),*) => {
        $(impl<'g, Other: Operand<'g, Self>> ops::$Trait<Other> for $Handle<'g> {
            type Output = Self;
            fn $method(self, other: Other) -> Self {
                self.binary(Op::$op, other)
            }
        })*

        impl<'g> Handle<'g> for $Handle<'g> {
            fn value(self) -> Value<'g> {
                self.0
            }

            fn of(value: Value<'g>) -> Self {
                Self(value)
            }
        }

        impl<'g> Operand<'g, Self> for $Handle<'g> {
            fn beside(self, _: Value<'g>) -> Value<'g> {
                self.0
            }
        }

        impl<'g> $Handle<'g> {
            /// The graph that this value belongs to.
            pub fn builder(self) -> &'g Builder {
                self.0.builder
            }

            /// The operand, in this value's type.
            pub fn like(self, other: impl Operand<'g, Self>) -> Self {
                Self(other.beside(self.0))
            }

            /// `replacement` where the condition holds, otherwise this value.
            pub fn replaced_if(self, condition: Bool<'g>, replacement: impl Operand<'g, Self>) -> Self {
                Self(self.builder().append(Op::Select, self.0.ty, &[condition.0, replacement.beside(self.0), self.0]))
            }

            /// The same value, which the proofs can find by this name.
            pub fn labelled(self, name: &'static str) -> Self {
                self.builder().label(name, self.0);
                self
            }

            /// self = other
            pub fn eq(self, other: impl Operand<'g, Self>) -> Bool<'g> {
                self.compare(Relation::Equal, other)
            }

            /// self < other
            pub fn lt(self, other: impl Operand<'g, Self>) -> Bool<'g> {
                self.compare(Relation::Less, other)
            }

            /// self > other
            pub fn gt(self, other: impl Operand<'g, Self>) -> Bool<'g> {
                self.like(other).lt(self)
            }

            /// self >= other
            pub fn ge(self, other: impl Operand<'g, Self>) -> Bool<'g> {
                self.like(other).compare(Relation::LessOrEqual, self)
            }

            fn compare(self, relation: Relation, other: impl Operand<'g, Self>) -> Bool<'g> {
                Int(self.builder().append(Op::Compare(relation), Type::Int(1), &[self.0, other.beside(self.0)]))
            }

            fn binary(self, op: Op, other: impl Operand<'g, Self>) -> Self {
                Self(self.builder().append(op, self.0.ty, &[self.0, other.beside(self.0)]))
            }
        }
    };
}
handle!(Float: Add add Add, Sub sub Sub, Mul mul Mul, Div div Div);
handle!(Int: Add add Add, Sub sub Sub, Mul mul Mul, BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor,
    Shl shl ShiftLeft, Shr shr ShiftRight);

impl<'g> Value<'g> {
    /// Its bits, if they are known.
    pub fn constant(self) -> Option<u64> {
        self.builder.node(self).constant()
    }

    /// The result of an instruction that takes this value alone.
    pub fn apply(self, instruction: &'static Instruction, ty: Type) -> Self {
        self.unary(Op::Instruction(instruction), ty)
    }

    /// The result of an op that takes this value alone.
    pub fn unary(self, op: Op, ty: Type) -> Self {
        self.builder.append(op, ty, &[self])
    }
}

impl<'g> Float<'g> {
    /// Its format.
    pub fn format(self) -> Format {
        self.0.ty.format().expect("a Float has a float type")
    }

    /// Its value, if this is a constant f32 or f64.
    pub fn constant(self) -> Option<f64> {
        self.builder().node(self.0).constant_value()
    }

    /// The x of -x.
    pub(super) fn negated(self) -> Option<Self> {
        self.builder().operand_of(&Op::Neg, self.0).map(Self)
    }

    /// self * factor + addend, with one rounding.
    pub fn fma(self, factor: impl Operand<'g, Self>, addend: impl Operand<'g, Self>) -> Self {
        Self(self.builder().append(
            Op::Fma,
            self.0.ty,
            &[self.0, factor.beside(self.0), addend.beside(self.0)],
        ))
    }

    /// The sum of this and an error of at most half its ulp, with the last bit set unless that is exact. Rounding it
    /// again is as good as rounding once.
    pub fn rounded_to_odd(self, error: Self) -> Self {
        let toward_zero = self.bits() + (self.bits() ^ error.bits()).shr_signed(self.format().bits() - 1);
        error.eq(0.0).select(self, (toward_zero | 1).as_float(self.format()))
    }

    /// The square root.
    pub fn sqrt(self) -> Self {
        Self(self.0.unary(Op::Sqrt, self.0.ty))
    }

    /// The magnitude. LLVM turns the mask into a float instruction, which may flush.
    pub fn abs(self) -> Self {
        (self.bits() & (self.format().sign_mask() - 1)).as_float(self.format())
    }

    /// Whether this or the other is NaN.
    pub fn unordered(self, other: Self) -> Bool<'g> {
        self.compare(Relation::Unordered, other)
    }

    /// Whether it is NaN.
    pub fn is_nan(self) -> Bool<'g> {
        self.unordered(self)
    }

    /// Its bits.
    pub fn bits(self) -> Int<'g> {
        Int(self.0.unary(Op::Bitcast, Type::Int(self.format().bits())))
    }

    /// The machine's own conversion, which may flush.
    pub fn convert(self, format: Format) -> Self {
        if format == self.format() { self } else { Self(self.0.unary(Op::Convert, Type::Float(format))) }
    }

    /// An instruction on this value and others, all of its type.
    pub fn apply(self, instruction: &'static Instruction, others: &[Self]) -> Self {
        let operands: Vec<_> = [self].iter().chain(others).map(|operand| operand.0).collect();
        Self(self.builder().append(Op::Instruction(instruction), self.0.ty, &operands))
    }
}

impl ops::Neg for Float<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        Self(self.0.unary(Op::Neg, self.0.ty))
    }
}

impl<'g> Int<'g> {
    /// Its width.
    pub fn width(self) -> u32 {
        self.0.ty.bits()
    }

    /// Its signed value, if that is known.
    pub fn constant(self) -> Option<i64> {
        self.0.constant().map(|bits| self.0.ty.signed(bits))
    }

    /// `a` where this holds, otherwise `b`.
    pub fn select(self, a: Float<'g>, b: Float<'g>) -> Float<'g> {
        b.replaced_if(self, a)
    }

    /// self < other, both unsigned.
    pub fn below(self, other: impl Operand<'g, Self>) -> Bool<'g> {
        self.compare(Relation::Below, other)
    }

    /// The lesser, as signed numbers.
    pub fn min(self, other: impl Operand<'g, Self>) -> Self {
        self.binary(Op::Min, other)
    }

    /// The greater, as signed numbers.
    pub fn max(self, other: impl Operand<'g, Self>) -> Self {
        self.binary(Op::Max, other)
    }

    /// The nearest value in a signed range, which may exceed the type's own.
    pub fn clamp(self, low: i64, high: i64) -> Self {
        let fits = |bound: i64| self.0.ty.signed(bound as u64) == bound;
        let raised = if fits(low) { self.max(low) } else { self };
        if fits(high) { raised.min(high) } else { raised }
    }

    /// The floor of self / 2^amount.
    pub fn shr_signed(self, amount: impl Operand<'g, Self>) -> Self {
        self.binary(Op::ShiftRightSigned, amount)
    }

    /// Sign-extended or truncated.
    pub fn resize(self, bits: u32) -> Self {
        Self(self.0.unary(Op::Convert, Type::Int(bits)))
    }

    /// Zero-extended or truncated.
    pub fn resize_unsigned(self, bits: u32) -> Self {
        if bits > self.width() {
            Self(self.0.unary(Op::ZeroExtend, Type::Int(bits)))
        } else {
            self.resize(bits)
        }
    }

    /// The float nearest to the signed value.
    pub fn to_float(self, format: Format) -> Float<'g> {
        Float(self.0.unary(Op::Convert, Type::Float(format)))
    }

    /// The float with these bits.
    pub fn as_float(self, format: Format) -> Float<'g> {
        Float(self.0.unary(Op::Bitcast, Type::Float(format)))
    }

    /// The leading columns of the row at this i64 index.
    pub fn row_of<const N: usize>(self, table: &'static Table) -> [Float<'g>; N] {
        std::array::from_fn(|column| {
            Float(self.0.unary(Op::Lookup(table, column), Type::Float(table.format)))
        })
    }
}

impl ops::Not for Int<'_> {
    type Output = Self;
    fn not(self) -> Self {
        self ^ -1
    }
}

impl ops::Neg for Int<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.like(0) - self
    }
}
