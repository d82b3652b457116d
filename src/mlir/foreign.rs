//! Ops that hold one of truepow's operations in a form that it cannot rewrite, and what to run first.

use super::{
    ir::{self, OpRef},
    shape::Shape,
};
use crate::{Format, names::Callee, ops::Operation};
use melior::ir::{ValueLike, operation::OperationLike};

/// The ops that name a library's function and are no plain call, with the attribute that has the name.
const REFERENCES: [(&str, &str); 4] = [
    ("emitc.call_opaque", "callee"),
    ("func.constant", "value"),
    ("llvm.invoke", "callee"),
    ("llvm.mlir.addressof", "global_name"),
];

/// The operation that an op holds, and what its user can do. A symbol that the module defines is no library's.
pub fn advise<'c>(op: OpRef<'c>, mut is_defined: impl FnMut(&'c str) -> bool) -> Option<(Operation, String)> {
    let step = first_step(ir::dialect(op));
    if let Some((symbol, callee)) =
        named_function(op).filter(|(symbol, callee)| !callee.is_plain || !is_defined(symbol))
    {
        let advice = match ir::dialect(op) {
            "tt" => "call truepow.triton.enable() from the Python package",
            _ => step.unwrap_or("run truepow once that is a func.call or an llvm.call by name"),
        };
        return Some((callee.operation, format!("it refers to {symbol}; {advice}")));
    }
    let operation = match ir::name(op) {
        "linalg.softmax" => Operation::Exp,
        // That one draws random numbers.
        name if name.starts_with("torch.aten.exponential") => return None,
        // These are single instructions, which the program has asked for by name.
        _ if matches!(ir::dialect(op), "nvvm" | "rocdl" | "amdgpu") => return None,
        // A product of scales widens them in passing.
        "vector.contract" if has_scale(op) => Operation::ScaleCast,
        "torch.operator" => {
            ir::text(op, "name")?.split('.').find_map(|word| operation(&word.to_lowercase()))?
        }
        name => name.split('.').skip(1).find_map(|word| operation(&word.to_lowercase())).or_else(|| {
            let converts = ["cast", "convert", "block_scaled"].iter().any(|word| name.contains(word));
            (step.is_some()
                && ir::dialect(op) != "vector"
                && converts
                && !name.contains("bitcast")
                && has_scale(op))
            .then_some(Operation::ScaleCast)
        })?,
    };
    Some((operation, step.unwrap_or("lower it to the math dialect first").to_owned()))
}

/// The function that an op names, as Triton's `tt.extern_elementwise` does.
fn named_function<'c>(op: OpRef<'c>) -> Option<(&'c str, Callee)> {
    let reference = REFERENCES.iter().find(|(name, _)| *name == ir::name(op));
    let attributes = reference.map_or(["symbol", "callee"], |&(_, attribute)| [attribute; 2]);
    let symbol = attributes.into_iter().find_map(|attribute| ir::text(op, attribute))?;
    let callee = Callee::parse(symbol.trim_start_matches("std::"))?;
    (!callee.is_approximation && (reference.is_some() || !callee.is_plain)).then_some((symbol, callee))
}

fn operation(word: &str) -> Option<Operation> {
    // VHLO numbers its ops, CHLO's may broadcast, and Torch's may work in place.
    let word = word.trim_start_matches("broadcast_").trim_end_matches('_');
    match word.split_once("_v").map_or(word, |(stem, _)| stem) {
        "power" | "powr" | "float_power" => Some(Operation::Pow),
        "exponential" => Some(Operation::Exp),
        stem => Operation::named(stem),
    }
}

/// What lowers the ops of a dialect to those that truepow takes.
pub fn first_step(dialect: &str) -> Option<&'static str> {
    Some(match dialect {
        "tosa" => "run --tosa-to-linalg-pipeline first",
        "stablehlo" | "chlo" | "vhlo" | "mhlo" => {
            "run --stablehlo-legalize-to-linalg first, or IREE's --iree-stablehlo-input-transformation-pipeline"
        }
        "torch" => "run --torch-backend-to-linalg-on-tensors-backend-pipeline first",
        "vector" => "widen its operands first, with arith.extf",
        "complex" => "run --convert-complex-to-standard first",
        "linalg" => "decompose it first, as transform.structured.decompose_interface does",
        "spirv" => "run truepow before --convert-math-to-spirv, or run --convert-spirv-to-llvm first",
        "sparse_tensor" => "run --sparsification-and-bufferization first",
        "quant" => "run --lower-quant-ops first",
        "shape" => "run --convert-shape-to-std first",
        "emitc" => {
            "EmitC has no bit casts, which the sequences need; call the header from `truepow export` in its place"
        }
        _ => return None,
    })
}

fn has_scale(op: OpRef) -> bool {
    let mut values = op.operands().chain(op.results().map(Into::into));
    values.any(|value: ir::ValueRef| Shape(value.r#type()).format() == Some(Format::E8M0))
}
