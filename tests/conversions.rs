//! Widening, narrowing, scales and denormal modes, bit for bit against a plain reference.

mod common;

use common::{
    interpret_everywhere,
    reference::{decode, encode},
    run_everywhere,
};
use strum::VariantArray;
use truepow::{
    Format::{self, BF16, E2M1FN, E4M3FN, E5M2, E8M0, F16, F32, F64},
    Options, Rounding,
    cases::Case,
    graph::Type,
    plan::Operation,
};

const NEAREST: Rounding = Rounding::ToNearestEven;

fn case(operation: Operation, operands: &[Format], result: Format) -> Case {
    let arguments = operands.iter().map(|&format| Type::Float(format).into()).collect();
    let mlir = match operation {
        Operation::DivideByScale => operation.description().cases[0].mlir,
        Operation::ScalingExtend => "%r = arith.scaling_extf %x, %y : {x}, {y} to {r}",
        Operation::ScalingTruncate => "%r = arith.scaling_truncf %x, %y{mode} : {x}, {y} to {r}",
        _ if operands[0].bits() < result.bits() => "%r = arith.extf %x : {x} to {r}",
        _ => "%r = arith.truncf %x{mode} : {x} to {r}",
    };
    let name = format!("{operation:?} of {operands:?} to {result}");
    Case { name, operation, arguments, result: Type::Float(result), rounding: None, mlir }
}

fn cast(from: Format, to: Format, rounding: Option<Rounding>) -> Case {
    Case { rounding, ..case(Operation::cast(Some(from), Some(to)), &[from], to) }
}

fn assert_all(results: Vec<(String, Vec<u64>)>, inputs: &[&[u64]], expected: &[u64], format: Format) {
    for (place, results) in results {
        for (row, (&got, &wanted)) in results.iter().zip(expected).enumerate() {
            let is_same = got == wanted || decode(got, format).is_nan() && decode(wanted, format).is_nan();
            assert!(
                is_same,
                "{place}: {:x?} gave {got:#x}, not {wanted:#x}",
                inputs.iter().map(|input| input[row]).collect::<Vec<_>>()
            );
        }
    }
}

/// Every code of a narrow format, and otherwise those at both ends, around 1, and some between.
fn codes(format: Format) -> Vec<u64> {
    if format.bits() <= 8 {
        return (0..1 << format.bits()).collect();
    }
    let landmarks = [2, format.fraction_mask(), format.power_of_two(0), format.exponent_mask()];
    let between = (1..40u64).map(|step| step.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (65 - format.bits()));
    let sizes = landmarks.into_iter().flat_map(|code| code - 2..=code + 2).chain(between);
    sizes.flat_map(|code| [code, code | format.sign_mask()]).collect()
}

/// The codes of `from` at and beside each value of `to` and each midpoint.
fn boundaries(from: Format, to: Format) -> Vec<u64> {
    let points = codes(to).into_iter().flat_map(|code| {
        let (value, step) = (decode(code, to), decode(code, to) - decode(code.saturating_sub(1), to));
        [value, value - step / 2.0, value + step / 2.0, value * 2.0]
    });
    let near = points
        .map(|point| encode(point, from, NEAREST))
        .flat_map(|code| [code.wrapping_sub(1), code, code.wrapping_add(1)]);
    near.map(|code| code & Type::Float(from).mask()).chain(codes(from)).collect()
}

fn grid(first: &[u64], second: &[u64]) -> (Vec<u64>, Vec<u64>) {
    first.iter().flat_map(|&a| second.iter().map(move |&b| (a, b))).unzip()
}

#[test]
fn every_format_widens_exactly() {
    for &from in Format::VARIANTS {
        for to in [F16, BF16, F32, F64].into_iter().filter(|to| to.bits() > from.bits()) {
            let inputs = if from.bits() == 16 {
                (0..1 << 16).step_by(7).chain(codes(from)).collect()
            } else {
                codes(from)
            };
            let expected: Vec<_> =
                inputs.iter().map(|&code| encode(decode(code, from), to, NEAREST)).collect();
            let run = if from.bits() < 16 && (to == F32 || from == E8M0) {
                run_everywhere
            } else {
                interpret_everywhere
            };
            assert_all(
                run(&cast(from, to, None), &Options::default(), &[&inputs]),
                &[&inputs],
                &expected,
                to,
            );
        }
    }
}

#[test]
fn every_format_narrows_in_every_mode() {
    for from in [F64, F32, BF16, F16] {
        for &to in Format::VARIANTS.iter().filter(|to| to.bits() < from.bits()) {
            let inputs = boundaries(from, to);
            for &mode in Rounding::VARIANTS {
                let expected: Vec<_> =
                    inputs.iter().map(|&code| encode(decode(code, from), to, mode)).collect();
                let run = if from == F32 && (mode == NEAREST || to == E8M0) {
                    run_everywhere
                } else {
                    interpret_everywhere
                };
                assert_all(
                    run(&cast(from, to, Some(mode)), &Options::default(), &[&inputs]),
                    &[&inputs],
                    &expected,
                    to,
                );
            }
        }
    }
}

#[test]
fn scale_options_set_the_rounding_and_the_overflow() {
    let (case, inputs) = (cast(F32, E8M0, None), boundaries(F32, E8M0));
    for (text, mode, limit) in [
        ("", Rounding::TowardZero, 255),
        ("e8m0-rounding=upward e8m0-overflow=saturate", Rounding::Upward, 254),
    ] {
        let code = |value: f64| if value.is_nan() { 255 } else { encode(value, E8M0, mode).min(limit) };
        let expected: Vec<_> = inputs.iter().map(|&bits| code(decode(bits, F32))).collect();
        assert_all(run_everywhere(&case, &text.parse().unwrap(), &[&inputs]), &[&inputs], &expected, E8M0);
    }
}

#[test]
fn division_by_a_scale_is_the_division() {
    for format in [F16, BF16, F32, F64] {
        let (x, scales) = grid(&codes(format), &codes(E8M0));
        let widened = |code| decode(encode(decode(code, E8M0), format, NEAREST), format);
        let expected: Vec<_> = x
            .iter()
            .zip(&scales)
            .map(|(&x, &s)| encode(decode(x, format) / widened(s), format, NEAREST))
            .collect();
        let case = case(Operation::DivideByScale, &[format, E8M0], format);
        assert_all(
            run_everywhere(&case, &Options::default(), &[&x, &scales]),
            &[&x, &scales],
            &expected,
            format,
        );
    }
}

#[test]
fn scaled_conversions_round_once() {
    let extensions =
        [(E2M1FN, F16), (E4M3FN, BF16), (E5M2, F32), (BF16, F32), (F32, F64), (E2M1FN, E4M3FN), (E8M0, F32)];
    let truncations =
        [(F32, E4M3FN), (F32, BF16), (F32, F16), (F16, E2M1FN), (BF16, E5M2), (F32, E8M0), (F64, F32)];
    let modes = [NEAREST, Rounding::Upward, Rounding::TowardZero];
    let truncations = truncations
        .into_iter()
        .flat_map(|pair| modes.map(|mode| (pair, Operation::ScalingTruncate, mode, -1)));
    for ((from, to), operation, mode, power) in
        extensions.map(|pair| (pair, Operation::ScalingExtend, NEAREST, 1)).into_iter().chain(truncations)
    {
        // The reference's f64 product is exact only away from f64's own limits.
        let is_fair = |&code: &u64| {
            !decode(code, from).is_finite()
                || code << 1 == 0
                || (1e-250..1e250).contains(&decode(code, from).abs())
                || from != F64
        };
        let (x, scales) = grid(&codes(from).into_iter().filter(is_fair).collect::<Vec<_>>(), &codes(E8M0));
        let expected: Vec<_> = x
            .iter()
            .zip(&scales)
            .map(|(&x, &s)| encode(decode(x, from) * decode(s, E8M0).powi(power), to, mode))
            .collect();
        let run = if mode == NEAREST { run_everywhere } else { interpret_everywhere };
        assert_all(
            run(
                &Case { rounding: (power < 0).then_some(mode), ..case(operation, &[from, E8M0], to) },
                &Options::default(),
                &[&x, &scales],
            ),
            &[&x, &scales],
            &expected,
            to,
        );
    }
}

#[test]
fn a_mode_flushes_the_same_values_on_every_target() {
    let rows: [(&str, &str, &[f64], &[f64]); 12] = [
        (
            "f32:exp2",
            "f32:preserve-sign",
            &[-126.0, -126.001, -149.0, 3.0],
            &[1.1754943508222875e-38, 0.0, 0.0, 8.0],
        ),
        ("f32:exp2", "bf16:preserve-sign", &[-149.0], &[1.4e-45]),
        ("f64:exp2", "f64:positive-zero", &[-1022.0, -1022.5], &[f64::MIN_POSITIVE, 0.0]),
        (
            "bf16:exp2",
            "bf16:preserve-sign,f32:ieee",
            &[-126.0, -126.5, -133.0, 0.0],
            &[1.1754943508222875e-38, 0.0, 0.0, 1.0],
        ),
        ("bf16:exp2", "f32:preserve-sign", &[-133.0], &[9.2e-41]),
        ("f16:exp2", "f16:preserve-sign", &[-14.0, -14.01, -24.0], &[6.103515625e-5, 0.0, 0.0]),
        ("f32:2^x", "f32:preserve-sign", &[-126.0, -127.0], &[1.1754943508222875e-38, 0.0]),
        ("f32:x^3", "f32:preserve-sign", &[-1e-13, 1e-13], &[-0.0, 0.0]),
        ("f32:x^3", "f32:positive-zero", &[-1e-13, -0.0], &[0.0, -0.0]),
        (
            "f32:x^-1",
            "f32:ieee/preserve-sign",
            &[-5.877471754111438e-39, 1.7014118346046923e38],
            &[f64::NEG_INFINITY, 5.877471754111438e-39],
        ),
        ("bf16:narrow", "bf16:preserve-sign", &[-1e-39, 1.0], &[-0.0, 1.0]),
        ("f32:e8m0-decode", "f32:preserve-sign", &[5.877471754111438e-39], &[0.0]),
    ];
    for (name, modes, operands, results) in rows {
        let case: Case = name.parse().unwrap();
        let (from, to) = (case.inputs()[0].format().unwrap(), case.result.format().unwrap());
        let [inputs, expected] = [(operands, from), (results, to)].map(|(values, format)| {
            values.iter().map(|&value| encode(value, format, NEAREST)).collect::<Vec<_>>()
        });
        for tier in ["fast", "faithful", "correct"].into_iter().filter(|&tier| (tier, to) != ("correct", F64))
        {
            let options = format!("denormals={modes} accuracy={tier}").parse().unwrap();
            let run = if tier == "faithful" { run_everywhere } else { interpret_everywhere };
            assert_all(run(&case, &options, &[&inputs]), &[&inputs], &expected, to);
        }
    }
}

#[test]
fn the_mxfp8_example_follows_the_ocp_rule() {
    let harness = "
      func.func @scales(%x: !values) -> vector<32xf8E8M0FNU> {
        %s = func.call @scale_of(%x) : (!values) -> f8E8M0FNU
        %r = vector.broadcast %s : f8E8M0FNU to vector<32xf8E8M0FNU>
        return %r : vector<32xf8E8M0FNU>
      }
      func.func @elements(%x: !values) -> !elements {
        %s = func.call @scale_of(%x) : (!values) -> f8E8M0FNU
        %r = func.call @elements_of(%x, %s) : (!values, f8E8M0FNU) -> !elements
        return %r : !elements
      }
      func.func @values(%x: !values) -> !values {
        %s = func.call @scale_of(%x) : (!values) -> f8E8M0FNU
        %e = func.call @elements_of(%x, %s) : (!values, f8E8M0FNU) -> !elements
        %r = func.call @values_of(%e, %s) : (!elements, f8E8M0FNU) -> !values
        return %r : !values
      }";
    let text = include_str!("../examples/mxfp8.mlir")
        .replace("gpu.module @mxfp8 {", &format!("gpu.module @mxfp8 {{{harness}"));
    let ramp = |top: f32| (0..32).map(move |step| top * (-0.8f32).powi(step));
    let tops = [1e-38, 3e-43, 0.0, f32::MAX, 1.0, 511.9, 2f32.powi(-118).next_down(), 7e20];
    let values = tops.into_iter().flat_map(ramp).chain(ramp(1.0).take(31)).chain([f32::NAN]);
    let inputs: Vec<_> = values.map(|value| u64::from(value.to_bits())).collect();

    let mut expected = [Vec::new(), Vec::new(), Vec::new()];
    for block in inputs.chunks(32) {
        let block: Vec<_> = block.iter().map(|&bits| decode(bits, F32)).collect();
        let amax = block.iter().map(|value| value.abs()).max_by(f64::total_cmp).unwrap();
        let code = encode(amax / 256.0, E8M0, Rounding::TowardZero);
        for value in block {
            let element = encode((value / decode(code, E8M0)).clamp(-448.0, 448.0), E4M3FN, NEAREST);
            let restored = encode(decode(element, E4M3FN) * decode(code, E8M0), F32, NEAREST);
            expected.iter_mut().zip([code, element, restored]).for_each(|(column, bits)| column.push(bits));
        }
    }
    for ((entry, format), expected) in
        [("scales", E8M0), ("elements", E4M3FN), ("values", F32)].into_iter().zip(expected)
    {
        let results = common::jit(&text, entry, &Options::default()).call(&[&inputs]);
        assert_all(vec![(entry.into(), results)], &[&inputs], &expected, format);
    }
}
