//! Proves error bounds for the sequences that cannot be swept. `make proofs` runs it; see docs/proofs.md.

mod algebraic;
mod exp2;
mod log2;
mod stage;
mod sweep;
mod terms;
mod tools;

use std::{f64::consts::LN_2, process::ExitCode};
use truepow::{Format, sequences::correct::TIE_EXPONENT};

/// Covers products of errors, the roundings of this program's own sums, and flushed subnormals.
const MARGIN: f64 = 1.002;

/// What is known of a number in two words.
#[derive(Clone, Copy, Default)]
struct Words {
    /// The relative error of their sum.
    error: f64,
    /// |lo / hi|
    low: f64,
}

impl Words {
    fn worse(self, other: Self) -> Self {
        Self { error: self.error.max(other.error), low: self.low.max(other.low) }
    }
}

/// The unit of roundoff. An ulp is at least this much of a normal number.
fn precision(format: Format) -> f64 {
    0.5f64.powi(format.fraction_bits() as i32 + 1)
}

fn both(size: f64) -> [f64; 2] {
    [-size, size]
}

/// Prints bounds, rounded up, and remembers whether one is beyond its limit.
#[derive(Default)]
struct Report {
    failed: bool,
}

impl Report {
    fn line(&mut self, name: &str, bound: String, holds: bool) {
        println!("{name:48} {bound}{}", if holds { "" } else { "  FAILS" });
        self.failed |= !holds;
    }

    /// A subnormal result is rounded again, to at least one bit fewer.
    fn ulp(&mut self, name: &str, normal: f64, limit: f64) {
        let [normal, subnormal] =
            [normal, 0.5 + normal / 2.0].map(|bound| (bound * MARGIN * 1e3).ceil() / 1e3);
        self.line(
            name,
            format!("{normal:.3} ulp, {subnormal:.3} if subnormal"),
            normal.max(subnormal) < limit,
        );
    }

    fn relative(&mut self, name: &str, error: f64, limit: f64) {
        let exponent = ((error * MARGIN).log2() * 10.0).ceil() / 10.0;
        self.line(name, format!("2^{exponent:.1}"), exponent < limit);
    }
}

/// The logarithm of a constant base. Its second word is rounded to f32, or cut to 21 bits, or both.
fn constant_log(format: Format, accurate: Words) -> Words {
    let cut = precision(Format::F64) * 0.5f64.powi(20);
    Words { error: accurate.error + cut + 1.01 * precision(format).powi(2), low: 1.01 * precision(format) }
}

fn main() -> ExitCode {
    let mut report = Report::default();
    let ([double_series, accurate], power) = rayon::join(log2::double_series, exp2::accurate);
    let log2_e = tools::largest([format!("{} * log(2) - 1", tools::polynomial("log2_e.f64"))].into_iter());
    let accurate = Words { error: accurate.error.max(log2_e), ..accurate };

    for (format, series) in [(Format::F32, log2::single_series()), (Format::F64, double_series)] {
        let (table, constant) = (log2::table(format), constant_log(format, accurate));
        report.relative(&format!("{format} log2, table"), table.error, 0.0);
        report.relative(&format!("{format} log2, series"), series.error, 0.0);
        // The table form takes the series for a subnormal base, and for an integer that needs two words.
        for (name, log, log_without) in
            [("pow and fpowi", table.worse(series), series), ("constant base", constant, constant)]
        {
            report.ulp(&format!("{format} {name}, table"), exp2::table(format, log, false), 1.0);
            report.ulp(&format!("{format} {name}, table-free"), exp2::table_free(format, log_without), 1.0);
            let with_table = if format == Format::F64 { exp2::table(format, log, true) } else { 0.0 };
            report.ulp(&format!("{format} {name}, fast"), exp2::fast(format, log).max(with_table), 4.0);
        }
        if format == Format::F32 {
            report.ulp("f32 pow and fpowi, fast, ex2.approx", exp2::hardware(table.worse(series)), 4.0);
        } else {
            report.ulp("f64 exp2, table", exp2::table(format, Words::default(), false), 1.0);
            report.ulp("f64 exp2, table-free", exp2::table_free_exp2(), 1.0);
        }
        report.ulp(&format!("{format} constant exponent"), algebraic::any_chain(format), 1.0);
    }

    let [product, ..] = algebraic::product(Format::F64, [accurate.low, precision(Format::F64)]);
    report.relative("log2_accurate", accurate.error, 0.0);
    report.relative("exp2_accurate", power, 0.0);
    // No midpoint between two f32 is below 2^-150.
    let reach = 1.0 - Format::F32.least_exponent() as f64;
    let second = reach * LN_2 * (accurate.error + product) + power;
    report.relative("correct tier, second stage", second, TIE_EXPONENT);
    ExitCode::from(u8::from(report.failed))
}
