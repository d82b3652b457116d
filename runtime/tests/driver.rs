//! `truepow-gpu`, against a stand-in for the driver.

mod mock;

use assert_cmd::{Command, assert::Assert};
use predicates::{prelude::*, str::contains};
use serde_json::{Value, json};
use std::fs;
use tempfile::TempDir;
use truepow_runtime::{Gpu, GpuError};

const PROGRAM: &str = env!("CARGO_BIN_EXE_truepow-gpu");

/// The stand-in's filter gives each operand back as its error, and the operands count up from `first`.
fn case(name: &str, first: f32) -> Value {
    json!({
        "name": name, "operand_bytes": [4], "result_bytes": 4, "lanes": 4, "chain_length": 8,
        "subjects": [
            { "names": ["faithful", "fast"], "stream": "one.ptx", "chain": "one.ptx", "limit": 1.0 },
            { "names": ["copy"], "stream": "one.ptx" },
        ],
        "inputs": [{ "name": "ordinary", "files": ["x.bin"] }],
        "filter": "two.ptx", "reference": "f64", "exhaustive": false,
        "sweeps": [{ "count": 512, "walks": [{ "stride": 1, "shift": 0, "mask": 511, "seeds": format!("{first}.bin") }] }],
    })
}

fn bundle(arch: &str, cases: &[Value]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let kernel =
        |parameters| format!(".version 8.0 .entry k({})", [".param .u64 p"].repeat(parameters).join(","));
    let manifest = json!({ "arch": arch, "entry": "k", "hashes": {}, "cases": cases }).to_string();
    let files = [
        ("manifest.json", manifest),
        ("one.ptx", kernel(3)),
        ("two.ptx", kernel(4)),
        ("x.bin", "abcdefghijkl".into()),
    ];
    for (name, text) in files {
        fs::write(folder.path().join(name), text).unwrap();
    }
    for first in [0.5f32, 1.0] {
        fs::write(folder.path().join(format!("{first}.bin")), first.to_le_bytes().repeat(512)).unwrap();
    }
    folder
}

fn run(folder: &TempDir, environment: &[(&str, &str)], cases: &[&str]) -> Assert {
    mock::command(PROGRAM).current_dir(folder).envs(environment.iter().copied()).arg(".").args(cases).assert()
}

fn report(folder: &TempDir) -> Value {
    serde_json::from_slice::<Value>(&fs::read(folder.path().join("gpu.json")).unwrap()).unwrap()["gpu"].take()
}

#[test]
fn reports_the_worst_error_the_probe_and_the_time_of_one_operation() {
    let folder = bundle("sm_90", &[case("a", 0.5), case("b", 0.5)]);
    run(&folder, &[], &["a*"]).success().stderr(contains("2 sweeps and 3 timings on Mock GPU"));
    let report = report(&folder);
    assert_eq!((&report["ex2_inexact_at"], &report["ex2_ftz_inexact_at"]), (&json!([]), &json!([5])));
    let fast = &report["accuracy"][1];
    assert_eq!(
        (&fast["subject"], &fast["inputs"], &fast["breaches"]),
        (&json!("fast"), &json!(512), &json!(0))
    );
    assert_eq!(fast["worst_at"], json!([0x3f0001ff]));
    assert_eq!(fast["suspects"][0]["result"], 0x3f0001ff);
    assert_eq!((fast["worst"].as_f64().unwrap() as f32).to_bits(), 0x3f0001ff);
    let time = |row: usize, subject| report["timings"][row]["picoseconds"][subject].as_f64().map(f64::round);
    assert_eq!([time(0, "fast"), time(0, "copy")], [Some(125.0), None]);
    assert_eq!([time(1, "faithful"), time(2, "copy")], [Some(250.0); 2]);
}

#[test]
fn an_error_above_the_limit_is_counted_and_fails_the_run() {
    let folder = bundle("sm_90", &[case("a", 1.0)]);
    run(&folder, &[], &[]).code(1).stderr(contains("a (faithful) is 1.00006").and(contains("0x3f8001ff")));
    assert_eq!(report(&folder)["accuracy"][0]["breaches"], 511);
}

#[test]
fn a_kernel_that_does_not_load_costs_only_its_own_case() {
    let mut broken = case("a", 0.5);
    broken["filter"] = json!("x.bin");
    let folder = bundle("sm_80", &[broken, case("b", 0.5)]);
    run(&folder, &[], &[]).code(1).stderr(contains("a: x.bin: cannot load the PTX: CUDA_ERROR_INVALID_PTX"));
    assert_eq!(report(&folder)["timings"][0]["case"], "b");
}

#[test]
fn a_fault_ends_the_run_and_leaves_a_report() {
    let folder = bundle("sm_90", &[case("a", 0.5), case("b", 0.5)]);
    run(&folder, &[("MOCK_FAULT", "1")], &[]).code(1).stderr(contains("CUDA_ERROR_ILLEGAL_ADDRESS"));
    assert_eq!(report(&folder)["failures"].as_array().unwrap().len(), 1);
}

#[test]
fn every_call_to_the_driver_is_checked() {
    let folder = bundle("sm_90", &[case("a", 0.5)]);
    let functions =
        include_str!("mock/cuda.c").lines().filter_map(|line| line.strip_prefix("int ")?.split('(').next());
    // The first is never needed, and nothing is left to fail when the second is called.
    let functions: Vec<_> = functions
        .filter(|name| !["cuGetErrorString", "cuDevicePrimaryCtxRelease_v2"].contains(name))
        .collect();
    assert!(functions.len() > 20);
    for function in functions {
        run(&folder, &[("MOCK_FAIL", function)], &[])
            .append_context("failing", function)
            .code(1)
            .stderr(contains("cannot ").and(contains("CUDA_ERROR_UNKNOWN")));
    }
}

#[test]
fn bad_input_gets_one_message() {
    let folder = bundle("sm_90", &[case("a", 0.5)]);
    run(&folder, &[], &["z*"]).code(1).stderr("error: the bundle has no case 'z*'\n");
    run(&folder, &[], &["-o", "none/gpu.json"]).code(1).stderr(contains("cannot write none/gpu.json"));
    fs::remove_file(folder.path().join("x.bin")).unwrap();
    run(&folder, &[], &[]).code(1).stderr(contains("cannot read ./x.bin"));
    fs::write(folder.path().join("manifest.json"), "{").unwrap();
    run(&folder, &[], &[]).code(1).stderr(contains("is not a bundle's manifest"));

    run(&bundle("sm_100a", &[case("a", 0.5)]), &[], &[])
        .code(1)
        .stderr(contains("make one with --arch sm_90"));
    let mut odd = case("a", 0.5);
    odd["lanes"] = json!(0);
    run(&bundle("sm_90", &[odd]), &[], &[]).code(1).stderr(contains("sizes for a do not fit"));
}

#[test]
fn a_missing_driver_is_named() {
    if !matches!(Gpu::open(), Err(GpuError::NoDriver)) {
        return eprintln!("skipped: this machine has a driver");
    }
    let folder = bundle("sm_90", &[case("a", 0.5)]);
    let assert = Command::new(PROGRAM).current_dir(&folder).arg(".").assert();
    assert.code(1).stderr("error: NVIDIA's driver (libcuda) was not found\n");
    assert!(!folder.path().join("gpu.json").exists());
}
