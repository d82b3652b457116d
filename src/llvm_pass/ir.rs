//! Safe reading of LLVM's values, which inkwell splits into many types.

use crate::{Format, graph::Type, names::Passed, policy::Lanes};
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
    pub fn other(raw: LLVMValueRef) -> Option<Self> {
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

    /// None for a scalar.
    pub fn lanes(self) -> Option<Lanes> {
        lanes(self.ty())
    }

    /// The type of its elements, if truepow has that one.
    pub fn scalar(self) -> Option<Type> {
        scalar(self.ty())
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
}

/// The type of a scalar or of a vector's elements, if truepow has that one.
fn scalar(ty: LLVMTypeRef) -> Option<Type> {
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

/// None for a scalar.
fn lanes(ty: LLVMTypeRef) -> Option<Lanes> {
    // SAFETY: the type is alive, and only a vector is asked for its size.
    unsafe {
        match c::LLVMGetTypeKind(ty) {
            LLVMTypeKind::LLVMVectorTypeKind => Some(Lanes::Fixed(c::LLVMGetVectorSize(ty) as usize)),
            LLVMTypeKind::LLVMScalableVectorTypeKind => {
                Some(Lanes::Scalable(c::LLVMGetVectorSize(ty) as usize))
            }
            _ => None,
        }
    }
}

/// A type, as a call's signature sees it.
pub fn passed(ty: LLVMTypeRef) -> Passed<Lanes> {
    // SAFETY: the type is alive, and only a struct is asked for the fields that it has.
    unsafe {
        match (scalar(ty), c::LLVMGetTypeKind(ty)) {
            (Some(Type::Float(format)), _) => Passed::Float(Some(format), lanes(ty)),
            (Some(Type::Int(bits @ ..=64)), _) => Passed::Integer(bits, lanes(ty)),
            (_, LLVMTypeKind::LLVMPointerTypeKind) => Passed::Pointer,
            (_, LLVMTypeKind::LLVMStructTypeKind) => {
                let fields = (0..c::LLVMCountStructElementTypes(ty))
                    .map(|index| c::LLVMStructGetTypeAtIndex(ty, index));
                Passed::Fields(fields.map(passed).collect())
            }
            _ => Passed::Other,
        }
    }
}
