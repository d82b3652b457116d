//! Sequences keep their bits under each liberty that a host may take: fusing, flushing, inlining and vectorising.
//!
//! Stock tools lower the pass's output, at `-O3` and with `-fp-contract=fast`. The interpreter, which
//! rounds every step, says what is right.
#![cfg(target_arch = "x86_64")]

mod common;

use assert_cmd::{Command, cargo::cargo_bin_cmd};
use rand::{Rng, SeedableRng, rngs::StdRng};
use rayon::prelude::*;
use std::ffi::c_void;
use truepow::{
    Format, Options,
    cases::Case,
    graph::{Form, Machine, Type, pack, unpack},
    literal::{show_bits, value_of},
    plan::convert,
    targets::Target,
};

const ROWS: usize = 4096;
const OPERATIONS: &str = "exp2 exp10 pow powi-i32 0.5^x x^2 x^3 x^-1 x^0.5 x^-1.5 x^2.2";
const CALL: &str = "#include <xmmintrin.h>
    void call(void (*kernel)(void *, void *, void *, void *), int flushes, void **arrays) {
      unsigned before = _mm_getcsr();
      _mm_setcsr(flushes ? before | 0x8040 : before);
      kernel(arrays[0], arrays[1], arrays[2], arrays[3]);
      _mm_setcsr(before);
    }";

/// What stands around the op.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Neighbours {
    /// Loads and a store.
    Memory,
    /// Each float operand is a product, and the result goes into a sum.
    Arithmetic,
    /// The same, but the first of two operands turns out to be this constant once the op is inlined.
    Constant(f64),
}

/// A loop over arrays of results, of two operands, and of the numbers that the neighbours multiply by and add.
struct Kernel {
    case: Case,
    neighbours: Neighbours,
}

impl Kernel {
    fn all(operations: &str) -> Vec<Self> {
        let names = ["f32", "f64"]
            .into_iter()
            .flat_map(|ty| operations.split(' ').map(move |name| format!("{ty}:{name}")));
        let kernels = names.flat_map(|name| {
            let constants =
                [2.0, 0.5].map(Neighbours::Constant).into_iter().filter(|_| name.ends_with(":pow"));
            let all: Vec<_> =
                [Neighbours::Memory, Neighbours::Arithmetic].into_iter().chain(constants).collect();
            all.into_iter().map(move |neighbours| Self { case: name.parse().unwrap(), neighbours })
        });
        kernels.collect()
    }

    fn format(&self) -> Format {
        self.case.result.format().unwrap()
    }

    fn bits(&self, value: f64) -> u64 {
        convert(value.to_bits(), Format::F64, self.format())
    }

    fn text(&self, index: usize, lanes: usize) -> String {
        let shaped = |ty: Type| if lanes == 1 { ty.to_string() } else { format!("vector<{lanes}x{ty}>") };
        let address = |array, ty: Type| {
            format!("%{array}_at = llvm.getelementptr %{array}s[%i] : (!llvm.ptr, i64) -> !llvm.ptr, {ty}\n")
        };
        let load = |array, ty| {
            let at = address(array, ty);
            format!("{at}%{array} = llvm.load %{array}_at {{alignment = 1}} : !llvm.ptr -> {}\n", shaped(ty))
        };
        let (result, inputs) = (shaped(self.case.result), self.case.inputs());
        let (mut body, mut operands) = (load("c", self.case.result), Vec::new());
        for (array, &ty) in ["x", "y"].into_iter().zip(&inputs) {
            body += &load(array, ty);
            body += &match self.neighbours {
                Neighbours::Constant(value) if array == "x" => {
                    let bits = show_bits(self.bits(value), ty);
                    let bits = if lanes == 1 { bits } else { format!("dense<{bits}>") };
                    format!("%x_in = arith.constant {bits} : {result}\n")
                }
                _ if self.neighbours == Neighbours::Memory || ty.format().is_none() => {
                    format!("%{array}_in = arith.bitcast %{array} : {0} to {0}\n", shaped(ty))
                }
                _ => format!("%{array}_in = arith.mulf %{array}, %c : {result}\n"),
            };
            operands.push(format!("%{array}_in"));
        }
        let (operands, types) =
            (operands.join(", "), inputs.into_iter().map(shaped).collect::<Vec<_>>().join(", "));
        let stored = if self.neighbours == Neighbours::Memory { "%power" } else { "%sum" };
        format!(
            "{}func.func @kernel{index}(%rs: !llvm.ptr {{llvm.noalias}}, %xs: !llvm.ptr, %ys: !llvm.ptr, %cs: !llvm.ptr) {{
               %start = arith.constant 0 : i64
               %end = arith.constant {ROWS} : i64
               %step = arith.constant {lanes} : i64
               scf.for %i = %start to %end step %step : i64 {{
                 {body}%power = func.call @apply{index}({operands}) : ({types}) -> {result}
                 %sum = arith.addf %power, %c : {result}
                 {}llvm.store {stored}, %r_at {{alignment = 1}} : {result}, !llvm.ptr
               }}
               return
             }}\n",
            self.case.function(lanes).replace("@apply", &format!("private @apply{index}")),
            address("r", self.case.result),
        )
    }

    /// The two operands and c. Alone, the op gets any bits too.
    fn columns(&self, rng: &mut StdRng) -> Vec<Vec<u64>> {
        let (inputs, is_alone) = (self.case.inputs(), self.neighbours == Neighbours::Memory);
        let mut column = |ty: Type, [low, high]: [f64; 2]| {
            let mut value = || match ty {
                _ if is_alone && rng.random_ratio(1, 3) => rng.random::<u64>() & ty.mask(),
                Type::Int(_) => rng.random_range(-60..60i64) as u64 & ty.mask(),
                Type::Float(_) => self.bits(rng.random_range(low..high)),
            };
            (0..ROWS).map(|_| value()).collect()
        };
        let is_exponent = self.case.name.contains("exp") || self.case.name.ends_with("^x");
        let reach = if is_alone { -self.format().least_exponent() as f64 } else { 30.0 };
        let first = if is_exponent { [-reach, reach] } else { [0.25, 3.0] };
        let second = *inputs.last().unwrap();
        vec![column(inputs[0], first), column(second, [-reach, reach]), column(self.case.result, [0.5, 1.0])]
    }

    fn expected(&self, options: &Options, form: Form, machine: Machine, columns: &[Vec<u64>]) -> Vec<u64> {
        // f64 has room to round a sum or a product of two f32 twice.
        let with_c = |column: &[u64], combine: fn(f64, f64) -> f64| -> Vec<u64> {
            let value = |bits| value_of(bits, self.format());
            column.iter().zip(&columns[2]).map(|(&a, &c)| self.bits(combine(value(a), value(c)))).collect()
        };
        let operand = |(index, ty): (usize, Type)| match self.neighbours {
            Neighbours::Constant(value) if index == 0 => vec![self.bits(value); ROWS],
            _ if self.neighbours == Neighbours::Memory || ty.format().is_none() => columns[index].clone(),
            _ => with_c(&columns[index], |a, c| a * c),
        };
        let operands: Vec<_> = self.case.inputs().into_iter().enumerate().map(operand).collect();
        let operands: Vec<_> = operands.iter().map(Vec::as_slice).collect();
        let powers = common::interpret(&self.case, options, Target::Portable, form, machine, &operands);
        if self.neighbours == Neighbours::Memory { powers } else { with_c(&powers, |a, c| a + c) }
    }
}

fn filter(command: &mut Command, input: Vec<u8>) -> Vec<u8> {
    command.write_stdin(input).assert().success().get_output().stdout.clone()
}

fn tool(line: &str, input: Vec<u8>) -> Vec<u8> {
    let mut words = line.split(' ');
    filter(Command::new(words.next().unwrap()).args(words), input)
}

/// Runs the kernels after a pipeline in which the sequences get this form.
fn check(operations: &str, options: &str, pipeline: &str, form: Form, lanes: usize) {
    let kernels = Kernel::all(operations);
    let module: String =
        kernels.iter().enumerate().map(|(index, kernel)| kernel.text(index, lanes)).collect();
    let pipeline = format!("--pass-pipeline=builtin.module({})", pipeline.replace("OPTIONS", options));
    let rewritten = filter(cargo_bin_cmd!("truepow-opt").arg(pipeline), module.into());
    let object = [
        "mlir-opt-22 --convert-scf-to-cf --convert-to-llvm --reconcile-unrealized-casts",
        "mlir-translate-22 --mlir-to-llvmir",
        "opt-22 -O3 -mtriple=x86_64 -mcpu=haswell -inline-threshold=100000",
        "llc-22 -O3 -mcpu=haswell -fp-contract=fast -relocation-model=pic -filetype=obj",
    ];
    let folder = tempfile::tempdir().unwrap();
    let [object_file, library] = ["a.o", "a.so"].map(|name| folder.path().join(name));
    std::fs::write(&object_file, object.into_iter().fold(rewritten, |input, line| tool(line, input)))
        .unwrap();
    let mut link = Command::new("gcc");
    filter(link.arg(object_file).args(["-shared", "-fPIC", "-xc", "-", "-o"]).arg(&library), CALL.into());

    // SAFETY: the library was just built, and has no initialisers.
    let library = unsafe { libloading::Library::new(library) }.unwrap();
    let (mut rng, options) = (StdRng::seed_from_u64(3), options.parse().unwrap());
    for (index, kernel @ Kernel { case, neighbours }) in kernels.iter().enumerate() {
        let (columns, size) = (kernel.columns(&mut rng), case.result.bytes());
        let types = [case.inputs()[0], *case.inputs().last().unwrap(), case.result];
        let mut arrays = vec![vec![0; ROWS * size]];
        arrays.extend(columns.iter().zip(types).map(|(column, ty)| pack(column, ty.bytes())));
        for flushes in [false, true] {
            let pointers: Vec<_> = arrays.iter_mut().map(|array| array.as_mut_ptr()).collect();
            // SAFETY: the functions have these types, and each array has `ROWS` values.
            unsafe {
                let call = library.get::<extern "C" fn(*mut c_void, i32, *const *mut u8)>("call").unwrap();
                let kernel = library.get::<*mut c_void>(format!("kernel{index}").as_str()).unwrap();
                call(*kernel, flushes.into(), pointers.as_ptr());
            }
            let expected =
                kernel.expected(&options, form, Machine { flushes, ..Machine::default() }, &columns);
            for (row, (got, expected)) in unpack(&arrays[0], size).into_iter().zip(expected).enumerate() {
                let place = (
                    &case.name,
                    neighbours,
                    flushes,
                    columns.iter().map(|column| column[row]).collect::<Vec<_>>(),
                );
                assert!(
                    common::same(got, expected, case),
                    "{options}, {form:?}, {place:x?}: {got:#x}, not {expected:#x}"
                );
            }
        }
    }
}

#[test]
fn the_tuned_form_on_scalars_and_vectors() {
    let tiers = ["accuracy=fast", "accuracy=faithful", "accuracy=correct"];
    tiers.par_iter().for_each(|options| check(OPERATIONS, options, "truepow{OPTIONS}", Form::Tuned, 1));
    tiers.par_iter().for_each(|options| check(OPERATIONS, options, "truepow{OPTIONS}", Form::TableFree, 8));
}

/// LLVM vectorises these loops.
#[test]
fn the_general_form() {
    let tiers = ["accuracy=fast", "accuracy=faithful", "accuracy=correct"];
    tiers
        .par_iter()
        .for_each(|options| check(OPERATIONS, options, "func.func(truepow{OPTIONS})", Form::General, 1));
}

/// `math-expand-ops` would split any fma that is left, and the back end then fuses what it can.
#[test]
fn with_no_fma_the_bits_are_those_of_the_general_form() {
    let runs = [("exp2 pow x^2 x^-1.5", "fma=false"), ("exp10 powi-i32", "fma=false accuracy=correct")];
    runs.par_iter().for_each(|(operations, options)| {
        check(operations, options, "truepow{OPTIONS},math-expand-ops", Form::General, 1)
    });
}

/// LLVM moves a comparison or a `fabs` of a widened f16 before the widening, where NVPTX would flush a subnormal.
#[test]
fn a_widened_f16_meets_no_flushing_instruction_of_its_own_type() {
    let module = r#"func.func @f(%a: f16, %b: f16, %n: i32) -> f32
        attributes {passthrough = [["denormal-fp-math-f32", "preserve-sign,preserve-sign"]]} {
      %x = arith.extf %a : f16 to f32
      %y = arith.extf %b : f16 to f32
      %half = arith.constant 0.5 : f32
      %root = math.powf %x, %half : f32
      %power = math.fpowi %y, %n : f32, i32
      %r = math.powf %root, %power : f32
      return %r : f32
    }"#;
    let rewritten = filter(
        cargo_bin_cmd!("truepow-opt").arg("--pass-pipeline=builtin.module(func.func(truepow))"),
        module.into(),
    );
    let code = filter(cargo_bin_cmd!("truepow").arg("compile"), rewritten);
    let ptx = String::from_utf8(code).unwrap();
    assert!(ptx.contains("cvt.ftz.f32.f16") && !ptx.contains("abs.ftz.f16"), "{ptx}");
}

/// ptxas too fuses a product and a sum, unless one of them names its rounding.
#[test]
fn on_nvptx_nothing_is_fused_or_left_for_ptxas_to_fuse() {
    let kernels = Kernel::all(OPERATIONS);
    let module: String = kernels.iter().enumerate().map(|(index, kernel)| kernel.text(index, 1)).collect();
    ["fast", "faithful", "correct"].par_iter().for_each(|tier| {
        let arguments = ["compile", "--emit", "llvm", "--accuracy", tier];
        let code = filter(cargo_bin_cmd!("truepow").args(arguments), module.clone().into());
        let [apart, fused] = ["off", "fast"].map(|fusion| {
            String::from_utf8(tool(&format!("llc-22 -mcpu=sm_90 -fp-contract={fusion}"), code.clone()))
                .unwrap()
        });
        assert_eq!(fused.matches("fma.").count(), apart.matches("fma.").count(), "{tier}");
        for function in fused.split(".func") {
            let registers = |opcode: &'static str| {
                let lines = function.lines().filter_map(move |line| line.trim().strip_prefix(opcode));
                lines.map(|line| {
                    line.split([' ', '\t', ',', ';']).filter(|word| word.starts_with('%')).collect::<Vec<_>>()
                })
            };
            let products: Vec<_> = registers("mul.f").map(|registers| registers[0]).collect();
            for sum in registers("add.f").chain(registers("sub.f")) {
                assert!(sum[1..].iter().all(|term| !products.contains(term)), "{tier}: {function}");
            }
        }
        assert!(fused.contains("mul.f32") && fused.contains("add.f32"), "the callers' own name no rounding");
    });
}
