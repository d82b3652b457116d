//! A proof must fail on a graph that is wrong, and for the right reason.

use super::{errors::PartErrors, requests, sequence};
use anyhow::Result;
use std::sync::Arc;
use truepow_core::{
    Accuracy, Format, Options,
    cases::Case,
    graph::{Form, Graph, Node, Op, Table},
    numerics::coefficients::words,
    plan::{Bound, Request, plan},
    targets::Target,
};

fn request(case: &str, accuracy: Accuracy, form: Form) -> Request {
    Request { accuracy, form, ..case.parse::<Case>().unwrap().request(&Options::default()) }
}

fn faithful(case: &str, form: Form) -> Request {
    request(case, Accuracy::Faithful, form)
}

fn prove(request: &Request, graph: &Graph) -> Result<()> {
    match request.accuracy {
        Accuracy::Correct => sequence::prove_rounding_test(request, graph, &mut PartErrors::default()),
        _ => sequence::prove(request, graph, &mut PartErrors::default()).map(drop),
    }
}

/// The request's own graph is proved, and the changed one is not.
#[track_caller]
fn assert_rejects(request: &Request, reason: &str, change: impl FnOnce(&mut Graph)) {
    let mut graph = plan(request).graph;
    prove(request, &graph).unwrap();
    change(&mut graph);
    let message = format!("{:#}", prove(request, &graph).expect_err("a wrong graph is proved"));
    assert!(message.contains(reason), "{message}");
}

fn set_to_zero(graph: &mut Graph, label: &str) {
    let id = graph.labelled(label).unwrap();
    graph.nodes[id] = Node { op: Op::Constant(0), operands: Vec::new(), ..graph.nodes[id] };
}

/// Moves an f64 constant by so many steps.
fn perturb(graph: &mut Graph, constant: f64, steps: u64) {
    let node = graph.nodes.iter_mut().find(|node| node.constant_value() == Some(constant)).unwrap();
    node.op = Op::Constant(constant.to_bits() + steps);
}

#[test]
fn an_approximate_pow_is_not_faithful() {
    let fast = plan(&request("f64:pow", Accuracy::Fast, Form::TableFree)).graph;
    assert_rejects(&faithful("f64:pow", Form::TableFree), "too much for faithful", |graph| *graph = fast);
}

#[test]
fn a_constant_base_needs_the_low_word_of_its_logarithm() {
    for case in ["f32:10000^x", "f64:exp10", "f32:exp"] {
        let reason = "the base's logarithm has an error";
        assert_rejects(&faithful(case, Form::Tuned), reason, |graph| set_to_zero(graph, "exp2.b.lo"));
    }
}

#[test]
fn the_logarithm_has_a_limit_of_its_own() {
    let request = faithful("f64:pow", Form::TableFree);
    assert_rejects(&request, "f64 log2, series has an error", |graph| set_to_zero(graph, "log2.p.lo"));
}

#[test]
fn the_exponential_must_take_both_words_of_the_logarithm() {
    assert_rejects(&faithful("f64:pow", Form::TableFree), "f64 log2, series has an error", |graph| {
        let [hi, lo, z_lo] = ["log2.hi", "log2.lo", "exp2.z.lo"].map(|label| graph.labelled(label).unwrap());
        let operand = graph.nodes[z_lo].operands.iter_mut().find(|operand| **operand == lo).unwrap();
        *operand = hi;
    });
}

#[test]
fn a_perturbed_coefficient_fails() {
    let linear = words("exp2.f64")[2];
    let request = faithful("f64:exp2", Form::TableFree);
    assert_rejects(&request, "too much for faithful", |graph| perturb(graph, linear, 4));
}

#[test]
fn a_perturbed_table_entry_fails() {
    assert_rejects(&faithful("f64:exp2", Form::Tuned), "too much for faithful", |graph| {
        let node = graph.nodes.iter_mut().find(|node| matches!(node.op, Op::Lookup(_, 0))).unwrap();
        let Op::Lookup(table, _) = node.op else { unreachable!() };
        let mut entries = table.entries.clone();
        entries[10 * table.columns] += 1;
        node.op = Op::Lookup(Box::leak(Box::new(Table { name: table.name.clone(), entries, ..*table })), 0);
    });
}

#[test]
fn a_multiply_after_the_result_fails() {
    for case in ["f64:exp2", "f64:x^3"] {
        assert_rejects(&faithful(case, Form::Tuned), "the result of no stage", |graph| {
            let (ty, factor) = (graph.result(), graph.nodes.len());
            graph.nodes.push(Node { op: Op::Constant(1f64.next_up().to_bits()), ty, operands: Vec::new() });
            graph.nodes.push(Node { op: Op::Mul, ty, operands: vec![graph.outputs[0], factor] });
            graph.outputs = vec![factor + 1];
        });
    }
}

#[test]
fn a_fault_in_a_rare_region_alone_fails() {
    assert_rejects(&faithful("f32:x^7", Form::Tuned), "too much for faithful", |graph| {
        let Op::Rare(region) = &mut graph.nodes[graph.outputs[0]].op else { panic!("no rare region") };
        set_to_zero(&mut Arc::make_mut(region).graph, "chain.product.lo");
    });
}

#[test]
fn the_graph_of_another_function_fails() {
    for (case, other, reason) in [
        ("f32:x^4", "f32:x^3", "computes x^3, not x^4"),
        ("f32:10000^x", "f32:10^x", "the base's logarithm has an error"),
        ("f64:exp10", "f64:exp2", "not multiplied by a logarithm"),
    ] {
        assert_rejects(&faithful(case, Form::Tuned), reason, |graph| {
            *graph = plan(&faithful(other, Form::Tuned)).graph
        });
    }
}

#[test]
fn swapped_operands_fail() {
    assert_rejects(&faithful("f64:pow", Form::TableFree), "does not start from", |graph| {
        for node in &mut graph.nodes {
            if let Op::Input(index) = &mut node.op {
                *index = 1 - *index;
            }
        }
    });
}

#[test]
fn an_f64_estimate_needs_its_refinement() {
    let request = Request { target: Target::ANY_NVPTX, ..faithful("f64:x^-0.5", Form::Tuned) };
    assert_rejects(&request, "an estimate's error", |graph| perturb(graph, 0.375, 1 << 50));
}

#[test]
fn the_second_stage_has_a_limit() {
    let (request, low_word) =
        (request("f32:exp2", Accuracy::Correct, Form::General), words("exp2.accurate")[3]);
    assert_rejects(&request, "`exp2_accurate` has an error", |graph| perturb(graph, low_word, 1 << 10));
}

#[test]
fn an_estimate_in_two_words_must_be_as_close_as_its_test_assumes() {
    let on_gpu =
        |case| Request { target: Target::ANY_NVPTX, ..request(case, Accuracy::Correct, Form::Tuned) };
    assert_rejects(&on_gpu("f32:exp2"), "exponential in two words has an error", |graph| {
        let low_word = words("exp2_step.close")[1];
        graph.nodes.iter_mut().find(|node| node.constant_value() == Some(low_word)).unwrap().op =
            Op::Constant(0);
    });
    assert_rejects(&on_gpu("f32:x^3"), "not what the result's rounding dropped", |graph| {
        let rest = graph.labelled("chain.rest").unwrap();
        graph.nodes[rest].op = Op::Sub;
    });
}

#[test]
fn every_proof_name_has_a_row() {
    let mut requests: Vec<_> = requests::all().unwrap().into_iter().map(|(_, request)| request).collect();
    // Beyond those that are proved: narrow formats, a later GPU, and operands that are all constant.
    let target = Target::for_chip("sm_100a").unwrap();
    requests.extend(Case::all().iter().map(|case| Request { target, ..case.request(&Options::default()) }));
    for case in ["f64:exp2", "f64:exp", "f64:10^x", "f64:x^7", "f64:x^2.2"] {
        let mut request = faithful(case, Form::Tuned);
        request
            .arguments
            .iter_mut()
            .for_each(|argument| _ = argument.constant.get_or_insert(Format::F64.power_of_two(2)));
        requests.push(request);
    }
    let plans: Vec<_> = requests.iter().map(plan).filter(|plan| plan.proof.is_some()).collect();
    assert!(!plans.is_empty());
    for plan in plans {
        assert!(matches!(plan.bound, Bound::Ulp(bound) if bound.is_finite()), "no row for {:?}", plan.proof);
    }
}
