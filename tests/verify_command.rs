//! `truepow verify`, as a user runs it.
#![cfg(feature = "cli")]

use assert_cmd::{assert::Assert, cargo::cargo_bin_cmd};
use predicates::str::{contains, is_match};
use serde_json::{Value, json};
use std::{fs, time::Duration};

fn verify(arguments: &str) -> Assert {
    cargo_bin_cmd!("truepow")
        .arg("verify")
        .args(arguments.split(' '))
        .timeout(Duration::from_secs(120))
        .assert()
}

fn reports(run: Assert) -> Vec<Value> {
    serde_json::from_slice(&run.get_output().stdout).unwrap()
}

#[test]
fn prints_the_worst_error_its_input_and_the_kind_of_sweep() {
    verify("f16:x^2 f32:pow --device cpu --shape scalar --samples 1000")
        .success()
        .stdout(is_match(r"^case +tier +code +sweep +inputs +worst ulp +at +verdict\n").unwrap())
        .stdout(
            is_match(r"f16:x\^2 +faithful +cpu scalar +exhaustive +65536 +0\.5000 +[-.e\d]+ +ok\n").unwrap(),
        )
        .stdout(is_match(r"f32:pow +faithful +cpu scalar +sampled +\d+ +0\.\d{4} +\S+, \S+ +ok\n$").unwrap());
}

#[test]
fn a_breach_is_shown_and_fails_the_run() {
    // Left to libm, the subnormal results are lost where the thread flushes.
    let arguments = "f32:exp2 --device cpu --shape scalar --samples 0 --ops none --flush";
    verify(arguments)
        .code(1)
        .stdout(is_match(r"cpu scalar +sampled .* ok\n").unwrap())
        .stdout(is_match(r"cpu scalar flushing .* BREACH on \d+ of them: gave 0 \(0x00000000\) for").unwrap())
        .stderr("error: the contract is broken by f32:exp2\n");
    let report = &reports(verify(&format!("{arguments} --json")).code(1))[1];
    assert!(report["flushing"] == true && report["breaches"].as_u64() >= Some(23));
}

#[test]
fn json_has_a_report_for_each_subject() {
    let found = reports(verify("?16:x^-1 f16:x^-1 --device model --shape vector --json").success());
    let subjects: Vec<_> =
        found.iter().map(|report| json!([report["case"], report["approximation"]])).collect();
    assert_eq!(subjects, ["low", "high", "hardware"].map(|end| json!(["f16:x^-1", end])));
    let alone =
        reports(verify("f16:x^-1 --device model --shape vector --approximation hardware --json").success());
    assert_eq!(alone, found[2..]);
    let worst = &found[0]["worst"];
    assert!((0.49..1.0).contains(&worst["ulp"].as_f64().unwrap()));
    let x = half::f16::from_bits(
        u16::from_str_radix(&worst["operands"][0]["bits"].as_str().unwrap()[2..], 16).unwrap(),
    );
    assert_eq!(worst["nearest"]["bits"], format!("{:#06x}", half::f16::from_f64(1.0 / x.to_f64()).to_bits()));
}

#[test]
fn shards_share_out_every_input() {
    let run = |extra: &str| {
        reports(verify(&format!("f16:exp10 --device cpu --shape scalar --json{extra}")).success()).remove(0)
    };
    let (whole, shards) = (run(""), [1, 2, 3].map(|number| run(&format!(" --shard {number}/3"))));
    assert_eq!(shards.iter().map(|shard| shard["inputs"].as_u64().unwrap()).sum::<u64>(), 1 << 16);
    assert!(shards.iter().any(|shard| shard["worst"] == whole["worst"]));
    assert_eq!((&whole["shard"], &shards[1]["shard"]), (&Value::Null, &json!("2/3")));
}

#[test]
fn exhaustive_sweeps_whatever_has_32_bits_of_input() {
    let found = reports(
        verify("f32:exp2 f16:pow f32:pow --exhaustive --device cpu --shape vector --shard 7/1024 --json")
            .success(),
    );
    let sweeps: Vec<_> =
        found.iter().map(|report| (report["exhaustive"] == true, report["inputs"] == 1 << 22)).collect();
    assert_eq!(sweeps, [(true, true), (true, true), (false, false)]);
}

#[test]
fn the_seed_decides_the_samples() {
    let run = |seed| {
        reports(
            verify(&format!("f32:pow --device cpu --shape scalar --samples 3000 --json --seed {seed}"))
                .success(),
        )
    };
    assert_eq!(run(1), run(1));
    assert_ne!(run(1), run(2));
}

#[test]
fn plots_a_panel_for_each_case() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("errors.svg");
    verify(&format!("f16:exp2 i8:ipowi --device model --plot {}", path.display())).success();
    let svg = fs::read_to_string(path).unwrap();
    for text in ["<svg", "f16:exp2, faithful, exhaustive", "i8:ipowi, exact", "model scalar high"] {
        assert!(svg.contains(text), "no {text}");
    }
    let curves = svg.lines().filter(|line| line.starts_with("<polyline") && line.matches(',').count() > 100);
    assert_eq!(curves.count(), 6);
}

#[test]
fn f64_is_held_to_faithful_at_the_correct_tier() {
    let run = verify("f64:pow --accuracy correct --device model --shape scalar --samples 20000 --json");
    let worst = reports(run.success())[0]["worst"]["ulp"].as_f64().unwrap();
    assert!(0.5 < worst && worst < 1.0, "{worst}");
}

#[test]
fn bad_arguments_get_one_clear_error() {
    let rows = [
        ("f32:sin", "unknown case 'f32:sin'"),
        ("f33:*", "unknown case 'f33:*'"),
        ("f8E8M0FNU:pow", "f8E8M0FNU:pow has no oracle"),
        ("--shard 0/2", "expected I/N, with I from 1 to N"),
        ("--shard 3/2", "expected I/N, with I from 1 to N"),
        ("--samples 4000000000", "is not in"),
        ("--device model --ops none", "takes no --ops, --target portable or --fma false"),
        ("--device cpu --target nvptx f32:exp2", "target=nvptx cannot run on the CPU"),
        ("f16:exp2 --device model --plot /missing/errors.svg", "cannot write /missing/errors.svg"),
        ("f32:e8m0-decode --device model --shard 9/9", "shard 9/9 of f32:e8m0-decode has no inputs"),
    ];
    for (arguments, message) in rows {
        verify(arguments).code(1).stderr(contains(message));
    }
}
