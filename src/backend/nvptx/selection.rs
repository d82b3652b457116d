//! Finds what NVPTX has no instructions for. LLVM would end the process on it.

use crate::{
    arch::Arch,
    llvm_pass::ir::{self, Value},
    targets::Target,
};
use inkwell::{
    llvm_sys::{LLVMTypeKind, core as c},
    module::Module,
    values::{AsValueRef, CallSiteValue, InstructionOpcode, InstructionValue, Operand},
};
use std::ops::Range;

/// The generic intrinsics that other targets leave to libm.
const LIBM: &str = "sin cos sincos sincospi tan asin acos atan atan2 sinh cosh tanh log log2 log10 exp exp10 pow \
                    modf lround llround lrint llrint";
/// Those that have an approximate instruction, for up to 32 bits.
const APPROXIMATE: [&str; 3] = ["sin", "cos", "tanh"];
const OTHER_TARGETS: &str =
    "aarch64 amdgcn arm bpf dx hexagon loongarch mips ppc r600 riscv s390 spv ve wasm x86 xcore";

/// Parts of the names of NVVM's intrinsics, the architectures that have them, and whether only those whose
/// names end in `a` or `f`.
const LIMITED: [(Range<u32>, bool, &str); 10] = [
    (
        80..LATER,
        false,
        ".redux. .cp.async. .mbarrier. bf16 tf32 .mma.sp. .m16n8k16. .m16n8k32. .m16n8k64. .m16n8k128. \
                        .m16n8k256. .m8n8k4.load. .m8n8k4.store. .m8n8k4.row.col.f64 .nan. .relu. .discard. .applypriority.",
    ),
    (86..LATER, false, ".xorsign."),
    (89..LATER, false, "e4m3 e5m2"),
    (
        90..LATER,
        false,
        ".stmatrix. cluster .elect. .griddepcontrol. .mapa .getctarank .bulk. .fence.proxy.async .tensormap \
                        .expect.tx .complete.tx .try.wait .prefetch .aggr .f2tf32.rn. .f2tf32.rz. .ex2.approx.ftz.bf16",
    ),
    (100..LATER, false, ".st.bulk .clusterlaunchcontrol."),
    (90..91, true, ".wgmma."),
    (90..LATER, true, ".setmaxnreg. .tensormap.replace."),
    (100..LATER, true, "ue8m0 e2m1 e2m3 e3m2 .aligned.m16n16. .aligned.m8n16. .aligned.m16n8."),
    (100..110, true, ".redux.sync.f .rs."),
    (100..120, true, ".tcgen05."),
];
const LATER: u32 = u32::MAX;

/// The first instruction that cannot be selected, and what to call it.
pub fn obstacle<'l>(module: &Module<'l>, arch: Arch) -> Option<(InstructionValue<'l>, String)> {
    ir::instructions(module).find_map(|instruction| {
        let intrinsic =
            CallSiteValue::try_from(instruction).ok().and_then(CallSiteValue::get_called_fn_value);
        let name = intrinsic.map(|function| function.get_name().to_string_lossy().into_owned());
        let name = name.filter(|name| name.starts_with("llvm.") && !is_selectable(name, instruction, arch));
        Some((instruction, name.or_else(|| too_wide(instruction).map(|ty| format!("an op on {ty}")))?))
    })
}

pub fn is_left_to_libm(intrinsic: &str) -> bool {
    LIBM.split_whitespace().any(|name| name == intrinsic)
}

fn is_selectable(name: &str, call: InstructionValue, arch: Arch) -> bool {
    let stem = name.trim_start_matches("llvm.").split('.').next().unwrap_or_default();
    let Target::Nvptx { sm, specific } = arch.target() else { unreachable!("an architecture is NVIDIA's") };
    match stem {
        // These load any type.
        "nvvm" if name.starts_with("llvm.nvvm.ldu.") || name.starts_with("llvm.nvvm.ldg.") => true,
        "nvvm" => LIMITED.iter().all(|(architectures, is_specific, parts)| {
            architectures.contains(&sm) && (specific || !is_specific)
                || !parts.split(' ').any(|part| format!("{name}.").contains(part))
        }),
        // A constant exponent becomes products.
        "powi" => call.get_operand(1).and_then(Operand::value).is_some_and(|n| n.into_int_value().is_const()),
        "fabs" | "copysign" => true,
        _ if name.ends_with("f128") => false,
        "exp2" => !name.ends_with("f64"),
        "canonicalize" => !name.ends_with("bf16"),
        _ if APPROXIMATE.contains(&stem) => !name.ends_with("f64") && Value::of(call).allows_approximation(),
        _ => !is_left_to_libm(stem) && !OTHER_TARGETS.split_whitespace().any(|target| target == stem),
    }
}

/// A type that NVPTX cannot compute this instruction in: a float of more than 64 bits, or an i128 to or
/// from a float. An f128 can still be moved.
fn too_wide(instruction: InstructionValue) -> Option<String> {
    use InstructionOpcode::{
        FAdd, FCmp, FDiv, FMul, FPExt, FPToSI, FPToUI, FPTrunc, FRem, FSub, SIToFP, UIToFP,
    };
    let converts = matches!(instruction.get_opcode(), FPExt | FPTrunc | FPToSI | FPToUI | SIToFP | UIToFP);
    let computes = converts || matches!(instruction.get_opcode(), FAdd | FSub | FMul | FDiv | FRem | FCmp);
    let value = instruction.as_value_ref();
    // SAFETY: the instruction is alive, each index is below its number of operands, and each type's kind is checked.
    (-1..instruction.get_num_operands() as i32).find_map(|index| unsafe {
        let ty = c::LLVMTypeOf(if index < 0 { value } else { c::LLVMGetOperand(value, index as u32) });
        let ty = if c::LLVMGetTypeKind(ty) == LLVMTypeKind::LLVMVectorTypeKind {
            c::LLVMGetElementType(ty)
        } else {
            ty
        };
        match c::LLVMGetTypeKind(ty) {
            LLVMTypeKind::LLVMX86_FP80TypeKind => Some("f80".into()),
            LLVMTypeKind::LLVMFP128TypeKind | LLVMTypeKind::LLVMPPC_FP128TypeKind if computes => {
                Some("f128".into())
            }
            LLVMTypeKind::LLVMIntegerTypeKind if converts && c::LLVMGetIntTypeWidth(ty) == 128 => {
                Some("i128".into())
            }
            _ => None,
        }
    })
}
