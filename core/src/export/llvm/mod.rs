//! Sequences as LLVM IR: the library, and modules for a pass to link in.

mod body;
mod library;

pub(super) use library::library;

use super::symbols::{Definition, Definitions};
use crate::{
    graph::{Graph, Table, Type},
    policy::Lanes,
};
use body::{constant, function, row_type};

/// How sequences are written for their place.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub struct Spelling {
    /// Whether they were planned for NVPTX. Their divisions and conversions are then PTX, which nothing makes flush.
    pub is_nvptx: bool,
    /// Whether tables go in a GPU's global memory.
    pub is_gpu: bool,
    /// The lanes of every value. Only the portable general form may have more than one.
    pub lanes: Lanes,
}

/// A module with an internal function for each prepared graph, and their names. Equal graphs share one.
///
/// A float of 16 bits or fewer is passed as an integer. The module needs LLVM 19, which declares intrinsics itself.
pub fn module<'g>(
    graphs: impl IntoIterator<Item = (&'g str, &'g Graph)>,
    spelling: Spelling,
) -> (String, Vec<String>) {
    let mut definitions = Definitions::with_prefix("__truepow_");
    let mut name = |(index, (stem, graph)): (usize, (&str, &Graph))| {
        definitions.sequence(format!("{stem}_{}_{index}", graph.result()), graph.clone(), stem.to_owned())
    };
    let names = graphs.into_iter().enumerate().map(&mut name).collect();
    (define(&definitions, spelling), names)
}

fn define(definitions: &Definitions, spelling: Spelling) -> String {
    let mut text = "\nattributes #0 = { nounwind readnone willreturn }\n".to_owned();
    if spelling.is_nvptx {
        text += include_str!("pins.ll");
    }
    for (name, definition) in &definitions.in_order {
        text += &match definition {
            Definition::Table(table) => rows(name, table, spelling),
            Definition::Sequence { graph, note } => {
                format!("\n; {note}\n{}", function(name, graph, definitions, spelling, "alwaysinline"))
            }
            Definition::Rare(graph) => {
                format!("\n{}", function(name, graph, definitions, spelling, "noinline"))
            }
        };
    }
    text
}

fn rows(name: &str, table: &Table, spelling: Spelling) -> String {
    let (word, ty) = (Type::Int(table.format.bits()), row_type(table));
    let row = |row: &[u64]| {
        let words: Vec<_> = row.iter().map(|&bits| format!("{word} {}", constant(bits, word))).collect();
        format!("  {ty} <{}>", words.join(", "))
    };
    let rows: Vec<_> = table.entries.chunks(table.columns).map(row).collect();
    format!(
        "\n@{name} = internal addrspace({}) constant [{} x {ty}] [\n{}\n], align {}\n",
        u8::from(spelling.is_gpu),
        rows.len(),
        rows.join(",\n"),
        Table::ALIGNMENT
    )
}
