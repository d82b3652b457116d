//! Reads the polynomials and tables that recipes/coefficients.sollya prints.

use super::double::Double;
use crate::{
    format::Format,
    graph::{Float, Table},
};
use std::{collections::HashMap, sync::LazyLock};

/// The exp2 table has 2^7 rows.
pub const EXP2_STEP_BITS: u32 = 7;
/// The log2 table has 2^8 + 1 rows.
pub const LOG2_STEP_BITS: u32 = 8;
/// A GPU instruction holds the top 32 bits of an f64, and so this many of its fraction.
pub const IMMEDIATE_FRACTION_BITS: u32 = 20;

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

/// An f64 cut to the 21 bits that fit in a GPU instruction. Any other takes two more instructions.
pub fn immediate(value: f64) -> f64 {
    let dropped = Format::F64.fraction_bits() - IMMEDIATE_FRACTION_BITS;
    f64::from_bits(value.to_bits() >> dropped << dropped)
}

/// Row j: t near 2^(j/128), and 2^(j/128) / t - 1.
///
/// j is subtracted from the top of t's fraction, so that one addition of 128 k + j there scales t by 2^k.
pub fn exp2_table(format: Format) -> &'static Table {
    static TABLES: LazyLock<[Table; 2]> = LazyLock::new(|| {
        tables("exp2_table", 2, |format, j, row| {
            vec![
                bits(format, row[0]) - (j << (format.fraction_bits() - EXP2_STEP_BITS)),
                bits(format, row[1]),
            ]
        })
    });
    &TABLES[usize::from(format == Format::F64)]
}

/// Row j: c near 1 / (1 + j/256), and -log2(c) less the format's bias in two words.
///
/// One aligned load reads four words, so the fourth is the last coefficient of [`log2_step`]: an fma
/// takes only one constant for free.
pub fn log2_table(format: Format) -> &'static Table {
    static TABLES: LazyLock<[Table; 2]> = LazyLock::new(|| {
        tables("log2_table", 3, |format, _, row| {
            let [.., last, _] = words(log2_step(format)) else { unreachable!() };
            let row = [row[0], row[1] - format.bias() as f64, row[2], *last];
            row.map(|value| bits(format, value)).to_vec()
        })
    });
    &TABLES[usize::from(format == Format::F64)]
}

/// The name of the polynomial between the rows of the log2 table.
pub fn log2_step(format: Format) -> &'static str {
    if format == Format::F64 { "log_step.f64" } else { "log2_step.f32" }
}

fn tables(stem: &str, words_in_row: usize, arrange: impl Fn(Format, u64, &[f64]) -> Vec<u64>) -> [Table; 2] {
    [Format::F32, Format::F64].map(|format| {
        let rows = (0..).zip(words(&format!("{stem}.{format}")).chunks(words_in_row));
        let rows: Vec<_> = rows.map(|(j, row)| arrange(format, j, row)).collect();
        Table { name: format!("{stem}_{format}"), format, columns: rows[0].len(), entries: rows.concat() }
    })
}

fn bits(format: Format, value: f64) -> u64 {
    if format == Format::F64 { value.to_bits() } else { (value as f32).to_bits().into() }
}
