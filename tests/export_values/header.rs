//! Builds the header with the host's compilers, which trap on undefined behaviour.

use super::{Subject, compare, function_name, subjects};
use assert_cmd::Command;
use regex::{Captures, Regex};
use truepow::{
    cases::Case,
    export::{Language, export},
    graph::Op,
    plan::Operation,
    targets::Target,
};

/// Takes the part of the header that is for NVIDIA's GPUs.
pub const AS_CUDA: &str = "g++ -D__CUDA_ARCH__ -ffp-contract=off";

/// No float holds these exponents, so converting one would lose its parity, and narrowing it would lose its size.
#[test]
fn an_integer_exponent_of_any_type_stays_whole() {
    let header = without_assembly(&export(Language::Cuda, &"ops=pow,ldexp".parse().unwrap()).unwrap());
    let cases = [
        ("f32:powi-i64", "pow(from_bits<f32>(x), 16777217)", 16777217),
        ("f32:powi-i64", "pow(from_bits<f32>(x), 4294967295u)", 4294967295),
        ("f32:powi-i64", "powi(from_bits<f32>(x), 4294967295u)", 4294967295),
        ("f32:powi-i64", "pow(from_bits<f32>(x), short(-5))", -5),
        ("f32:powi-i64", "pow(from_bits<f32>(x), packed.field)", -3),
        ("f32:ldexp", "ldexp(from_bits<f32>(x), five())", 5),
        ("f64:powi-i64", "pow(from_bits<f64>(x), 9007199254740993l)", 9007199254740993),
        ("f64:powi-i64", "pow(from_bits<f64>(x), ~0ull)", i64::MAX),
        ("f16:powi-i64", "pow(from_bits<f16>(x), -4294967297ll)", -4294967297),
        ("f32:ldexp", "ldexp(from_bits<f32>(x), 1ll << 32)", i32::MAX.into()),
    ];
    let (mut subjects, mut callers) = (Vec::new(), String::new());
    for (index, (name, call, exponent)) in cases.into_iter().enumerate() {
        let mut case: Case = name.parse().unwrap();
        case.arguments[1].constant = Some(exponent as u64 & case.arguments[1].ty.mask());
        let mut graph = Subject::new(name.parse().unwrap(), "", &Default::default(), Target::ANY_NVPTX).graph;
        let exponents = graph.nodes.iter_mut().filter(|node| node.op == Op::Input(1));
        exponents.for_each(|node| node.op = Op::Constant(case.arguments[1].constant.unwrap()));
        subjects.push(Subject { case, tier: "", graph });
        callers +=
            &format!("extern \"C\" u64 subject_{index}(u64 x, u64) {{ return to_bits(truepow::{call}); }}\n");
    }
    build_and_compare(AS_CUDA, &header, &callers, &subjects);
}

pub fn check(compiler: &str, options: &str, tiers: &[&'static str]) {
    let target = if compiler == AS_CUDA { Target::ANY_NVPTX } else { Target::Portable };
    let subjects = subjects(Language::Cuda, target, options, tiers);
    let header = without_assembly(&export(Language::Cuda, &options.parse().unwrap()).unwrap());
    let callers: String = subjects.iter().enumerate().map(caller).collect();
    build_and_compare(compiler, &header, &callers, &subjects);
}

fn build_and_compare(compiler: &str, header: &str, callers: &str, subjects: &[Subject]) {
    let folder = tempfile::tempdir().unwrap();
    let mut words = compiler.split(' ');
    Command::new(words.next().unwrap())
        .args(words)
        .args(["-xc++", "-", "-std=c++11", "-shared", "-fPIC"])
        .args(["-fsanitize=shift,signed-integer-overflow", "-fsanitize-undefined-trap-on-error", "-o"])
        .arg(folder.path().join("a.so"))
        .write_stdin(format!("{}{header}{callers}", include_str!("host.h")))
        .assert()
        .success();
    compare(&folder.path().join("a.so"), subjects);
}

fn without_assembly(header: &str) -> String {
    let statement = Regex::new(r#"(\w+) (\w+); asm\((".*;.*?") : "=."\(\w+\) : (.*)\);"#).unwrap();
    let call = |found: &Captures| {
        let operands = found[4].split(", \"").map(|operand| operand.split_once('(').unwrap().1);
        let operands: Vec<_> = operands.map(|operand| format!("to_bits({operand}")).collect();
        format!(
            "{0} {1} = from_bits<{0}>(run({2}, {3}));",
            &found[1],
            &found[2],
            &found[3],
            operands.join(", ")
        )
    };
    statement.replace_all(header, call).into_owned()
}

fn caller((index, Subject { case, tier, .. }): (usize, &Subject)) -> String {
    let arguments =
        case.arguments.iter().zip(["x", "y"]).filter_map(|(argument, name)| match argument.constant {
            Some(_) if case.operation == Operation::DivideByScale => None,
            Some(bits) => Some(format!("truepow::constant(from_bits<{}>({bits}ull))", argument.ty)),
            None => Some(format!("from_bits<{}>({name})", argument.ty)),
        });
    let callee = format!("truepow::{tier}::{}", function_name(case)).replace("::::", "::");
    let arguments = arguments.collect::<Vec<_>>().join(", ");
    format!("extern \"C\" u64 subject_{index}(u64 x, u64 y) {{ return to_bits({callee}({arguments})); }}\n")
}
