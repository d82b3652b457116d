//! Names graphs, rare regions and tables, so that each is defined once, and before its first use.

use crate::graph::{Graph, Op, Table};
use rustc_hash::FxHashMap;

/// Something that the exported text defines.
pub enum Definition {
    Table(&'static Table),
    /// A sequence, which is always inlined. The note gives its name and error.
    Sequence {
        graph: Graph,
        note: String,
    },
    /// An outlined region, which never is.
    Rare(Graph),
}

/// The definitions, in order, with their names.
#[derive(Default)]
pub struct Definitions {
    pub in_order: Vec<(String, Definition)>,
    /// What every name starts with.
    prefix: &'static str,
    sequences: FxHashMap<Graph, String>,
    regions: FxHashMap<Graph, String>,
}

impl Definitions {
    pub fn with_prefix(prefix: &'static str) -> Self {
        Self { prefix, ..Self::default() }
    }

    /// The name of a sequence: the one given, unless an equal graph already has one.
    pub fn sequence(&mut self, name: String, graph: Graph, note: String) -> String {
        if !self.sequences.contains_key(&graph) {
            let name = format!("{}{name}", self.prefix);
            self.add_needs(&name, &graph);
            self.sequences.insert(graph.clone(), name.clone());
            self.in_order.push((name, Definition::Sequence { graph: graph.clone(), note }));
        }
        self.sequences[&graph].clone()
    }

    /// The name of an outlined region.
    pub fn region(&self, graph: &Graph) -> &str {
        &self.regions[graph]
    }

    /// The name of a table.
    pub fn table(&self, table: &Table) -> String {
        self.prefix.to_owned() + &table.name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_")
    }

    fn add_needs(&mut self, user: &str, graph: &Graph) {
        for (id, node) in graph.nodes.iter().enumerate() {
            match &node.op {
                Op::Lookup(table, _) => {
                    let name = self.table(table);
                    if self.in_order.iter().all(|(known, _)| *known != name) {
                        self.in_order.push((name, Definition::Table(table)));
                    }
                }
                Op::Loop(body) => self.add_needs(&format!("{user}_{id}"), body),
                Op::Rare(region) => {
                    self.add_needs(user, &region.graph);
                    if region.is_outlined && !self.regions.contains_key(&region.graph) {
                        let name = format!("{user}_{}_{id}", region.name);
                        self.regions.insert(region.graph.clone(), name.clone());
                        self.in_order.push((name, Definition::Rare(region.graph.clone())));
                    }
                }
                _ => {}
            }
        }
    }
}
