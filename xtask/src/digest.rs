//! Tells whether the sequences of a case are still those that were swept.

use std::hash::Hasher;
use truepow_core::{
    Options,
    cases::Case,
    graph::{Graph, Op},
    plan::plan,
    policy::{Lanes, Place},
    targets::Target,
};

/// Of the graphs that `truepow verify` runs: for a scalar on sm_90, or for every shape on a CPU.
pub fn digest(case: &Case, options: &Options, is_nvptx: bool) -> String {
    let cpu = Place { takes_symbols: true, ..Place::default() };
    let gpu = Place { target: Target::Nvptx { sm: 90, specific: false }, is_gpu: true, ..cpu };
    let sites = if is_nvptx { vec![(gpu, 1)] } else { vec![(cpu, 1), (cpu, 8), (Place::default(), 8)] };
    let mut hasher = fnv::FnvHasher::default();
    for (place, lanes) in sites {
        let choice = place.choose(Lanes::Fixed(lanes), case.result.format(), options);
        add(&choice.prepare(plan(&choice.applied_to(case.request(options))).graph), &mut hasher);
    }
    format!("{:08x}", hasher.finish() >> 32)
}

/// Names and labels are left out, as they change no result.
fn add(graph: &Graph, hasher: &mut impl Hasher) {
    for node in &graph.nodes {
        match &node.op {
            Op::Rare(region) => add(&region.graph, hasher),
            Op::Loop(body) => add(body, hasher),
            Op::Lookup(table, column) => hasher.write(format!("{:?} {column}", table.entries).as_bytes()),
            op => hasher.write(format!("{op:?}").as_bytes()),
        }
        hasher.write(format!("{} {:?}", node.ty, node.operands).as_bytes());
    }
    hasher.write(format!("{:?}", graph.outputs).as_bytes());
}
