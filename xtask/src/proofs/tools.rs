//! Runs Gappa and Sollya.

use super::{memo::Memo, terms::exact};
use anyhow::{Context, Result, ensure};
use std::{
    io::{Seek, Write},
    process::Command,
};
use truepow_core::numerics::coefficients::words;

/// All that a prover prints. It must succeed.
pub fn run(program: &str, arguments: &[&str], script: &str) -> Result<String> {
    let mut input = tempfile::tempfile()?;
    input.write_all(script.as_bytes())?;
    input.rewind()?;
    let output = Command::new(program).args(arguments).stdin(input).output();
    let output = output.with_context(|| format!("cannot run {program}; is it installed?"))?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(output.status.success(), "{program} failed on\n{script}\n{text}");
    Ok(text)
}

/// The upper end of an interval that Sollya computes.
fn upper(interval: &str) -> Result<f64> {
    static KNOWN: Memo<String, f64> = Memo::new();
    KNOWN.get(interval.to_owned(), || {
        let script = format!("prec = 300!; verbosity = 0!; print(round(sup({interval}), 40, RU)); quit;");
        let text = run("sollya", &[], &script)?;
        let bound = text.trim().parse().ok().filter(|bound: &f64| bound.is_finite());
        bound.with_context(|| format!("sollya gave no bound for\n{script}\n{text}"))
    })
}

/// A bound on |polynomial - function| between two ends.
pub fn supnorm(polynomial: &str, function: &str, ends: [f64; 2]) -> Result<f64> {
    let [low, high] = ends.map(exact);
    upper(&format!("supnorm(horner({polynomial}), {function}, [{low}; {high}], absolute, 2^-6)"))
}

/// A bound on the magnitudes of constant expressions.
pub fn largest(constants: impl Iterator<Item = String>) -> Result<f64> {
    let bounds: Vec<_> = constants.map(|value| format!("sup(abs(evaluate({value}, [0; 0])))")).collect();
    upper(&format!("max({})", bounds.join(", ")))
}

/// The polynomial on one line of coefficients.txt.
pub fn polynomial(name: &str) -> String {
    horner(words(name).chunks(2).map(|pair| format!("({}) + ({})", exact(pair[0]), exact(pair[1]))))
}

/// The first 26 terms of a series. For |x| < 1/32 and coefficients below 3, the rest is below [`SERIES_TAIL`].
pub fn series(coefficient: impl Fn(i32) -> String) -> String {
    horner((0..26).map(|degree| format!("round({}, 160, RN)", coefficient(degree))))
}

/// It covers the derivative's tail, and the rounding of the coefficients, too.
pub const SERIES_TAIL: f64 = 1e-35;

fn horner(coefficients: impl DoubleEndedIterator<Item = String>) -> String {
    coefficients.rev().fold("0".into(), |sum, next| format!("({next} + x * {sum})"))
}
