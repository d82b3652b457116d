//! `truepow-opt`: mlir-opt with the pass added, input checked and output written whole.

use crate::{
    error::Error,
    files::{self, Source},
    mlir::{
        session::{self, Session},
        shim,
    },
    process::on_deep_stack,
};
use std::{
    env,
    ffi::{CString, OsStr},
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::Path,
};

/// Does what the process's arguments say. MLIR prints its own diagnostics, and then this gives false.
pub fn main() -> Result<bool, Error> {
    on_deep_stack(run)
}

fn run() -> Result<bool, Error> {
    let registry = session::registry();
    let words: Vec<_> =
        env::args_os().map(|word| CString::new(word.into_vec()).expect("arguments hold no NUL")).collect();
    let (wants_input, names) = shim::parse_flags(&words, &registry);
    let [input, output] = [0, 1].map(|index| Path::new(OsStr::from_bytes(&names[index])));
    let source = if wants_input { Source::read(input)? } else { Source::new("", "")? };
    if source.is_bytecode() {
        check_depth(&source)?;
    }
    let (succeeded, bytes) = shim::opt(&registry, &source);
    // With --split-input-file, the parts that succeeded are still printed.
    if succeeded || output == "-" {
        files::write(output, &bytes)?;
    }
    Ok(succeeded)
}

/// Only parsing shows how deeply bytecode nests.
fn check_depth(source: &Source) -> Result<(), Error> {
    let context = session::context();
    context.set_allow_unregistered_dialects(true);
    Session::new(&context).parse_unverified(source).map(drop)
}
