//! How a GPU judges its own results: a function that gives a result's error, and the inputs to sweep.
//!
//! A power is compared with libdevice's in f64, which shares no code with truepow. The error is rounded
//! to f32, which hides that reference's own error from a result of 32 bits or fewer. Any other operation
//! is exact, and must give the bits of the portable target, which `truepow verify` checks on the CPU.

use super::{
    Subject,
    kernels::{self, bitcast, bits_of, cast},
    subject::is_inexact,
};
use crate::{Accuracy, Family, Format, Options, TargetChoice, cases::Case, graph::Type, plan::Operation};
use truepow_runtime::bundle::{Sweep, Walk};

/// The error of a result with the wrong sign, or the wrong bits, or that is NaN where the other is not.
pub const WRONG: f32 = 1e9;
/// The documented 2 ulp of libdevice's f64 functions are counted from the rounded result.
const REFERENCE_ERROR: f32 = 2.5;
const SAMPLES: u64 = 1 << 27;
const DOUBLE: Type = Type::Float(Format::F64);

/// A function `@judge`, of a case's inputs and then a result, that gives the error in ulp.
pub struct Judge {
    /// Its MLIR.
    pub module: String,
    /// How to compile it.
    pub options: Options,
    /// What it compares with.
    pub reference: &'static str,
}

impl Judge {
    /// The judge of a case.
    pub fn new(case: &Case) -> Self {
        let ty = case.result;
        let header = kernels::opening(case, 1).replace("@apply", "@judge");
        let header = header.replace(&format!(") -> {ty}"), &format!(", %result: {ty}) -> f32"));
        let function = |body: String| {
            format!("{header}%wrong = arith.constant {WRONG:.1} : f32\n{body}\nreturn %error : f32\n}}\n")
        };
        match ty.format().filter(|format| is_inexact(case) && format.bits() >= 16) {
            Some(format) => Self {
                module: function(true_value(case) + &distance(format)),
                options: Options { ops: Some(vec![Family::None]), ..Options::default() },
                reference: "libdevice in f64",
            },
            None => Self {
                module: function(same_bits(case)) + &kernels::internal(&case.function(1), "apply"),
                options: Options { target: TargetChoice::Portable, ..Options::default() },
                reference: "the portable target",
            },
        }
    }

    /// The greatest error that the contract allows. A power in 8 bits or fewer has no reference here that could set one.
    pub fn limit(case: &Case, subject: Subject) -> Option<f32> {
        let limit = match subject.accuracy()? {
            _ if !is_inexact(case) => return Some(0.0),
            _ if case.result.bits() < 16 => return None,
            Accuracy::Fast if case.operation == Operation::Exp2 => 2.5,
            Accuracy::Fast => 4.0,
            Accuracy::Faithful => 1f32.next_down(),
            Accuracy::Correct => 0.5,
        };
        Some(if case.result == DOUBLE { limit + REFERENCE_ERROR } else { limit })
    }
}

/// Lines that give `%true`.
fn true_value(case: &Case) -> String {
    let widen = |(name, argument): (&str, &crate::plan::Argument)| {
        cast(&format!("{name}_wide"), name, argument.ty, DOUBLE, 1)
    };
    let widened: String = ["%x", "%y"].into_iter().zip(&case.arguments).map(widen).collect();
    let exponent = case.arguments[case.arguments.len() - 1].ty;
    let power = match case.operation {
        Operation::Exp2 => "%true = math.exp2 %x_wide : f64\n".into(),
        Operation::Exp => "%true = math.exp %x_wide : f64\n".into(),
        Operation::Exp10 => {
            "%ten = arith.constant 10.0 : f64\n%true = math.powf %ten, %x_wide : f64\n".into()
        }
        _ if exponent.format().is_some() => "%true = math.powf %x_wide, %y_wide : f64\n".into(),
        // An f64 cannot hold the parity of every integer.
        _ => format!(
            "{}%base = math.absf %x_wide : f64
             %unsigned = math.powf %base, %y_wide : f64
             %signed = math.copysign %unsigned, %x_wide : f64
             %true = arith.select %odd, %signed, %unsigned : f64\n",
            cast("%odd", "%y", exponent, Type::Int(1), 1)
        ),
    };
    widened + &power
}

/// Lines that give `%error`, from `%true` and `%result`. Infinity counts as the number after the largest.
fn distance(format: Format) -> String {
    let power = |exponent: i64| {
        format!("{:#x} : f64", Format::F64.power_of_two(exponent).min(Format::F64.max_finite()))
    };
    let [top, lowest, highest, steps] = [
        format.max_exponent() + 1,
        format.min_exponent(),
        format.max_exponent(),
        format.fraction_bits().into(),
    ]
    .map(power);
    let describe = |name: &str| {
        format!(
            "{name}_abs = math.absf {name} : f64
             {name}_size = arith.minnumf {name}_abs, %top : f64
             {name}_bits = arith.bitcast {name} : f64 to i64
             {name}_is_nan = arith.cmpf uno, {name}, {name} : f64\n"
        )
    };
    format!(
        "%top = arith.constant {top}
         %lowest = arith.constant {lowest}
         %highest = arith.constant {highest}
         %steps = arith.constant {steps}
         %exponent_mask = arith.constant {} : i64
         %zero = arith.constant 0 : i64
         %right = arith.constant 0.0 : f32
         {}{}{}
         %exponent = arith.andi %true_bits, %exponent_mask : i64
         %floor = arith.bitcast %exponent : i64 to f64
         %raised = arith.maxnumf %floor, %lowest : f64
         %binade = arith.minnumf %raised, %highest : f64
         %gap = arith.subf %got_size, %true_size : f64
         %share = arith.divf %gap, %binade : f64
         %signed_ulp = arith.mulf %share, %steps : f64
         %ulp = math.absf %signed_ulp : f64
         %rounded = arith.truncf %ulp : f64 to f32
         %capped = arith.minnumf %rounded, %wrong : f32
         %signs = arith.xori %got_bits, %true_bits : i64
         %signs_differ = arith.cmpi slt, %signs, %zero : i64
         %is_wrong = arith.ori %signs_differ, %got_is_nan : i1
         %of_number = arith.select %is_wrong, %wrong, %capped : f32
         %of_nan = arith.select %got_is_nan, %right, %wrong : f32
         %error = arith.select %true_is_nan, %of_nan, %of_number : f32",
        Format::F64.exponent_mask(),
        cast("%got", "%result", Type::Float(format), DOUBLE, 1),
        describe("%got"),
        describe("%true"),
    )
}

/// Lines that give `%error`, from `@apply` and `%result`. One NaN is as good as another.
fn same_bits(case: &Case) -> String {
    let (ty, bits) = (case.result, bits_of(case.result));
    let names: Vec<_> = ["%x", "%y"]
        .into_iter()
        .zip(&case.arguments)
        .filter(|(_, argument)| argument.constant.is_none())
        .collect();
    let both_nan = match ty.format().filter(|format| format.bits() >= 16) {
        Some(_) => format!(
            "%true_is_nan = arith.cmpf uno, %true, %true : {ty}
             %got_is_nan = arith.cmpf uno, %result, %result : {ty}
             %both_nan = arith.andi %true_is_nan, %got_is_nan : i1"
        ),
        None => "%both_nan = arith.constant false".into(),
    };
    format!(
        "{}{}{}{both_nan}
         %equal = arith.cmpi eq, %true_bits, %got_bits : {bits}
         %agree = arith.ori %equal, %both_nan : i1
         %right = arith.constant 0.0 : f32
         %error = arith.select %agree, %right, %wrong : f32",
        kernels::call("%true", case, |k| names[k].0.to_owned()),
        bitcast("%true_bits", "%true", ty, bits, 1),
        bitcast("%got_bits", "%result", ty, bits, 1),
    )
}

/// The inputs to judge, and whether they are all that there are.
pub(super) fn sweeps(case: &Case) -> (Vec<Sweep>, bool) {
    let inputs = case.inputs();
    let bits: u32 = inputs.iter().map(|ty| ty.bits()).sum();
    if bits <= 32 {
        let walks = inputs.iter().zip([0, inputs[0].bits()]).map(|(ty, shift)| Walk {
            stride: 1,
            shift,
            mask: ty.mask(),
            base: 0,
        });
        // A sweep fills whole vectors.
        return (vec![Sweep { count: 1 << bits.max(3), walks: walks.collect() }], true);
    }
    let pairs = [
        [Span::Any, Span::Any],
        [Span::Any, Span::Small],
        [Span::Small, Span::Large],
        [Span::NearOne, Span::Huge],
    ];
    // The fractions of two irrational numbers, whose multiples spread evenly over the square.
    let strides = [0x9e37_79b9_7f4a_7c15, 0x6a09_e667_f3bc_c909];
    let sweep = |spans: [Span; 2]| {
        let spans = spans.into_iter().skip(2 - inputs.len());
        let walks = inputs.iter().zip(spans).zip(strides).map(|((&ty, span), stride)| span.walk(ty, stride));
        Sweep { count: SAMPLES, walks: walks.collect() }
    };
    (pairs.map(sweep).into(), false)
}

/// The sizes that a sampled operand takes.
#[derive(Clone, Copy)]
enum Span {
    Any,
    Small,
    Large,
    /// With half the fraction's bits in common with 1.
    NearOne,
    /// Enough to take such a base to overflow.
    Huge,
}

impl Span {
    fn walk(self, ty: Type, stride: u64) -> Walk {
        let around = |centre: u64, bits: u32| ((2 << bits) - 1, centre.wrapping_sub(1 << bits));
        let binades = |format: Format, lowest: i64, count: u64| {
            (format.sign_mask() | ((count << format.fraction_bits()) - 1), format.power_of_two(lowest))
        };
        let (mask, base) = match (self, ty) {
            (Self::Any, _) => (ty.mask(), 0),
            (_, _) if ty.bits() < 16 => (ty.mask(), 0),
            (Self::Small | Self::NearOne, Type::Int(_)) => around(0, 3),
            (Self::Large, Type::Int(_)) => around(0, 8),
            (Self::Huge, Type::Int(_)) => around(0, 20),
            (Self::Small, Type::Float(format)) => binades(format, -2, 4),
            (Self::Large, Type::Float(format)) => binades(format, -4, 16),
            (Self::NearOne, Type::Float(format)) => {
                around(format.power_of_two(0), format.fraction_bits() / 2)
            }
            (Self::Huge, Type::Float(format)) => binades(format, (format.fraction_bits() / 2 + 3).into(), 8),
        };
        Walk { stride, shift: 64 - ty.bits(), mask, base }
    }
}
