//! Carries out the rewrites that the pass has decided on.

use super::{
    constants::Elements,
    cursor::{Cursor, Vocabulary},
    emit::{Caller, Dialects, Emitter, Site, Substitute, Symbols},
    ir::{self, OpRef, ValueRef},
    marks,
    shape::{Kind, Shape},
    shim,
    surroundings::Surroundings,
};
use crate::{
    graph::{self, Graph, Region, Type},
    policy::{Choice, Stage},
};
use melior::ir::{ValueLike, operation::OperationLike};
use rustc_hash::{FxHashMap, FxHashSet};
use std::{ffi::c_void, sync::Arc};

pub struct Rewrite<'c> {
    pub op: OpRef<'c>,
    pub operands: Vec<ValueRef<'c>>,
    pub here: Surroundings<'c>,
    pub choice: Choice,
    pub replacement: Replacement,
}

pub enum Replacement {
    Constant(Elements, Type),
    /// A prepared graph, and a stem for the name of its function.
    Sequence(Arc<Graph>, &'static str),
    /// The straight graphs for a fraction and for its exponent.
    Split([Arc<Graph>; 2]),
}

impl<'c> Rewrite<'c> {
    pub fn shape(&self) -> Shape<'c> {
        Shape::of_result(self.op)
    }

    /// How often the sequence is emitted.
    pub fn rows(&self) -> usize {
        match self.shape().kind() {
            Kind::Vector { rows, .. } if self.choice.uses_llvm => rows,
            _ => 1,
        }
    }

    /// Whether the sequence is a function. That keeps the op's block whole, and the module small.
    pub fn is_called(&self) -> bool {
        let Replacement::Sequence(graph, _) = &self.replacement else { return false };
        graph.branches() || graph.reads_tables() || self.rows() > 1 && self.here.module.is_some()
    }

    fn branches(&self) -> bool {
        matches!(&self.replacement, Replacement::Sequence(graph, _) if graph.branches())
    }

    fn dialects(&self) -> Dialects {
        match self.choice.uses_llvm {
            // A pipeline that has come this far may lower nothing more.
            _ if ir::dialect(self.op) == "llvm" => Dialects::Llvm,
            true => Dialects::Arith,
            false => Dialects::Math,
        }
    }

    fn function(&self) -> Option<*mut c_void> {
        Some(self.here.function?.to_raw().ptr)
    }
}

/// With a `library`, the functions of every module are defined there, and the caller must link them all.
pub fn apply<'c>(rewrites: &[Rewrite<'c>], library: Option<OpRef<'c>>) {
    let Some(first) = rewrites.first() else { return };
    let (vocabulary, mut calls) = (&Vocabulary::of(first.op), calls(rewrites).into_iter());
    let (mut modules, mut replacements) = (FxHashMap::default(), Vec::new());
    // Sequences use the results of ops that are themselves replaced, so all are emitted first.
    for rewrite @ Rewrite { op, operands, here, replacement, .. } in rewrites {
        let (cursor, shape, dialects) =
            (Cursor::before(*op, vocabulary), rewrite.shape(), rewrite.dialects());
        let (code, caller) = match (replacement, here.module.filter(|_| rewrite.is_called())) {
            (Replacement::Constant(elements, scalar), _) => {
                replacements.push(Site { cursor, shape, dialects }.literal(elements, *scalar, shape.0));
                continue;
            }
            (Replacement::Split(graphs), _) => {
                replacements.push(split(Site { cursor, shape, dialects }, *op, graphs));
                continue;
            }
            (Replacement::Sequence(graph, _), None) => (Substitute::Inline(graph.clone()), None),
            (Replacement::Sequence(..), Some(module)) => {
                let (callee, constants) = calls.next().expect("one for each call");
                let home = library.unwrap_or(module);
                let caller = Caller {
                    symbols: modules
                        .entry(home.to_raw().ptr)
                        .or_insert_with(|| Symbols::new(home, library.is_some(), vocabulary)),
                    module,
                    is_gpu: here.place.is_gpu,
                    instruction_set: here.function.map(marks::instruction_set).unwrap_or_default(),
                };
                (Substitute::Call(callee, constants), Some(caller))
            }
        };
        // Op by op, each step would get a buffer of its own. But an unknown host may have no linalg.
        let prefers_generic = here.place.stage != Stage::Arrays && !shape.has_encoding();
        replacements
            .push(Emitter { code: &code, dialects, prefers_generic, caller }.emit(cursor, operands, shape.0));
    }
    let mut forwarded = FxHashMap::default();
    for (rewrite, new) in rewrites.iter().zip(replacements) {
        // x^1 is replaced by its own operand, which may be gone by now.
        let new = *forwarded.get(&new.to_raw().ptr).unwrap_or(&new);
        forwarded.insert(ir::result(rewrite.op).to_raw().ptr, new);
        ir::replace_uses(ir::result(rewrite.op), new);
    }
    tidy(rewrites);
}

/// The result of a `frexp`: a pair, or else the fraction, with the exponent stored through the second operand.
fn split<'c>(
    Site { cursor, shape, dialects }: Site<'c, '_>,
    op: OpRef<'c>,
    graphs: &[Arc<Graph>; 2],
) -> ValueRef<'c> {
    let (operands, ty) = (ir::operands(op), ir::result(op).r#type());
    let parts = graphs.each_ref().map(|graph| {
        let (code, ty) = (&Substitute::Inline(graph.clone()), shape.of(cursor.vocabulary.ty(graph.result())));
        Emitter { code, dialects, prefers_generic: false, caller: None }.emit(cursor, &operands[..1], ty)
    });
    if let Some(&pointer) = operands.get(1) {
        cursor.op("llvm.store", &[parts[1], pointer]).finish(&[]);
        return parts[0];
    }
    (0..2).fold(cursor.op("llvm.mlir.poison", &[]).value(ty), |pair, index| {
        cursor
            .op("llvm.insertvalue", &[pair, parts[index]])
            .set("position", format!("array<i64: {index}>"))
            .value(ty)
    })
}

/// The functions that the rewrites call, in order, each with its constant arguments.
fn calls(rewrites: &[Rewrite]) -> Vec<(Arc<Region>, Vec<u64>)> {
    let called = || rewrites.iter().filter(|rewrite| rewrite.is_called());
    let mut copies = FxHashMap::<_, usize>::default();
    for rewrite in called().filter(|rewrite| rewrite.branches()) {
        *copies.entry(rewrite.function()).or_default() += rewrite.rows();
    }
    let (mut indices, mut functions) = (FxHashMap::default(), Vec::new());
    let index = |rewrite: &Rewrite| {
        let Replacement::Sequence(graph, name) = &rewrite.replacement else {
            unreachable!("a constant is not called")
        };
        let is_outlined = rewrite.branches() && !rewrite.choice.inlines(copies[&rewrite.function()]);
        let is_shaped = rewrite.shape().is_shaped();
        *indices.entry((Arc::as_ptr(graph), is_outlined, is_shaped)).or_insert_with(|| {
            let graph = match (is_shaped, is_outlined) {
                (true, _) => rewrite.choice.for_lanes(graph),
                (false, false) => rewrite.choice.for_inlined_scalar(graph),
                (false, true) => Graph::clone(graph),
            };
            functions.push(Region { name, graph, is_outlined, is_complete: true });
            functions.len() - 1
        })
    };
    let indices: Vec<_> = called().map(index).collect();
    let shared = graph::share(&functions);
    indices.into_iter().map(|index| shared[index].clone()).collect()
}

/// Erases the replaced ops, and what served only them.
fn tidy(rewrites: &[Rewrite]) {
    let (mut named, mut callees) = (FxHashMap::default(), FxHashMap::default());
    for Rewrite { op, here, .. } in rewrites {
        // The new body would be lost in printing.
        named.extend(ir::named_parent(*op).map(|parent| (parent.to_raw().ptr, parent)));
        if let Some((module, callee)) = here.module.zip(ir::text(*op, "callee")) {
            callees.entry(module.to_raw().ptr).or_insert((module, FxHashSet::default())).1.insert(callee);
        }
        if !ir::is_used(ir::result(*op)) {
            // SAFETY: its result is unused, and each op has one rewrite, which is now done with.
            unsafe { ir::erase(*op) };
        }
    }
    // SAFETY: each op is there once, and no other handle is used after this.
    named.into_values().for_each(|op| unsafe { shim::generalize(op) });
    callees.values().for_each(|(module, callees)| erase_unused_declarations(*module, callees));
}

/// Erases the declarations of these library functions from a module that no longer calls them.
fn erase_unused_declarations(module: OpRef, callees: &FxHashSet<&str>) {
    let Some(uses) = shim::symbol_uses(module) else { return };
    let is_spent = |name: &str| callees.contains(name) && !uses.contains_key(name.as_bytes());
    for op in ir::children(module) {
        let is_declaration = op.region_count() == 1 && ir::blocks(op).next().is_none();
        if is_declaration && ir::text(op, "sym_name").is_some_and(is_spent) {
            // SAFETY: a function has no results, and this loop holds the only handle to it.
            unsafe { ir::erase(op) };
        }
    }
}
