//! What every operation's sequence starts from and ends with: operands, tiers and denormal modes.

use super::Operation;
use crate::{
    format::{Format, Rounding},
    graph::{Builder, Float, Form, Int, Type, Value},
    modes::{Accuracy, Denormals, ScaleOverflow},
    numerics::{
        approximate::Hardware,
        convert::{narrow, widen},
        double::Double,
        exp2::Precision,
        rounding_test, scale,
        scaling::flush,
    },
    targets::Target,
};

/// The most error at `fast`, in ulp.
pub const FAST_ULP: f64 = 4.0;

/// What is known of an operand.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub struct Argument {
    /// Its scalar type.
    pub ty: Type,
    /// Its bits, if they are known.
    pub constant: Option<u64>,
}

/// Everything that a sequence depends on.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct Request {
    /// What is computed.
    pub operation: Operation,
    /// Its operands.
    pub arguments: Vec<Argument>,
    /// Whether the base of a `pow` will be a constant by the time that the code is compiled.
    pub awaits_constant_base: bool,
    /// The type of its result.
    pub result: Type,
    /// The rounding that a narrowing op names.
    pub rounding: Option<Rounding>,
    /// The tier.
    pub accuracy: Accuracy,
    /// What becomes of subnormals.
    pub denormals: Denormals,
    /// How a narrowing to E8M0 rounds, unless it names a mode.
    pub scale_rounding: Rounding,
    /// What such a narrowing gives for overflow.
    pub scale_overflow: ScaleOverflow,
    /// Which instructions it may use.
    pub target: Target,
    /// What it may hold beyond arithmetic.
    pub form: Form,
}

/// A value, the name of the sequence that gave it, and its error.
pub struct Sequence<T> {
    pub value: T,
    pub name: &'static str,
    pub claim: Claim,
}

/// What is known of a sequence's error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Claim {
    /// It gives the true value, rounded as the op says.
    Rounded,
    /// Sweeps or an argument on paper keep it below so many ulp.
    Below(f64),
    /// The proofs bound it.
    Proved,
    /// They do, but a result may then step to the true value's other neighbour, so it is only known to be faithful.
    ProvedBeforeStep,
}

pub struct Planner<'g> {
    pub request: Request,
    pub builder: &'g Builder,
    /// The type that the result ends up in. It is the request's own, unless this is an estimate for a narrower one.
    pub destination: Type,
    /// They are made outside any rare region, so that each can use them.
    inputs: Vec<Value<'g>>,
}

impl From<Type> for Argument {
    fn from(ty: Type) -> Self {
        Self { ty, constant: None }
    }
}

impl Request {
    /// Whether it is a log2 whose floor and ceiling are exact. The nearest log2 may be whole at other operands too.
    pub fn is_whole_only_at_powers_of_two(&self) -> bool {
        self.operation == Operation::Log2 && self.result.bits() >= 16 && self.accuracy != Accuracy::Correct
    }

    /// Whether `correct` is asked of an f64 that cannot be rounded correctly, as that tier computes in f64.
    ///
    /// It is then faithful, and keeps the tier's other promise: the same bits on every target, in every
    /// form, and whichever operands are constant.
    pub fn is_only_reproducible(&self) -> bool {
        let has_tiers = self.operation.description().usual_tier.is_some();
        has_tiers && self.result == Type::Float(Format::F64) && self.accuracy == Accuracy::Correct
    }
}

impl<T> Sequence<T> {
    pub fn new(value: T, name: &'static str, claim: Claim) -> Self {
        Self { value, name, claim }
    }

    pub fn rounded(value: T, name: &'static str) -> Self {
        Self::new(value, name, Claim::Rounded)
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Sequence<U> {
        Sequence { value: change(self.value), name: self.name, claim: self.claim }
    }
}

impl<'g> Planner<'g> {
    pub fn new(request: Request, builder: &'g Builder) -> Self {
        let inputs =
            request.arguments.iter().enumerate().map(|(index, argument)| builder.input(index, argument.ty));
        Self { inputs: inputs.collect(), destination: request.result, request, builder }
    }

    /// The result's format.
    pub fn format(&self) -> Format {
        self.request.result.format().expect("the result is a float")
    }

    /// The format in which a power is computed.
    pub fn working(&self) -> Format {
        if self.rounds_correctly() { Format::F64 } else { self.format().working() }
    }

    pub fn rounds_correctly(&self) -> bool {
        self.request.accuracy == Accuracy::Correct && !self.request.is_only_reproducible()
    }

    /// How good a power in the working format must be.
    pub fn precision(&self) -> Precision {
        match self.request.accuracy {
            _ if self.format().bits() <= 16 && !self.rounds_correctly() => Precision::Coarse,
            Accuracy::Fast => Precision::Fast,
            _ => Precision::Faithful,
        }
    }

    /// The target's approximate instructions, if they are good enough.
    pub fn hardware(&self) -> Option<Hardware> {
        Hardware::of(self.builder)
            .filter(|_| self.format() != Format::F64 && self.precision() != Precision::Faithful)
    }

    /// The claim for a result, given that for the working format. Narrower results are swept, and faithful.
    pub fn claim(&self, in_working_format: Claim) -> Claim {
        if self.format() == self.working() { in_working_format } else { Claim::Below(1.0) }
    }

    pub fn argument(&self, index: usize) -> Value<'g> {
        let Argument { ty, constant } = self.request.arguments[index];
        constant.map_or_else(|| self.inputs[index], |bits| self.builder.constant(ty, bits))
    }

    pub fn int(&self, index: usize) -> Int<'g> {
        Int(self.argument(index))
    }

    /// An operand, under its denormal mode.
    pub fn float(&self, index: usize) -> Float<'g> {
        let x = Float(self.argument(index));
        flush(x, self.request.denormals.of(x.format()).input)
    }

    /// The same, in a format that holds it.
    pub fn wide(&self, index: usize, format: Format) -> Float<'g> {
        self.cast(self.float(index), format, None)
    }

    /// The same, in the format that its own arithmetic is done in.
    pub fn widened(&self, index: usize) -> Float<'g> {
        self.wide(index, self.float(index).format().working())
    }

    /// x in another format, with one rounding.
    pub fn cast(&self, x: Float<'g>, to: Format, rounding: Option<Rounding>) -> Float<'g> {
        let wide = || widen(x, x.format().working_with(to));
        match (x.format(), to) {
            (from, _) if from == to => x,
            (Format::E8M0, _) if to.bits() >= 16 => scale::decode(x, to),
            (Format::E8M0, _) => self.cast(scale::decode(x, Format::F32), to, rounding),
            (_, Format::E8M0) => scale::encode(
                wide(),
                rounding.unwrap_or(self.request.scale_rounding),
                self.request.scale_overflow,
            ),
            _ => narrow(wide(), to, rounding.unwrap_or(Rounding::ToNearestEven)),
        }
    }

    /// The request's sequence.
    pub fn sequence(&self) -> Sequence<Value<'g>> {
        let (request, own) = (&self.request, self.request.operation.description().sequence);
        let is_narrow =
            request.result.format().is_some_and(|format| format.bits() <= 16 && format != Format::E8M0);
        let has_tiers = request.operation.description().usual_tier.is_some();
        if !(has_tiers && is_narrow && request.accuracy == Accuracy::Correct) || request.form == Form::General
        {
            return own(self);
        }
        self.through_single(|| own(self).value)
    }

    /// A correctly rounded result of 16 bits or fewer, from the `fast` f32 sequence, as most GPUs are slow in f64.
    /// That has 13 bits or more to spare, so it rounds as the true value does unless it is next to a midpoint.
    fn through_single(&self, in_double: impl FnOnce() -> Value<'g>) -> Sequence<Value<'g>> {
        let operands = self.request.arguments.iter().filter_map(|argument| argument.ty.format());
        let single = Request {
            result: Type::Float(Format::F32),
            accuracy: Accuracy::Fast,
            denormals: operands.map(|format| (format, self.request.denormals.of(format))).collect(),
            ..self.request.clone()
        };
        let single = Self { destination: self.request.result, ..Self::new(single, self.builder) };
        let Sequence { value, claim, .. } = (self.request.operation.description().sequence)(&single);
        // Aligning a subnormal adds half a step.
        let steps = (if let Claim::Below(ulp) = claim { ulp } else { FAST_ULP } + 0.5) as i64;
        let is_close = rounding_test::is_near_midpoint(Float(value), steps, self.format(), true);
        let rounded = self.finish(Sequence::rounded(Float(value), "f32 and a rounding test"));
        rounded.map(|value| self.builder.redo("near_midpoint", is_close, value, in_double))
    }

    /// The sequence that `plain` builds. But where that needs f64 for a correct f32, and f64 is slow, it is only the
    /// rare region of what `close` builds in two f32 words, if that builds anything.
    pub fn closely_or(
        &self,
        close: impl FnOnce(&dyn Fn() -> Float<'g>) -> Option<Float<'g>>,
        plain: impl Fn() -> Sequence<Value<'g>>,
    ) -> Sequence<Value<'g>> {
        let is_worth_it = self.builder.primitives.has_slow_doubles && self.builder.form == Form::Tuned;
        let is_wanted = is_worth_it && self.format() == Format::F32 && self.rounds_correctly();
        match is_wanted.then(|| close(&|| Float(plain().value))).flatten() {
            Some(value) => Sequence::rounded(value.0, rounding_test::CLOSE_SEQUENCE),
            None => plain(),
        }
    }

    /// An estimate of a power, at the tier that is asked for. `log2` gives the logarithm of its true magnitude.
    pub fn at_tier(
        &self,
        estimate: Sequence<Float<'g>>,
        log2: impl FnOnce() -> Double<'g>,
    ) -> Sequence<Float<'g>> {
        if !self.rounds_correctly() || estimate.claim == Claim::Rounded {
            return estimate;
        }
        Sequence::rounded(
            rounding_test::settle(estimate.value, self.format(), true, log2),
            rounding_test::SEQUENCE,
        )
    }

    /// A value in the result's format, rounded to nearest.
    pub fn nearest(&self, value: Float<'g>) -> Float<'g> {
        self.cast(value, self.format(), Some(Rounding::ToNearestEven))
    }

    /// The result: rounded to nearest unless it has its format already, and under its denormal mode.
    pub fn finish(&self, sequence: Sequence<Float<'g>>) -> Sequence<Value<'g>> {
        sequence.map(|value| flush(self.nearest(value), self.request.denormals.of(self.format()).output).0)
    }
}
