//! The error of 2^(y log), in ulp of a normal result, given that of the logarithm.

use crate::{
    Words, both, precision,
    stage::Stage,
    terms::{Terms, exact},
    tools,
};
use rayon::prelude::*;
use std::f64::consts::LN_2;
use truepow::{
    Format,
    graph::{Form, Op, Ptx, Target},
    numerics::{
        coefficients::words,
        double::Double,
        exp2::{Power, exp2_accurate},
    },
};

/// What the PTX manual's 2 ulp from the rounded result come to.
const HARDWARE_ULP: f64 = 2.5;

/// The graph of 2^(y log), wherever that neither overflows nor vanishes by a wide margin.
struct Product {
    stage: Stage,
    /// y log, but for the product of the low words.
    z: Terms,
    /// The relative error of the power that comes of the logarithm and of that product.
    inherited: f64,
}

impl Product {
    fn new(format: Format, target: Target, form: Form, log: Words, is_fast: bool) -> Self {
        let stage = Stage::new(format, target, form, |[y, log, y_lo, log_lo]| {
            let raise = if is_fast { Power::of_product_approximately } else { Power::of_product };
            vec![raise(Double::new(y, y_lo), Double::new(log, log_lo)).normal()]
        });
        let reach = 3.0 - format.least_exponent() as f64;
        let terms = [(0, 1, 1.0), (0, 3, log.low), (1, 2, precision(format))];
        let terms = terms.map(|(a, b, share)| (stage.value(a) * stage.value(b), both(reach * share)));
        let z = terms.iter().fold(Terms::default(), |sum, (term, _)| sum + term.clone());
        let stage = terms.into_iter().fold(stage, |stage, (term, range)| stage.within(term, range));
        // |z| is larger only where a subnormal result has lost more than that in bits.
        let largest = (format.max_exponent() + 1) as f64;
        Self { stage, z, inherited: largest * LN_2 * (log.error + log.low * precision(format)) }
    }

    /// For f = z - n by fma: the power's relative error so far, and the largest |f|.
    fn reduction(&self, f: usize) -> (f64, f64) {
        let n = self.stage.operand(f, &[2, 2, 2]);
        let [error, size] = self
            .stage
            .bound([self.stage.value(f) - self.z.clone() - self.stage.value(n), self.stage.value(f)]);
        (self.inherited + LN_2 * error, size)
    }
}

/// With the table. f64 exp2 is the case of an exact f.
pub fn table(format: Format, log: Words, is_fast: bool) -> f64 {
    let product = Product::new(format, Target::Portable, Form::Tuned, log, is_fast);
    let (stage, name) = (&product.stage, format!("exp2_step.{format}"));
    let last = stage.last_rounding();
    let (row, f, tail) =
        (stage.operand(last, &[0]), stage.operand(last, &[1, 1]), stage.operand(last, &[1, 2]));
    let (inherited, size) = product.reduction(f);

    let rows = words(&format!("exp2_table.{format}")).chunks(2);
    let largest_tail = rows.clone().map(|row| row[1].abs()).fold(0.0, f64::max);
    let entry = tools::largest(
        rows.enumerate()
            .map(|(j, row)| format!("2^({j} / 128) / {} - 1 - ({})", exact(row[0]), exact(row[1]))),
    );
    let ideal = (stage.polynomial(&name, f).0 * stage.value(f) + stage.value(tail) + 1.0) * stage.value(row);
    // The last step is linear in the row, so one value of it gives the relative error.
    let known = stage.given(row, [1.0; 2]).given(f, both(size)).given(tail, both(largest_tail));
    let [rounding] = known.bound([stage.unrounded(last) - ideal]);
    let approximation = tools::supnorm(&format!("1 + x * {}", tools::polynomial(&name)), "2^x", both(size));
    let own = (rounding + approximation + entry + largest_tail * (size.exp2() - 1.0)) * size.exp2();
    0.5 + (inherited + own) / precision(format)
}

/// Without a table, where 2^z = 2^f (1 + z.lo ln 2).
pub fn table_free(format: Format, log: Words) -> f64 {
    let Product { stage, z, inherited, .. } =
        Product::new(format, Target::Portable, Form::TableFree, log, false);
    let last = stage.last_rounding();
    let (f, z_lo) = (stage.operand(last, &[0, 0]), stage.operand(last, &[1, 0, 0]));
    let [error, low] = stage.bound([stage.sum(&[stage.operand(f, &[0]), z_lo]) - z, stage.value(z_lo)]);
    let ln_2 = if format == Format::F32 { std::f32::consts::LN_2.into() } else { LN_2 };
    let linearisation = low * precision(format) + (low * LN_2).powi(2) * 0.501;
    let factor = stage.value(z_lo) * ln_2 + 1.0;
    polynomial(
        &stage.given(z_lo, both(low)),
        format,
        f,
        0.5,
        factor,
        inherited + LN_2 * error + linearisation,
    )
}

/// f64 exp2 without a table.
pub fn table_free_exp2() -> f64 {
    let stage =
        Stage::new(Format::F64, Target::Portable, Form::TableFree, |[x, ..]| vec![Power::of(x).normal()]);
    polynomial(&stage, Format::F64, stage.operand(stage.last_rounding(), &[0, 0]), 0.5, 1.0.into(), 0.0)
}

/// The `fast` tier, by Horner's rule.
pub fn fast(format: Format, log: Words) -> f64 {
    let product = Product::new(format, Target::Portable, Form::TableFree, log, true);
    let f = product.stage.operand(product.stage.last_rounding(), &[1]);
    let (inherited, size) = product.reduction(f);
    polynomial(&product.stage, format, f, size, 1.0.into(), inherited)
}

/// The `fast` tier, by `ex2.approx`.
pub fn hardware(log: Words) -> f64 {
    let product = Product::new(Format::F32, Target::ANY_NVPTX, Form::TableFree, log, true);
    let f = product.stage.operand(product.stage.find(|node| node.op == Op::Ptx(Ptx::Exp2)), &[0]);
    HARDWARE_ULP + product.reduction(f).0 / precision(Format::F32)
}

/// The ulp of error in p(f) factor, for |f| <= size. An ulp doubles at f = 0, so f goes piece by piece.
fn polynomial(stage: &Stage, format: Format, f: usize, size: f64, factor: Terms, inherited: f64) -> f64 {
    let name = format!("exp2.{format}");
    let approximation = tools::supnorm(&tools::polynomial(&name), "2^x", both(size));
    let goal = stage.unrounded(stage.last_rounding()) - stage.polynomial(&name, f).0 * factor;
    let piece = |ends: &[f64]| {
        let [rounding] = stage.given(f, [ends[0], ends[1]]).bound([goal.clone()]);
        let ulp = precision(format) * if ends[0] > 0.0 { 2.0 } else { 1.0 };
        0.5 + (rounding + approximation + inherited * ends[1].exp2()) / ulp
    };
    [-size, -0.4, -0.25, -0.01, 0.01, 0.25, size].par_windows(2).map(piece).reduce(|| 0.0, f64::max)
}

/// The relative error of `exp2_accurate`.
pub fn accurate() -> f64 {
    let stage = Stage::new(Format::F64, Target::Portable, Form::TableFree, |[hi, lo, ..]| {
        let (power, _) = exp2_accurate(Double::new(hi, lo));
        vec![power.hi, power.lo.expect("two words")]
    });
    let f = stage.operand(stage.graph.outputs[0], &[1]);
    let f_lo = stage.find(|node| node.operands.contains(&1));
    let (size, text) = (0.5 + 2f64.powi(-30), tools::polynomial("exp2.accurate"));
    let low = size * precision(Format::F64);
    let (value, slope) = stage.polynomial("exp2.accurate", f);
    let goal = stage.sum(&stage.graph.outputs) - value - slope * stage.value(f_lo);
    let [rounding] = stage.given(f, both(size)).given(f_lo, both(low)).bound([goal]);
    let value = tools::supnorm(&text, "2^x", both(size));
    let slope = tools::supnorm(&format!("diff({text})"), "log(2) * 2^x", both(size));
    (rounding + value + slope * low + low * low) * size.exp2()
}
