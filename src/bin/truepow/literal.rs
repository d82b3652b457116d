//! `truepow literal`

use truepow::{
    Format,
    graph::Type,
    literal::{self, Literal},
};

#[derive(clap::Args)]
pub struct LiteralCommand {
    /// A decimal, a hex float, inf or nan
    #[arg(allow_hyphen_values = true)]
    number: String,
}

impl LiteralCommand {
    pub fn execute(self) -> anyhow::Result<()> {
        let header = ["format", "nearest", "bits", "exact", "class", "bits kept"].map(String::from).to_vec();
        crate::print(&crate::table(
            [header].into_iter().chain(literal::describe(&self.number)?.into_iter().map(row)),
        ))
    }
}

fn row(literal: Literal) -> Vec<String> {
    let class = match literal.value {
        _ if literal.overflows => "overflow",
        _ if literal.is_subnormal => "subnormal",
        0.0 => "zero",
        value if value.is_finite() => "normal",
        _ => "not finite",
    };
    let ty = Type::Float(literal.format);
    let exact = if literal.is_exact { "exact" } else { "inexact" };
    let (value, bits) = (
        literal::show(literal.value.to_bits(), Type::Float(Format::F64)),
        literal::show_bits(literal.bits, ty),
    );
    vec![ty.to_string(), value, bits, exact.into(), class.into(), literal.bits_kept.to_string()]
}
