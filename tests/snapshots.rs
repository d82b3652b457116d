//! Pins the emitted MLIR and PTX, so that a change to either is seen in review.

use truepow::{
    CompileOptions, Options, Source,
    cases::Case,
    melior::{
        Context,
        dialect::DialectRegistry,
        ir::{Module, operation::OperationLike},
        utility::register_all_dialects,
    },
};

fn function(case: &str) -> String {
    case.parse::<Case>().unwrap().function(1)
}

#[test]
fn mlir() {
    let registry = DialectRegistry::new();
    register_all_dialects(&registry);
    let context = Context::new_with_registry(&registry, false);
    for (name, case) in
        [("exp2", "f32:exp2"), ("ipowi", "i32:ipowi"), ("e8m0_reciprocal", "f32:e8m0-reciprocal")]
    {
        let mut module = Module::parse(&context, &function(case)).unwrap();
        assert_eq!(truepow::rewrite(&mut module, &Options::default()).unwrap(), []);
        assert!(module.as_operation().verify());
        insta::assert_snapshot!(format!("mlir_{name}"), module.as_operation());
    }
}

#[test]
fn ptx() {
    for (name, case) in [
        ("pow", "f32:pow"),
        ("exp", "f32:exp"),
        ("square", "f32:x^2"),
        ("exp2_f64", "f64:exp2"),
        ("exp2_bf16", "bf16:exp2"),
    ] {
        let compiled =
            truepow::compile(&Source::new(name, function(case)).unwrap(), &CompileOptions::default())
                .unwrap();
        insta::with_settings!({filters => [(r"= \{[0-9, ]+\}", "= {...}")]}, {
            insta::assert_snapshot!(format!("ptx_{name}"), String::from_utf8(compiled.output).unwrap());
        });
    }
}
