//! Reads the polynomials and tables that recipes/coefficients.sollya prints.

use super::double::Double;
use crate::{
    format::Format,
    graph::{Float, Table},
};
use std::{collections::HashMap, sync::LazyLock};

/// The log2 table has a row for each multiple of 2^-9 from 1/2 to 1.
pub const LOG2_STEP_BITS: u32 = 9;
/// A GPU instruction holds the top 32 bits of an f64, and so this many of its fraction.
pub const IMMEDIATE_FRACTION_BITS: u32 = 20;
/// The exp2 tables have 2^this rows. Those of f32 fill one line of a GPU's cache, so no two lanes' reads conflict.
pub const EXP2_STEP_BITS: u32 = 4;
/// The same for the table of the exponential in two f32 words.
pub const CLOSE_EXP2_STEP_BITS: u32 = 6;

/// The values on one line of coefficients.txt.
pub fn words(name: &str) -> &'static [f64] {
    static LINES: LazyLock<HashMap<&str, Vec<f64>>> = LazyLock::new(|| {
        let parse = |word| {
            if word == "0" { 0.0 } else { hexf_parse::parse_hexf64(word, false).expect("a hex float") }
        };
        let lines = include_str!("coefficients.txt").lines().filter(|line| !line.starts_with('#'));
        lines
            .filter_map(|line| line.split_once(' '))
            .map(|(name, rest)| (name, rest.split(' ').map(parse).collect()))
            .collect()
    });
    &LINES[name]
}

/// The coefficients on one line, lowest degree first, in the format of `like`.
pub fn polynomial<'g>(name: &str, like: Float<'g>) -> Vec<Double<'g>> {
    let coefficient =
        |pair: &[f64]| Double { hi: like.like(pair[0]), lo: (pair[1] != 0.0).then(|| like.like(pair[1])) };
    words(name).chunks(2).map(coefficient).collect()
}

/// The polynomial of this name for the format of `like`.
pub fn polynomial_for<'g>(name: &str, like: Float<'g>) -> Vec<Double<'g>> {
    polynomial(&format!("{name}.{}", like.format()), like)
}

/// Row j: t near 2^(j/rows), and 2^(j/rows) / t - 1.
pub fn exp2_table(format: Format) -> &'static Table {
    static TABLES: LazyLock<[Table; 2]> = LazyLock::new(|| {
        [Format::F32, Format::F64].map(|format| powers("exp2_table", format, EXP2_STEP_BITS))
    });
    &TABLES[usize::from(format == Format::F64)]
}

/// Row j: an f32 t near 2^(j/rows), and j/rows - log2 t.
pub fn close_exp2_table() -> &'static Table {
    static TABLE: LazyLock<Table> =
        LazyLock::new(|| powers("close_exp2_table", Format::F32, CLOSE_EXP2_STEP_BITS));
    &TABLE
}

/// Row j: -log2(c) less the format's bias in two words, for c = (256 + j) / 512.
pub fn log2_table(format: Format) -> &'static Table {
    static TABLES: LazyLock<[Table; 2]> = LazyLock::new(|| {
        [Format::F32, Format::F64].map(|format| {
            table("log2_table", format, |_, row| {
                [row[0] - format.bias() as f64, row[1]].map(|value| bits(format, value))
            })
        })
    });
    &TABLES[usize::from(format == Format::F64)]
}

/// The name of the polynomial between the rows of the log2 table.
pub fn log2_step(format: Format, is_short: bool) -> &'static str {
    match format {
        Format::F64 if is_short => "log2_step.f64",
        Format::F64 => "log_step.f64",
        _ => "log2_step.f32",
    }
}

/// j is subtracted from the top of t's fraction, so that one addition of rows k + j there scales t by 2^k.
fn powers(stem: &str, format: Format, step_bits: u32) -> Table {
    table(stem, format, |j, row| {
        [bits(format, row[0]) - (j << (format.fraction_bits() - step_bits)), bits(format, row[1])]
    })
}

fn table(stem: &str, format: Format, arrange: impl Fn(u64, &[f64]) -> [u64; 2]) -> Table {
    let rows = (0..).zip(words(&format!("{stem}.{format}")).chunks(2));
    Table {
        name: format!("{stem}_{format}"),
        format,
        columns: 2,
        entries: rows.flat_map(|(j, row)| arrange(j, row)).collect(),
    }
}

fn bits(format: Format, value: f64) -> u64 {
    if format == Format::F64 { value.to_bits() } else { (value as f32).to_bits().into() }
}
