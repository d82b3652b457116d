//! Checks the GPU's approximate instructions against the model, by a hash of all 2^32 results of each.

use crate::{Gpu, GpuError};

const BLOCKS: u64 = 1 << 20;
const OFFSET: u64 = 0xcbf2_9ce4_8422_2325;
const PRIME: u64 = 0x100_0000_01b3;

/// FNV-1a with one result a step. A thread takes a block of 4,096 inputs, and the blocks' hashes are hashed in turn.
pub(crate) fn hash(gpu: &Gpu, instruction: &str) -> Result<u64, GpuError> {
    // SAFETY: the kernel has a thread for each block, which writes that block's hash alone.
    let bytes =
        unsafe { gpu.load(&hashing_ptx(instruction), "hash")?.run(BLOCKS, &[], 8 * BLOCKS as usize) }?;
    let blocks = bytes.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes));
    Ok(blocks.fold(OFFSET, |hash, block| (hash ^ block).wrapping_mul(PRIME)))
}

/// The kernel for an instruction such as `rcp.approx.ftz.f64`. Of an f64, only the high word counts.
pub fn hashing_ptx(instruction: &str) -> String {
    let result = match instruction.ends_with("f64") {
        true => format!(
            "mov.b32 %low, 0; mov.b64 %wide, {{%low, %input}}; {instruction} %wide, %wide;
             setp.nan.f64 %is_nan, %wide, %wide; mov.b64 {{%low, %result}}, %wide;"
        ),
        false => format!("{instruction} %result, %input; setp.nan.f32 %is_nan, %result, %result;"),
    };
    format!(
        ".version 6.3
         .target sm_75
         .address_size 64
         .visible .entry hash(.param .u64 count, .param .u64 hashes) {{
           .reg .b32 %block, %thread, %input, %result, %low;
           .reg .b64 %hash, %wide, %at;
           .reg .pred %is_nan, %has_more;
           mov.u32 %block, %ctaid.x; mov.u32 %low, %ntid.x; mov.u32 %thread, %tid.x;
           mad.lo.u32 %block, %block, %low, %thread;
           shl.b32 %input, %block, 12;
           mov.b64 %hash, {OFFSET:#x};
         next:
           {result}
           selp.b32 %result, 0x7fffffff, %result, %is_nan;
           cvt.u64.u32 %wide, %result; xor.b64 %hash, %hash, %wide; mul.lo.u64 %hash, %hash, {PRIME:#x};
           add.u32 %input, %input, 1; and.b32 %low, %input, 4095; setp.ne.u32 %has_more, %low, 0;
           @%has_more bra next;
           ld.param.u64 %at, [hashes]; cvta.to.global.u64 %at, %at; mad.wide.u32 %at, %block, 8, %at;
           st.global.u64 [%at], %hash;
           ret;
         }}"
    )
}
