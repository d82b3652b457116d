//! Shows LLVM IR to the analysis of wholes and scales.

use super::ir::Value;
use crate::{Format, facts::Program, graph::Type, plan::convert, policy::Lanes};
use inkwell::llvm_sys::{LLVMOpcode, core as c};

/// LLVM IR, as the analysis of wholes and scales sees it.
pub struct LlvmIr;

impl<'m> Program<'m, Value<'m>> for LlvmIr {
    fn id(&self, value: Value<'m>) -> usize {
        value.0.addr()
    }

    fn sources(&self, value: Value<'m>) -> impl Iterator<Item = Value<'m>> {
        [value].into_iter().chain(value.repeated())
    }

    fn origins(&self, value: Value<'m>) -> Option<Vec<Value<'m>>> {
        (value.opcode() == Some(LLVMOpcode::LLVMPHI)).then(|| value.operands())
    }

    fn ty(&self, value: Value<'m>) -> Option<Type> {
        value.scalar()
    }

    fn splat(&self, value: Value<'m>) -> Option<u64> {
        let elements = self.elements(value)?;
        elements.iter().all(|&bits| bits == elements[0]).then_some(elements[0])
    }

    fn elements(&self, value: Value<'m>) -> Option<Vec<u64>> {
        let value = value.repeated().unwrap_or(value);
        let Some(Lanes::Fixed(count)) = value.lanes().filter(|_| value.bits().is_none()) else {
            return Some(vec![value.bits()?]);
        };
        // SAFETY: only a constant is asked, and it gives null for an element that it cannot.
        let element = |index| unsafe {
            Value::other(c::LLVMIsAConstant(value.0))?;
            Value::other(c::LLVMGetAggregateElement(value.0, index as u32))?.bits()
        };
        (0..count).map(element).collect()
    }

    fn definition(&self, value: Value<'m>) -> Option<(&'m str, Vec<Value<'m>>)> {
        use LLVMOpcode::*;
        let name = match value.opcode()? {
            LLVMCall => stem(value.callee()?)?,
            LLVMAdd => "add",
            LLVMSub => "sub",
            LLVMShl => "shl",
            LLVMFAdd => "fadd",
            LLVMFSub => "fsub",
            LLVMFMul => "fmul",
            LLVMFDiv => "fdiv",
            LLVMFNeg => "fneg",
            LLVMSExt => "sext",
            LLVMZExt => "zext",
            LLVMFPExt => "fpext",
            LLVMFPTrunc => "fptrunc",
            LLVMSIToFP => "sitofp",
            LLVMUIToFP => "uitofp",
            LLVMBitCast => "bitcast",
            LLVMSelect => "select",
            _ => return None,
        };
        Some((name, value.operands())).filter(|(_, operands)| !operands.is_empty())
    }
}

/// The name of an intrinsic, or of the one that does the same as a function of libdevice or the C library.
fn stem<'m>(function: Value<'m>) -> Option<&'m str> {
    if let Some(intrinsic) = function.name().strip_prefix("llvm.") {
        return intrinsic.split('.').next();
    }
    let name = function.name().strip_prefix("__nv_").or((!function.is_defined()).then(|| function.name()))?;
    match name.strip_suffix('f').unwrap_or(name) {
        stem @ ("floor" | "ceil" | "trunc" | "round" | "rint" | "nearbyint" | "fabs") => Some(stem),
        "fmax" => Some("maxnum"),
        "fmin" => Some("minnum"),
        _ => None,
    }
}

impl Value<'_> {
    /// The bits of a scalar constant.
    fn bits(self) -> Option<u64> {
        // SAFETY: each kind of constant is checked for before it is read, and an integer has at most 64 bits.
        unsafe {
            match self.scalar()? {
                Type::Int(..=64) => {
                    Self::other(c::LLVMIsAConstantInt(self.0)).map(|_| c::LLVMConstIntGetZExtValue(self.0))
                }
                Type::Int(_) => None,
                Type::Float(format) => Self::other(c::LLVMIsAConstantFP(self.0)).map(|_| {
                    convert(c::LLVMConstRealGetDouble(self.0, &mut 0).to_bits(), Format::F64, format)
                }),
            }
        }
    }

    /// The scalar in every lane of a vector, as LLVM spells that.
    fn repeated(self) -> Option<Self> {
        let [inserted, _] = self.operands()[..] else { return None };
        let [_, scalar, lane] = inserted.operands()[..] else { return None };
        let opcodes = [self, inserted].map(Self::opcode);
        // SAFETY: only a shuffle is asked, and only for the lanes that it has.
        let is_first = || unsafe {
            (0..c::LLVMGetNumMaskElements(self.0)).all(|lane| c::LLVMGetMaskValue(self.0, lane) == 0)
        };
        (opcodes == [LLVMOpcode::LLVMShuffleVector, LLVMOpcode::LLVMInsertElement].map(Some)
            && lane.bits() == Some(0)
            && is_first())
        .then_some(scalar)
    }
}
