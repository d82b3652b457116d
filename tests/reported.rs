//! Results that users of other compilers have reported as wrong.

mod common;

use truepow::{
    Options,
    cases::Case,
    graph::{Approximation, Form, Machine},
    literal,
};

/// Checks a case's result on every target, in plain and in flushing code.
fn check(rows: &[(&str, &str, &str)]) {
    for &(name, operands, expected) in rows {
        let case: Case = name.parse().unwrap();
        let columns: Vec<_> = operands
            .split(' ')
            .zip(case.inputs())
            .map(|(text, ty)| [literal::parse(text, ty).unwrap()])
            .collect();
        let expected = literal::parse(expected, case.result).unwrap();
        let inputs: Vec<_> = columns.iter().map(|column| &column[..]).collect();
        for (place, results) in common::run_everywhere(&case, &Options::default(), &inputs) {
            assert!(
                common::same(results[0], expected, &case),
                "{place}: ({operands}) gave {:#x}, not {expected:#x}",
                results[0]
            );
        }
    }
}

#[test]
fn subnormal_results_survive() {
    check(&[
        ("f32:exp2", "-126", "0x1p-126"),
        ("f32:exp2", "-127", "0x1p-127"),
        ("f32:exp2", "-149", "0x1p-149"),
        ("f32:exp2", "-150", "0"),
        ("f32:exp2", "128", "inf"),
        ("f32:2^x", "-127", "0x1p-127"),
        ("f32:2^int", "-127", "0x1p-127"),
        ("f32:exp", "-95", "0xf64p-149"),
        ("f64:exp2", "-1022", "0x1p-1022"),
        ("bf16:exp2", "-133", "0x1p-133"),
        ("bf16:narrow", "0x1p-127", "0x1p-127"),
        ("f32:x^-2", "1e20", "1e-40"),
    ]);
}

#[test]
fn logarithms_and_roots_are_exact_where_they_can_be() {
    check(&[
        ("f64:log2", "8", "3"),
        ("f32:log2", "0x1p-149", "-149"),
        ("f32:log10", "1e10", "10"),
        ("f64:log10", "1e22", "22"),
        ("f32:ceil-log2", "16.000002", "5"),
        ("bf16:ceil-log2", "0x1.02p100", "101"),
        ("f32:ceil-log2", "0.75", "-0"),
        ("f32:floor-log2", "0x1.fffffep99", "99"),
        ("f32:sqrt", "0x9p-148", "0x3p-74"),
        ("f32:rsqrt", "-0", "-inf"),
        ("f64:cbrt", "-27", "-3"),
        ("f32:over-2^int", "0x1p-122 -127", "32"),
        ("f32:over-2^int", "0 -127", "0"),
        ("f32:times-2^int", "3 -149", "0x3p-149"),
    ]);
}

#[test]
fn representable_results_are_exact() {
    check(&[
        ("f64:pow", "3 1", "3"),
        ("f64:pow", "-3 1", "-3"),
        ("f64:pow", "8 7", "2097152"),
        ("f64:pow", "19 2", "361"),
        ("f32:pow", "2 16", "65536"),
        ("f32:pow", "3 5", "243"),
        ("f32:pow", "9 0.5", "3"),
        ("f32:exp2", "13", "8192"),
    ]);
}

/// Next to sqrt(2), the logarithm's exponent and its series nearly cancel.
#[test]
fn bases_beside_the_root_of_two() {
    let case: Case = "f32:pow".parse().unwrap();
    let bases: Vec<_> = [0x3fb5_04f3, 0x3f35_04f3].into_iter().flat_map(|root| root - 3..=root + 3).collect();
    let exponents = vec![u64::from(250f32.to_bits()); bases.len()];
    for approximation in [Approximation::Low, Approximation::Hardware, Approximation::High] {
        let machine = Machine { flushes: false, approximation };
        let results = common::interpret(
            &case,
            &Options::default(),
            common::HOPPER,
            Form::TableFree,
            machine,
            &[&bases, &exponents],
        );
        for (&base, bits) in bases.iter().zip(results) {
            let (result, exact) =
                (f32::from_bits(bits as u32), f64::from(f32::from_bits(base as u32)).powi(250));
            assert!(
                f64::from(result.next_down()) < exact && exact < f64::from(result.next_up()),
                "{base:#x}"
            );
        }
    }
}

/// The tier cannot round an f64 correctly, but keeps its promise of one result.
#[test]
fn f64_at_the_correct_tier_has_the_same_bits_everywhere() {
    let options = "accuracy=correct".parse().unwrap();
    let spread =
        |step: f64| (0..3000).map(|row| ((f64::from(row) * step).sin() * 9.0).powi(3).to_bits()).collect();
    let (bases, exponents): (Vec<_>, Vec<_>) = (spread(1.0), spread(0.37));
    let agree = |name: &str, inputs: &[&[u64]], expected: Option<&[u64]>| {
        let case: Case = name.parse().unwrap();
        let runs = common::run_everywhere(&case, &options, inputs);
        for (place, results) in &runs {
            let mut pairs = results.iter().zip(expected.unwrap_or(&runs[0].1));
            assert!(pairs.all(|(&a, &b)| common::same(a, b, &case)), "{place}");
        }
        runs[0].1.clone()
    };
    for name in ["f64:exp2", "f64:exp", "f64:exp10"] {
        agree(name, &[&exponents], None);
    }
    agree("f64:pow", &[&bases, &exponents], None);
    // Whether a compiler sees an operand's value makes no difference.
    for constant in [3.0f64, 0.5, -1.0, 2.2, 10.0] {
        let column = vec![constant.to_bits(); bases.len()];
        agree(&format!("f64:x^{constant}"), &[&bases], Some(&agree("f64:pow", &[&bases, &column], None)));
        agree(
            &format!("f64:{constant}^x"),
            &[&exponents],
            Some(&agree("f64:pow", &[&column, &exponents], None)),
        );
    }
}

#[test]
fn integer_powers() {
    check(&[
        ("i64:ipowi", "3 1", "3"),
        ("i64:ipowi", "123456789 2", "15241578750190521"),
        ("i8:ipowi", "4 5", "0"),
        ("i64:ipowi", "10 -1", "0"),
        ("i32:ipowi", "0 -1", "0"),
        ("i32:ipowi", "-1 -2147483648", "1"),
        ("f32:powi-i32", "2 -133", "0x1p-133"),
        ("f32:powi-i32", "2 -149", "0x1p-149"),
        ("f32:powi-i32", "10 -40", "1e-40"),
        ("f32:powi-i32", "1.0001 5000", "0x1.a618dcp0"),
        ("f32:powi-i32", "-1 2147483647", "-1"),
        ("f64:powi-i32", "2 -2147483648", "0"),
        ("f32:powi-i64", "3 2", "9"),
    ]);
}

#[test]
fn negative_bases_and_special_values() {
    check(&[
        ("f32:pow", "-2 3", "-8"),
        ("f32:pow", "-2 0.5", "nan"),
        ("f32:pow", "-2 0x1p-149", "nan"),
        ("f32:pow", "0 0", "1"),
        ("f32:pow", "0 0x1p-149", "0"),
        ("f32:x^0.5", "-0.0", "0"),
        ("f32:x^0.5", "-inf", "inf"),
        ("f32:x^-0.5", "-0.0", "inf"),
        ("f16:x^3", "-1", "-1"),
    ]);
}

#[test]
fn nothing_overflows_on_the_way() {
    check(&[
        ("f16:ldexp", "0.5 16", "32768"),
        ("f16:ldexp", "2 -25", "0x1p-24"),
        ("f16:10000^x", "0.5", "100"),
    ]);
}

#[test]
fn scales_at_their_ends() {
    check(&[
        ("f32:e8m0-reciprocal", "0x1p127", "0x1p-127"),
        ("f32:e8m0-reciprocal", "0x1p-127", "0x1p127"),
        ("f32:e8m0-reciprocal", "nan", "nan"),
        ("f32:e8m0-decode", "0x1p-127", "0x1p-127"),
        ("f32:e8m0-decode", "nan", "nan"),
        ("f32:e8m0-encode-upward", "1.125", "2"),
        ("f32:e8m0-encode-upward", "0x1p-127", "0x1p-127"),
    ]);
}
