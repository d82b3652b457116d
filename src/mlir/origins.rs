//! Finds the values that a junction may have: one that control flow, a call or a buffer hands on unchanged.

use super::{
    flow,
    ir::{self, OpRef, ValueRef},
    shim,
};
use crate::facts::MOST_ORIGINS;
use melior::ir::{BlockLike, BlockRef, TypeLike, ValueLike, operation::OperationLike};
use rustc_hash::FxHashMap;
use std::{
    cell::{OnceCell, RefCell},
    ffi::c_void,
};

/// The ops whose result is another view of their first operand.
const VIEWS: [&str; 5] = [
    "memref.cast",
    "memref.collapse_shape",
    "memref.expand_shape",
    "memref.reinterpret_cast",
    "memref.subview",
];
const LOADS: [&str; 4] = ["affine.load", "affine.vector_load", "memref.load", "vector.load"];
/// They write their first operand to their second.
const STORES: [&str; 6] = [
    "affine.store",
    "affine.vector_store",
    "memref.copy",
    "memref.store",
    "vector.store",
    "vector.transfer_write",
];
/// Beside the loads, the ops that neither write to a buffer nor hand it on.
const OBSERVERS: [&str; 5] =
    ["gpu.dealloc", "memref.copy", "memref.dealloc", "memref.dim", "vector.transfer_read"];

/// A module and the name of a function in it.
type Symbol<'c> = (*mut c_void, &'c str);

/// Looks only inside the anchor of the pass, as other threads may be at work around it.
#[derive(Default)]
pub struct Origins<'c> {
    anchor: Option<OpRef<'c>>,
    functions: OnceCell<FxHashMap<Symbol<'c>, Function<'c>>>,
    /// What is written to each buffer, which all of its loads ask.
    buffers: RefCell<FxHashMap<*const c_void, Option<Vec<ValueRef<'c>>>>>,
}

struct Function<'c> {
    op: OpRef<'c>,
    calls: Vec<OpRef<'c>>,
    /// How often its module names it, if that is known.
    uses: Option<usize>,
}

impl<'c> Origins<'c> {
    pub fn inside(anchor: OpRef<'c>) -> Self {
        Self { anchor: Some(anchor), ..Self::default() }
    }

    /// The values that have all the elements that this one can have. A buffer has what is written to it.
    pub fn of(&self, value: ValueRef<'c>) -> Option<Vec<ValueRef<'c>>> {
        let index = ir::position(value);
        let Some(op) = ir::defining_op(value) else {
            return self.of_argument(value, ir::owner(value)?, index);
        };
        match ir::name(op) {
            "func.call" => given(self.function(op, "callee")?.op, "func.return", index),
            "scf.for" | "affine.for" => carried(op, index),
            "scf.if" | "scf.index_switch" | "scf.execute_region" => given(op, "scf.yield", index),
            "affine.if" => given(op, "affine.yield", index),
            "scf.while" => given(op, "scf.condition", index + 1),
            "tensor.empty" | "ub.poison" => Some(Vec::new()),
            "tensor.insert" | "tensor.insert_slice" | "vector.insert" => {
                Some(op.operands().take(2).collect())
            }
            "memref.alloc" | "memref.alloca" | "gpu.alloc" => self.of_buffer(value),
            name if VIEWS.contains(&name) || LOADS.contains(&name) => Some(vec![op.operand(0).ok()?]),
            _ => None,
        }
    }

    fn of_argument(
        &self,
        value: ValueRef<'c>,
        block: BlockRef<'c, 'c>,
        index: usize,
    ) -> Option<Vec<ValueRef<'c>>> {
        let op = block.parent_operation()?;
        if !ir::is_entry(block) {
            return passed(block, index);
        }
        match ir::name(op) {
            "func.func" => {
                let is_private = ir::text(op, "sym_visibility") == Some("private");
                let Function { calls, uses, .. } =
                    self.function(Some(op).filter(|_| is_private)?, "sym_name")?;
                let is_only_called = (1..=MOST_ORIGINS).contains(&calls.len()) && *uses == Some(calls.len());
                is_only_called.then(|| calls.iter().map(|call| call.operand(index).ok()).collect())?
            }
            "scf.for" | "affine.for" => carried(op, index.checked_sub(1)?),
            "scf.while" if ir::blocks(op).next() == Some(block) => {
                Some([vec![op.operand(index).ok()?], given(op, "scf.yield", index)?].concat())
            }
            "scf.while" => given(op, "scf.condition", index + 1),
            // A kernel's own shared and private buffers.
            "gpu.launch" if value.r#type().is_mem_ref() => self.of_buffer(value),
            "gpu.func" if index >= ir::types_of(op)[0].len() => self.of_buffer(value),
            _ => Some(vec![op.operands().take(flow::input_count(op)?).nth(index)?]),
        }
    }

    fn of_buffer(&self, buffer: ValueRef<'c>) -> Option<Vec<ValueRef<'c>>> {
        self.buffers.borrow_mut().entry(buffer.to_raw().ptr).or_insert_with(|| written(buffer)).clone()
    }

    /// The function that an attribute of an op names.
    fn function(&self, op: OpRef<'c>, attribute: &str) -> Option<&Function<'c>> {
        let anchor = self.anchor?;
        self.functions.get_or_init(|| functions(anchor)).get(&symbol(op, attribute)?)
    }
}

fn functions<'c>(anchor: OpRef<'c>) -> FxHashMap<Symbol<'c>, Function<'c>> {
    let (ops, mut functions) = (|| ir::descendants(anchor).map(|(op, _)| op), FxHashMap::default());
    for module in ops().filter(|&op| ir::is_module(op)) {
        let uses = shim::symbol_uses(module);
        for op in ir::children(module).into_iter().filter(|&op| ir::name(op) == "func.func") {
            let Some(symbol) = symbol(op, "sym_name") else { continue };
            let uses = uses.as_ref().and_then(|uses| uses.get(symbol.1.as_bytes()).copied());
            functions.insert(symbol, Function { op, calls: Vec::new(), uses });
        }
    }
    for call in ops().filter(|&op| ir::name(op) == "func.call") {
        if let Some(function) = symbol(call, "callee").and_then(|symbol| functions.get_mut(&symbol)) {
            function.calls.push(call);
        }
    }
    functions
}

fn symbol<'c>(op: OpRef<'c>, attribute: &str) -> Option<Symbol<'c>> {
    Some((ir::ancestry(op).find(|&op| ir::is_module(op))?.to_raw().ptr, ir::text(op, attribute)?))
}

/// An operand of each terminator of this name in an op, if it has any.
fn given<'c>(op: OpRef<'c>, terminator: &str, index: usize) -> Option<Vec<ValueRef<'c>>> {
    let terminators =
        ir::blocks(op).filter_map(|block| block.terminator()).filter(|&last| ir::name(last) == terminator);
    terminators
        .map(|last| last.operand(index).ok())
        .collect::<Option<Vec<_>>>()
        .filter(|values| !values.is_empty())
}

/// What a counted loop starts with, and what each turn gives.
fn carried(op: OpRef, index: usize) -> Option<Vec<ValueRef>> {
    let first = op.operand(op.operand_count() - op.result_count() + index).ok()?;
    Some(vec![first, ir::blocks(op).next()?.terminator()?.operand(index).ok()?])
}

/// What each branch to a block passes for one of its arguments.
fn passed<'c>(block: BlockRef<'c, 'c>, index: usize) -> Option<Vec<ValueRef<'c>>> {
    let mut values = Vec::new();
    for branch in ir::predecessors(block).filter_map(|block| block.terminator()) {
        let mut start = match ir::name(branch) {
            "cf.br" | "llvm.br" => 0,
            "cf.cond_br" | "llvm.cond_br" => 1,
            _ => return None,
        };
        for successor in branch.successors() {
            if successor == block {
                values.push(branch.operand(start + index).ok()?);
            }
            start += successor.argument_count();
        }
    }
    Some(values)
}

/// All that is ever written to a new buffer, unless it is handed to code that could write more.
fn written(buffer: ValueRef) -> Option<Vec<ValueRef>> {
    let (mut values, mut views) = (Vec::new(), vec![buffer]);
    while let Some(view) = views.pop() {
        for (op, index) in ir::uses(view) {
            match (ir::name(op), flow::input_count(op)) {
                (_, Some(inputs)) if index < inputs => {}
                (_, Some(inputs)) => values.extend(given(op, "linalg.yield", index - inputs)?),
                (name, _) if STORES.contains(&name) && index == 1 => values.push(op.operand(0).ok()?),
                (name, _) if VIEWS.contains(&name) => views.push(ir::result(op)),
                (name, _) if LOADS.contains(&name) || OBSERVERS.contains(&name) => {}
                _ => return None,
            }
        }
    }
    (values.len() <= MOST_ORIGINS).then_some(values)
}
