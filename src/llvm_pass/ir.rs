//! Safe reading of LLVM's values, which inkwell splits into many types.

use crate::{Format, facts::Program, graph::Type, plan::convert, policy::Lanes};
use inkwell::{
    llvm_sys::{
        LLVMAttributeFunctionIndex, LLVMFastMathAllowContract, LLVMFastMathAllowReassoc,
        LLVMFastMathAllowReciprocal, LLVMFastMathApproxFunc, LLVMOpcode, LLVMTypeKind, core as c,
        prelude::{LLVMTypeRef, LLVMValueRef},
    },
    module::Module,
    values::{AsValueRef, BasicValueEnum, InstructionValue},
};
use std::{ffi::c_char, marker::PhantomData};

/// What the callee of a deferred call has before its own name.
pub const DEFERRED: &str = "truepow.deferred.";

/// A live value of a module.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub struct Value<'m>(pub LLVMValueRef, PhantomData<&'m ()>);

/// Every instruction of a module.
pub fn instructions<'l>(module: &Module<'l>) -> impl Iterator<Item = InstructionValue<'l>> {
    let blocks = module.get_functions().flat_map(|function| function.get_basic_blocks());
    blocks.flat_map(|block| block.get_instructions())
}

/// Reads text that LLVM owns, from a call that gives its start and sets its length.
///
/// # Safety
/// The start must be null, or that of so many bytes, which last for `'m`.
unsafe fn text<'m, Length: Default + TryInto<usize>>(
    read: impl FnOnce(&mut Length) -> *const c_char,
) -> &'m str {
    let mut length = Length::default();
    let start = read(&mut length);
    let length = length.try_into().unwrap_or_default();
    if start.is_null() {
        return "";
    }
    // SAFETY: as above.
    str::from_utf8(unsafe { std::slice::from_raw_parts(start.cast(), length) }).unwrap_or_default()
}

impl<'m> Value<'m> {
    pub fn of(value: impl AsValueRef + 'm) -> Self {
        Self(value.as_value_ref(), PhantomData)
    }

    /// Another value of the module, unless the pointer is null.
    fn other(raw: LLVMValueRef) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw, PhantomData))
    }

    /// # Panics
    /// If it is no number, vector, aggregate or pointer.
    pub fn basic(self) -> BasicValueEnum<'m> {
        // SAFETY: the value is alive.
        unsafe { BasicValueEnum::new(self.0) }
    }

    pub fn name(self) -> &'m str {
        // SAFETY: a value owns its name.
        unsafe { text(|length| c::LLVMGetValueName2(self.0, length)) }
    }

    pub fn ty(self) -> LLVMTypeRef {
        // SAFETY: the value is alive.
        unsafe { c::LLVMTypeOf(self.0) }
    }

    pub fn kind(self) -> LLVMTypeKind {
        // SAFETY: the value is alive.
        unsafe { c::LLVMGetTypeKind(self.ty()) }
    }

    /// None for a scalar.
    pub fn lanes(self) -> Option<Lanes> {
        // SAFETY: only a vector is asked for its size.
        let size = || unsafe { c::LLVMGetVectorSize(self.ty()) } as usize;
        match self.kind() {
            LLVMTypeKind::LLVMVectorTypeKind => Some(Lanes::Fixed(size())),
            LLVMTypeKind::LLVMScalableVectorTypeKind => Some(Lanes::Scalable(size())),
            _ => None,
        }
    }

    /// The type of its elements, if truepow has that one.
    pub fn scalar(self) -> Option<Type> {
        scalar(self.ty())
    }

    /// The types of its fields, if it is a struct.
    pub fn fields(self) -> Vec<LLVMTypeRef> {
        let is_struct = self.kind() == LLVMTypeKind::LLVMStructTypeKind;
        // SAFETY: only a struct is asked, and only for the fields that it has.
        unsafe {
            let count = if is_struct { c::LLVMCountStructElementTypes(self.ty()) } else { 0 };
            (0..count).map(|index| c::LLVMStructGetTypeAtIndex(self.ty(), index)).collect()
        }
    }

    /// None for what is no instruction.
    pub fn opcode(self) -> Option<LLVMOpcode> {
        // SAFETY: only an instruction is asked.
        unsafe { Self::other(c::LLVMIsAInstruction(self.0)).map(|_| c::LLVMGetInstructionOpcode(self.0)) }
    }

    /// Those of an instruction. A call has its arguments alone.
    pub fn operands(self) -> Vec<Self> {
        // SAFETY: only an instruction is asked, and only for the operands that it has.
        unsafe {
            let count = match self.opcode() {
                Some(LLVMOpcode::LLVMCall) => c::LLVMGetNumArgOperands(self.0),
                Some(_) => c::LLVMGetNumOperands(self.0) as u32,
                None => 0,
            };
            (0..count).filter_map(|index| Self::other(c::LLVMGetOperand(self.0, index))).collect()
        }
    }

    /// The function that a call names.
    pub fn callee(self) -> Option<Self> {
        self.opcode().filter(|&opcode| opcode == LLVMOpcode::LLVMCall)?;
        // SAFETY: the value is a call.
        Self::other(unsafe { c::LLVMIsAFunction(c::LLVMGetCalledValue(self.0)) })
    }

    /// The text of the inline assembly that a call runs.
    pub fn assembly(self) -> Option<&'m str> {
        self.opcode().filter(|&opcode| opcode == LLVMOpcode::LLVMCall)?;
        // SAFETY: the value is a call, and the text is read only from inline assembly, which owns it.
        unsafe {
            let callee = Self::other(c::LLVMIsAInlineAsm(c::LLVMGetCalledValue(self.0)))?;
            Some(text(|length| c::LLVMGetInlineAsmAsmString(callee.0, length)))
        }
    }

    /// Whether it is a function with a body.
    pub fn is_defined(self) -> bool {
        // SAFETY: only a function is asked.
        unsafe { !c::LLVMIsAFunction(self.0).is_null() && c::LLVMIsDeclaration(self.0) == 0 }
    }

    /// The value of a function's string attribute.
    pub fn attribute(self, key: &str) -> Option<&'m str> {
        // SAFETY: only a function is asked, and the context owns the text.
        unsafe {
            Self::other(c::LLVMIsAFunction(self.0))?;
            let (start, length) = (key.as_ptr().cast(), key.len() as u32);
            let found = c::LLVMGetStringAttributeAtIndex(self.0, LLVMAttributeFunctionIndex, start, length);
            (!found.is_null()).then(|| text(|length| c::LLVMGetStringAttributeValue(found, length)))
        }
    }

    /// Whether it has the fast-math flag `afn`.
    pub fn allows_approximation(self) -> bool {
        self.has_flags(LLVMFastMathApproxFunc)
    }

    /// Whether it has a fast-math flag that lets a compiler round differently.
    pub fn may_round_otherwise(self) -> bool {
        self.has_flags(
            LLVMFastMathApproxFunc
                | LLVMFastMathAllowContract
                | LLVMFastMathAllowReassoc
                | LLVMFastMathAllowReciprocal,
        )
    }

    fn has_flags(self, any_of: u32) -> bool {
        // SAFETY: the flags are read only where there can be any.
        self.opcode().is_some()
            && unsafe {
                c::LLVMCanValueUseFastMathFlags(self.0) != 0 && c::LLVMGetFastMathFlags(self.0) & any_of != 0
            }
    }

    /// `file:line:column`, if it is an instruction with a debug location.
    pub fn position(self) -> Option<String> {
        self.opcode()?;
        // SAFETY: the value is an instruction, and the context owns the names.
        unsafe {
            let file = Some(text(|length| c::LLVMGetDebugLocFilename(self.0, length)))
                .filter(|file| !file.is_empty())?;
            let path =
                std::path::Path::new(text(|length| c::LLVMGetDebugLocDirectory(self.0, length))).join(file);
            Some(format!(
                "{}:{}:{}",
                path.display(),
                c::LLVMGetDebugLocLine(self.0),
                c::LLVMGetDebugLocColumn(self.0)
            ))
        }
    }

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

/// The type of a scalar or of a vector's elements, if truepow has that one.
pub fn scalar(ty: LLVMTypeRef) -> Option<Type> {
    // SAFETY: the type is alive, and is asked only what its kind has.
    unsafe {
        match c::LLVMGetTypeKind(ty) {
            LLVMTypeKind::LLVMVectorTypeKind | LLVMTypeKind::LLVMScalableVectorTypeKind => {
                scalar(c::LLVMGetElementType(ty))
            }
            LLVMTypeKind::LLVMHalfTypeKind => Some(Type::Float(Format::F16)),
            LLVMTypeKind::LLVMBFloatTypeKind => Some(Type::Float(Format::BF16)),
            LLVMTypeKind::LLVMFloatTypeKind => Some(Type::Float(Format::F32)),
            LLVMTypeKind::LLVMDoubleTypeKind => Some(Type::Float(Format::F64)),
            LLVMTypeKind::LLVMIntegerTypeKind => Some(Type::Int(c::LLVMGetIntTypeWidth(ty))),
            _ => None,
        }
    }
}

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
