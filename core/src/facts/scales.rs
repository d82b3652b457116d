//! Knows the values that are scales: powers of two that are built from bits, or else +0, infinity or NaN.

use super::{Facts, Program, ends, span::Span};
use crate::{format::Format, literal::value_of, ops::Request, plan::Operation};

impl Facts {
    /// Notes the result of an op that is rewritten as requested, if that makes a scale.
    pub fn note_rewrite<'v, V: Copy>(
        &mut self,
        program: &impl Program<'v, V>,
        result: V,
        request: &Request,
        operands: &[V],
    ) {
        let [first, second] = [0, 1].map(|index| self.power(program, *operands.get(index)?));
        let span = match request.operation {
            Operation::Exp2OfInt | Operation::Exp2OfWhole => self.whole(program, operands[0]),
            Operation::Powi if first.is_some_and(|base| [base.least, base.most] == [1.0; 2]) => {
                self.whole(program, operands[1])
            }
            Operation::Ldexp => first.zip(self.whole(program, operands[1])).map(|(a, b)| a.plus(b)),
            Operation::ScaleCast | Operation::Bf16Cast | Operation::Cast if request.rounding.is_none() => {
                first
            }
            Operation::TimesScale => first.zip(second).map(|(a, b)| a.plus(b)),
            Operation::DivideByScale | Operation::OverScale | Operation::OverAnyScale => {
                first.zip(second).map(|(a, b)| a.plus(b.negated()))
            }
            _ => None,
        };
        // A normal constant is like any that the program has itself.
        let constant = program.splat(result).zip(program.format(result));
        let is_plain = constant.is_some_and(|(bits, format)| bits > format.fraction_mask());
        self.insert(program, result, span.filter(|_| !is_plain));
    }

    /// Notes the result of an op that stays, if it is a scale.
    pub fn note<'v, V: Copy>(&mut self, program: &impl Program<'v, V>, result: V) {
        let span = match program.definition(result) {
            Some(("bitcast", operands)) => self.shifted_code(program, result, operands[0]),
            // As in `where(amax == 0, 1, scale)`.
            Some(("select", operands))
                if operands[1..].iter().any(|&choice| self.is_scale(program, choice)) =>
            {
                self.power(program, operands[1]).zip(self.power(program, operands[2])).map(|(a, b)| a.hull(b))
            }
            _ => None,
        };
        self.insert(program, result, span);
    }

    /// Whether a value is a scale.
    pub fn is_scale<'v, V: Copy>(&mut self, program: &impl Program<'v, V>, value: V) -> bool {
        self.scale(program, value).is_some()
    }

    /// The operation that a product or a quotient is, if it applies a scale; and its operands, with the scale last.
    pub fn application<'v, V: Copy>(
        &mut self,
        program: &impl Program<'v, V>,
        result: V,
    ) -> Option<(Operation, Vec<V>)> {
        let (name, operands) = program.definition(result)?;
        let is_product = matches!(name, "mulf" | "fmul");
        let (&[a, b], true) = (&operands[..], is_product || matches!(name, "divf" | "fdiv")) else {
            return None;
        };
        Some(match self.scale(program, b) {
            None if is_product && self.is_scale(program, a) => (Operation::TimesScale, vec![b, a]),
            None => return None,
            Some(_) if is_product => (Operation::TimesScale, vec![a, b]),
            Some(span) if -span.least <= program.format(b)?.working().max_exponent() as f64 => {
                (Operation::OverScale, vec![a, b])
            }
            Some(_) => (Operation::OverAnyScale, vec![a, b]),
        })
    }

    /// The exponents of a float, if the program has shifted a code into its exponent field, as JAX does.
    fn shifted_code<'v, V: Copy>(
        &mut self,
        program: &impl Program<'v, V>,
        float: V,
        bits: V,
    ) -> Option<Span> {
        let format = program.format(float)?;
        let ("shli" | "shl", operands) = program.definition(program.sources(bits).last()?)? else {
            return None;
        };
        let is_on_field = program.splat(operands[1])? == format.fraction_bits().into();
        let field = self.whole(program, operands[0]).filter(|_| is_on_field)?;
        let fits = field.least >= 0.0 && field.most < f64::from(format.exponent_bits()).exp2();
        fits.then(|| field.plus(Span::of(-format.bias() as f64)))
    }

    /// The span of a value's exponents, if it is a scale.
    fn scale<'v, V: Copy>(&mut self, program: &impl Program<'v, V>, value: V) -> Option<Span> {
        let mut last = value;
        for source in program.sources(value) {
            if let Some(&span) = self.scales.get(&program.id(source)) {
                return Some(span);
            }
            last = source;
        }
        if let Some(&known) = self.junctions.get(&program.id(last)) {
            return known;
        }
        let span = ends(program, last).and_then(|ends| self.joined(program, ends));
        *self.junctions.entry(program.id(last)).or_insert(span)
    }

    /// The span of a junction, if one of its ends is a scale, and the others are powers of two or +0.
    fn joined<'v, V: Copy>(&mut self, program: &impl Program<'v, V>, ends: Vec<V>) -> Option<Span> {
        let (mut spans, mut has_scale) = (Vec::new(), false);
        for end in ends.into_iter().filter(|&end| program.splat(end) != Some(0)) {
            let Some(span) = self.power(program, end) else {
                self.awaited.extend(program.sources(end).map(|source| program.id(source)));
                return None;
            };
            has_scale |= self.is_scale(program, end);
            spans.push(span);
        }
        spans.into_iter().reduce(Span::hull).filter(|_| has_scale)
    }

    /// The same, also for an E8M0 and for a constant power of two.
    fn power<'v, V: Copy>(&mut self, program: &impl Program<'v, V>, value: V) -> Option<Span> {
        let format = program.format(value)?;
        let of_code = Span::of(format.min_exponent() as f64).hull(Span::of(format.max_exponent() as f64));
        let constant = || {
            let number = value_of(program.splat(value)?, format);
            (number.is_normal() && number > 0.0 && number.to_bits() & Format::F64.fraction_mask() == 0)
                .then(|| Span::of(number.log2()))
        };
        self.scale(program, value).or((format == Format::E8M0).then_some(of_code)).or_else(constant)
    }

    /// A narrower format may overflow to a number that is no power of two.
    fn insert<'v, V: Copy>(&mut self, program: &impl Program<'v, V>, result: V, span: Option<Span>) {
        let is_wide = || program.format(result).is_some_and(|format| format.bits() >= 16);
        self.scales.extend(span.filter(|_| is_wide()).map(|span| (program.id(result), span)));
    }
}
