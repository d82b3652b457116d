//! Knows the values whose elements are all whole numbers, infinities or NaNs, and the range of those.

use super::{
    constants::Constants,
    flow,
    ir::{self, OpRef, ValueRef},
    shape::Shape,
};
use crate::{Format, graph::Type, literal::value_of};
use melior::ir::ValueLike;
use rustc_hash::FxHashMap;
use std::ffi::c_void;

/// A search gives up so many ops back.
const MOST_DEPTH: usize = 64;

/// The least and the greatest of some whole numbers.
#[derive(Clone, Copy)]
pub struct Span {
    pub least: f64,
    pub most: f64,
}

impl Span {
    pub const ANY: Self = Self { least: f64::NEG_INFINITY, most: f64::INFINITY };

    pub fn of(value: f64) -> Self {
        Self { least: value, most: value }
    }

    pub fn hull(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), most: self.most.max(other.most) }
    }

    pub fn plus(self, other: Self) -> Self {
        Self { least: self.least + other.least, most: self.most + other.most }
    }

    pub fn negated(self) -> Self {
        Self { least: -self.most, most: -self.least }
    }

    /// Of the greater of two. A NaN may give the other operand, so only a constant raises the least.
    fn greater(self, other: Self) -> Self {
        let constants = [self, other].into_iter().filter(|span| span.least == span.most);
        let hull = self.hull(other);
        Self { least: constants.map(|span| span.least).fold(hull.least, f64::max), ..hull }
    }

    /// Of the integers of a type.
    fn of_type(ty: Type, is_signed: bool) -> Self {
        let count = f64::from(ty.bits()).exp2();
        if is_signed {
            Self { least: -count / 2.0, most: count / 2.0 - 1.0 }
        } else {
            Self { least: 0.0, most: count - 1.0 }
        }
    }

    /// Itself, unless a type may wrap or round its ends.
    fn held_in(self, ty: Type) -> Self {
        let (exact, otherwise) = match ty.format() {
            Some(format) => (Self::of_type(Type::Int(format.fraction_bits() + 2), true), Self::ANY),
            None => (Self::of_type(ty, true), Self::of_type(ty, true)),
        };
        // A float's end can only round as far as the exact range reaches, but an integer's wraps around.
        match (exact.least <= self.least, self.most <= exact.most, ty.format()) {
            (true, true, _) => self,
            (true, false, Some(_)) => Self { least: self.least.min(exact.most), ..otherwise },
            (false, true, Some(_)) => Self { most: self.most.max(exact.least), ..otherwise },
            _ => otherwise,
        }
    }
}

/// Remembers what it has found.
#[derive(Default)]
pub struct Wholes(FxHashMap<*const c_void, Option<Span>>);

impl Wholes {
    /// The span of a value's elements, if they are whole.
    pub fn span(&mut self, value: ValueRef, constants: &Constants) -> Option<Span> {
        self.within(value, constants, MOST_DEPTH)
    }

    fn within(&mut self, value: ValueRef, constants: &Constants, depth: usize) -> Option<Span> {
        let value = flow::sources(value).last()?;
        let ty = Shape(value.r#type()).scalar().filter(|&ty| ty != Type::Float(Format::E8M0))?;
        if let Some(&known) = self.0.get(&value.to_raw().ptr) {
            return known;
        }
        let found = match constants.elements(value) {
            Some(elements) => {
                let numbers = elements
                    .iter()
                    .map(|&bits| ty.format().map_or(ty.signed(bits) as f64, |format| value_of(bits, format)));
                let spans: Option<Vec<_>> =
                    numbers.map(|number| (number.round() == number).then(|| Span::of(number))).collect();
                spans.and_then(|spans| spans.into_iter().reduce(Span::hull))
            }
            None => ir::defining_op(value)
                .filter(|_| depth > 0)
                .and_then(|op| self.of_op(op, constants, depth - 1)),
        };
        // Every integer is whole. A format of fewer than 16 bits may overflow to its largest number, which is not.
        let span = match ty {
            Type::Int(_) => Some(found.unwrap_or(Span::ANY).held_in(ty)),
            Type::Float(_) => found.filter(|_| ty.bits() >= 16).map(|span| span.held_in(ty)),
        };
        *self.0.entry(value.to_raw().ptr).or_insert(span)
    }

    fn of_op(&mut self, op: OpRef, constants: &Constants, depth: usize) -> Option<Span> {
        let operands = ir::operands(op);
        let mut span = |index: usize| self.within(*operands.get(index)?, constants, depth);
        let name = ir::name(op);
        let stem = ["arith.", "math.", "llvm.intr.", "llvm."]
            .into_iter()
            .find_map(|dialect| name.strip_prefix(dialect))?;
        Some(match stem {
            "floor" | "ceil" | "trunc" | "round" | "roundeven" | "rint" | "nearbyint"
                if Shape(operands[0].r#type()).format().is_some() =>
            {
                Span::ANY
            }
            "sitofp" | "extsi" | "sext" | "extf" | "fpext" | "truncf" | "fptrunc" => span(0)?,
            "uitofp" | "extui" | "zext" => Span::of_type(Shape(operands[0].r#type()).scalar()?, false),
            "negf" | "fneg" => span(0)?.negated(),
            "absf" | "fabs" => span(0).map(|span| span.hull(span.negated()))?,
            "addf" | "fadd" | "addi" | "add" => span(0)?.plus(span(1)?),
            "subf" | "fsub" | "subi" | "sub" => span(0)?.plus(span(1)?.negated()),
            "mulf" | "fmul" => span(0).and(span(1)).and(Some(Span::ANY))?,
            "maximumf" | "maxnumf" | "maximum" | "maxnum" | "maxsi" | "smax" => span(0)?.greater(span(1)?),
            "minimumf" | "minnumf" | "minimum" | "minnum" | "minsi" | "smin" => {
                span(0)?.negated().greater(span(1)?.negated()).negated()
            }
            "clampf" => span(0).and(span(1))?.hull(span(2)?),
            "select" => span(1)?.hull(span(2)?),
            _ => return None,
        })
    }
}
