//! Safe wrappers around shim.cpp.

use super::ir::{OpRef, borrow, bytes};
use crate::{error::Severity, files::Source};
use melior::{
    dialect::DialectRegistry,
    ir::{Attribute, AttributeLike, Location, Module, Type, TypeLike},
    pass::Pass,
};
use mlir_sys::{
    MlirAttribute, MlirContext, MlirDialectRegistry, MlirLocation, MlirModule, MlirOperation, MlirPass,
    MlirStringRef,
};
use rustc_hash::FxHashMap;
use std::ffi::{CString, c_char, c_int, c_void};

pub type Sink = unsafe extern "C" fn(MlirStringRef, *mut c_void);

unsafe extern "C" {
    safe fn truepow_shim_register_pass();
    fn truepow_shim_create_pass(options: MlirStringRef) -> MlirPass;
    fn truepow_shim_load_dialects(context: MlirContext);
    fn truepow_shim_report(location: MlirLocation, severity: c_int, message: MlirStringRef);
    fn truepow_shim_position(location: MlirLocation, sink: Sink, into: *mut c_void);
    fn truepow_shim_parse(context: MlirContext, bytes: MlirStringRef, name: MlirStringRef) -> MlirModule;
    fn truepow_shim_generalize(named: MlirOperation);
    fn truepow_shim_copy_in_linalg(copy: MlirOperation);
    fn truepow_shim_symbol_uses(module: MlirOperation, sink: Sink, into: *mut c_void) -> bool;
    fn truepow_shim_integer(attribute: MlirAttribute, value: &mut i64) -> bool;
    fn truepow_shim_allows_approximation(op: MlirOperation) -> bool;
    fn truepow_shim_is_aggregate_of_bf16(ty: mlir_sys::MlirType) -> bool;
    fn truepow_shim_reflects_flushing(module: MlirOperation) -> bool;
    fn truepow_shim_gpu_target(
        target: MlirAttribute,
        is_spirv: &mut bool,
        sink: Sink,
        into: *mut c_void,
    ) -> bool;
    fn truepow_shim_parse_flags(
        count: c_int,
        words: *const *const c_char,
        registry: MlirDialectRegistry,
        sink: Sink,
        into: *mut c_void,
    ) -> bool;
    fn truepow_shim_opt(
        registry: MlirDialectRegistry,
        bytes: MlirStringRef,
        name: MlirStringRef,
        sink: Sink,
        into: *mut c_void,
    ) -> bool;
}

pub fn register_pass() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| truepow_shim_register_pass());
}

pub fn create_pass(options: &str) -> Pass {
    // SAFETY: the text outlives the call, and the new pass has no other owner.
    unsafe { Pass::from_raw(truepow_shim_create_pass(borrow(options))) }
}

/// Loads the dialects that the pass emits into an op's context.
pub fn load_dialects(op: OpRef) {
    // SAFETY: the op is alive, and so is its context.
    unsafe { truepow_shim_load_dialects(mlir_sys::mlirOperationGetContext(op.to_raw())) }
}

pub fn report(location: Location, severity: Severity, message: &str) {
    // SAFETY: the location's context is alive, and MLIR copies the message.
    unsafe { truepow_shim_report(location.to_raw(), severity as c_int, borrow(message)) }
}

/// `file:line:column`, if the location holds one.
pub fn position(location: Location) -> Option<String> {
    // SAFETY: the location's context is alive, and the sink gets the pointer that came with it.
    let ((), words) = collect(|sink, into| unsafe { truepow_shim_position(location.to_raw(), sink, into) });
    words.first().map(|word| String::from_utf8_lossy(word).into_owned())
}

/// A diagnostic's text, which may quote bytes that are not UTF-8.
///
/// # Safety
/// The diagnostic must be alive.
pub unsafe fn message(diagnostic: mlir_sys::MlirDiagnostic) -> String {
    // SAFETY: as above, and the sink gets the pointer that came with it.
    let ((), parts) =
        collect(|sink, into| unsafe { mlir_sys::mlirDiagnosticPrint(diagnostic, Some(sink), into) });
    String::from_utf8_lossy(&parts.concat()).into_owned()
}

/// Parses without verifying.
pub fn parse<'c>(context: &'c melior::Context, source: &Source) -> Option<Module<'c>> {
    let (bytes, name) = (borrow(&source.bytes), borrow(&source.name));
    // SAFETY: the shim copies the bytes and the name, and the module, if any, has no other owner.
    unsafe { Module::from_option_raw(truepow_shim_parse(context.to_raw(), bytes, name)) }
}

pub fn bytecode(module: &Module) -> Vec<u8> {
    let op = module.as_operation().to_raw();
    // SAFETY: the op is alive, and the sink gets the pointer that came with it.
    collect(|sink, into| unsafe { mlir_sys::mlirOperationWriteBytecode(op, Some(sink), into) }).1.concat()
}

/// Whether a type is one of LLVM's structs or arrays, with a bf16 at any depth.
pub fn is_aggregate_of_bf16(ty: Type) -> bool {
    // SAFETY: the type is alive.
    unsafe { truepow_shim_is_aggregate_of_bf16(ty.to_raw()) }
}

/// Turns a named linalg op into a `linalg.generic` with the same body.
///
/// # Safety
/// The op is destroyed, so no handle to it or to its results may be used again.
pub unsafe fn generalize(named: OpRef) {
    // SAFETY: the op is alive until this call.
    unsafe { truepow_shim_generalize(named.to_raw()) }
}

/// Turns a `memref.copy` into a `linalg.generic`.
///
/// # Safety
/// It must be such an op, on ranked memrefs. It is destroyed, so no handle to it may be used again.
pub unsafe fn copy_in_linalg(copy: OpRef) {
    // SAFETY: as above.
    unsafe { truepow_shim_copy_in_linalg(copy.to_raw()) }
}

/// How often a module names each symbol, unless an unknown op could hide a use.
pub fn symbol_uses(module: OpRef) -> Option<FxHashMap<Vec<u8>, usize>> {
    // SAFETY: the op is alive and has a region, and the sink gets the pointer that came with it.
    let (is_complete, names) =
        collect(|sink, into| unsafe { truepow_shim_symbol_uses(module.to_raw(), sink, into) });
    let mut counts = FxHashMap::default();
    names.into_iter().for_each(|name| *counts.entry(name).or_default() += 1);
    is_complete.then_some(counts)
}

/// The value of an integer, if an i64 holds it. As for LLVM, a bool or an unsigned one has no sign.
pub fn integer(attribute: Attribute) -> Option<i64> {
    let mut value = 0;
    // SAFETY: the attribute is alive.
    unsafe { truepow_shim_integer(attribute.to_raw(), &mut value) }.then_some(value)
}

/// Whether an op has the fast-math flag `afn`.
pub fn allows_approximation(op: OpRef) -> bool {
    // SAFETY: the op is alive.
    unsafe { truepow_shim_allows_approximation(op.to_raw()) }
}

/// Whether a module sets `nvvm-reflect-ftz`, which makes libdevice flush.
pub fn reflects_flushing(module: OpRef) -> bool {
    // SAFETY: the op is alive, and has one block.
    unsafe { truepow_shim_reflects_flushing(module.to_raw()) }
}

/// One of the targets of a `gpu.module`.
pub struct GpuTarget {
    pub nvvm_chip: Option<String>,
    pub is_spirv: bool,
    pub flushes: bool,
}

pub fn gpu_target(target: Attribute) -> GpuTarget {
    let mut is_spirv = false;
    // SAFETY: the attribute is alive, and the sink gets the pointer that came with it.
    let (flushes, chips) =
        collect(|sink, into| unsafe { truepow_shim_gpu_target(target.to_raw(), &mut is_spirv, sink, into) });
    GpuTarget {
        nvvm_chip: chips.first().map(|chip| String::from_utf8_lossy(chip).into_owned()),
        is_spirv,
        flushes,
    }
}

/// Parses mlir-opt's flags, and exits on a bad one. Gives whether input is wanted, and the input's and output's names.
pub fn parse_flags(words: &[CString], registry: &DialectRegistry) -> (bool, Vec<Vec<u8>>) {
    let pointers: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
    // SAFETY: there are as many live C strings as stated, and the sink gets the pointer that came with it.
    collect(|sink, into| unsafe {
        truepow_shim_parse_flags(words.len() as c_int, pointers.as_ptr(), registry.to_raw(), sink, into)
    })
}

/// Does what the parsed flags say. Gives whether that succeeded, and the output.
pub fn opt(registry: &DialectRegistry, source: &Source) -> (bool, Vec<u8>) {
    // SAFETY: the shim copies the bytes and the name, and the sink gets the pointer that came with it.
    let (succeeded, mut outputs) = collect(|sink, into| unsafe {
        truepow_shim_opt(registry.to_raw(), borrow(&source.bytes), borrow(&source.name), sink, into)
    });
    (succeeded, outputs.remove(0))
}

/// Gathers what a call passes to its sink.
fn collect<T>(call: impl FnOnce(Sink, *mut c_void) -> T) -> (T, Vec<Vec<u8>>) {
    unsafe extern "C" fn push(word: MlirStringRef, words: *mut c_void) {
        // SAFETY: `words` is the vector below, and the word lives until this returns.
        unsafe { (*words.cast::<Vec<Vec<u8>>>()).push(bytes(word).to_vec()) }
    }
    let mut words: Vec<Vec<u8>> = Vec::new();
    (call(push, (&raw mut words).cast()), words)
}
