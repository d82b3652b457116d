//! Every case keeps its contract, on a seeded subset of its inputs. `truepow verify` runs more.

use crate::{
    flags::PassFlags,
    verify::{
        Inputs, Judge, OpShape, Outcome, Route, Scope, Verifier, ruler::ULP,
        samples::exact_and_halfway_powers,
    },
};
use rayon::prelude::*;
use std::sync::Arc;
use strum::VariantArray;
use truepow::{
    Accuracy, Format, Options,
    cases::Case,
    graph::{Form, Graph, Machine, Node, Op, Region, Type},
    literal::value_of,
    plan::{Request, plan},
    targets::Target,
};

const SAMPLES: u32 = 20_000;

fn settings(device: Route, options: &str) -> Scope {
    let options = PassFlags(options.parse().unwrap());
    Scope { devices: vec![device], flush: true, samples: SAMPLES, options, ..Scope::default() }
}

fn named(names: &str) -> Vec<Case> {
    names.split_whitespace().map(|name| name.parse().unwrap()).collect()
}

fn assert_no_breach(reports: &[Outcome]) {
    assert!(!reports.is_empty() && reports.iter().all(|report| report.inputs > 0));
    let breaches = reports.iter().filter(|report| report.breaches > 0);
    let breaches: Vec<_> = breaches.map(|report| report.cells().join("  ")).collect();
    assert!(breaches.is_empty(), "\n{}", breaches.join("\n"));
}

fn check(cases: &[Case], settings: Scope) -> Vec<Outcome> {
    let verifier = Verifier::new(settings).unwrap();
    let reports: Vec<_> = cases.par_iter().flat_map(|case| verifier.verify(case).unwrap()).collect();
    assert_no_breach(&reports);
    reports
}

/// The cases for which some form of the sequence changes with these options. The rest are tested already.
fn changed_by(options: &str, target: Target) -> Vec<Case> {
    let graphs = |case: &Case, options: &str| {
        let request = case.request(&options.parse::<Options>().unwrap());
        [Form::Tuned, Form::TableFree, Form::General]
            .map(|form| plan(&Request { target, form, ..request.clone() }).graph)
    };
    let changes = |case: &Case| graphs(case, options) != graphs(case, "accuracy=faithful");
    Case::all().into_iter().filter(changes).collect()
}

#[test]
fn faithful_on_the_cpu() {
    let reports = check(&Case::all(), settings(Route::Cpu, "accuracy=faithful"));
    let subjects: Vec<_> =
        reports.iter().filter(|report| report.case == "f32:pow").map(Outcome::subject).collect();
    let shapes = ["scalar", "vector", "general"];
    assert_eq!(
        subjects,
        shapes.map(|shape| [format!("cpu {shape}"), format!("cpu {shape} flushing")]).concat()
    );
}

#[test]
fn fast_on_the_cpu() {
    let cases = [changed_by("accuracy=fast", Target::Portable), named("f32:exp2 f32:exp f32:pow f64:exp")];
    check(&cases.concat(), settings(Route::Cpu, "accuracy=fast"));
}

#[test]
fn correct_on_the_cpu() {
    check(&changed_by("accuracy=correct", Target::Portable), settings(Route::Cpu, "accuracy=correct"));
}

#[test]
fn faithful_on_nvptx() {
    let reports = check(&Case::all(), settings(Route::Model, "accuracy=faithful"));
    let ends = reports
        .iter()
        .filter(|report| report.case == "f16:pow")
        .filter_map(|report| report.approximation.as_deref());
    assert!(ends.clone().any(|end| end == "low") && ends.clone().any(|end| end == "high"));

    let is_small = |case: &&Case| matches!(case.inputs()[..], [ty] if ty.bits() == 16);
    for case in Case::all().iter().filter(is_small) {
        let report = reports.iter().find(|report| report.case == case.name).unwrap();
        assert!(report.exhaustive && report.inputs == 1 << 16, "{} was not swept", case.name);
    }
}

#[test]
fn fast_on_nvptx() {
    check(&changed_by("accuracy=fast", Target::ANY_NVPTX), settings(Route::Model, "accuracy=fast"));
}

#[test]
fn correct_on_nvptx() {
    check(&changed_by("accuracy=correct", Target::ANY_NVPTX), settings(Route::Model, "accuracy=correct"));
}

#[test]
fn without_tables_on_nvptx() {
    let cases = named("f32:exp2 f32:exp10 f32:0.999^x f32:pow f32:powi-i32 f32:x^2.2");
    for tier in ["fast", "faithful", "correct"] {
        check(&cases, settings(Route::Model, &format!("tables=false accuracy={tier}")));
    }
    check(&named("f64:exp2 f64:10^x f64:pow f64:powi-i64"), settings(Route::Model, "tables=false"));
}

#[test]
fn without_fma_on_the_cpu() {
    let settings = Scope { shapes: vec![OpShape::Scalar], ..settings(Route::Cpu, "fma=false") };
    check(&Case::select(&["f32:*", "f64:pow", "f64:exp", "f16:pow", "bf16:pow"]).unwrap(), settings);
}

#[test]
fn with_tables_in_vectors_on_the_cpu() {
    let settings = Scope { shapes: vec![OpShape::Vector], ..settings(Route::Cpu, "tables=true") };
    check(&named("f32:10^x f32:pow f64:exp2 f64:pow"), settings);
}

#[test]
fn conversions_on_the_oldest_and_the_newest_gpus() {
    let is_conversion = |case: &Case| case.name.contains("e8m0") || case.name.contains("narrow");
    let cases: Vec<_> =
        Case::all().into_iter().filter(is_conversion).chain(named("bf16:exp2 bf16:pow")).collect();
    for arch in ["sm_75", "sm_100a"] {
        for options in ["", "e8m0-rounding=upward e8m0-overflow=saturate"] {
            check(&cases, Scope { arch: arch.parse().unwrap(), ..settings(Route::Model, options) });
        }
    }
}

/// A vector takes all of its lanes from such a region, so a lane's bits would depend on its neighbours.
#[test]
fn a_complete_region_gives_the_ordinary_bits_too() {
    fn always_taken(graph: &Graph) -> Graph {
        let mut graph = graph.clone();
        for node in &mut graph.nodes {
            if let Op::Rare(region) = &mut node.op {
                *region = Arc::new(Region { graph: always_taken(&region.graph), ..Region::clone(region) });
                node.operands[0] = if region.is_complete { usize::MAX } else { node.operands[0] };
            }
            node.operands.iter_mut().for_each(|id| *id = id.wrapping_add(1));
        }
        graph.nodes.insert(0, Node { op: Op::Constant(1), ty: Type::Int(1), operands: Vec::new() });
        Graph { outputs: vec![graph.outputs[0] + 1], ..graph }
    }
    Case::all().par_iter().for_each(|case| {
        let judge = Judge::new(case, &Options::default()).unwrap();
        let mut samples = judge.oracle.samples(case.result, 3000, 0).into_iter();
        let (rows, mut columns) = (samples.as_slice()[0].len(), Vec::new());
        for argument in &case.arguments {
            columns.push(argument.constant.map_or_else(|| samples.next().unwrap(), |bits| vec![bits; rows]));
        }
        let columns: Vec<_> = columns.iter().map(Vec::as_slice).collect();
        let is_nan = |bits| case.result.format().is_some_and(|format| value_of(bits, format).is_nan());
        for (target, form) in [(Target::ANY_NVPTX, Form::Tuned), (Target::Portable, Form::TableFree)] {
            for &accuracy in Accuracy::VARIANTS {
                let graph =
                    plan(&Request { target, form, accuracy, ..case.request(&Options::default()) }).graph;
                let [lazy, eager] = [graph.clone(), always_taken(&graph)]
                    .map(|graph| Machine::default().run(&graph, &columns));
                let differs =
                    |&row: &usize| lazy[row] != eager[row] && !(is_nan(lazy[row]) && is_nan(eager[row]));
                let row = (0..rows)
                    .find(differs)
                    .map(|row| columns.iter().map(|column| column[row]).collect::<Vec<_>>());
                assert_eq!(row, None, "{} at {accuracy} for {target}", case.name);
            }
        }
    });
}

#[test]
fn exact_and_halfway_powers_round_correctly() {
    let (case, columns) = ("f32:pow".parse().unwrap(), exact_and_halfway_powers(Format::F32, 100_000, 0));
    let (judge, slices) =
        (Judge::new(&case, &Options::default()).unwrap(), [&columns[0][..], &columns[1][..]]);
    let reference = judge.reference(&slices);
    let truths: Vec<_> = (0..10_000).map(|row| reference.truth(row).unwrap()).collect();
    for (share, is_subnormal) in [(0, false), (0, true), (ULP / 2, false), (ULP / 2, true)] {
        let is_alike = |truth: &&crate::verify::ruler::Position| {
            truth.share == share && (truth.below < 1 << 23) == is_subnormal
        };
        let count = truths.iter().filter(is_alike).count();
        assert!(count > 300, "only {count} powers are {share} past a code, subnormal: {is_subnormal}");
    }

    let inputs = Inputs::Listed(columns.into());
    for device in [Route::Cpu, Route::Model] {
        let verifier = Verifier::new(settings(device, "accuracy=correct")).unwrap();
        assert_no_breach(&verifier.verify_on(&case, &inputs).unwrap());
    }
}
