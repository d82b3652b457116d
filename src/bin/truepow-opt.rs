//! mlir-opt, with the truepow pass added.

use std::process::ExitCode;
use truepow::{Error, target::guarded};

fn main() -> ExitCode {
    match guarded(truepow::mlir::opt::main) {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => {}
        Err(error @ Error::Rejected(_)) => eprintln!("{error}"),
        Err(error) => eprintln!("error: {error}"),
    }
    ExitCode::FAILURE
}
