//! `truepow export`: the command, and what stock LLVM makes of the library.
//!
//! python/tests puts the same text through nvcc, NVRTC, Triton and Numba.

use assert_cmd::{Command, cargo::cargo_bin_cmd};
use predicates::str::contains;
use std::{fs, path::Path};

fn export(arguments: &str) -> Command {
    let mut command = cargo_bin_cmd!("truepow");
    command.arg("export").args(arguments.split_whitespace());
    command
}

fn text(command: &mut Command) -> String {
    String::from_utf8(command.assert().success().get_output().stdout.clone()).unwrap()
}

/// `llc`, ready to compile a function that has been linked with the library and optimised.
fn llc(options: &str, function: &str) -> Command {
    let folder = tempfile::tempdir().unwrap();
    let library = folder.path().join("truepow.ll");
    export(&format!("--format llvm {options} -o")).arg(&library).assert().success();
    let module = format!("target triple = \"nvptx64-nvidia-cuda\"\n{function}");
    let mut link = Command::new("llvm-link-22");
    let linked =
        text(link.args(["-S", "--only-needed", "--internalize", "-"]).arg(library).write_stdin(module));
    let mut llc = Command::new("llc-22");
    let optimised = text(Command::new("opt-22").args(["-S", "-O2"]).write_stdin(linked));
    llc.args(["-mcpu=sm_75", "-fp-contract=fast"]).write_stdin(optimised);
    llc
}

fn calling(callee: &str, ty: &str, x: &str, y: &str) -> String {
    format!(
        "declare {ty} @{callee}({ty}, {ty})
         define {ty} @user({ty} %x, {ty} %y) {{
           %product = fmul fast {ty} %x, %y
           %r = call {ty} @{callee}({ty} {x}, {ty} {y})
           ret {ty} %r
         }}"
    )
}

#[test]
fn the_python_package_carries_what_export_writes() {
    let package = Path::new(env!("CARGO_MANIFEST_DIR")).join("python/truepow");
    for (format, file) in [("cuda", "include/truepow.cuh"), ("llvm", "truepow.ll")] {
        let is_fresh = text(&mut export(&format!("--format {format}")))
            == fs::read_to_string(package.join(file)).unwrap();
        assert!(is_fresh, "python/truepow/{file} is stale; run `cargo xtask generate`");
    }
}

#[test]
fn bad_input_is_one_error_and_leaves_no_file() {
    let folder = tempfile::tempdir().unwrap();
    for (arguments, cause) in [
        ("", "--format"),
        ("--format c", "[possible values: cuda, llvm, bitcode, nvvm, libdevice]"),
        ("--format cuda --accuracy exact", "the valid ones are fast, faithful, correct"),
        ("--format cuda --target portable", "cannot have target=portable"),
        ("--format cuda --fma false", "cannot have fma=false"),
        ("--format llvm --report", "no ops to report on"),
    ] {
        export(arguments).arg("-o").arg(folder.path().join("out")).assert().code(1).stderr(contains(cause));
    }
    export("--format cuda -o")
        .arg(folder.path().join("no/out"))
        .assert()
        .code(1)
        .stderr(contains("cannot write"));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn the_library_defines_the_libdevice_names_that_ops_selects() {
    let names = |options: &str| {
        let library = text(&mut export(&format!("--format llvm {options}")));
        let defined = library.lines().filter(|line| line.starts_with("define"));
        let mut names: Vec<_> =
            defined.filter_map(|line| line.split_once("@__nv_")?.1.split('(').next()).collect();
        names.sort_unstable();
        names.join(" ")
    };
    let all = "cbrt cbrtf exp exp10 exp10f exp2 exp2f expf frexp frexpf ilogb ilogbf ldexp ldexpf log log10 log10f log2 \
               log2f logf pow powf powi powif rsqrt rsqrtf scalbn scalbnf sqrt sqrtf";
    assert_eq!(names(""), all);
    assert_eq!(names("--ops exp2,pow"), "exp2 exp2f pow powf");
}

#[test]
fn constants_get_short_forms_after_inlining() {
    for (callee, ty) in [("__nv_powf", "float"), ("__nv_pow", "double")] {
        let ptx = |x, y| text(&mut llc("--ops pow", &calling(callee, ty, x, y)));
        assert_eq!(ptx("%x", "2.0").matches("mul.rn").count(), 1);
        for (x, y) in
            [("%x", "3.0"), ("%x", "-1.0"), ("%x", "0.5"), ("%x", "-0.5"), ("%x", "1.5"), ("2.0", "%y")]
        {
            assert!(!ptx(x, y).contains("log2_table"), "{callee}({x}, {y}) takes a logarithm");
        }
        let variable = ptx("%x", "%y");
        assert!(variable.contains("log2_table") && !variable.contains("power_edge"));
    }
}

#[test]
fn the_callers_product_is_not_fused_into_a_sequence() {
    let ptx = text(&mut llc("--ops pow", &calling("__nv_powf", "float", "2.0", "%product")));
    let unrounded: Vec<_> =
        ptx.split_whitespace().filter(|word| ["mul.f32", "add.f32", "sub.f32"].contains(word)).collect();
    assert_eq!(unrounded, ["mul.f32"], "ptxas may fuse those that name no rounding");
}

#[test]
fn f64_at_the_correct_tier_has_no_table_and_no_approximation() {
    let ptx = text(&mut llc("--ops pow --accuracy correct", &calling("__nv_pow", "double", "%x", "%y")));
    assert!(ptx.contains("fma.rn.f64") && !ptx.contains("_table") && !ptx.contains(".approx"));
}
