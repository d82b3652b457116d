//! The functions that shim.cpp calls.

use super::{
    ir::{Op, borrow, bytes},
    leftovers, pass, pipeline,
    shim::{self, Sink},
};
use crate::{
    error::Severity,
    options::{OptionError, Options},
};
use melior::ir::operation::OperationLike;
use mlir_sys::{MlirOperation, MlirStringRef};
use std::{ffi::c_void, panic};

/// Gives a sink what a function makes of some text, or the error's message. Says which it was.
///
/// # Safety
/// The text must be alive, and the sink must take the pointer.
unsafe fn answer(
    text: MlirStringRef,
    (sink, into): (Sink, *mut c_void),
    function: impl FnOnce(&str) -> Result<String, OptionError>,
) -> bool {
    // SAFETY: as above.
    let answer = function(&String::from_utf8_lossy(unsafe { bytes(text) }));
    // SAFETY: as above, and the sink copies the answer.
    unsafe { sink(borrow(&answer.clone().unwrap_or_else(|error| error.to_string())), into) };
    answer.is_ok()
}

/// A panic must not unwind into C++.
fn survives(anchor: Op, job: impl FnOnce() -> bool) -> bool {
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
    let spell_out =
        |text: &str| text.parse::<Options>().and_then(|_| Ok(Options::spell_out(text)?.join(" ")));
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
    for word in Options::descriptions().into_iter().flat_map(<[String; 2]>::from) {
        // SAFETY: the sink gets the pointer that came with it, and copies the word.
        unsafe { sink(borrow(&word), into) };
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn truepow_run_pass(anchor: MlirOperation, options: MlirStringRef) -> bool {
    // SAFETY: the pass manager lends the op, and the pass its options, until this returns.
    let (anchor, options) = unsafe { (Op::from_raw(anchor), String::from_utf8_lossy(bytes(options))) };
    survives(anchor, || {
        pass::run(anchor, &options.parse().expect("the options were checked"), pass::BackEnd::Host)
    })
}

/// `truepow-opt` sees the whole pipeline, so it can keep a sequence right through a pass that splits fmas.
#[unsafe(no_mangle)]
unsafe extern "C" fn truepow_before_expansion(anchor: MlirOperation, pass: MlirStringRef) {
    // SAFETY: the pass manager lends the op, and the shim the pass's text, until this returns.
    let (anchor, pass) = unsafe { (Op::from_raw(anchor), String::from_utf8_lossy(bytes(pass))) };
    let mut listed =
        pass.split(['{', '}', ',', '=']).skip(2).filter(|name| !name.trim().is_empty()).peekable();
    if listed.peek().is_none() || listed.any(|name| name == "fma") {
        survives(anchor, || {
            leftovers::split_fmas(anchor);
            true
        });
    }
}
