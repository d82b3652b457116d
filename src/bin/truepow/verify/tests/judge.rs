//! The judge passes what the contract allows, and nothing else.

use crate::verify::{Inputs, Judge, Route, Scope, Verdict, Verifier};
use truepow::{cases::Case, literal::parse};

/// The verdict of the filter and MPFR together, which must be that of MPFR alone.
fn verdict(name: &str, options: &str, operands: &str, result: u64, on_paper: bool) -> Verdict {
    let case: Case = name.parse().unwrap();
    let bits = operands.split(' ').zip(case.inputs()).map(|(text, ty)| [parse(text, ty).unwrap()]);
    let bits: Vec<_> = bits.collect();
    let columns: Vec<_> = bits.iter().map(|column| &column[..]).collect();
    let judge = Judge::new(&case, &options.parse().unwrap()).unwrap();
    let (reference, mut seen) = (judge.reference(&columns), Vec::new());
    reference.judge(&[result], on_paper, -1.0, |_, verdict| seen.push(verdict.is_breach));
    let exact = reference.exact_verdict(0, result, on_paper);
    assert_eq!(seen, [exact.is_breach], "{name} of {operands} giving {result:#x}");
    exact
}

/// Checks that the codes from `first` to `last` pass, and that their neighbours and their negations do not.
#[track_caller]
fn allows(name: &str, options: &str, operands: &str, first: u64, last: u64) {
    let ty = name.parse::<Case>().unwrap().result;
    let passes = |code: &u64| !verdict(name, options, operands, *code, false).is_breach;
    let nearby = (first.saturating_sub(6)..=ty.mask().min(last + 6)).chain([first ^ 1 << (ty.bits() - 1)]);
    assert_eq!(
        nearby.filter(passes).collect::<Vec<_>>(),
        Vec::from_iter(first..=last),
        "{name} of {operands}"
    );
}

#[test]
fn each_tier_has_its_own_width() {
    // sqrt(2) is 0.203 of the way from 0x3fb504f3 to the next f32.
    let below = 0x3fb504f3;
    allows("f32:exp2", "accuracy=correct", "0.5", below, below);
    allows("f32:exp2", "", "0.5", below, below + 1);
    allows("f32:exp2", "accuracy=fast", "0.5", below - 2, below + 2);
    allows("f32:pow", "accuracy=fast", "2 0.5", below - 3, below + 4);
    allows("f64:pow", "", "2 0.5", 0x3ff6a09e667f3bcc, 0x3ff6a09e667f3bcd);
    allows("bf16:x^0.5", "", "2", 0x3fb5, 0x3fb6);
    assert!((verdict("f32:exp2", "", "0.5", below + 1, false).ulp - 0.79697).abs() < 1e-5);
}

#[test]
fn a_fast_result_of_16_bits_is_still_faithful() {
    allows("f16:pow", "accuracy=fast", "2 0.5", 0x3da8, 0x3da9);
    allows("bf16:exp", "", "1", 0x402d, 0x402e);
}

#[test]
fn exp_is_fast_unless_a_tier_is_named() {
    let below_e = 0x402df854;
    allows("f32:exp", "", "1", below_e - 3, below_e + 4);
    allows("f32:exp", "accuracy=faithful", "1", below_e, below_e + 1);
    allows("f32:exp", "", "0", 0x3f800000, 0x3f800000);
}

#[test]
fn an_exact_result_has_no_neighbours() {
    allows("f32:pow", "", "3 1", 0x40400000, 0x40400000);
    allows("f32:exp2", "", "-127", 0x00400000, 0x00400000);
    allows("f32:powi-i32", "", "2 -149", 1, 1);
    allows("f64:pow", "", "9 0.5", 3f64.to_bits(), 3f64.to_bits());
    allows("f64:exp2", "", "-1074", 1, 1);
    // These are closer to 1 than any estimate can tell.
    allows("f32:exp2", "", "1e-30", 0x3f800000, 0x3f800001);
    allows("f32:exp2", "", "-1e-30", 0x3f7fffff, 0x3f800000);
}

#[test]
fn a_tie_goes_to_the_even_code() {
    // 4097^2 = 2^24 + 8193, and 259^3 = 2^24 + 596763.
    allows("f32:pow", "accuracy=correct", "4097 2", 0x4b801000, 0x4b801000);
    allows("f32:pow", "accuracy=correct", "259 3", 0x4b848d8e, 0x4b848d8e);
    allows("bf16:narrow", "", "0x1.01p0", 0x3f80, 0x3f80);
    allows("bf16:narrow", "", "0x1.03p0", 0x3f82, 0x3f82);
    allows("f32:ldexp", "", "3 -150", 2, 2);
}

#[test]
fn the_ends_of_the_range_have_rules_of_their_own() {
    let infinity = 0x7f800000;
    allows("f32:exp2", "", "128", infinity, infinity);
    allows("f32:exp2", "", "-150", 0, 0);
    allows("f32:exp2", "", "-150.5", 0, 1);
    allows("f32:exp2", "", "-151.5", 0, 0);
    allows("f32:exp2", "accuracy=fast", "-148.5", 1, 3);
    allows("f32:exp", "", "89", infinity, infinity);
    allows("f64:pow", "", "10 1e300", f64::INFINITY.to_bits(), f64::INFINITY.to_bits());
    allows("f64:pow", "", "10 -1e300", 0, 0);
}

#[test]
fn special_values_follow_annex_f() {
    let rows = [
        ("-0 3", -0.0),
        ("-0 -3", f32::NEG_INFINITY),
        ("-0 0.5", 0.0),
        ("-inf 0.5", f32::INFINITY),
        ("-inf -1", -0.0),
        ("nan 0", 1.0),
        ("1 nan", 1.0),
        ("-1 inf", 1.0),
        ("0.5 -inf", f32::INFINITY),
    ];
    for (operands, value) in rows {
        allows("f32:pow", "accuracy=fast", operands, value.to_bits().into(), value.to_bits().into());
    }
    allows("f32:powi-i64", "", "-1 9223372036854775807", 0xbf800000, 0xbf800000);
    allows("f32:powi-i32", "", "-2 -2147483648", 0, 0);
    for (result, is_breach) in [(0x7fc00000, false), (0xff800001, false), (0x7f800000, true), (0, true)] {
        assert_eq!(verdict("f32:pow", "", "-2 0.5", result, false).is_breach, is_breach);
    }
    assert_eq!(
        verdict("f32:pow", "", "2 0.5", 0x7fc00000, false),
        Verdict { is_breach: true, ulp: f64::INFINITY }
    );
}

#[test]
fn fast_exp2_is_exact_at_integers_only_on_hardware() {
    allows("f32:exp2", "accuracy=fast", "3", 0x41000000, 0x41000000);
    assert!(!verdict("f32:exp2", "accuracy=fast", "3", 0x41000002, true).is_breach);
    assert!(verdict("f32:exp2", "accuracy=fast", "3", 0x41000003, true).is_breach);
    assert!(verdict("f32:exp2", "", "3", 0x41000001, true).is_breach);
}

#[test]
fn a_flushing_mode_is_no_permission() {
    allows("f32:exp2", "denormals=f32:preserve-sign", "-127", 0, 0);
    allows("f32:x^3", "denormals=f32:preserve-sign", "-1e-14", 0x80000000, 0x80000000);
    allows("f32:x^3", "denormals=f32:positive-zero", "-1e-14", 0, 0);
    allows("f32:x^-0.5", "denormals=f32:ieee/preserve-sign", "1e-40", 0x7f800000, 0x7f800000);
}

#[test]
fn scales_integers_and_small_floats_have_one_right_code() {
    allows("f32:e8m0-decode", "", "0x1p-127", 0x00400000, 0x00400000);
    allows("f32:e8m0-reciprocal", "", "0x1p127", 0x00400000, 0x00400000);
    allows("f32:e8m0-encode", "", "-3.9", 128, 128);
    allows("f32:e8m0-encode-upward", "", "2.1", 129, 129);
    allows("f32:e8m0-encode-nearest", "", "3", 129, 129);
    allows("f32:e8m0-encode", "e8m0-overflow=saturate", "inf", 254, 254);
    allows("i8:ipowi", "", "3 5", 243, 243);
    allows("i32:ipowi", "", "0 -1", 0, 0);
    allows("i64:ipowi", "", "2 4294967296", 0, 0);
    allows("f4E2M1FN:narrow", "", "100", 7, 7);
    allows("f8E4M3FNUZ:narrow", "", "-1e-9", 0, 0);
}

/// A sweep is only as good as its filter, so it is compared with MPFR on results that are wrong by up to an ulp.
#[test]
fn the_filter_agrees_with_mpfr() {
    let names =
        "f32:pow f32:exp f32:0.999^x f32:powi-i64 f32:x^2 bf16:pow f16:ldexp f16:e8m0-divide bf16:narrow";
    for (name, options) in
        names.split(' ').flat_map(|name| ["accuracy=faithful", "accuracy=correct"].map(|tier| (name, tier)))
    {
        let (case, options): (Case, truepow::Options) = (name.parse().unwrap(), options.parse().unwrap());
        let settings = Scope { devices: vec![Route::Model], samples: 4000, ..Scope::default() };
        let Inputs::Listed(columns) = Verifier::new(settings).unwrap().inputs(&case).unwrap() else {
            panic!("{name} is swept")
        };
        let columns: Vec<_> = columns.iter().map(Vec::as_slice).collect();
        let judge = Judge::new(&case, &options).unwrap();
        let reference = judge.reference(&columns);
        let nudged =
            |row: usize| (reference.nearest(row) + row as u64 % 3).wrapping_sub(1) & case.result.mask();
        let (results, mut visited): (Vec<_>, _) = ((0..columns[0].len()).map(nudged).collect(), 0);
        reference.judge(&results, false, -1.0, |row, verdict| {
            let exact = reference.exact_verdict(row, results[row], false);
            let is_close = verdict.ulp == exact.ulp || (verdict.ulp - exact.ulp).abs() < 2f64.powi(-19);
            assert!(
                verdict.is_breach == exact.is_breach && is_close,
                "{name}, row {row}: {verdict:?}, not {exact:?}"
            );
            visited += 1;
        });
        assert_eq!(visited, results.len());
    }
}
