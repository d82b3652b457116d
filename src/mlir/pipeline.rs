//! `truepow-lower-to-nvvm`: the stock lowering to NVVM, with the pass at the places where it does most good.

use super::ir::{self, OpRef};
use crate::{Options, arch::Arch};
use melior::ir::operation::OperationLike;
use std::error::Error;

/// The options of `gpu-lower-to-nvvm-pipeline` that describe the target, with their names in `nvvm-attach-target`.
const TARGET_OPTIONS: [(&str, &str); 5] = [
    ("cubin-chip", "chip"),
    ("cubin-features", "features"),
    ("cubin-triple", "triple"),
    ("opt-level", "O"),
    ("ptxas-cmd-options", "ptxas-cmd-options"),
];

/// A thread takes an element, in blocks of 256. With one dimension, accesses coalesce whatever the shape.
pub const TO_KERNELS: &str = "convert-linalg-to-parallel-loops,truepow-collapse-loops,\
                              scf-parallel-loop-tiling{parallel-loop-tile-sizes=256 no-min-max-bounds},\
                              gpu-map-parallel-loops{mapping-policy=innermost-first},\
                              truepow-unmap-reductions,convert-parallel-loops-to-gpu";

/// A kernel would otherwise get its constants as arguments.
pub const OUTLINING: &str = "gpu-launch-sink-index-computations,gpu-kernel-outlining";

/// The passes for these options: truepow's own, and those of `gpu-lower-to-nvvm-pipeline`.
pub fn passes(text: &str) -> Result<String, Box<dyn Error>> {
    let is_ours = |(name, _): &(&str, &str)| Options::SETTINGS.iter().any(|setting| setting.name == *name);
    let (ours, mut stock): (Vec<_>, Vec<_>) = Options::pairs(text).partition(is_ours);
    let late: Options = spell(ours).parse()?;
    let early = Options { fold_only: true, ..late.clone() };

    let given =
        |stock: &[(&str, &str)], name| stock.iter().find(|pair| pair.0 == name).map(|pair| pair.1.to_owned());
    let arch = given(&stock, "cubin-chip").map_or(Ok(Arch::default()), |chip| chip.parse())?;
    let defaults = [("cubin-chip", arch.to_string()), ("cubin-features", arch.features())];
    for (name, value) in &defaults {
        stock.extend(given(&stock, name).is_none().then_some((*name, value.as_str())));
    }
    // The stock pipeline attaches its target again, and keeps one of two that are equal.
    let renamed = |&(name, value)| Some((TARGET_OPTIONS.iter().find(|known| known.0 == name)?.1, value));
    let (target, stock) = (spell(stock.iter().filter_map(renamed)), spell(stock.iter().copied()));
    // The first outlining keeps the loops of existing kernels from being made kernels too.
    Ok(format!(
        "truepow{{{early}}},{OUTLINING},func.func({TO_KERNELS}),{OUTLINING},nvvm-attach-target{{{target}}},\
         truepow{{{late}}},gpu-lower-to-nvvm-pipeline{{{stock}}}"
    ))
}

/// A launch has no results, so a nest of parallel loops in which one has any stays on the host.
pub fn unmap_reductions(anchor: OpRef) {
    let is_parallel = |op: &OpRef| ir::name(*op) == "scf.parallel";
    let loops = |op| ir::descendants(op).map(|(op, _)| op).filter(is_parallel);
    let nests = loops(anchor)
        .filter(|op| op.result_count() > 0)
        .filter_map(|op| ir::ancestry(op).filter(is_parallel).last());
    nests.flat_map(loops).for_each(|op| ir::remove_attribute(op, "mapping"));
}

fn spell<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    pairs.into_iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
}
