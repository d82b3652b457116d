//! The tables of the docs, in a copy of their pages. They need the `truepow` that the workspace builds.

use assert_cmd::{assert::Assert, cargo::cargo_bin_cmd};
use predicates::str::contains;
use std::fs;
use tempfile::TempDir;

fn checkout(page: &str, text: &str) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    fs::create_dir(root.path().join("docs")).unwrap();
    fs::write(root.path().join(page), text).unwrap();
    root
}

fn xtask(root: &TempDir, arguments: &str) -> Assert {
    cargo_bin_cmd!("xtask").current_dir(root).args(["--root", "."]).args(arguments.split(' ')).assert()
}

#[test]
fn each_device_gets_its_own_column() {
    let root = checkout("docs/accuracy.md", "Before\n<!-- verify: correct -->\n<!-- end -->\nAfter\n");
    xtask(
        &root,
        "accuracy bf16:exp2 f32:exp2 -- --shape scalar --accuracy correct --samples 100 --device cpu",
    )
    .success();
    xtask(&root, "accuracy bf16:exp2 -- --shape scalar --accuracy correct --device model").success();
    xtask(&root, "accuracy bf16:exp2 -- --device model")
        .code(1)
        .stderr(contains("no lines <!-- verify: faithful -->"));
    xtask(&root, "accuracy bf16:exp2 -- --shard 1/2").code(1).stderr(contains("cannot be recorded"));
    let table = "| Case | NVPTX model | CPU |\n|---|---|---|\n| `f32:exp2` |  | sampled (479) |\n\
                 | `bf16:exp2` | **exhaustive** | **exhaustive** |\n";
    assert_eq!(
        fs::read_to_string(root.path().join("docs/accuracy.md")).unwrap(),
        format!("Before\n<!-- verify: correct -->\n{table}<!-- end -->\nAfter\n")
    );
}

#[test]
fn a_gpu_report_changes_only_its_own_part() {
    let before = include_str!("../../docs/performance.md");
    let root = checkout("docs/performance.md", before);
    let report = r#"{"gpu": {"device": "Mock GPU", "arch": "sm_90", "ex2_inexact_at": [], "ex2_ftz_inexact_at": [],
        "accuracy": [], "failures": [], "timings": [
        {"case": "f32:pow", "inputs": "ordinary", "workload": "chain", "picoseconds": {"faithful": 4, "libdevice": 2}}]}}"#;
    fs::write(root.path().join("gpu.json"), report).unwrap();
    xtask(&root, "--check performance gpu.json").code(1).stderr(contains("out of date"));
    xtask(&root, "performance gpu.json").success();
    xtask(&root, "--check performance gpu.json").success();

    let after = fs::read_to_string(root.path().join("docs/performance.md")).unwrap();
    assert_eq!(after.split("<!-- gpu -->").next(), before.split("<!-- gpu -->").next());
    assert_eq!(after.split("<!-- end -->").last(), before.split("<!-- end -->").last());
    assert!(
        after.contains("| f32:pow | ordinary | chain | 4.00 | 2.00 | 0.50 |\n")
            && after.contains("- ordinary, chain: `f32:pow`")
    );
    assert!(fs::read_to_string(root.path().join("docs/performance-gpu.svg")).unwrap().contains("0.50x"));
}
