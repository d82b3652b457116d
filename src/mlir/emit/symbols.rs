//! The functions and tables of one module, each made once and under a name that nothing else has.

use crate::{
    graph::{self, Region, Table},
    mlir::{
        cursor::{Cursor, Vocabulary},
        ir::{self, OpRef},
        shape::{Kind, Shape},
    },
};
use melior::ir::{Attribute, AttributeLike, Type, TypeLike, attribute::DenseElementsAttribute};
use rustc_hash::{FxHashMap, FxHashSet};
use std::{ffi::c_void, sync::Arc};

/// LLVM counts a read of a constant table as no access.
const PURE: &str = "#llvm.memory_effects<other = none, argMem = none, inaccessibleMem = none, errnoMem = none, \
                    targetMem0 = none, targetMem1 = none>";

/// Attributes by name, in MLIR's syntax.
type Attributes = Vec<(&'static str, String)>;

pub struct Symbols<'c, 'v> {
    end: Cursor<'c, 'v>,
    /// Whether other modules call the functions, and are linked with this one later.
    is_library: bool,
    /// The declarations that those modules have, by module and name.
    declared: FxHashSet<(*mut c_void, *const c_void)>,
    taken: FxHashSet<String>,
    /// The next suffix to try for each stem.
    suffixes: FxHashMap<String, usize>,
    /// By code, result type and instruction set.
    functions: FxHashMap<(Arc<Region>, *const c_void, Attributes), (Attribute<'c>, Attribute<'c>)>,
    tables: FxHashMap<&'static str, Attribute<'c>>,
}

/// A module's symbols, as one of its functions needs them.
pub struct Caller<'c, 'v, 's> {
    pub symbols: &'s mut Symbols<'c, 'v>,
    /// The module that it is in.
    pub module: OpRef<'c>,
    pub is_gpu: bool,
    /// What its callees must share with it.
    pub instruction_set: Attributes,
}

impl<'c, 'v> Symbols<'c, 'v> {
    pub fn new(module: OpRef<'c>, is_library: bool, vocabulary: &'v Vocabulary<'c>) -> Self {
        let scope = ir::ancestry(module).last().filter(|_| is_library);
        let symbols = scope
            .map_or_else(|| ir::children(module), |root| ir::descendants(root).map(|(op, _)| op).collect());
        let names = symbols.into_iter().filter_map(|op| ir::text(op, "sym_name"));
        let mut end = Cursor::inside(module, vocabulary);
        // Line 0 is for code that a compiler made. With no location at all, a call could get no debug info.
        end.location = vocabulary.location("truepow", 0);
        Self {
            end,
            is_library,
            declared: FxHashSet::default(),
            taken: names.map(str::to_owned).collect(),
            suffixes: FxHashMap::default(),
            functions: FxHashMap::default(),
            tables: FxHashMap::default(),
        }
    }

    /// An unused name, and a reference to it.
    fn fresh(&mut self, stem: String) -> (Attribute<'c>, Attribute<'c>) {
        let suffix = self.suffixes.entry(stem.clone()).or_default();
        loop {
            let name =
                if *suffix == 0 { format!("__truepow_{stem}") } else { format!("__truepow_{stem}_{suffix}") };
            *suffix += 1;
            if self.taken.insert(name.clone()) {
                let vocabulary = self.end.vocabulary;
                return (vocabulary.attribute(format!("{name:?}")), vocabulary.attribute(format!("@{name}")));
            }
        }
    }
}

impl<'c, 'v> Caller<'c, 'v, '_> {
    /// A reference to a table, and the type of its address.
    pub fn table(&mut self, table: &'static Table) -> (Attribute<'c>, Type<'c>) {
        let (symbols, address_space) = (&mut *self.symbols, u32::from(self.is_gpu));
        let pointer = symbols.end.vocabulary.ty(format!("!llvm.ptr<{address_space}>"));
        if let Some(&reference) = symbols.tables.get(table.name.as_str()) {
            return (reference, pointer);
        }
        let (count, format, size) = (table.entries.len(), table.format, table.format.bits() as usize / 8);
        let holder = symbols.end.vocabulary.ty(format!("tensor<{count}x{format}>"));
        let (name, reference) = symbols.fresh(table.name.clone());
        symbols
            .end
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
            .set("alignment", format!("{} : i64", Table::ALIGNMENT))
            .body(melior::ir::Region::new())
            .finish(&[]);
        symbols.tables.insert(&table.name, reference);
        (reference, pointer)
    }

    /// A reference to the function that runs a region, and where its body goes if it is new.
    pub fn function(
        &mut self,
        region: &Arc<Region>,
        shape: Shape,
        parameters: &[Type<'c>],
        result: Type<'c>,
    ) -> (Attribute<'c>, Option<Cursor<'c, 'v>>) {
        let list: Vec<_> = parameters.iter().map(ToString::to_string).collect();
        let header = |cursor: Cursor<'c, 'v>, name| {
            let function = cursor.op("llvm.func", &[]).with("sym_name", name);
            function.set("function_type", format!("!llvm.func<{result} ({})>", list.join(", ")))
        };
        let (symbols, key) =
            (&mut *self.symbols, (region.clone(), result.to_raw().ptr, self.instruction_set.clone()));
        let (known, mut body) = (symbols.functions.get(&key).copied(), None);
        let (name, reference) = known.unwrap_or_else(|| symbols.fresh(stem(region, shape)));
        if known.is_none() {
            let function = header(symbols.end, name)
                .set(
                    "linkage",
                    if symbols.is_library { "#llvm.linkage<external>" } else { "#llvm.linkage<internal>" },
                )
                .set("sym_visibility", "\"private\"")
                .set(if region.is_outlined { "no_inline" } else { "always_inline" }, "unit")
                .set("no_unwind", "unit")
                .set("will_return", "unit")
                .set("memory_effects", PURE);
            let function = key.2.iter().fold(function, |function, (name, value)| function.set(name, value));
            body = Some(Cursor::inside(function.region(parameters).finish(&[]), symbols.end.vocabulary));
            symbols.functions.insert(key, (name, reference));
        }
        if symbols.is_library && symbols.declared.insert((self.module.to_raw().ptr, name.to_raw().ptr)) {
            header(Cursor::inside(self.module, symbols.end.vocabulary), name)
                .body(melior::ir::Region::new())
                .finish(&[]);
        }
        (reference, body)
    }
}

fn stem(region: &Region, shape: Shape) -> String {
    let lanes = match shape.kind() {
        Kind::Vector { lanes, is_scalable, .. } => {
            format!("v{}{lanes}x", if is_scalable { "nx" } else { "" })
        }
        _ => String::new(),
    };
    format!("{}_{lanes}{}", region.name, region.graph.result())
}
