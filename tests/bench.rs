//! `truepow bench`, with a stand-in for the CUDA driver where it needs one. No test judges a timing.

#[path = "../runtime/tests/mock/mod.rs"]
mod mock;

use assert_cmd::Command;
use predicates::{prelude::*, str::contains};
use rayon::prelude::*;
use serde_json::Value;
use std::fs;
use truepow::{Arch, Format, toolkit};
use truepow_runtime::{Gpu, GpuError, HELPERS, bundle::Bundle, hashing_ptx};

const TRUEPOW: &str = env!("CARGO_BIN_EXE_truepow");

fn bench(arguments: &str) -> Command {
    let mut command = mock::command(TRUEPOW);
    command.arg("bench").args(arguments.split(' ')).env("MOCK_IDLE", "1");
    command
}

fn json(arguments: &str) -> Value {
    serde_json::from_slice(&bench(arguments).arg("--json").assert().success().get_output().stdout).unwrap()
}

fn keys(object: &Value) -> String {
    object.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ")
}

#[test]
fn counts_are_of_the_ordinary_path_less_a_copy() {
    let report =
        json("f32:x^2 f64:x^2 f32:exp2 f32:pow i32:ipowi --only counts --arch sm_89 --inputs ordinary");
    let figure = |row: usize, subject: &str, name: &str| {
        report["counts"][row]["subjects"][subject][name].as_f64().unwrap()
    };
    assert_eq!([figure(0, "faithful", "instructions"), figure(0, "faithful", "slots")], [1.0, 1.0]);
    assert_eq!([figure(1, "faithful", "instructions"), figure(1, "faithful", "slots")], [1.0, 64.0]);
    // The flushing peer is the bare instruction, and the other scales around it.
    assert_eq!(
        [figure(2, "libdevice-ftz", "instructions"), figure(2, "libdevice", "instructions")],
        [1.0, 4.0]
    );
    assert_eq!(figure(2, "libdevice-ftz", "slots"), 8.0);
    // The walk neither leaves libdevice's pow at its test for 1, nor enters truepow's rare region.
    assert!(figure(3, "libdevice", "instructions") > 80.0 && figure(3, "faithful", "instructions") < 50.0);
    assert!(figure(3, "faithful", "registers") > figure(0, "faithful", "registers"));
    assert!(figure(4, "stock", "looping") > 0.0 && figure(3, "libdevice", "looping") == 0.0);
}

#[test]
fn counts_know_of_tables_divergence_and_the_form() {
    let report = json("f32:pow --only counts --arch sm_89 --inputs ordinary,negative,subnormal");
    let slots =
        |row: usize, subject: &str| report["counts"][row]["subjects"][subject]["slots"].as_f64().unwrap();
    assert_eq!(
        keys(&report["counts"][0]["subjects"]),
        "correct faithful fast libdevice libdevice-ftz linalg nvcc"
    );
    let [ordinary, negative, subnormal] = [0, 1, 2].map(|row| slots(row, "faithful"));
    assert!(ordinary + 5.0 < negative && negative + 15.0 < subnormal);
    assert!(slots(0, "linalg") > 2.0 * ordinary && slots(0, "linalg") == slots(2, "linalg"));
    // Each f64 instruction takes this GPU 64 slots, and few warps reach one.
    assert!(slots(0, "correct") < slots(0, "libdevice") && slots(2, "correct") > 1000.0);
    assert!((ordinary..slots(0, "libdevice")).contains(&slots(0, "nvcc")));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_cpu_table_has_each_peer_and_distribution() {
    let report = json("f32:powi-i32 --only cpu --inputs negative,rope,small-exponents");
    let rows = report["cpu"].as_array().unwrap();
    assert_eq!(rows.iter().map(|row| &row["inputs"]).collect::<Vec<_>>(), ["negative", "small-exponents"]);
    assert_eq!(keys(&rows[0]["picoseconds"]), "correct faithful fast libmvec sleef stock");
    bench("f64:exp2 --only cpu --inputs masked")
        .assert()
        .success()
        .stdout(contains("ratio").and(contains("f64:exp2  masked")));
}

#[test]
fn both_compilers_and_the_pass_are_measured() {
    let report = json("--only compile,pass --sizes 2");
    assert_eq!(keys(&report["compile"][0]), "ops stock truepow");
    assert_eq!((&report["compile"][0]["ops"], &report["pass"][0]["ops"]), (&2.into(), &2.into()));
    assert!(report["pass"][0]["megabytes"].as_f64() > Some(10.0));
}

#[test]
fn a_bundle_assembles_and_replaces_an_older_one() {
    let folder = tempfile::tempdir().unwrap();
    bench("bundle . i8:ipowi").current_dir(&folder).assert().success();
    bench("bundle . f32:pow bf16:exp2 f64:ldexp f32:e8m0-decode --arch sm_80")
        .current_dir(&folder)
        .assert()
        .success();
    let bundle = Bundle::read(folder.path()).unwrap();
    assert_eq!(fs::read_dir(&folder).unwrap().count(), bundle.files.len() + 1);

    let [pow, exp2, ..] = &bundle.manifest.cases[..] else { panic!("cases are missing") };
    let names: Vec<_> = pow.subjects.iter().flat_map(|subject| &subject.names).map(String::as_str).collect();
    for name in ["faithful", "fast", "correct", "tables", "no-tables", "libdevice", "libdevice-ftz", "copy"] {
        assert!(names.contains(&name), "{name}");
    }
    assert_eq!((pow.inputs.len(), pow.exhaustive), (7, false));
    assert!(exp2.exhaustive && exp2.sweeps[0].count == 1 << Format::BF16.bits());

    // The low bits of a decoded scale are zero, so a join that LLVM could see through would leave no chain.
    for subject in &bundle.manifest.cases[3].subjects {
        let joins = |file: &String| String::from_utf8_lossy(&bundle.files[file]).matches("lop3.b32").count();
        assert!(subject.chain.iter().all(|chain| joins(chain) >= 4), "{:?}", subject.names);
    }

    let kernels = bundle.files.iter().filter(|(name, _)| name.ends_with(".ptx.gz")).map(|(_, ptx)| &ptx[..]);
    let arch: Arch = bundle.manifest.arch.parse().unwrap();
    let hashers: Vec<_> = bundle.manifest.hashes.keys().map(|name| hashing_ptx(name)).collect();
    assert_eq!(hashers.len(), 6);
    kernels
        .chain([HELPERS.as_bytes()])
        .chain(hashers.iter().map(String::as_bytes))
        .par_bridge()
        .for_each(|ptx| drop(toolkit::assemble(ptx, arch).unwrap()));
}

/// The stand-in's kernels write nothing, so its filter sees no error, and exp2(0) is 0.
#[test]
fn mpfr_has_the_last_word_on_a_gpu_report() {
    let folder = tempfile::tempdir().unwrap();
    let run = bench("f32:exp2 --only gpu --inputs ordinary --json")
        .assert()
        .code(1)
        .stderr(contains("f32:exp2 (faithful) is"));
    let mut report: Value = serde_json::from_slice(&run.get_output().stdout).unwrap();
    assert_eq!(report["gpu"]["accuracy"][0]["inputs"], 1u64 << 32);
    assert!(keys(&report["gpu"]["timings"][2]["picoseconds"]).starts_with("copy correct faithful"));

    fs::write(folder.path().join("bad.json"), report.to_string()).unwrap();

    // Now the filter has accused right results.
    for row in report["gpu"]["accuracy"].as_array_mut().unwrap() {
        row["suspects"] =
            serde_json::json!([{ "operands": [3f32.to_bits()], "result": 8f32.to_bits(), "estimate": 9 }]);
        row["breaches"] = 1.into();
    }
    fs::write(folder.path().join("gpu.json"), report.to_string()).unwrap();
    bench("show bad.json gpu.json").current_dir(&folder).assert().code(1);
    bench("show gpu.json")
        .current_dir(&folder)
        .assert()
        .success()
        .stdout(contains("its ftz form at [5]").and(contains("BREACH").not()));
}

#[test]
fn run_goes_through_the_driver() {
    let run = || {
        let mut command = mock::command(TRUEPOW);
        command.args("run - --entry f --device cuda -- 1.5,-2".split(' '));
        command.write_stdin("func.func @f(%x: f32) -> f32 { return %x : f32 }");
        command
    };
    run()
        .assert()
        .success()
        .stderr(contains("Mock GPU, sm_90"))
        .stdout(contains("0x3fc00000").and(contains("0xc0000000")));
    run()
        .env("MOCK_FAIL", "cuLaunchKernel")
        .assert()
        .code(1)
        .stderr(contains("cannot launch the kernel: CUDA_ERROR_UNKNOWN"));
    run().env("MOCK_FAULT", "1").assert().code(1).stdout("").stderr(contains("CUDA_ERROR_ILLEGAL_ADDRESS"));
    if matches!(Gpu::open(), Err(GpuError::NoDriver)) {
        run()
            .env_remove("LD_LIBRARY_PATH")
            .assert()
            .code(1)
            .stderr(contains("driver (libcuda) was not found"));
    }
}

#[test]
fn bad_input_gets_one_message() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("other.json"), r#"{"cases": []}"#).unwrap();
    let failures = [
        ("f32:sin", "unknown case 'f32:sin'"),
        ("f99:*", "unknown case 'f99:*'"),
        ("--arch sm_999", "unknown architecture"),
        ("--sizes 0", "0 is not in 1..="),
        ("bundle other.json/in f32:x^2", "cannot create other.json/in"),
        ("show other.json", "other.json is not a report"),
        ("show none.json", "cannot read none.json"),
    ];
    for (arguments, message) in failures {
        bench(arguments).current_dir(&folder).assert().code(1).stdout("").stderr(contains(message));
    }
    bench("--only counts")
        .env("CUDA_HOME", folder.path())
        .assert()
        .code(1)
        .stderr(contains("cannot find nvdisasm"));
    bench("f32:x^2 --only gpu")
        .env("MOCK_FAIL", "cuInit")
        .assert()
        .code(1)
        .stderr(contains("cannot open a GPU"));
}
