//! The functions that shim.cpp calls.

use super::{
    ir::{OpRef, borrow, bytes},
    leftovers, pass, pipeline,
    shim::{self, Sink},
};
use crate::{Options, error::Severity};
use melior::ir::operation::OperationLike;
use mlir_sys::{MlirOperation, MlirStringRef};
use std::{ffi::c_void, panic};

/// Gives a sink what a function makes of some text, or the error's message. Says which it was.
///
/// # Safety
/// The text must be alive, and the sink must take the pointer.
unsafe fn answer<E: ToString>(
    text: MlirStringRef,
    (sink, into): (Sink, *mut c_void),
    function: impl FnOnce(&str) -> Result<String, E>,
) -> bool {
    // SAFETY: as above.
    let answer = function(&String::from_utf8_lossy(unsafe { bytes(text) }));
    // SAFETY: as above, and the sink copies the answer.
    unsafe { sink(borrow(&answer.as_ref().map_or_else(ToString::to_string, Clone::clone)), into) };
    answer.is_ok()
}

/// A panic must not unwind into C++.
fn survives(anchor: OpRef, job: impl FnOnce() -> bool) -> bool {
    panic::catch_unwind(panic::AssertUnwindSafe(job)).unwrap_or_else(|_| {
        shim::report(
            anchor.location(),
            Severity::Error,
            "truepow has hit a bug of its own; please report it",
        );
        false
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn truepow_spell_out_options(text: MlirStringRef, sink: Sink, into: *mut c_void) -> bool {
    let spell_out = |text: &str| text.parse::<Options>().map(|options| options.to_string());
    // SAFETY: the shim's text lives until this returns, and the pointer came with the sink.
    unsafe { answer(text, (sink, into), spell_out) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn truepow_spell_out_pipeline(text: MlirStringRef, sink: Sink, into: *mut c_void) -> bool {
    // SAFETY: the shim's text lives until this returns, and the pointer came with the sink.
    unsafe { answer(text, (sink, into), pipeline::passes) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn truepow_describe_options(sink: Sink, into: *mut c_void) {
    for word in Options::SETTINGS.iter().flat_map(|setting| [setting.name, setting.help]) {
        // SAFETY: the sink gets the pointer that came with it, and copies the word.
        unsafe { sink(borrow(&word), into) };
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn truepow_run_pass(anchor: MlirOperation, options: MlirStringRef) -> bool {
    // SAFETY: the pass manager lends the op, and the pass its options, until this returns.
    let (anchor, options) = unsafe { (OpRef::from_raw(anchor), String::from_utf8_lossy(bytes(options))) };
    survives(anchor, || {
        pass::run(anchor, &options.parse().expect("the options were checked"), pass::BackEnd::Host)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn truepow_unmap_reductions(anchor: MlirOperation) {
    // SAFETY: the pass manager lends the op until this returns.
    pipeline::unmap_reductions(unsafe { OpRef::from_raw(anchor) });
}

/// `truepow-opt` sees the whole pipeline, so it can keep a sequence right through a pass that splits fmas.
#[unsafe(no_mangle)]
unsafe extern "C" fn truepow_before_expansion(anchor: MlirOperation, pass: MlirStringRef) {
    // SAFETY: the pass manager lends the op, and the shim the pass's text, until this returns.
    let (anchor, pass) = unsafe { (OpRef::from_raw(anchor), String::from_utf8_lossy(bytes(pass))) };
    let mut listed =
        pass.split(['{', '}', ',', '=']).skip(2).filter(|name| !name.trim().is_empty()).peekable();
    if listed.peek().is_none() || listed.any(|name| name == "fma") {
        survives(anchor, || {
            leftovers::split_fmas(anchor);
            true
        });
    }
}
