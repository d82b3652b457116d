//! Builds IR.

use super::ir::{self, OpRef, ValueRef, borrow};
use melior::ir::{
    Attribute, Block, BlockLike, BlockRef, Identifier, Location, Operation, Region, RegionLike, Type,
    operation::{OperationBuilder, OperationLike},
};
use mlir_sys as c;
use rustc_hash::FxHashMap;
use std::cell::RefCell;

/// Makes the types and attributes of one context, and parses each once.
pub struct Vocabulary<'c> {
    context: c::MlirContext,
    types: RefCell<FxHashMap<String, Type<'c>>>,
    attributes: RefCell<FxHashMap<String, Attribute<'c>>>,
}

impl<'c> Vocabulary<'c> {
    /// For the context of an op.
    pub fn of(op: OpRef<'c>) -> Self {
        // SAFETY: the op is alive, and its context lives for `'c`.
        let context = unsafe { c::mlirOperationGetContext(op.to_raw()) };
        Self { context, types: RefCell::default(), attributes: RefCell::default() }
    }

    pub fn ty(&self, text: impl ToString) -> Type<'c> {
        // SAFETY: the context is alive, and MLIR copies the text.
        let parse = |text: &String| unsafe {
            Type::from_option_raw(c::mlirTypeParseGet(self.context, borrow(text))).expect("a type")
        };
        *self.types.borrow_mut().entry(text.to_string()).or_insert_with_key(parse)
    }

    pub fn attribute(&self, text: impl ToString) -> Attribute<'c> {
        // SAFETY: the context is alive, and MLIR copies the text.
        let parse = |text: &String| unsafe {
            Attribute::from_option_raw(c::mlirAttributeParseGet(self.context, borrow(text)))
                .expect("an attribute")
        };
        *self.attributes.borrow_mut().entry(text.to_string()).or_insert_with_key(parse)
    }

    pub fn location(&self, file: &str, line: u32) -> Location<'c> {
        // SAFETY: the context is alive, and MLIR copies the name.
        unsafe { Location::from_raw(c::mlirLocationFileLineColGet(self.context, borrow(file), line, 0)) }
    }

    fn identifier(&self, name: &str) -> Identifier<'c> {
        // SAFETY: the context is alive, and MLIR copies the name.
        unsafe { Identifier::from_raw(c::mlirIdentifierGet(self.context, borrow(name))) }
    }
}

/// Where new ops go, and the location that they get.
#[derive(Clone, Copy)]
pub struct Cursor<'c, 'v> {
    pub vocabulary: &'v Vocabulary<'c>,
    pub location: Location<'c>,
    block: BlockRef<'c, 'c>,
    before: Option<OpRef<'c>>,
}

/// An op to be built.
pub struct Draft<'c, 'v>(Cursor<'c, 'v>, OperationBuilder<'c>);

impl<'c, 'v> Cursor<'c, 'v> {
    /// Just before an op, with its location.
    pub fn before(op: OpRef<'c>, vocabulary: &'v Vocabulary<'c>) -> Self {
        let block = op.block().expect("the op is in a block");
        Self { vocabulary, location: ir::location(op), block, before: Some(op) }
    }

    /// At the end of an op's first region, with its location.
    pub fn inside(op: OpRef<'c>, vocabulary: &'v Vocabulary<'c>) -> Self {
        let block =
            op.region(0).ok().and_then(|region| region.first_block()).expect("the region has a block");
        Self { vocabulary, location: op.location(), block, before: None }
    }

    /// In a new block, which follows this one.
    pub fn next_block(self, arguments: &[Type<'c>]) -> Self {
        let region = self.block.parent_region().expect("the block is in a region");
        Self {
            block: region.insert_block_after(self.block, self.empty_block(arguments)),
            before: None,
            ..self
        }
    }

    /// The arguments of the block.
    pub fn arguments(self) -> Vec<ValueRef<'c>> {
        (0..self.block.argument_count())
            .flat_map(|index| self.block.argument(index))
            .map(Into::into)
            .collect()
    }

    pub fn op(self, name: &str, operands: &[ValueRef<'c>]) -> Draft<'c, 'v> {
        Draft(self, OperationBuilder::new(name, self.location).add_operands(operands))
    }

    pub fn insert(self, op: Operation<'c>) -> OpRef<'c> {
        match self.before {
            Some(next) => self.block.insert_operation_before(next, op),
            None => self.block.append_operation(op),
        }
    }

    fn empty_block(self, arguments: &[Type<'c>]) -> Block<'c> {
        Block::new(&arguments.iter().map(|&ty| (ty, self.location)).collect::<Vec<_>>())
    }
}

impl<'c> Draft<'c, '_> {
    pub fn with(self, name: &str, value: Attribute<'c>) -> Self {
        Self(self.0, self.1.add_attributes(&[(self.0.vocabulary.identifier(name), value)]))
    }

    /// Adds an attribute in MLIR's syntax.
    pub fn set(self, name: &str, text: impl ToString) -> Self {
        let value = self.0.vocabulary.attribute(text);
        self.with(name, value)
    }

    /// Says how many operands each of the op's groups has.
    pub fn segments(self, sizes: &[usize]) -> Self {
        let sizes: Vec<_> = sizes.iter().map(usize::to_string).collect();
        self.set("operandSegmentSizes", format!("array<i32: {}>", sizes.join(", ")))
    }

    /// Marks every operand as an argument, for the ops that may have operand bundles too.
    pub fn without_bundles(self, count: usize) -> Self {
        self.segments(&[count, 0]).set("op_bundle_sizes", "array<i32>")
    }

    /// Adds the blocks that a branch goes to.
    pub fn successors(self, targets: &[Cursor<'c, '_>]) -> Self {
        Self(self.0, self.1.add_successors(&targets.iter().map(|target| &*target.block).collect::<Vec<_>>()))
    }

    /// Adds a region of one empty block.
    pub fn region(self, arguments: &[Type<'c>]) -> Self {
        let region = Region::new();
        region.append_block(self.0.empty_block(arguments));
        self.body(region)
    }

    pub fn body(self, region: Region<'c>) -> Self {
        Self(self.0, self.1.add_regions([region]))
    }

    pub fn finish(self, results: &[Type<'c>]) -> OpRef<'c> {
        self.0.insert(self.1.add_results(results).build().expect("no type is inferred"))
    }

    pub fn value(self, ty: Type<'c>) -> ValueRef<'c> {
        ir::result(self.finish(&[ty]))
    }
}
