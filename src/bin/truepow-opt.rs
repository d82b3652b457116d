//! mlir-opt, with the truepow pass added.

use std::process::ExitCode;
use truepow::Error;

fn main() -> ExitCode {
    truepow::process::exit_on_fatal_errors();
    match truepow::opt::main() {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => {}
        Err(error @ Error::Rejected(_)) => eprintln!("{error}"),
        Err(error) => eprintln!("error: {error}"),
    }
    ExitCode::FAILURE
}
