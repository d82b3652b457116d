//! Builds the header with g++, which traps on undefined behaviour.

use super::{Subject, compare, function_name, subjects};
use assert_cmd::Command;
use regex::{Captures, Regex};
use truepow::{
    export::{Language, export},
    plan::Operation,
};

pub fn check(options: &str, tiers: &[&'static str]) {
    let subjects = subjects(Language::Cuda, options, tiers);
    let header = without_assembly(&export(Language::Cuda, &options.parse().unwrap()).unwrap());
    let callers: String = subjects.iter().enumerate().map(caller).collect();
    let folder = tempfile::tempdir().unwrap();
    Command::new("g++")
        .args(["-xc++", "-", "-std=c++11", "-shared", "-fPIC", "-ffp-contract=off"])
        .args(["-fsanitize=shift,signed-integer-overflow", "-fsanitize-undefined-trap-on-error", "-o"])
        .arg(folder.path().join("a.so"))
        .write_stdin(format!("{}{header}{callers}", include_str!("host.h")))
        .assert()
        .success();
    compare(&folder.path().join("a.so"), &subjects);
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
            Some(bits) => Some(format!("from_bits<{}>({bits}ull)", argument.ty)),
            None => Some(format!("variable<{}>({name})", argument.ty)),
        });
    let callee = format!("truepow::{tier}::{}", function_name(case)).replace("::::", "::");
    let arguments = arguments.collect::<Vec<_>>().join(", ");
    format!("extern \"C\" u64 subject_{index}(u64 x, u64 y) {{ return to_bits({callee}({arguments})); }}\n")
}
