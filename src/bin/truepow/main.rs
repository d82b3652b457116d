//! The `truepow` command.

mod bench;
mod compile;
mod crash;
mod device;
mod export;
mod flags;
mod literal;
mod npy;
mod passes;
mod run;
mod verify;

use clap::Parser;
use std::process::ExitCode;

/// Right and fast powers for GPUs, from MLIR
#[derive(Parser)]
#[command(name = "truepow", version)]
enum Command {
    /// Compile MLIR or LLVM IR to PTX
    Compile(compile::CompileCommand),
    /// Run a function on lists of values or NumPy arrays
    Run(run::RunCommand),
    /// Measure the error of the emitted code against MPFR
    Verify(verify::VerifyCommand),
    /// Compare truepow's speed with its peers'
    Bench(bench::BenchCommand),
    /// Write the sequences as a C++ header, an LLVM IR library or a libdevice
    Export(export::ExportCommand),
    /// Show what each float format makes of a number
    Literal(literal::LiteralCommand),
}

fn main() -> ExitCode {
    truepow::process::exit_on_fatal_errors();
    let command = match Command::try_parse() {
        Ok(command) => command,
        Err(message) => {
            message.print().ok();
            return ExitCode::from(u8::from(message.use_stderr()));
        }
    };
    let result = match command {
        Command::Compile(arguments) => arguments.execute(),
        Command::Run(arguments) => arguments.execute(),
        Command::Verify(arguments) => arguments.execute(),
        Command::Bench(arguments) => arguments.execute(),
        Command::Export(arguments) => arguments.execute(),
        Command::Literal(arguments) => arguments.execute(),
    };
    let Err(error) = result else { return ExitCode::SUCCESS };
    match error.downcast_ref() {
        // Diagnostics bring their own severities.
        Some(truepow::Error::Rejected(_)) => eprintln!("{error:#}"),
        _ => eprintln!("error: {error:#}"),
    }
    ExitCode::FAILURE
}

/// Writes to standard output, whose reader may have left.
fn print(text: &str) -> anyhow::Result<()> {
    Ok(truepow::files::write("-".as_ref(), text.as_bytes())?)
}

/// Rows in aligned columns.
fn table(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = comfy_table::Table::new();
    table.load_preset(comfy_table::presets::NOTHING).add_rows(rows);
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt() + "\n"
}
