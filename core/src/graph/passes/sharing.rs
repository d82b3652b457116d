//! Lets sequences that differ in their constants alone, as x^2.2 and x^2.4 do, be one function.

use crate::graph::{Op, Region};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// For each region, in order, a region that does its work, and the bits of the constants to pass after its inputs.
pub fn share(regions: &[Region]) -> Vec<(Arc<Region>, Vec<u64>)> {
    let mut groups = FxHashMap::<_, Vec<_>>::default();
    for (index, region) in regions.iter().enumerate() {
        groups.entry(without_constants(region)).or_default().push(index);
    }
    let (mut calls, nodes) = (vec![None; regions.len()], |index: usize| &regions[index].graph.nodes);
    for members in groups.into_values() {
        let mut common = regions[members[0]].clone();
        let differs = |&id: &usize| members.iter().any(|&index| nodes(index)[id] != nodes(members[0])[id]);
        let (varying, graph): (Vec<_>, _) =
            ((0..common.graph.nodes.len()).filter(differs).collect(), &mut common.graph);
        for &id in &varying {
            graph.nodes[id].op = Op::Input(graph.inputs.len());
            graph.inputs.push(graph.nodes[id].ty);
        }
        let common = Arc::new(common);
        for index in members {
            calls[index] =
                Some((common.clone(), varying.iter().flat_map(|&id| nodes(index)[id].constant()).collect()));
        }
    }
    calls.into_iter().flatten().collect()
}

fn without_constants(region: &Region) -> Region {
    let mut blank = region.clone();
    for node in blank.graph.nodes.iter_mut().filter(|node| node.constant().is_some()) {
        node.op = Op::Constant(0);
    }
    blank
}
