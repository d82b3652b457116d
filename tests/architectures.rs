//! ptxas takes every sequence, for each generation that has sequences of its own and for both ends.

use rayon::prelude::*;
use truepow::{Accuracy, Arch, CompileOptions, Emit, Format, Source, cases::Case};

fn module(cases: impl Iterator<Item = (Case, Accuracy, usize)>) -> Source {
    let function = |(index, (case, accuracy, lanes)): (usize, (Case, Accuracy, usize))| {
        let attributes = format!(" attributes {{truepow.accuracy = \"{accuracy}\"}} {{\n");
        case.function(lanes).replace("@apply", &format!("@f{index}")).replacen(" {\n", &attributes, 1)
    };
    Source::new("cases.mlir", cases.enumerate().map(function).collect::<String>()).unwrap()
}

fn assemble(source: &Source, arch: Arch) {
    let options = CompileOptions { arch, emit: Emit::Cubin, ..CompileOptions::default() };
    let cubin = truepow::compile(source, &options).unwrap_or_else(|error| panic!("{arch}: {error}")).output;
    assert!(cubin.starts_with(b"\x7fELF"));
}

#[test]
fn every_case_assembles() {
    let variants = Case::all().into_iter().flat_map(|case| {
        let has_more_tiers = case.result.format().is_some_and(|format| format != Format::F64)
            && ["exp", "pow"].iter().any(|name| case.name.ends_with(name));
        let more = [(Accuracy::Fast, 2), (Accuracy::Correct, 1)].into_iter().filter(move |_| has_more_tiers);
        more.chain([(Accuracy::Faithful, 1)]).map(move |(accuracy, lanes)| (case.clone(), accuracy, lanes))
    });
    let source = module(variants);
    ["sm_75", "sm_80", "sm_90", "sm_100a", "sm_120"]
        .par_iter()
        .for_each(|name| assemble(&source, name.parse().unwrap()));
}

#[test]
fn every_architecture_assembles() {
    let names = ["bf16:exp2", "f32:e8m0-decode", "f32:e8m0-encode-upward"];
    let source = module(names.into_iter().map(|name| (name.parse().unwrap(), Accuracy::Faithful, 1)));
    Arch::all().collect::<Vec<_>>().par_iter().for_each(|&arch| assemble(&source, arch));
}

#[test]
fn no_narrow_default_leans_on_f64() {
    let narrow = Case::all().into_iter().filter(|case| !case.name.starts_with("f64"));
    let source = module(narrow.map(|case| (case, Accuracy::Faithful, 1)));
    let ptx = truepow::compile(
        &source,
        &CompileOptions { arch: "sm_89".parse().unwrap(), ..CompileOptions::default() },
    )
    .unwrap()
    .output;
    assert!(!String::from_utf8(ptx).unwrap().contains(".f64"));
}
