//! The tables of the docs, in a copy of their pages. They need the `truepow` that the workspace builds.

use assert_cmd::{assert::Assert, cargo::cargo_bin_cmd};
use predicates::str::contains;
use std::fs;
use tempfile::TempDir;

fn checkout(page: &str, text: &str) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    fs::create_dir_all(root.path().join("docs/results")).unwrap();
    fs::write(root.path().join(page), text).unwrap();
    root
}

fn xtask(root: &TempDir, arguments: &str) -> Assert {
    cargo_bin_cmd!("xtask").current_dir(root).args(["--root", "."]).args(arguments.split(' ')).assert()
}

#[test]
fn the_record_follows_the_sequences() {
    let (page, tiers) = ("docs/results/accuracy.md", ["faithful", "correct", "fast", "exact"]);
    let root = checkout(page, &tiers.map(|tier| format!("<!-- verify: {tier} -->\n<!-- end -->\n")).concat());
    let read = || fs::read_to_string(root.path().join(page)).unwrap();
    let sample =
        |count| format!("accuracy f32:exp2 --accuracy correct --sampled --samples {count} --device cpu");
    xtask(&root, &sample(100)).success();
    xtask(&root, "accuracy bf16:exp2 --accuracy correct").success();
    let recorded = read();
    assert!(
        recorded
            .contains("| Case | NVPTX model | CPU |\n|---|---|---|\n| `f32:exp2` |  | sampled (479) <!-- ")
    );
    assert_eq!(recorded.matches("**exhaustive**").count(), 2);

    // What is current does not run again.
    xtask(&root, &sample(200)).success();
    assert_eq!(read(), recorded);
    fs::write(root.path().join(page), recorded.replace("(479) <!-- ", "(479) <!-- 0")).unwrap();
    xtask(&root, &sample(200)).success();
    assert_eq!(read().matches("sampled (579)").count(), 1);
}

#[test]
fn a_record_that_is_stale_or_only_sampled_fails() {
    let text = include_str!("../../docs/results/accuracy.md")
        .replacen("**exhaustive**", "sampled", 1)
        .replacen("** <!-- ", "** <!-- 0", 1)
        .replace("`i64:ipowi`", "`i63:ipowi`");
    let lacking = "for f32:exp2 (faithful, model), f32:exp2 (faithful, cpu), i64:ipowi (exact, model), i64:ipowi (exact, cpu);";
    xtask(&checkout("docs/results/accuracy.md", &text), "current").code(1).stderr(contains(lacking));
}

#[test]
fn a_gpu_report_changes_only_its_own_part() {
    let before = include_str!("../../docs/results/performance.md");
    let root = checkout("docs/results/performance.md", before);
    let report = r#"{"gpu": {"device": "Mock GPU", "arch": "sm_90", "ex2_inexact_at": [], "ex2_ftz_inexact_at": [],
        "agrees_with_model": {}, "accuracy": [], "failures": [], "timings": [
        {"case": "f32:pow", "inputs": "ordinary", "workload": "chain", "picoseconds": {"faithful": 4, "libdevice": 2}}]}}"#;
    fs::write(root.path().join("gpu.json"), report).unwrap();
    xtask(&root, "--check performance gpu.json").code(1).stderr(contains("out of date"));
    xtask(&root, "performance gpu.json").success();
    xtask(&root, "--check performance gpu.json").success();

    let after = fs::read_to_string(root.path().join("docs/results/performance.md")).unwrap();
    assert_eq!(after.split("<!-- gpu -->").next(), before.split("<!-- gpu -->").next());
    assert_eq!(after.split("<!-- end -->").last(), before.split("<!-- end -->").last());
    assert!(
        after.contains("| f32:pow | ordinary | chain | 4.00 | 2.00 | 0.50 |\n")
            && after.contains("- ordinary, chain: `f32:pow`")
    );
    assert!(
        fs::read_to_string(root.path().join("docs/results/performance-gpu.svg")).unwrap().contains("0.50x")
    );
}
