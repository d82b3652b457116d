//! How a GPU picks out its worst results, for MPFR to judge: a function that estimates an error, and the inputs.
//!
//! A power, a logarithm or a root is compared with libdevice's in f64, which shares no code with truepow. Any other operation is exact,
//! and is compared with the portable target's bits.

use super::{
    Contender,
    kernels::{self, bitcast, bits_of, cast},
};
use crate::verify::{Formula, Judge};
use truepow::{
    Family, Format, Options, TargetChoice,
    cases::Case,
    graph::{Type, pack},
    plan::Argument,
};
use truepow_runtime::bundle::{Batch, Walk};

/// The error of a result with the wrong sign, or the wrong bits, or that is NaN where the other is not.
pub const WRONG: f32 = 1e9;
/// The documented 2 ulp of libdevice's f64 functions are counted from the rounded result.
const REFERENCE_ERROR: f32 = 2.5;
/// The sampler's rows, beside its landmarks. They travel in the bundle, and the GPU makes many neighbours of each.
const SEEDS: usize = 4096;
const NEIGHBOURS: u64 = 1 << 27;
/// The fractions of two irrational numbers, whose multiples spread evenly over the square.
const STRIDES: [u64; 2] = [0x9e37_79b9_7f4a_7c15, 0x6a09_e667_f3bc_c909];
const DOUBLE: Type = Type::Float(Format::F64);

/// A function `@filter`, of a case's inputs and then a result, that gives the error in ulp.
pub struct Filter {
    /// Its MLIR.
    pub module: String,
    /// How to compile it.
    pub options: Options,
    /// What it compares with.
    pub reference: &'static str,
    judge: Judge,
}

impl Filter {
    /// The filter of a case.
    pub fn new(case: &Case) -> anyhow::Result<Self> {
        let (ty, judge) = (case.result, Judge::new(case, &Options::default())?);
        let header = kernels::opening(case, 1).replace("@apply", "@filter");
        let header = header.replace(&format!(") -> {ty}"), &format!(", %result: {ty}) -> f32"));
        let function = |body: String| {
            format!("{header}%wrong = arith.constant {WRONG:.1} : f32\n{body}\nreturn %error : f32\n}}\n")
        };
        Ok(match ty.format().filter(|format| case.has_tiers() && format.bits() >= 16) {
            Some(format) => Self {
                module: function(true_value(case, &judge) + &distance(format)),
                options: Options { ops: Some(vec![Family::None]), ..Options::default() },
                reference: "libdevice in f64",
                judge,
            },
            None => Self {
                module: function(same_bits(case)) + &kernels::internal(&case.function(1), "apply"),
                options: Options { target: TargetChoice::Portable, ..Options::default() },
                reference: "the portable target",
                judge,
            },
        })
    }

    /// An estimate above this breaks the contract. A power in 8 bits or fewer has no reference here that could tell.
    pub fn limit(case: &Case, contender: Contender) -> Option<f32> {
        let options = Options { accuracy: Some(contender.accuracy()?), ..Options::default() };
        match Judge::new(case, &options).ok()?.limit() {
            None => Some(0.0),
            Some(_) if case.result.bits() < 16 => None,
            Some(limit) => Some(limit as f32 + if case.result == DOUBLE { REFERENCE_ERROR } else { 0.0 }),
        }
    }

    /// The inputs, and whether they are all that there are. `keep` stores the seeds of an operand, and names them.
    pub fn sweeps(&self, case: &Case, mut keep: impl FnMut(usize, Vec<u8>) -> String) -> (Vec<Batch>, bool) {
        let (inputs, bits) = (case.inputs(), case.input_bits());
        // A batch fills whole vectors.
        if bits <= 32 {
            let walk = |(ty, shift): (&Type, u32)| Walk { seeds: None, stride: 1, shift, mask: ty.mask() };
            let walks = inputs.iter().zip([0, inputs[0].bits()]).map(walk).collect();
            return (vec![Batch { count: 1 << bits.max(3), walks }], true);
        }
        let columns = self.judge.oracle.samples(case.result, SEEDS, 0);
        let files: Vec<_> =
            (0..inputs.len()).map(|k| keep(k, pack(&columns[k], inputs[k].bytes()))).collect();
        let batch = |count, eighths: u32| {
            let walk = |k: usize| Walk {
                seeds: Some(files[k].clone()),
                stride: STRIDES[k],
                shift: 64 - inputs[k].bits(),
                mask: inputs[k].mask().checked_shr(inputs[k].bits() * (8 - eighths) / 8).unwrap_or(0),
            };
            Batch { count, walks: (0..inputs.len()).map(walk).collect() }
        };
        // The seeds as they are, and then with ever more of their low bits changed.
        let seeds = batch(columns[0].len().next_multiple_of(8) as u64, 0);
        ([seeds].into_iter().chain([2, 4, 6, 8].map(|eighths| batch(NEIGHBOURS, eighths))).collect(), false)
    }
}

/// Lines that give `%true`.
fn true_value(case: &Case, judge: &Judge) -> String {
    let widen =
        |(name, argument): (&str, &Argument)| cast(&format!("{name}_wide"), name, argument.ty, DOUBLE, 1);
    let widened: String = ["%x", "%y"].into_iter().zip(&case.arguments).map(widen).collect();
    let exponent = case.arguments[case.arguments.len() - 1].ty;
    let power = match (judge.oracle.formula, judge.oracle.operands[0].constant) {
        (Formula::Exponential | Formula::Logarithm | Formula::Root, _) => {
            format!("%true = math.{} %x_wide : f64\n", case.operation.description().functions[0])
        }
        (_, Some(base)) if case.arguments.len() == 1 => {
            format!("%base = arith.constant {base:#x} : f64\n%true = math.powf %base, %x_wide : f64\n")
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

/// Lines that give `%error`, from `%true` and `%result`: the steps from code to code, as the judge counts them.
///
/// The bits of an f64 count its own steps, and adding the least normal number gives a subnormal those of its
/// binade. Infinity is the code after the largest.
fn distance(format: Format) -> String {
    let spare = i64::from(Format::F64.fraction_bits() - format.fraction_bits());
    let [top, least_normal, step] = [format.max_exponent() + 1, format.min_exponent(), -spare]
        .map(|exponent| Format::F64.power_of_two(exponent));
    let describe = |name: &str| {
        format!(
            "{name}_abs = math.absf {name} : f64
             {name}_size = arith.minnumf {name}_abs, %top : f64
             {name}_is_tiny = arith.cmpf olt, {name}_size, %least_normal : f64
             {name}_lifted = arith.addf {name}_size, %least_normal : f64
             {name}_lifted_bits = arith.bitcast {name}_lifted : f64 to i64
             {name}_if_tiny = arith.subi {name}_lifted_bits, %binade : i64
             {name}_if_not = arith.bitcast {name}_size : f64 to i64
             {name}_place = arith.select {name}_is_tiny, {name}_if_tiny, {name}_if_not : i64
             {name}_bits = arith.bitcast {name} : f64 to i64
             {name}_is_nan = arith.cmpf uno, {name}, {name} : f64\n"
        )
    };
    format!(
        "%top = arith.constant {top:#x} : f64
         %least_normal = arith.constant {least_normal:#x} : f64
         %step = arith.constant {step:#x} : f64
         %binade = arith.constant {} : i64
         %zero = arith.constant 0 : i64
         %right = arith.constant 0.0 : f32
         {}{}{}
         %gap = arith.subi %got_place, %true_place : i64
         %fine_steps = arith.sitofp %gap : i64 to f64
         %signed_ulp = arith.mulf %fine_steps, %step : f64
         %ulp = math.absf %signed_ulp : f64
         %rounded = arith.truncf %ulp : f64 to f32
         %capped = arith.minnumf %rounded, %wrong : f32
         %signs = arith.xori %got_bits, %true_bits : i64
         %signs_differ = arith.cmpi slt, %signs, %zero : i64
         %is_wrong = arith.ori %signs_differ, %got_is_nan : i1
         %of_number = arith.select %is_wrong, %wrong, %capped : f32
         %of_nan = arith.select %got_is_nan, %right, %wrong : f32
         %error = arith.select %true_is_nan, %of_nan, %of_number : f32",
        1u64 << Format::F64.fraction_bits(),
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

#[cfg(test)]
mod tests {
    use super::*;
    use truepow::{Source, elementwise::HostFunction, literal::parse};

    /// The filter's estimates on the CPU, where the C library stands in for libdevice. A row ends with the result.
    fn errors(name: &str, rows: &[&str]) -> Vec<f32> {
        let filter = Filter::new(&name.parse().unwrap()).unwrap();
        let source = Source::new(name, filter.module).unwrap();
        // SAFETY: a filter is arithmetic.
        let function = unsafe { HostFunction::compile(&source, "filter", &filter.options) }.unwrap();
        let column =
            |(k, &ty)| rows.iter().map(|row| parse(row.split(' ').nth(k).unwrap(), ty).unwrap()).collect();
        let columns: Vec<Vec<_>> = function.signature().operands.iter().enumerate().map(column).collect();
        let errors = function.call(&columns.iter().map(Vec::as_slice).collect::<Vec<_>>());
        errors.into_iter().map(|bits| f32::from_bits(bits as u32)).collect()
    }

    #[test]
    fn the_filter_measures_in_ulp_and_knows_special_values() {
        let wrong = WRONG;
        let exp2 = [
            "-149 0x1p-149",
            "-149 0",
            "-150 0",
            "3 0x1.000004p3",
            "200 inf",
            "128 0x1.fffffep127",
            "1 inf",
            "-inf -0",
        ];
        assert_eq!(errors("f32:exp2", &exp2), [0.0, 1.0, 0.5, 2.0, 0.0, 1.0, wrong, wrong]);
        let pow = ["-2 0.5 nan", "-2 0.5 1", "2 2 nan", "-2 3 -8", "-2 3 8", "3 1 0x1.7fcp1"];
        assert_eq!(errors("f16:pow", &pow), [0.0, wrong, wrong, 0.0, wrong, 1.0]);
        assert_eq!(errors("f64:x^2", &["3 0x1.2000000000001p3", "1e200 inf", "0x1p-537 0"]), [1.0, 0.0, 1.0]);
        assert_eq!(
            errors("f32:powi-i64", &["-1 9007199254740993 -1", "-1 9007199254740993 1"]),
            [0.0, wrong]
        );
        assert_eq!(errors("bf16:10^x", &["2 100", "2 101"]), [0.0, 2.0]);
        assert_eq!(errors("f32:ldexp", &["1 -149 0x1p-149", "1 -149 0", "nan 1 -nan"]), [0.0, wrong, 0.0]);

        assert_eq!(
            errors("f32:exp2", &["3 0x1.fffffep2", "-126 0x1.fffffcp-127"]),
            [1.0, 1.0],
            "below a power of two"
        );

        let limit = |name: &str, subject| Filter::limit(&name.parse().unwrap(), subject);
        assert!(limit("f32:pow", Contender::Faithful).is_some_and(|limit| 0.9999 < limit && limit < 1.0));
        assert_eq!(limit("f16:pow", Contender::Fast), limit("f16:pow", Contender::Faithful));
        assert_eq!(
            [Contender::Fast, Contender::Correct, Contender::Libdevice]
                .map(|subject| limit("f32:exp2", subject)),
            [Some(2.5), Some(0.5), None]
        );
    }
}
