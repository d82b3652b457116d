//! Finds what NVPTX has no instructions for. LLVM would end the process on it.

use crate::{arch::Arch, backend::llvm, targets::Target};
use inkwell::{
    llvm_sys::{LLVMTypeKind, core as c},
    module::Module,
    values::{AsValueRef, CallSiteValue, InstructionOpcode, InstructionValue},
};

/// The generic intrinsics that other targets leave to libm.
const LIBM: &str = "sin cos sincos sincospi tan asin acos atan atan2 sinh cosh tanh log log2 log10 exp exp10 pow powi \
                    modf lround llround lrint llrint";
/// Those that have an approximate instruction, for up to 32 bits.
const APPROXIMATE: [&str; 3] = ["sin", "cos", "tanh"];
const OTHER_TARGETS: &str =
    "aarch64 amdgcn arm bpf dx hexagon loongarch mips ppc r600 riscv s390 spv ve wasm x86 xcore";
/// LLVM's bit for the fast-math flag `afn`.
const ALLOWS_APPROXIMATION: u32 = 1 << 6;

/// Parts of the names of NVVM's intrinsics, by the first architecture that has them, and whether its name must
/// end in `a` or `f`.
const NEWER: [(u32, bool, &str); 6] = [
    (
        80,
        false,
        ".redux. .cp.async. .mbarrier. bf16 tf32 .mma.sp. .m16n8k16. .m16n8k32. .m8n8k4.row.col.f64 .nan. .relu. .discard. .applypriority.",
    ),
    (86, false, ".xorsign."),
    (89, false, "e4m3 e5m2"),
    (
        90,
        false,
        ".stmatrix. cluster .elect. .griddepcontrol. .mapa .getctarank .bulk. .fence.proxy.async .tensormap .expect.tx .try.wait",
    ),
    (90, true, ".wgmma. .setmaxnreg. .tensormap.replace."),
    (100, true, ".tcgen05. ue8m0 e2m1 e2m3 e3m2 .redux.sync.f .rs."),
];

/// The first instruction that cannot be selected, and what to call it.
pub fn obstacle<'l>(module: &Module<'l>, arch: Arch) -> Option<(InstructionValue<'l>, String)> {
    llvm::instructions(module).find_map(|instruction| {
        let intrinsic =
            CallSiteValue::try_from(instruction).ok().and_then(CallSiteValue::get_called_fn_value);
        let name = intrinsic.map(|function| function.get_name().to_string_lossy().into_owned());
        let name = name.filter(|name| name.starts_with("llvm.") && !is_selectable(name, instruction, arch));
        Some((instruction, name.or_else(|| foreign_float(instruction).map(|ty| format!("an op on {ty}")))?))
    })
}

fn is_selectable(name: &str, call: InstructionValue, arch: Arch) -> bool {
    let stem = name.trim_start_matches("llvm.").split('.').next().unwrap_or_default();
    let is_in = |list: &str| list.split_whitespace().any(|word| word == stem);
    // SAFETY: the call is alive, and the flags are read only where it can have them.
    let may_approximate = || unsafe {
        let call = call.as_value_ref();
        c::LLVMCanValueUseFastMathFlags(call) != 0
            && c::LLVMGetFastMathFlags(call) & ALLOWS_APPROXIMATION != 0
    };
    let Target::Nvptx { sm, specific } = arch.target() else { unreachable!("an architecture is NVIDIA's") };
    match stem {
        "nvvm" => NEWER.iter().all(|&(first, is_specific, parts)| {
            sm >= first && (specific || !is_specific) || !parts.split(' ').any(|part| name.contains(part))
        }),
        "exp2" => !name.ends_with("f64"),
        "canonicalize" => !name.ends_with("bf16"),
        _ if APPROXIMATE.contains(&stem) => !name.ends_with("f64") && may_approximate(),
        _ => !is_in(LIBM) && !is_in(OTHER_TARGETS),
    }
}

/// A float of more than 64 bits that an instruction computes in. An fp128 can still be moved.
fn foreign_float(instruction: InstructionValue) -> Option<&'static str> {
    use InstructionOpcode::{BitCast, Load, Phi, Return, Select, Store};
    let only_moves = matches!(instruction.get_opcode(), BitCast | Load | Phi | Return | Select | Store);
    let value = instruction.as_value_ref();
    // SAFETY: the instruction is alive, each index is below its number of operands, and a vector has elements.
    let kind = |index: i32| unsafe {
        let ty = c::LLVMTypeOf(if index < 0 { value } else { c::LLVMGetOperand(value, index as u32) });
        let is_vector = c::LLVMGetTypeKind(ty) == LLVMTypeKind::LLVMVectorTypeKind;
        c::LLVMGetTypeKind(if is_vector { c::LLVMGetElementType(ty) } else { ty })
    };
    (-1..instruction.get_num_operands() as i32).find_map(|index| match kind(index) {
        LLVMTypeKind::LLVMX86_FP80TypeKind => Some("f80"),
        LLVMTypeKind::LLVMFP128TypeKind | LLVMTypeKind::LLVMPPC_FP128TypeKind if !only_moves => Some("f128"),
        _ => None,
    })
}
