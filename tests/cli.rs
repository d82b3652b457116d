//! Both binaries, on ordinary input that is out of the way and on bad input.

use assert_cmd::{Command, cargo::cargo_bin};
use predicates::{prelude::*, str::contains};
use std::{fs, os::unix::fs::symlink, process::Stdio};

const EXAMPLE: &str = include_str!("../examples/powers.mlir");

fn truepow(arguments: &str) -> Command {
    let mut command = Command::new(cargo_bin!("truepow"));
    command.args(arguments.split(' '));
    command
}

fn opt(arguments: &str) -> Command {
    let mut command = Command::new(cargo_bin!("truepow-opt"));
    command.args(arguments.split(' '));
    command
}

/// The two commands that turn a module into text.
fn both() -> [Command; 2] {
    [truepow("compile"), opt("--truepow")]
}

fn output(command: &mut Command, input: impl Into<Vec<u8>>) -> Vec<u8> {
    command.write_stdin(input).assert().success().get_output().stdout.clone()
}

fn refuses(command: &mut Command, input: impl Into<Vec<u8>>, cause: &str) {
    command
        .write_stdin(input)
        .assert()
        .code(1)
        .stdout(predicate::function(|text: &str| text.trim().is_empty()))
        .stderr(contains(cause));
}

fn nested(depth: usize) -> String {
    let (open, close) = ("scf.if %c {\n".repeat(depth), "}\n".repeat(depth));
    format!("func.func @f(%c: i1, %x: f32) {{\n{open}%r = math.exp2 %x : f32\n{close}return }}")
}

#[test]
fn run_prints_operands_result_and_bits() {
    truepow("run examples/powers.mlir --entry power --device cpu -- 0x1.8p1,-INF,nan,+2 3")
        .assert()
        .success()
        .stderr(contains("the CPU"))
        .stdout(predicate::str::is_match(r"^3 +3 +27 +0x403b0{12}\n-inf +3 +-inf +0xfff0{13}\nnan +3 +nan +0x7ff80{12}\n2 +3 +8 +0x4020{13}\n$").unwrap());
}

#[test]
fn run_takes_narrow_types_and_other_math() {
    let text = "func.func @f(%x: f4E2M1FN, %n: index) -> bf16 {
      %wide = arith.extf %x : f4E2M1FN to bf16
      %power = math.ipowi %n, %n : index
      %integer = arith.index_cast %power : index to i32
      %single = arith.sitofp %integer : i32 to f32
      %log = math.log2 %single : f32
      %size = math.absf %log : f32
      %narrow = arith.truncf %size : f32 to bf16
      %r = arith.mulf %wide, %narrow : bf16
      return %r : bf16 }";
    assert_eq!(output(&mut truepow("run - --entry f --device cpu -- 1.5 4"), text), b"1.5  4  12  0x4140\n");
}

#[test]
fn literal_says_what_each_format_keeps() {
    let table = String::from_utf8(output(&mut truepow("literal -0x1p-149"), "")).unwrap();
    let rows: Vec<_> =
        table.lines().map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(
        rows[2..4],
        ["f32 -1.401298464324817e-45 0x80000001 exact subnormal 1", "bf16 -0 0x8000 inexact zero 0"]
    );
}

#[test]
fn every_way_of_saving_a_module_gives_the_same_output() {
    let utf16: Vec<_> = format!("\u{feff}{EXAMPLE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants = [
        EXAMPLE.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{EXAMPLE}").into_bytes(),
        [b"// caf\xe9 {{{\n", EXAMPLE.trim_end().as_bytes()].concat(),
        utf16,
        output(&mut opt("--emit-bytecode"), EXAMPLE),
        output(&mut opt("--mlir-print-op-generic"), EXAMPLE),
    ];
    for mut command in both() {
        let expected = output(&mut command, EXAMPLE);
        for variant in &variants {
            assert!(
                output(&mut command, variant.clone()) == expected,
                "{}",
                String::from_utf8_lossy(variant)
            );
        }
    }
}

#[test]
fn an_empty_module_is_no_error() {
    for text in ["", "module {}", "module { gpu.module @m {} }"] {
        both().iter_mut().for_each(|command| assert!(!output(command, text).is_empty()));
    }
}

#[test]
fn output_replaces_a_file_whole_or_not_at_all() {
    let folder = tempfile::tempdir().unwrap();
    let [input, file, link] = ["größe 1.mlir", "出力", "link"].map(|name| folder.path().join(name));
    symlink(&file, &link).unwrap();
    for mut command in both() {
        command.arg(&input).arg("-o").arg(&link);
        fs::write(&file, "precious").unwrap();
        fs::write(&input, "func.func @").unwrap();
        refuses(&mut command, "", "1.mlir:1:");
        assert_eq!(fs::read_to_string(&file).unwrap(), "precious");
        fs::write(&input, EXAMPLE).unwrap();
        command.assert().success();
        assert!(link.is_symlink() && fs::read_to_string(&file).unwrap().contains("two_to_the"));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    for (program, flag) in [(cargo_bin!("truepow"), "compile"), (cargo_bin!("truepow-opt"), "--truepow")] {
        let mut command = std::process::Command::new(program);
        let mut child = command
            .args([flag, "examples/mxfp8.mlir"])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        drop(child.stdout.take());
        let done = child.wait_with_output().unwrap();
        assert!(done.status.success() && done.stderr.is_empty(), "{done:?}");
    }
}

#[test]
fn broken_input_is_refused() {
    let bytecode = output(&mut opt("--emit-bytecode"), EXAMPLE);
    for mut command in both() {
        refuses(&mut command, "func.func @f(%x: f32) {\n%r = math.powf %x : f32", "<stdin>:2:");
        refuses(&mut command, "func.func @f() -> f32 { return }", "error: 'func.return' op has 0 operands");
        refuses(&mut command, "\0\u{1}ELF", "error");
        for length in (4..bytecode.len()).step_by(41) {
            refuses(&mut command, &bytecode[..length], "error");
        }
    }
}

#[test]
fn a_crowd_of_powers_shares_one_copy() {
    let steps: String =
        (0..300).map(|step| format!("%v{} = math.powf %v{step}, %y : f32\n", step + 1)).collect();
    let text = format!("func.func @f(%v0: f32, %y: f32) -> f32 {{ {steps} return %v300 : f32 }}");
    let rewritten = String::from_utf8(output(&mut opt("--truepow"), &*text)).unwrap();
    assert_eq!(rewritten.matches("llvm.call @__truepow_pow_f32(").count(), 300);
    assert!(
        output(&mut truepow("run - --entry f --device cpu -- -0x1p-127 -1"), &*text)
            .ends_with(b"0x80400000\n")
    );
    assert!(output(&mut truepow("compile --emit cubin"), text).starts_with(b"\x7fELF"));
}

#[test]
fn distinct_constants_share_one_function() {
    let step = |step: usize| {
        let exponent = 1.001 + step as f64 / 4096.0;
        format!(
            "%c{step} = arith.constant {exponent} : f32  %v{} = math.powf %v{step}, %c{step} : f32\n",
            step + 1
        )
    };
    let module = |count| {
        let steps: String = (0..count).map(step).collect();
        format!("func.func @f(%v0: f32) -> f32 {{ {steps} return %v{count} : f32 }}")
    };
    let rewritten = String::from_utf8(output(&mut opt("--truepow"), module(1000))).unwrap();
    assert!(rewritten.matches("llvm.func").count() <= 4 && rewritten.lines().count() < 4000);
    // Each call has its own exponent.
    let [first, second] = [1.001f32, (1.001f64 + 1.0 / 4096.0) as f32].map(f64::from);
    let printed =
        String::from_utf8(output(&mut truepow("run - --entry f --device cpu -- 1e20"), module(2))).unwrap();
    let power: f64 = printed.split_whitespace().nth(1).unwrap().parse().unwrap();
    assert!((power / 1e20f64.powf(first * second) - 1.0).abs() < 1e-6, "{printed}");
}

#[test]
fn modules_that_compile_together_share_their_functions_and_tables() {
    let module = |index| {
        format!(
            "gpu.module @m{index} {{ func.func @f{index}(%x: f32, %y: f32) -> f32 {{ %r = math.powf %x, %y : f32  return %r : f32 }} }}"
        )
    };
    let ptx =
        String::from_utf8(output(&mut truepow("compile"), (0..20).map(module).collect::<String>())).unwrap();
    assert_eq!([".visible .func", ".global .align"].map(|text| ptx.matches(text).count()), [20, 2]);
    assert!(!ptx.contains(".extern") && !ptx.contains("pow_edge_f32_1"));
}

#[test]
fn large_vectors_fit_and_endless_growth_is_refused() {
    let chain = |count: usize, ty: &str| {
        let steps: String =
            (0..count).map(|step| format!("%v{} = math.powf %v{step}, %v0 : {ty}\n", step + 1)).collect();
        format!("func.func @f(%v0: {ty}) -> {ty} {{ {steps} return %v{count} : {ty} }}")
    };
    output(&mut opt("--truepow=target=nvptx"), chain(100, "vector<64x64xf32>"));
    refuses(&mut opt("--truepow"), chain(28_000, "tensor<64xf32>"), "would exceed the limit");
}

#[test]
fn a_crash_of_the_function_is_a_message() {
    let division = |op| {
        format!("func.func @f(%x: i32, %y: i32) -> i32 {{ %r = arith.{op} %x, %y : i32  return %r : i32 }}")
    };
    for (op, operands) in [("divsi", "1 0"), ("remui", "7,1 2,0"), ("divsi", "-2147483648 -1")] {
        refuses(
            &mut truepow(&format!("run - --entry f --device cpu -- {operands}")),
            division(op),
            "divided an integer",
        );
    }
    let load = "func.func @f(%x: i64) -> i32 { %p = llvm.inttoptr %x : i64 to !llvm.ptr
                %r = llvm.load %p : !llvm.ptr -> i32  return %r : i32 }";
    refuses(&mut truepow("run - --entry f --device cpu -- 8"), load, "memory that is not its own");
    // The lanes that pad a vector must not divide by zero.
    let lanes = division("divsi").replace("i32", "vector<4xi32>");
    assert!(output(&mut truepow("run - --entry f --device cpu -- 6 3"), lanes).starts_with(b"6  3  2"));
}

#[test]
fn nesting_has_a_limit() {
    for mut command in both() {
        output(&mut command, nested(500));
        refuses(
            &mut command,
            format!("#m = affine_map<(d) -> ({}d)>", "-".repeat(3_000_000)),
            "the limit of 1000",
        );
        refuses(
            &mut command,
            nested(100_000),
            "<stdin>:1001: error: the input nests deeper than the limit of 1000",
        );
        refuses(
            &mut command,
            format!("module attributes {{a.b = {}", "[".repeat(100_000)),
            "the limit of 1000",
        );
    }
}

#[test]
fn bad_arguments_name_their_cause() {
    let run = "run examples/powers.mlir --device cpu --entry";
    for (arguments, cause) in [
        ("compile missing.mlir", "cannot read missing.mlir: No such file"),
        ("compile examples", "cannot read examples: Is a directory"),
        ("compile - -o missing/out.ptx", "cannot write missing/out.ptx"),
        ("compile - -o /dev/full", "cannot write /dev/full: No space"),
        ("compile - --arch sm_999", "unknown architecture 'sm_999'; the valid ones are sm_75,"),
        ("compile - --speed 1", "unexpected argument '--speed'"),
        ("compile - --denormals f32", "expected TYPE:MODE"),
        (
            "compile - --accuracy correct --strict",
            "<stdin>:9:8: error: truepow cannot rewrite math.powf: accuracy=correct is not available for f64",
        ),
        (&format!("{run} absent -- 1"), "no func.func is named 'absent'; the module has [two_to_the, power]"),
        (&format!("{run} power -- 1"), "needs 2 lists of values or files, not 1"),
        (&format!("{run} power -- 1,2 1,2,3"), "but have [2, 3]"),
        (&format!("{run} power -- 1 one"), "operand 2: 'one' is not a number"),
        (&format!("{run} two_to_the -- 1e39"), "'1e39' is out of range for f32"),
        (&format!("{run} power --target nvptx -- 1 1"), "target=nvptx cannot run on the CPU"),
        ("literal 1e", "'1e' is not a number"),
    ] {
        refuses(&mut truepow(arguments), EXAMPLE, cause);
    }
    refuses(&mut opt("--truepow missing.mlir"), "", "cannot read missing.mlir");
    refuses(&mut opt("--truepow -o missing/out.mlir"), EXAMPLE, "cannot write missing/out.mlir");
    let undefined = "func.func private @g(f32) -> f32 func.func @f(%x: f32) -> f32 { %r = call @g(%x) : (f32) -> f32 return %r : f32 }";
    refuses(&mut truepow("run - --device cpu --entry f -- 1"), undefined, "@g is called, but not defined");
}
