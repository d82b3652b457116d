//! Runs an f32 logarithm on every input of a range.

use crate::{Words, stage::Stage};
use rayon::prelude::*;
use std::ops::Range;
use truepow::graph::{Graph, Machine, Op, Ptx};

/// Covers the error of the reference, which is the C library's f64 log2.
const REFERENCE_ERROR: f64 = 1e-14;

/// The worst error of a stage whose outputs are a logarithm's words, with any reciprocal that is within 2^-23.
pub fn sweep(stage: &Stage, inputs: Range<f32>) -> Words {
    let inputs: Vec<u64> = (inputs.start.to_bits()..inputs.end.to_bits()).map(u64::from).collect();
    let mut graph = stage.graph.clone();
    let divisor = graph.nodes.iter_mut().find(|node| node.op == Op::Ptx(Ptx::Reciprocal)).map(|node| {
        node.op = Op::Input(1);
        node.operands.remove(0)
    });
    let run =
        |id, inputs: &[&[u64]]| Machine::default().run(&Graph { outputs: vec![id], ..graph.clone() }, inputs);
    let sweep_block = |block: &[u64]| {
        let (x, reciprocal): (Vec<_>, Vec<_>) = match divisor {
            None => (block.to_vec(), block.to_vec()),
            Some(id) => block
                .iter()
                .zip(run(id, &[block, block]))
                .flat_map(|(&x, d)| reciprocals(value(d)).map(move |r| (x, r)))
                .unzip(),
        };
        let [hi, lo] = [0, 1].map(|word| run(graph.outputs[word], &[&x, &reciprocal]));
        (0..x.len())
            .map(|row| measure(value(x[row]), value(hi[row]), value(lo[row])))
            .fold(Words::default(), Words::worse)
    };
    inputs.par_chunks(1 << 14).map(sweep_block).reduce(Words::default, Words::worse)
}

fn value(bits: u64) -> f64 {
    f32::from_bits(bits as u32).into()
}

fn reciprocals(divisor: f64) -> impl Iterator<Item = u64> {
    let nearest = u64::from((divisor.recip() as f32).to_bits());
    (nearest - 3..=nearest + 3)
        .filter(move |&bits| (value(bits) * divisor - 1.0).abs() <= f64::from(f32::EPSILON))
}

fn measure(x: f64, hi: f64, lo: f64) -> Words {
    let error = ((hi + lo) / x.log2() - 1.0).abs() + REFERENCE_ERROR;
    match (x, hi, lo) {
        (1.0, 0.0, 0.0) => Words::default(),
        _ if error.is_nan() => Words { error: f64::INFINITY, low: 0.0 },
        _ => Words { error, low: (lo / hi).abs() },
    }
}
