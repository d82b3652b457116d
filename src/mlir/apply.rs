//! Carries out the rewrites that the pass has decided on.

use super::{
    constants::{self, Elements},
    emit::Emitter,
    ir::{self, Cursor, Op, Value, Vocabulary},
    placement::Placement,
    shim,
    symbols::{Symbols, erase_unused_declarations},
};
use crate::{
    graph::{self, Form, Region, Type},
    plan::Plan,
};
use melior::ir::{ValueLike, operation::OperationLike};
use rustc_hash::{FxHashMap, FxHashSet};
use std::{ffi::c_void, rc::Rc, sync::Arc};

/// Beyond this many copies in one function, a sequence that branches is called. The copies would
/// crowd the instruction cache, and several of LLVM's and MLIR's passes are quadratic in them.
const MOST_COPIES: usize = 256;

pub struct Rewrite<'c> {
    pub op: Op<'c>,
    pub operands: Vec<Value<'c>>,
    pub placement: Placement<'c>,
    pub replacement: Replacement,
}

pub enum Replacement {
    Constant(Elements, Type),
    Sequence(Rc<Plan>),
}

impl Rewrite<'_> {
    /// Equal for the copies of a sequence that branches, within one function.
    fn copy_key(&self) -> Option<(*mut c_void, *const Plan)> {
        let Replacement::Sequence(plan) = &self.replacement else { return None };
        let function = ir::ancestry(self.op).find(|op| op.parent_operation() == self.placement.module)?;
        let branches =
            plan.graph.nodes.iter().any(|node| matches!(node.op, graph::Op::Rare(_) | graph::Op::Loop(_)));
        branches.then_some((function.to_raw().ptr, Rc::as_ptr(plan)))
    }
}

pub fn apply<'c>(rewrites: Vec<Rewrite<'c>>, vocabulary: &Vocabulary<'c>) {
    let mut modules = FxHashMap::default();
    let mut copies = FxHashMap::<_, (usize, Option<Arc<Region>>)>::default();
    rewrites.iter().filter_map(Rewrite::copy_key).for_each(|key| copies.entry(key).or_default().0 += 1);
    let replace = |rewrite @ Rewrite { op, operands, placement, replacement }: &Rewrite<'c>| {
        let (cursor, ty) = (Cursor::before(*op, vocabulary), ir::result(*op).r#type());
        match replacement {
            Replacement::Constant(elements, scalar) => constants::emit(cursor, elements, *scalar, ty),
            Replacement::Sequence(plan) => {
                let module = placement.module.filter(|_| placement.form != Form::General);
                let symbols = module.map(|module| {
                    modules.entry(module.to_raw().ptr).or_insert_with(|| Symbols::new(module, vocabulary))
                });
                let crowd = rewrite
                    .copy_key()
                    .and_then(|key| copies.get_mut(&key))
                    .filter(|(count, _)| *count > MOST_COPIES);
                let whole = || Arc::new(Region { name: "sequence", graph: plan.graph.clone() });
                let callee = crowd.map(|(_, callee)| callee.get_or_insert_with(whole).clone());
                Emitter { placement: *placement, symbols, callee }.emit(cursor, &plan.graph, operands, ty)
            }
        }
    };
    // Sequences use the results of ops that are themselves replaced, so all are emitted first.
    let replacements: Vec<_> = rewrites.iter().map(replace).collect();
    let mut forwarded = FxHashMap::default();
    for (rewrite, new) in rewrites.iter().zip(replacements) {
        // x^1 is replaced by its own operand, which may be gone by now.
        let new = *forwarded.get(&new.to_raw().ptr).unwrap_or(&new);
        forwarded.insert(ir::result(rewrite.op).to_raw().ptr, new);
        ir::replace_uses(ir::result(rewrite.op), new);
    }
    tidy(&rewrites);
}

/// Erases the replaced ops, and what served only them.
fn tidy(rewrites: &[Rewrite]) {
    let (mut named, mut callees) = (FxHashMap::default(), FxHashMap::default());
    for Rewrite { op, placement, .. } in rewrites {
        // A named op such as linalg.exp does not print its body, so the new one would be lost.
        let has_hidden_body = |&parent: &Op| {
            ir::dialect(parent) == "linalg"
                && !matches!(ir::name(parent), "linalg.generic" | "linalg.map" | "linalg.reduce")
        };
        named.extend(
            op.parent_operation().filter(has_hidden_body).map(|parent| (parent.to_raw().ptr, parent)),
        );
        if let Some((module, callee)) = placement.module.zip(ir::text(*op, "callee")) {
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
