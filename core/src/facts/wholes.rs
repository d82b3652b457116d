//! Knows the values whose elements are all whole numbers, infinities or NaNs, and the range of those.

use super::{Facts, Program, ends, span::Span};
use crate::{format::Format, graph::Type, literal, ops::Operation};

/// A search gives up so many ops back.
const MOST_DEPTH: usize = 64;

impl Facts {
    /// The operation and the n of exp2(n) or pow(2, n), if n is whole.
    pub fn whole_power_of_two<'v, V: Copy>(
        &mut self,
        program: &impl Program<'v, V>,
        operation: Operation,
        operands: &[V],
    ) -> Option<(Operation, V)> {
        let exponent = *operands.last()?;
        // From 16 bits on, an integer that its conversion rounds is out of range anyway.
        let format = program.format(exponent).filter(|format| format.bits() >= 16)?;
        let has_base_two = operation == Operation::Exp2
            || operation == Operation::Pow && program.splat(operands[0]) == Some(format.power_of_two(1));
        match program.definition(exponent) {
            _ if !has_base_two => None,
            Some(("sitofp", n)) if program.ty(n[0]).is_some() => Some((Operation::Exp2OfInt, n[0])),
            _ => self.whole(program, exponent).and(Some((Operation::Exp2OfWhole, exponent))),
        }
    }

    /// The span of a value's elements, if they are whole.
    pub(super) fn whole<'v, V: Copy>(&mut self, program: &impl Program<'v, V>, value: V) -> Option<Span> {
        self.within(program, value, MOST_DEPTH)
    }

    fn within<'v, V: Copy>(&mut self, program: &impl Program<'v, V>, value: V, depth: usize) -> Option<Span> {
        let value = program.sources(value).last()?;
        let ty = program.ty(value).filter(|&ty| ty != Type::Float(Format::E8M0))?;
        if let Some(&known) = self.wholes.get(&program.id(value)) {
            return known;
        }
        let found = match program.elements(value) {
            Some(elements) => {
                let numbers = elements.iter().map(|&bits| literal::number(bits, ty));
                let spans: Option<Vec<_>> =
                    numbers.map(|number| (number.round() == number).then(|| Span::of(number))).collect();
                spans.and_then(|spans| spans.into_iter().reduce(Span::hull))
            }
            None => depth.checked_sub(1).and_then(|depth| self.computed(program, value, depth)),
        };
        // Every integer is whole. A format of fewer than 16 bits may overflow to its largest number, which is not.
        let span = match ty {
            Type::Int(_) => Some(found.unwrap_or(Span::ANY).held_in(ty)),
            Type::Float(_) => found.filter(|_| ty.bits() >= 16).map(|span| span.held_in(ty)),
        };
        *self.wholes.entry(program.id(value)).or_insert(span)
    }

    fn computed<'v, V: Copy>(
        &mut self,
        program: &impl Program<'v, V>,
        value: V,
        depth: usize,
    ) -> Option<Span> {
        if let Some(ends) = ends(program, value) {
            let spans: Option<Vec<_>> =
                ends.into_iter().map(|end| self.within(program, end, depth)).collect();
            return spans?.into_iter().reduce(Span::hull);
        }
        let (stem, operands) = program.definition(value)?;
        let mut span = |index: usize| self.within(program, *operands.get(index)?, depth);
        Some(match stem {
            "floor" | "ceil" | "trunc" | "round" | "roundeven" | "rint" | "nearbyint"
                if program.format(operands[0]).is_some() =>
            {
                Span::ANY
            }
            "sitofp" | "extsi" | "sext" | "extf" | "fpext" | "truncf" | "fptrunc" => span(0)?,
            "uitofp" | "extui" | "zext" => Span::of_type(program.ty(operands[0])?, false),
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
