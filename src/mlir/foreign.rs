//! Ops that hold one of truepow's operations in a form that it cannot rewrite, and what to run first.

use super::{
    ir::{self, Op},
    shape::Shape,
};
use crate::{
    format::Format,
    names::{self, Callee},
    options::Family,
};
use melior::ir::{ValueLike, operation::OperationLike};

/// The family of the operation that an op holds, and what its user can do.
pub fn advise(op: Op) -> Option<(Family, String)> {
    if let Some((symbol, callee)) = named_function(op) {
        let advice = match ir::dialect(op) {
            "tt" => "call truepow.triton.enable() from the Python package",
            dialect => first_step(dialect).unwrap_or("run truepow once it is a func.call or an llvm.call"),
        };
        return Some((callee.family, format!("it calls {symbol} from another dialect; {advice}")));
    }
    let step = first_step(ir::dialect(op));
    let family = match ir::name(op) {
        "linalg.softmax" => Family::Exp,
        // These are single instructions, which the program has asked for by name.
        _ if matches!(ir::dialect(op), "nvvm" | "rocdl" | "amdgpu") => return None,
        name => name.split('.').skip(1).find_map(|word| family(&word.to_lowercase())).or_else(|| {
            let converts = ["cast", "convert", "block_scaled"].iter().any(|word| name.contains(word));
            (step.is_some() && converts && !name.contains("bitcast") && has_scale(op)).then_some(Family::E8m0)
        })?,
    };
    Some((family, step.unwrap_or("lower it to the math dialect first").to_owned()))
}

/// The function that an op names, as Triton's `tt.extern_elementwise` does.
fn named_function<'c>(op: Op<'c>) -> Option<(&'c str, Callee)> {
    let symbol = ["symbol", "callee"].into_iter().find_map(|attribute| ir::text(op, attribute))?;
    let is_library = |callee: &Callee| !callee.is_plain || ir::name(op) == "emitc.call_opaque";
    Some((symbol, Callee::parse(symbol).filter(|callee| is_library(callee) && !callee.is_approximation)?))
}

fn family(word: &str) -> Option<Family> {
    // VHLO numbers its ops, and CHLO's may broadcast.
    let word = word.trim_start_matches("broadcast_");
    match word.split_once("_v").map_or(word, |(stem, _)| stem) {
        "power" | "powr" => Some(Family::Pow),
        "exponential" => Some(Family::Exp),
        stem => names::family(stem),
    }
}

fn first_step(dialect: &str) -> Option<&'static str> {
    Some(match dialect {
        "tosa" => "run --tosa-to-linalg-pipeline first",
        "stablehlo" | "chlo" | "vhlo" | "mhlo" => {
            "run --stablehlo-legalize-to-linalg first, or IREE's --iree-stablehlo-input-transformation-pipeline"
        }
        "torch" => "run --torch-backend-to-linalg-on-tensors-backend-pipeline first",
        "complex" => "run --convert-complex-to-standard first",
        "linalg" => "decompose it first, as transform.structured.decompose_interface does",
        "spirv" => "run truepow before --convert-math-to-spirv, or run --convert-spirv-to-llvm first",
        "emitc" => "run truepow with fma=false before --convert-math-to-emitc",
        _ => return None,
    })
}

fn has_scale(op: Op) -> bool {
    let mut values = op.operands().chain(op.results().map(Into::into));
    values.any(|value: ir::Value| Shape(value.r#type()).format() == Some(Format::E8M0))
}
