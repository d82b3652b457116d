//! Knows the values that are scales: powers of two that are built from bits, or else +0, infinity or NaN.

use super::{
    constants::Constants,
    flow,
    ir::{self, OpRef, ValueRef},
    matching::format_of,
    wholes::{Span, Wholes},
};
use crate::{Format, literal::value_of, ops::Operation};
use melior::ir::{ValueLike, operation::OperationLike};
use rustc_hash::FxHashMap;
use std::ffi::c_void;

/// The span of each one's exponents.
#[derive(Default)]
pub struct Scales(FxHashMap<*const c_void, Span>);

impl Scales {
    /// Notes the result of an op that is rewritten as this operation, if that makes a scale.
    pub fn note(
        &mut self,
        op: OpRef,
        operation: Operation,
        operands: &[ValueRef],
        wholes: &mut Wholes,
        constants: &Constants,
    ) {
        let power = |index: usize| self.power(operands[index], constants);
        let span = match operation {
            Operation::Exp2OfInt | Operation::Exp2OfWhole => wholes.span(operands[0], constants),
            Operation::Powi if power(0).is_some_and(|base| [base.least, base.most] == [1.0; 2]) => {
                wholes.span(operands[1], constants)
            }
            Operation::Ldexp => power(0).zip(wholes.span(operands[1], constants)).map(|(a, b)| a.plus(b)),
            Operation::ScaleCast | Operation::Bf16Cast | Operation::Cast
                if !op.has_attribute("roundingmode") =>
            {
                power(0)
            }
            Operation::TimesScale => power(0).zip(power(1)).map(|(a, b)| a.plus(b)),
            Operation::DivideByScale | Operation::OverScale | Operation::OverAnyScale => {
                power(0).zip(power(1)).map(|(a, b)| a.plus(b.negated()))
            }
            _ => None,
        };
        // A normal constant is like any that the program has itself.
        let result = ir::result(op);
        let is_plain = constants
            .splat(result)
            .zip(format_of(result))
            .is_some_and(|(bits, format)| bits > format.fraction_mask());
        self.insert(op, span.filter(|_| !is_plain));
    }

    /// Notes the result of a bit cast, if the program has shifted a code into the exponent field, as JAX does.
    pub fn note_bitcast(&mut self, op: OpRef, wholes: &mut Wholes, constants: &Constants) {
        let mut exponents = || {
            let format = format_of(ir::result(op))?;
            let shift = ir::defining_op(flow::sources(ir::operands(op)[0]).last()?)
                .filter(|&shift| matches!(ir::name(shift), "arith.shli" | "llvm.shl"))?;
            let [code, amount] = ir::operands(shift)[..] else { return None };
            let field = (constants.splat(amount)? == format.fraction_bits().into())
                .then(|| wholes.span(code, constants))??;
            let fits = field.least >= 0.0 && field.most < f64::from(format.exponent_bits()).exp2();
            fits.then(|| field.plus(Span::of(-format.bias() as f64)))
        };
        self.insert(op, exponents());
    }

    /// Notes the result of a select between a scale and another power of two, as in `where(amax == 0, 1, scale)`.
    pub fn note_select(&mut self, op: OpRef, constants: &Constants) {
        let choices = &ir::operands(op)[1..];
        if choices.iter().any(|&choice| self.span(choice).is_some()) {
            let spans = self.power(choices[0], constants).zip(self.power(choices[1], constants));
            self.insert(op, spans.map(|(a, b)| a.hull(b)));
        }
    }

    /// The span of a value's exponents, if it is a scale.
    pub fn span(&self, value: ValueRef) -> Option<Span> {
        flow::sources(value)
            .take_while(|_| !self.0.is_empty())
            .find_map(|source| self.0.get(&source.to_raw().ptr).copied())
    }

    /// The operation that a product or a quotient is, if it applies a scale; and its operands, with the scale last.
    pub fn application<'c>(&self, op: OpRef<'c>) -> Option<(Operation, Vec<ValueRef<'c>>)> {
        let is_product = matches!(ir::name(op), "arith.mulf" | "llvm.fmul");
        // A matrix product must stay the op that its host knows.
        if !is_product && !matches!(ir::name(op), "arith.divf" | "llvm.fdiv")
            || ir::named_parent(op).is_some_and(|parent| !flow::is_elementwise(parent))
        {
            return None;
        }
        let [a, b] = ir::operands(op)[..] else { return None };
        Some(match self.span(b) {
            None => (Operation::TimesScale, self.span(a).filter(|_| is_product).and(Some(vec![b, a]))?),
            Some(_) if is_product => (Operation::TimesScale, vec![a, b]),
            Some(span) if -span.least <= format_of(b)?.working().max_exponent() as f64 => {
                (Operation::OverScale, vec![a, b])
            }
            Some(_) => (Operation::OverAnyScale, vec![a, b]),
        })
    }

    /// The same as [`Self::span`], also for an E8M0 and for a constant power of two.
    fn power(&self, value: ValueRef, constants: &Constants) -> Option<Span> {
        let format = format_of(value)?;
        let of_code = Span::of(format.min_exponent() as f64).hull(Span::of(format.max_exponent() as f64));
        let constant = || {
            let number = value_of(constants.splat(value)?, format);
            (number.is_normal() && number > 0.0 && number.to_bits() & Format::F64.fraction_mask() == 0)
                .then(|| Span::of(number.log2()))
        };
        self.span(value).or((format == Format::E8M0).then_some(of_code)).or_else(constant)
    }

    /// A narrower format may overflow to a number that is no power of two.
    fn insert(&mut self, op: OpRef, span: Option<Span>) {
        let result = ir::result(op);
        let is_wide = format_of(result).is_some_and(|format| format.bits() >= 16);
        self.0.extend(span.filter(|_| is_wide).map(|span| (result.to_raw().ptr, span)));
    }
}
