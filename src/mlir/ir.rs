//! Reads and changes IR.
//!
//! Handles here are tied to the whole module, because the pass changes the IR that it walks. So the
//! compiler cannot check that one op is alive: the functions that destroy one are unsafe.

use melior::ir::{
    Attribute, AttributeLike, BlockLike, BlockRef, Identifier, Location, Module, Operation, OperationRef,
    RegionLike, Type, TypeLike, ValueLike, attribute::TypeAttribute, operation::OperationLike,
    r#type::FunctionType,
};
use mlir_sys::MlirStringRef;

pub type OpRef<'c> = OperationRef<'c, 'c>;
pub type ValueRef<'c> = melior::ir::Value<'c, 'c>;

/// A module's op. Neither it nor any handle that comes from it can outlive the borrow, or see a pass run.
pub fn root<'m>(module: &'m Module) -> OpRef<'m> {
    // SAFETY: the op lives for as long as the module is borrowed, and its context for longer.
    unsafe { OpRef::from_raw(module.as_operation().to_raw()) }
}

/// Text for MLIR to copy, while the bytes are alive.
pub fn borrow(bytes: &(impl AsRef<[u8]> + ?Sized)) -> MlirStringRef {
    MlirStringRef { data: bytes.as_ref().as_ptr().cast(), length: bytes.as_ref().len() }
}

/// # Safety
/// The text must stay alive while the result is used.
pub unsafe fn bytes<'a>(text: MlirStringRef) -> &'a [u8] {
    // SAFETY: a StringRef that is not empty points at `length` bytes.
    if text.length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(text.data.cast(), text.length) } }
}

/// Text that the context keeps. melior's own getters panic if it is empty or not UTF-8.
///
/// # Safety
/// The text must come from a context that lives for `'c`.
unsafe fn interned<'c>(text: MlirStringRef) -> Option<&'c str> {
    // SAFETY: as above.
    std::str::from_utf8(unsafe { bytes(text) }).ok()
}

/// An identifier that is not UTF-8 is none that truepow knows.
pub fn identifier<'c>(identifier: Identifier<'c>) -> &'c str {
    // SAFETY: the context interns identifiers.
    unsafe { interned(mlir_sys::mlirIdentifierStr(identifier.to_raw())) }.unwrap_or_default()
}

/// As in `math.powf`.
pub fn name<'c>(op: OpRef<'c>) -> &'c str {
    identifier(op.name())
}

pub fn dialect<'c>(op: OpRef<'c>) -> &'c str {
    name(op).split('.').next().unwrap_or_default()
}

pub fn is_module(op: OpRef) -> bool {
    matches!(name(op), "builtin.module" | "gpu.module")
}

/// The named op, such as `linalg.matmul`, whose body holds this one. Such a body is not printed.
pub fn named_parent(op: OpRef) -> Option<OpRef> {
    let prints_body = |op| matches!(name(op), "linalg.generic" | "linalg.map" | "linalg.reduce");
    op.parent_operation().filter(|&parent| dialect(parent) == "linalg" && !prints_body(parent))
}

/// Where the user sees an op. One that came from the body of a named op has no location of its own.
pub fn location(op: OpRef) -> Location {
    // SAFETY: the op is alive.
    let unknown = unsafe {
        Location::from_raw(mlir_sys::mlirLocationUnknownGet(mlir_sys::mlirOperationGetContext(op.to_raw())))
    };
    ancestry(op).map(|op| op.location()).find(|&location| location != unknown).unwrap_or(unknown)
}

/// The text of an op's attribute.
pub fn text<'c>(op: OpRef<'c>, attribute: &str) -> Option<&'c str> {
    string(op.attribute(attribute).ok()?)
}

/// The value of a bool.
pub fn flag(attribute: Attribute) -> Option<bool> {
    // SAFETY: the attribute's kind is checked.
    attribute.is_bool().then(|| unsafe { mlir_sys::mlirBoolAttrGetValue(attribute.to_raw()) })
}

/// The elements of an array. Anything else has none.
pub fn elements(attribute: Attribute) -> Vec<Attribute> {
    let array = attribute.to_raw();
    // SAFETY: the attribute's kind is checked, and each index is below its length.
    unsafe {
        let count = if attribute.is_array() { mlir_sys::mlirArrayAttrGetNumElements(array) } else { 0 };
        (0..count).map(|index| Attribute::from_raw(mlir_sys::mlirArrayAttrGetElement(array, index))).collect()
    }
}

/// The text of a string or a symbol reference.
pub fn string<'c>(attribute: Attribute<'c>) -> Option<&'c str> {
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

pub fn set_attribute<'c>(op: OpRef<'c>, name: &str, value: Attribute<'c>) {
    // SAFETY: the op is alive, and MLIR copies the name.
    unsafe { mlir_sys::mlirOperationSetAttributeByName(op.to_raw(), borrow(name), value.to_raw()) }
}

pub fn remove_attribute(op: OpRef, name: &str) {
    // SAFETY: the op is alive, and MLIR only reads the name.
    unsafe { mlir_sys::mlirOperationRemoveAttributeByName(op.to_raw(), borrow(name)) };
}

pub fn operands(op: OpRef) -> Vec<ValueRef> {
    op.operands().collect()
}

/// The types in an LLVM struct. Anything else has none.
pub fn fields(ty: Type) -> Vec<Type> {
    let raw = ty.to_raw();
    // SAFETY: the type's kind is checked, and each index is below its length.
    unsafe {
        let is_known = mlir_sys::mlirTypeIsALLVMStructType(raw) && !mlir_sys::mlirLLVMStructTypeIsOpaque(raw);
        let count = if is_known { mlir_sys::mlirLLVMStructTypeGetNumElementTypes(raw) } else { 0 };
        (0..count)
            .map(|index| Type::from_raw(mlir_sys::mlirLLVMStructTypeGetElementType(raw, index)))
            .collect()
    }
}

/// The types of a function's operands, and of its results.
pub fn types_of(function: OpRef) -> [Vec<Type>; 2] {
    let attribute = function.attribute("function_type").ok().and_then(|ty| TypeAttribute::try_from(ty).ok());
    let ty = attribute.and_then(|ty| FunctionType::try_from(ty.value()).ok()).expect("the function is valid");
    [
        (0..ty.input_count()).flat_map(|index| ty.input(index)).collect(),
        (0..ty.result_count()).flat_map(|index| ty.result(index)).collect(),
    ]
}

/// The first result.
pub fn result(op: OpRef) -> ValueRef {
    op.result(0).expect("the op has a result").into()
}

pub fn defining_op(value: ValueRef) -> Option<OpRef> {
    // SAFETY: the value is a result, and its op is alive.
    value
        .is_operation_result()
        .then(|| unsafe { OpRef::from_raw(mlir_sys::mlirOpResultGetOwner(value.to_raw())) })
}

/// The block of an argument.
pub fn owner(value: ValueRef<'_>) -> Option<BlockRef<'_, '_>> {
    // SAFETY: the value is an argument, and its block is alive.
    value
        .is_block_argument()
        .then(|| unsafe { BlockRef::from_raw(mlir_sys::mlirBlockArgumentGetOwner(value.to_raw())) })
}

/// Which of its op's results, or of its block's arguments, a value is.
pub fn position(value: ValueRef) -> usize {
    let is_result = value.is_operation_result();
    let number = if is_result {
        mlir_sys::mlirOpResultGetResultNumber
    } else {
        mlir_sys::mlirBlockArgumentGetArgNumber
    };
    // SAFETY: the value is of the kind that the function takes.
    unsafe { number(value.to_raw()) as usize }
}

/// Whether a block is the first of its region.
pub fn is_entry(block: BlockRef) -> bool {
    block.parent_region().and_then(|region| region.first_block()) == Some(block)
}

pub fn predecessors<'c>(block: BlockRef<'c, 'c>) -> impl Iterator<Item = BlockRef<'c, 'c>> {
    let raw = block.to_raw();
    // SAFETY: the block is alive, and each index is below the count.
    unsafe {
        (0..mlir_sys::mlirBlockGetNumPredecessors(raw))
            .map(move |index| BlockRef::from_raw(mlir_sys::mlirBlockGetPredecessor(raw, index)))
    }
}

/// The op and those around it, innermost first.
pub fn ancestry(op: OpRef) -> impl Iterator<Item = OpRef> {
    std::iter::successors(Some(op), OperationLike::parent_operation)
}

/// The blocks directly inside an op.
pub fn blocks(op: OpRef) -> impl Iterator<Item = BlockRef> {
    let regions = (0..op.region_count()).flat_map(move |index| op.region(index));
    regions.flat_map(|region| std::iter::successors(region.first_block(), BlockLike::next_in_region))
}

/// The ops directly inside an op.
pub fn children(op: OpRef) -> Vec<OpRef> {
    blocks(op)
        .flat_map(|block| std::iter::successors(block.first_operation(), OperationLike::next_in_block))
        .collect()
}

/// An op and all those inside it in program order, each with its depth.
pub fn descendants(op: OpRef) -> impl Iterator<Item = (OpRef, usize)> {
    let mut pending = vec![(op, 0)];
    std::iter::from_fn(move || {
        let (op, depth) = pending.pop()?;
        pending.extend(children(op).into_iter().rev().map(|child| (child, depth + 1)));
        Some((op, depth))
    })
}

pub fn replace_uses<'c>(old: ValueRef<'c>, new: ValueRef<'c>) {
    // SAFETY: both values are alive.
    unsafe { mlir_sys::mlirValueReplaceAllUsesOfWith(old.to_raw(), new.to_raw()) }
}

pub fn set_operand<'c>(op: OpRef<'c>, index: usize, value: ValueRef<'c>) {
    assert!(index < op.operand_count());
    // SAFETY: the op has that operand, and the value is alive.
    unsafe { mlir_sys::mlirOperationSetOperand(op.to_raw(), index as isize, value.to_raw()) }
}

pub fn set_type<'c>(value: ValueRef<'c>, ty: Type<'c>) {
    // SAFETY: the value is alive.
    unsafe { mlir_sys::mlirValueSetType(value.to_raw(), ty.to_raw()) }
}

/// Each op that takes a value, with the index of that operand.
pub fn uses(value: ValueRef) -> impl Iterator<Item = (OpRef, usize)> {
    let alive = |operand: mlir_sys::MlirOpOperand| (!operand.ptr.is_null()).then_some(operand);
    // SAFETY: the value is alive, and only a use that it has is asked.
    unsafe {
        let first = alive(mlir_sys::mlirValueGetFirstUse(value.to_raw()));
        std::iter::successors(first, move |&operand| alive(mlir_sys::mlirOpOperandGetNextUse(operand))).map(
            |operand| {
                let index = mlir_sys::mlirOpOperandGetOperandNumber(operand);
                (OpRef::from_raw(mlir_sys::mlirOpOperandGetOwner(operand)), index as usize)
            },
        )
    }
}

pub fn is_used(value: ValueRef) -> bool {
    uses(value).next().is_some()
}

pub fn is_used_once(value: ValueRef) -> bool {
    uses(value).take(2).count() == 1
}

/// # Safety
/// The op's results must be unused, and no handle to it or to anything inside it may be used again.
pub unsafe fn erase(op: OpRef) {
    // SAFETY: as above.
    unsafe { mlir_sys::mlirOperationDestroy(op.to_raw()) }
}

/// Takes an op out of its block.
///
/// # Safety
/// The op must be in a block, and no handle to it or to anything inside it may be used once the result is dropped.
pub unsafe fn detach(op: OpRef) -> Operation {
    // SAFETY: the block gives the op up, so the result is its only owner.
    unsafe {
        mlir_sys::mlirOperationRemoveFromParent(op.to_raw());
        Operation::from_raw(op.to_raw())
    }
}
