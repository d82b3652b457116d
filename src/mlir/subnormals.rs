//! Constants that a cast narrows to subnormals.

use crate::{
    Denormals, Format,
    graph::Type,
    literal::{Literal, show, show_bits, value_of},
    plan::{self, Request},
};

/// What a narrowing makes of a constant's tiny elements.
pub enum Fate {
    /// There are none.
    Ordinary,
    /// All stay exact, so the cast is folded before anything can flush them.
    Exact,
    /// One does not, as this warning says.
    Inexact(String),
}

pub fn fate(cast: &Request, elements: &[u64]) -> Fate {
    let formats = cast.arguments[0].ty.format().zip(cast.result.format());
    let Some((from, to)) = formats.filter(|&(from, to)| to.bits() < from.bits() && to != Format::E8M0) else {
        return Fate::Ordinary;
    };
    let least_normal = (to.min_exponent() as f64).exp2();
    let values = plan::convert_all(elements, from, Format::F64).into_iter().zip(elements);
    let tiny: Vec<_> =
        values.filter(|&(value, _)| value << 1 != 0 && f64::from_bits(value).abs() < least_normal).collect();
    match tiny.iter().find(|&&(value, _)| !Literal::narrowed(value, to).is_exact) {
        Some(&(_, &bits)) => Fate::Inexact(warning(cast, bits, to)),
        None if tiny.is_empty() => Fate::Ordinary,
        None => Fate::Exact,
    }
}

fn warning(cast: &Request, bits: u64, to: Format) -> String {
    let narrowed =
        plan::evaluate(&Request { denormals: Denormals::default(), ..cast.clone() }, &[&[bits]])[0];
    // The narrowed value's own shortest digits could be the constant's.
    let exactly = value_of(narrowed, to).to_bits();
    let fate = if exactly << 1 == 0 { "becomes zero" } else { "loses bits as a subnormal" };
    let (before, after) = (show(bits, cast.arguments[0].ty), show(exactly, Type::Float(Format::F64)));
    format!(
        "the constant {before} {fate} in {to}: it is narrowed to {after} ({})",
        show_bits(narrowed, cast.result)
    )
}
