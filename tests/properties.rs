//! Seeded properties: of random modules under random options, and of the parsers.

mod common;

use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use strum::VariantArray;
use truepow::{
    Format, Options, Source,
    cases::Case,
    graph::{Form, Machine, Type},
    literal,
    melior::{
        Context,
        dialect::DialectRegistry,
        ir::{Module, operation::OperationLike},
        pass::PassManager,
        utility::register_all_dialects,
    },
    targets::Target,
};

/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` ask for more cases, or for others.
fn seeded(cases: u32) -> ProptestConfig {
    let fixed = ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(127),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    proptest::test_runner::contextualize_config(fixed)
}

fn constant() -> impl Strategy<Value = String> {
    let specials = ["0", "-0", "1", "-1", "inf", "-inf", "nan", "2", "-2", "1e-40", "16777216"];
    prop_oneof![
        select(specials.to_vec()).prop_map(String::from),
        (-70..70).prop_map(|halves| (f64::from(halves) / 2.0).to_string()),
        (-9.0..9.0).prop_map(|value: f64| value.to_string())
    ]
}

fn case() -> impl Strategy<Value = Case> {
    let operation = prop_oneof![
        select(Case::all()).prop_map(|case| case.name.split_once(':').unwrap().1.to_owned()),
        constant().prop_map(|y| format!("x^{y}")),
        constant().prop_map(|x| format!("{x}^x")),
        (1..=64).prop_map(|width| format!("powi-i{width}")),
    ];
    let format = prop_oneof![select(&Format::VARIANTS[..4]), select(Format::VARIANTS)];
    let name = prop_oneof![
        8 => (format, operation).prop_map(|(format, operation)| format!("{format}:{operation}")),
        1 => (1..=64).prop_map(|width| format!("i{width}:ipowi")),
    ];
    name.prop_filter_map("no such case", |name| name.parse().ok())
}

fn options() -> impl Strategy<Value = Options> {
    let accuracy = select(vec!["", "accuracy=fast", "accuracy=faithful", "accuracy=correct"]);
    let denormals = select(vec![
        "",
        "",
        "denormals=f32:preserve-sign,bf16:positive-zero/ieee,f16:ieee/preserve-sign,f64:preserve-sign",
    ]);
    let more = select(vec![
        "",
        "tables=false",
        "tables=true",
        "fma=false",
        "e8m0-rounding=upward e8m0-overflow=saturate",
    ]);
    (accuracy, denormals, more).prop_map(|(a, b, c)| format!("{a} {b} {c}").parse().unwrap())
}

/// The case on another shape. The LLVM dialect has only scalars and vectors of one dimension.
fn reshaped(case: &Case, shape: &str) -> String {
    let vector = case.function(4);
    let needs_static = shape.contains('?') && vector.contains("dense");
    if vector.contains("llvm.") || needs_static {
        vector
    } else if shape.is_empty() {
        case.function(1)
    } else {
        vector.replace("vector<4x", shape)
    }
}

fn rewritten(text: &str, options: &Options, threads: bool) -> String {
    let registry = DialectRegistry::new();
    register_all_dialects(&registry);
    let context = Context::new_with_registry(&registry, threads);
    let mut module = Module::parse(&context, text).expect(text);
    let manager = PassManager::new(&context);
    manager.nested_under("builtin.module").add_pass(truepow::create_pass(options));
    manager.run(&mut module).expect(text);
    assert!(module.as_operation().verify());
    module.as_operation().to_string()
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn rewriting_is_complete_repeatable_and_final(
        parts in prop::collection::vec((case(), select(vec!["", "vector<4x", "vector<", "vector<2x3x", "vector<[4]x", "vector<[2]x[2]x", "vector<99x", "tensor<", "tensor<5x", "tensor<?x3x"])), 2..6),
        options in options(),
        is_nvptx in any::<bool>(),
    ) {
        let options: Options = format!("{options} ops=all strict target={}", if is_nvptx { "nvptx" } else { "portable" }).parse().unwrap();
        // `strict` refuses an f64 at `correct`.
        let parts = parts.iter().filter(|(case, _)| !case.request(&options).is_only_reproducible());
        let text = format!("module {{ {} }}", parts.map(|(case, shape)| format!("module {{ {} }}", reshaped(case, shape))).collect::<String>());
        let once = rewritten(&text, &options, true);
        prop_assert!(!["math.exp", "math.pow", "math.fpowi", "math.ipowi", "intr.exp10", "intr.ldexp", "arith.scaling"].iter().any(|name| once.contains(name)));
        prop_assert_eq!(&rewritten(&text, &options, false), &once);
        prop_assert_eq!(&rewritten(&once, &options, true), &once);
    }
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn the_jit_agrees_with_the_interpreter(case in case(), options in options(), lanes in select(vec![1, 3, 8]), rows in prop::collection::vec(any::<(u64, u64, u8)>(), 256)) {
        let options = Options { tables: Some(options.tables == Some(true)), ..options };
        // Half of the floats are near 1, and half of the integers small.
        let value = |bits: u64, ty: Type, tame: bool| ty.mask() & match ty {
            Type::Float(format) if tame => format.power_of_two(0).wrapping_add_signed(bits as i64 >> (62 - format.fraction_bits())),
            Type::Int(_) if tame => (bits as i64 >> 58) as u64,
            _ => bits,
        };
        let column = |(index, ty): (usize, Type)| rows.iter().map(|row| value([row.0, row.1][index], ty, row.2 >> index & 1 == 1)).collect();
        let columns: Vec<Vec<_>> = case.inputs().into_iter().enumerate().map(column).collect();
        let inputs: Vec<_> = columns.iter().map(Vec::as_slice).collect();
        let function = case.function(lanes);
        let form = if function.contains("bf16") && lanes == 1 || options.fma == Some(false) { Form::General } else if options.tables == Some(true) { Form::Tuned } else { Form::TableFree };
        let interpreted = common::interpret(&case, &options, Target::Portable, form, Machine::default(), &inputs);
        for (row, (compiled, interpreted)) in common::jit(&function, "apply", &options).call(&inputs).into_iter().zip(interpreted).enumerate() {
            prop_assert!(common::same(compiled, interpreted, &case), "{}, row {row}: {compiled:#x} and {interpreted:#x}", case.name);
        }
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn any_constant_keeps_the_contract(
        format in select(&Format::VARIANTS[..4]),
        constant in prop_oneof![constant(), (-45.0..38.0).prop_map(|power: f64| format!("{:e}", 10f64.powf(power))), (-1e-6..1e-6).prop_map(|step: f64| (1.0 + step).to_string())],
        is_base in any::<bool>(),
        accuracy in select(vec!["fast", "faithful", "faithful", "correct"]),
    ) {
        let case = if is_base { format!("{format}:{constant}^x") } else { format!("{format}:x^{constant}") }.parse::<Case>();
        prop_assume!(case.is_ok());
        let flags = ["--device", "cpu,model", "--samples", "2000", "--accuracy", accuracy];
        assert_cmd::cargo::cargo_bin_cmd!("truepow").args(["verify", &case.unwrap().name]).args(flags).assert().success();
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn options_read_back(options in options()) {
        prop_assert_eq!(options.to_string().parse(), Ok(options));
    }

    #[test]
    fn values_read_back(format in select(Format::VARIANTS), bits in any::<u64>()) {
        let ty = Type::Float(format);
        let text = literal::show(bits & ty.mask(), ty);
        prop_assert_eq!(literal::show(literal::parse(&text, ty).unwrap(), ty), text);
    }

    #[test]
    fn literals_round_as_rust_does(text in "-?[0-9]{1,30}(\\.[0-9]{0,30})?(e-?[0-9]{1,2})?") {
        prop_assert_eq!(literal::nearest(&text, Format::F32).unwrap().bits, u64::from(text.parse::<f32>().unwrap().to_bits()));
    }

    #[test]
    fn no_parser_panics(text in "(0x|p|e|E|inf|nan|f32|i[0-9]{1,3}|x\\^|\\^x|powi-i|accuracy|denormals|ops|ieee|[0-9]{1,25}|[-+.,:/= {}<>()\\[\\]\"\\\\\n]|\\PC){0,9}") {
        let accepted = [
            literal::describe(&text).is_ok(),
            literal::parse(&text, Type::Int(64)).is_ok(),
            text.parse::<Options>().is_ok(),
            text.parse::<Case>().is_ok(),
            text.parse::<truepow::Arch>().is_ok(),
        ];
        // Only an integer is two things at once.
        prop_assert!(accepted.iter().filter(|&&ok| ok).count() <= 1 || accepted[1], "{text:?}: {accepted:?}");
        prop_assert!(Source::new("fuzz", text).is_ok());
    }
}
