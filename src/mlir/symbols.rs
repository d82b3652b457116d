//! The helpers and tables of one module, each made once and under a name that nothing else has.

use super::ir::{self, Cursor, Op, Vocabulary};
use crate::graph::{self, Region, Table};
use melior::ir::{
    Attribute, Location, Type,
    attribute::{DenseElementsAttribute, FlatSymbolRefAttribute, StringAttribute},
    operation::OperationLike,
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

pub struct Symbols<'c, 'v> {
    end: Cursor<'c, 'v>,
    taken: FxHashSet<String>,
    /// The next suffix to try for each stem.
    suffixes: FxHashMap<String, usize>,
    helpers: FxHashMap<(Arc<Region>, String), Attribute<'c>>,
    tables: FxHashMap<&'static str, Attribute<'c>>,
}

impl<'c, 'v> Symbols<'c, 'v> {
    pub fn new(module: Op<'c>, vocabulary: &'v Vocabulary<'c>) -> Self {
        let taken = ir::children(module)
            .into_iter()
            .filter_map(|op| Some(ir::text(op, "sym_name")?.to_owned()))
            .collect();
        let mut end = Cursor::inside(module, 0, vocabulary);
        end.location = Location::unknown(vocabulary.context);
        Self {
            end,
            taken,
            suffixes: FxHashMap::default(),
            helpers: FxHashMap::default(),
            tables: FxHashMap::default(),
        }
    }

    /// A reference to a table, as a global in this address space.
    pub fn table(&mut self, table: &'static Table, address_space: u32) -> Attribute<'c> {
        if let Some(&reference) = self.tables.get(table.name.as_str()) {
            return reference;
        }
        let (count, format, size) = (table.entries.len(), table.format, table.format.bits() as usize / 8);
        let holder = self.end.vocabulary.ty(format!("tensor<{count}x{format}>"));
        let (name, reference) = self.fresh(table.name.clone());
        self.end
            .op("llvm.mlir.global", &[])
            .with("sym_name", name)
            .set("global_type", format!("!llvm.array<{count} x {format}>"))
            .with(
                "value",
                DenseElementsAttribute::raw_buffer(holder, &graph::pack(&table.entries, size)).into(),
            )
            .set("constant", "unit")
            .set("linkage", "#llvm.linkage<internal>")
            .set("addr_space", format!("{address_space} : i32"))
            .set("alignment", format!("{} : i64", size * table.columns))
            .body(melior::ir::Region::new())
            .finish(&[]);
        self.tables.insert(&table.name, reference);
        reference
    }

    /// A reference to the function that runs a region, and where its body goes if it is new.
    pub fn helper(
        &mut self,
        region: &Arc<Region>,
        parameters: &[Type<'c>],
        result: Type<'c>,
    ) -> (Attribute<'c>, Option<Cursor<'c, 'v>>) {
        let key = (region.clone(), result.to_string());
        if let Some(&reference) = self.helpers.get(&key) {
            return (reference, None);
        }
        let suffix = key.1.replace("vector<", "v").replace('[', "nx").replace([']', '>'], "");
        let (name, reference) = self.fresh(format!("{}_{suffix}", region.name));
        let list: Vec<_> = parameters.iter().map(ToString::to_string).collect();
        let function = self
            .end
            .op("llvm.func", &[])
            .with("sym_name", name)
            .set("function_type", format!("!llvm.func<{result} ({})>", list.join(", ")))
            .set("linkage", "#llvm.linkage<internal>")
            .set("sym_visibility", "\"private\"")
            .set("no_inline", "unit")
            .region(parameters)
            .finish(&[]);
        self.helpers.insert(key, reference);
        (reference, Some(Cursor::inside(function, 0, self.end.vocabulary)))
    }

    /// An unused name, and a reference to it.
    fn fresh(&mut self, stem: String) -> (Attribute<'c>, Attribute<'c>) {
        let suffix = self.suffixes.entry(stem.clone()).or_default();
        loop {
            let name =
                if *suffix == 0 { format!("__truepow_{stem}") } else { format!("__truepow_{stem}_{suffix}") };
            *suffix += 1;
            if self.taken.insert(name.clone()) {
                let context = self.end.vocabulary.context;
                return (
                    StringAttribute::new(context, &name).into(),
                    FlatSymbolRefAttribute::new(context, &name).into(),
                );
            }
        }
    }
}

/// Erases the declarations of these libdevice functions from a module that no longer calls them.
pub fn erase_unused_declarations(module: Op, callees: &FxHashSet<&str>) {
    for op in ir::children(module) {
        let is_declaration = op.region_count() == 1 && ir::children(op).is_empty();
        if is_declaration
            && ir::text(op, "sym_name").is_some_and(|name| callees.contains(name))
            && super::shim::is_unused(op, module)
        {
            // SAFETY: a function has no results, and this loop holds the only handle to it.
            unsafe { ir::erase(op) };
        }
    }
}
