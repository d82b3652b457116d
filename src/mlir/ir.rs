//! Reads and builds IR.
//!
//! Handles here are tied to the context alone, because the pass changes the IR that it walks. So the
//! compiler cannot check that an op is alive: the functions that destroy one are unsafe.

use melior::{
    Context,
    ir::{
        Attribute, AttributeLike, Block, BlockLike, BlockRef, Identifier, Location, Module, Operation,
        OperationRef, Region, RegionLike, Type, ValueLike,
        operation::{OperationBuilder, OperationLike},
    },
};
use rustc_hash::FxHashMap;
use std::cell::RefCell;

pub type Op<'c> = OperationRef<'c, 'c>;
pub type Value<'c> = melior::ir::Value<'c, 'c>;

/// A module's op.
pub fn root<'c>(module: &Module<'c>) -> Op<'c> {
    // SAFETY: the op is alive; callers keep the module for as long as they use it.
    unsafe { Op::from_raw(module.as_operation().to_raw()) }
}

pub fn with_context<'c, T>(op: Op<'c>, job: impl FnOnce(&'c Context) -> T) -> T {
    let handle = op.context();
    // SAFETY: the reference points into the handle, and no caller lets it outlive the job.
    job(unsafe { handle.to_ref() })
}

/// Text that the context keeps. melior's own getters panic if it is empty or not UTF-8.
///
/// # Safety
/// The text must come from a context that lives for `'c`.
unsafe fn interned<'c>(text: mlir_sys::MlirStringRef) -> Option<&'c str> {
    // SAFETY: as above.
    std::str::from_utf8(unsafe { super::shim::bytes(text) }).ok()
}

/// An identifier that is not UTF-8 is none that truepow knows.
pub fn identifier<'c>(identifier: Identifier<'c>) -> &'c str {
    // SAFETY: the context interns identifiers.
    unsafe { interned(mlir_sys::mlirIdentifierStr(identifier.to_raw())) }.unwrap_or_default()
}

/// As in `math.powf`.
pub fn name<'c>(op: Op<'c>) -> &'c str {
    identifier(op.name())
}

pub fn dialect<'c>(op: Op<'c>) -> &'c str {
    name(op).split('.').next().unwrap_or_default()
}

/// The text of a string or a symbol reference.
pub fn text<'c>(op: Op<'c>, attribute: &str) -> Option<&'c str> {
    let attribute = op.attribute(attribute).ok()?;
    // SAFETY: the attribute's kind is checked, and the context interns its text.
    unsafe {
        interned(match attribute {
            _ if attribute.is_string() => mlir_sys::mlirStringAttrGetValue(attribute.to_raw()),
            _ if attribute.is_flat_symbol_ref() => {
                mlir_sys::mlirFlatSymbolRefAttrGetValue(attribute.to_raw())
            }
            _ => return None,
        })
    }
}

pub fn set_attribute<'c>(op: Op<'c>, name: &str, value: Attribute<'c>) {
    // SAFETY: the op is alive, and MLIR copies the name.
    unsafe {
        mlir_sys::mlirOperationSetAttributeByName(
            op.to_raw(),
            melior::StringRef::new(name).to_raw(),
            value.to_raw(),
        )
    }
}

pub fn operands(op: Op) -> Vec<Value> {
    op.operands().collect()
}

/// The first result.
pub fn result(op: Op) -> Value {
    op.result(0).expect("the op has a result").into()
}

pub fn defining_op(value: Value) -> Option<Op> {
    // SAFETY: the value is a result, and its op is alive.
    value
        .is_operation_result()
        .then(|| unsafe { Op::from_raw(mlir_sys::mlirOpResultGetOwner(value.to_raw())) })
}

/// The op and those around it, innermost first.
pub fn ancestry(op: Op) -> impl Iterator<Item = Op> {
    std::iter::successors(Some(op), OperationLike::parent_operation)
}

/// The ops directly inside an op.
pub fn children(op: Op) -> Vec<Op> {
    let blocks = op
        .regions()
        .flat_map(|region| std::iter::successors(region.first_block(), BlockLike::next_in_region));
    blocks
        .flat_map(|block| std::iter::successors(block.first_operation(), OperationLike::next_in_block))
        .collect()
}

/// An op and all those inside it in program order, each with its depth.
pub fn descendants(op: Op) -> impl Iterator<Item = (Op, usize)> {
    let mut pending = vec![(op, 0)];
    std::iter::from_fn(move || {
        let (op, depth) = pending.pop()?;
        pending.extend(children(op).into_iter().rev().map(|child| (child, depth + 1)));
        Some((op, depth))
    })
}

pub fn replace_uses<'c>(old: Value<'c>, new: Value<'c>) {
    // SAFETY: both values are alive.
    unsafe { mlir_sys::mlirValueReplaceAllUsesOfWith(old.to_raw(), new.to_raw()) }
}

pub fn is_used(value: Value) -> bool {
    // SAFETY: the value is alive.
    !unsafe { mlir_sys::mlirValueGetFirstUse(value.to_raw()) }.ptr.is_null()
}

/// # Safety
/// The op's results must be unused, and no handle to it or to anything inside it may be used again.
pub unsafe fn erase(op: Op) {
    // SAFETY: as above.
    unsafe { mlir_sys::mlirOperationDestroy(op.to_raw()) }
}

/// Takes an op out of its block.
pub fn detach(op: Op) -> Operation {
    // SAFETY: the block gives the op up, so the result is its only owner.
    unsafe {
        mlir_sys::mlirOperationRemoveFromParent(op.to_raw());
        Operation::from_raw(op.to_raw())
    }
}

/// Parses types and attributes, once each.
pub struct Vocabulary<'c> {
    pub context: &'c Context,
    types: RefCell<FxHashMap<String, Type<'c>>>,
    attributes: RefCell<FxHashMap<String, Attribute<'c>>>,
}

impl<'c> Vocabulary<'c> {
    pub fn new(context: &'c Context) -> Self {
        Self { context, types: RefCell::default(), attributes: RefCell::default() }
    }

    pub fn ty(&self, text: impl ToString) -> Type<'c> {
        *self
            .types
            .borrow_mut()
            .entry(text.to_string())
            .or_insert_with_key(|text| Type::parse(self.context, text).expect("a type"))
    }

    pub fn attribute(&self, text: impl ToString) -> Attribute<'c> {
        let parse = |text: &String| Attribute::parse(self.context, text).expect("an attribute");
        *self.attributes.borrow_mut().entry(text.to_string()).or_insert_with_key(parse)
    }
}

/// Where new ops go, and the location that they get.
#[derive(Clone, Copy)]
pub struct Cursor<'c, 'v> {
    pub vocabulary: &'v Vocabulary<'c>,
    pub location: Location<'c>,
    block: BlockRef<'c, 'c>,
    before: Option<Op<'c>>,
}

/// An op to be built.
pub struct Draft<'c, 'v>(Cursor<'c, 'v>, OperationBuilder<'c>);

impl<'c, 'v> Cursor<'c, 'v> {
    /// Just before an op, with its location.
    pub fn before(op: Op<'c>, vocabulary: &'v Vocabulary<'c>) -> Self {
        Self {
            vocabulary,
            location: op.location(),
            block: op.block().expect("the op is in a block"),
            before: Some(op),
        }
    }

    /// At the end of one of an op's regions, with its location.
    pub fn inside(op: Op<'c>, region: usize, vocabulary: &'v Vocabulary<'c>) -> Self {
        let block =
            op.region(region).ok().and_then(|region| region.first_block()).expect("the region has a block");
        Self { vocabulary, location: op.location(), block, before: None }
    }

    /// The arguments of the block.
    pub fn arguments(self) -> Vec<Value<'c>> {
        (0..self.block.argument_count())
            .flat_map(|index| self.block.argument(index))
            .map(Into::into)
            .collect()
    }

    pub fn op(self, name: &str, operands: &[Value<'c>]) -> Draft<'c, 'v> {
        Draft(self, OperationBuilder::new(name, self.location).add_operands(operands))
    }

    pub fn insert(self, op: Operation<'c>) -> Op<'c> {
        match self.before {
            Some(next) => self.block.insert_operation_before(next, op),
            None => self.block.append_operation(op),
        }
    }

    pub fn constant(self, value: Attribute<'c>, ty: Type<'c>) -> Value<'c> {
        self.op("arith.constant", &[]).with("value", value).value(ty)
    }

    /// A scalar constant, from its digits and the name of its type.
    pub fn number(self, digits: impl std::fmt::Display, ty: &str) -> Value<'c> {
        self.constant(self.vocabulary.attribute(format!("{digits} : {ty}")), self.vocabulary.ty(ty))
    }
}

impl<'c> Draft<'c, '_> {
    pub fn with(self, name: &str, value: Attribute<'c>) -> Self {
        Self(self.0, self.1.add_attributes(&[(Identifier::new(self.0.vocabulary.context, name), value)]))
    }

    /// Adds an attribute in MLIR's syntax.
    pub fn set(self, name: &str, text: impl ToString) -> Self {
        let value = self.0.vocabulary.attribute(text);
        self.with(name, value)
    }

    /// Marks every operand as an argument, for the ops that may have operand bundles too.
    pub fn without_bundles(self, count: usize) -> Self {
        self.set("operandSegmentSizes", format!("array<i32: {count}, 0>"))
            .set("op_bundle_sizes", "array<i32>")
    }

    /// Adds a region of one empty block.
    pub fn region(self, arguments: &[Type<'c>]) -> Self {
        let region = Region::new();
        region
            .append_block(Block::new(&arguments.iter().map(|&ty| (ty, self.0.location)).collect::<Vec<_>>()));
        self.body(region)
    }

    pub fn body(self, region: Region<'c>) -> Self {
        Self(self.0, self.1.add_regions([region]))
    }

    pub fn finish(self, results: &[Type<'c>]) -> Op<'c> {
        self.0.insert(self.1.add_results(results).build().expect("no type is inferred"))
    }

    pub fn value(self, ty: Type<'c>) -> Value<'c> {
        result(self.finish(&[ty]))
    }
}
