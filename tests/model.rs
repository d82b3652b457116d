//! The model of a GPU, on compiled code, against the interpreter on the same graphs.

mod common;

use rand::{Rng, SeedableRng, rngs::StdRng};
use truepow::{
    Options, Source,
    cases::Case,
    elementwise::HostFunction,
    graph::Machine,
    plan::{Request, plan},
    targets::Target,
};

fn model(text: &str, options: &Options) -> Result<HostFunction, truepow::Error> {
    // SAFETY: every function here is pure arithmetic.
    unsafe { HostFunction::model(&Source::new("test", text)?, "apply", options) }
}

#[test]
fn compiled_code_has_the_bits_of_its_graph() {
    let mut rng = StdRng::seed_from_u64(1);
    let names = "f32:exp2 f32:pow f64:pow f32:x^3 f64:x^-0.5 f32:log2 f32:sqrt f16:pow bf16:pow bf16:exp2 f32:e8m0-divide";
    for (name, tier) in
        names.split(' ').flat_map(|name| ["fast", "faithful", "correct"].map(|tier| (name, tier)))
    {
        let (case, options): (Case, Options) =
            (name.parse().unwrap(), format!("accuracy={tier}").parse().unwrap());
        let mut column = |mask: u64| (0..4000).map(|_| rng.random::<u64>() & mask).collect::<Vec<_>>();
        let columns: Vec<_> = case.arguments.iter().map(|argument| column(argument.ty.mask())).collect();
        let columns: Vec<_> = columns.iter().map(Vec::as_slice).collect();
        let graph = plan(&Request { target: Target::ANY_NVPTX, ..case.request(&options) }).graph;
        let lanes = if tier == "faithful" { 4 } else { 1 };
        let got = model(&case.function(lanes), &options).unwrap().call(&columns[..case.inputs().len()]);
        for (got, expected) in got.into_iter().zip(Machine::default().run(&graph, &columns)) {
            assert!(common::same(got, expected, &case), "{tier} {name}: {got:#x}, not {expected:#x}");
        }
    }
}

#[test]
fn what_has_other_bits_on_a_gpu_is_refused() {
    let flushing = r#"attributes {passthrough = [["denormal-fp-math-f32", "preserve-sign,preserve-sign"]]}"#;
    for (attributes, op, cause) in [
        ("", "math.sin %x", "llvm.sin.f32, which is not truepow's"),
        ("", "math.erf %x", "erff, which is not truepow's"),
        ("", "arith.addf %x, %x fastmath<contract>", "fast-math flags"),
        (flushing, "arith.addf %x, %x", "marked as flushing"),
    ] {
        let text =
            format!("func.func @apply(%x: f32) -> f32 {attributes} {{ %r = {op} : f32  return %r : f32 }}");
        let message = model(&text, &Options::default()).err().unwrap().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
