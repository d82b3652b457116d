//! What the integration tests share.
#![allow(dead_code)]

pub mod reference;

use truepow::{
    Options, Source,
    cases::Case,
    elementwise::HostFunction,
    graph::{Approximation, Form, Machine},
    plan::{Request, plan},
    targets::Target,
};

pub const HOPPER: Target = Target::Nvptx { sm: 90, specific: false };
pub const BLACKWELL: Target = Target::Nvptx { sm: 100, specific: true };
pub const TARGETS: [Target; 4] = [Target::Portable, Target::ANY_NVPTX, HOPPER, BLACKWELL];

pub fn jit(text: &str, entry: &str, options: &Options) -> HostFunction {
    // SAFETY: the tests' functions are arithmetic.
    unsafe { HostFunction::compile(&Source::new("test.mlir", text).unwrap(), entry, options) }
        .unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// Interprets a case on a column for each operand that is not constant.
pub fn interpret(
    case: &Case,
    options: &Options,
    target: Target,
    form: Form,
    machine: Machine,
    inputs: &[&[u64]],
) -> Vec<u64> {
    let graph = plan(&Request { target, form, ..case.request(options) }).graph;
    let mut variable = inputs.iter();
    let columns: Vec<_> = case
        .arguments
        .iter()
        .map(|argument| if argument.constant.is_some() { inputs[0] } else { variable.next().unwrap() })
        .collect();
    machine.run(&graph, &columns)
}

/// The results of every target's sequences in the interpreter, in plain and in flushing code.
pub fn interpret_everywhere(case: &Case, options: &Options, inputs: &[&[u64]]) -> Vec<(String, Vec<u64>)> {
    let mut results = Vec::new();
    for target in TARGETS {
        for (form, flushes) in
            [(Form::Tuned, false), (Form::Tuned, true), (Form::TableFree, true), (Form::General, true)]
        {
            let machine = Machine { flushes, approximation: Approximation::Hardware };
            results.push((
                format!("{} on {target:?}, {form:?}, {machine:?}", case.name),
                interpret(case, options, target, form, machine, inputs),
            ));
        }
    }
    results
}

/// As [`interpret_everywhere`], and from the JIT on scalars and vectors too.
pub fn run_everywhere(case: &Case, options: &Options, inputs: &[&[u64]]) -> Vec<(String, Vec<u64>)> {
    let compiled = [1, 8].map(|lanes| {
        (
            format!("{} in the JIT, {lanes} lanes", case.name),
            jit(&case.function(lanes), "apply", options).call(inputs),
        )
    });
    compiled.into_iter().chain(interpret_everywhere(case, options, inputs)).collect()
}

/// Whether two results are the same, taking all NaNs as one.
pub fn same(a: u64, b: u64, case: &Case) -> bool {
    let is_nan =
        |bits| case.result.format().is_some_and(|format| truepow::literal::value_of(bits, format).is_nan());
    a == b || is_nan(a) && is_nan(b)
}
