;
; Defines libdevice's names for powers, such as __nv_powf. Link it before libdevice, taking only what is
; needed. truepow_powf is the same function, and truepow_fast_powf, truepow_faithful_powf and
; truepow_correct_powf are that function at each tier.
;
; Pointers are typed, which libNVVM needs and newer LLVMs still read. A blank line ends each definition.
target triple = "nvptx64-nvidia-cuda"

attributes #0 = { nounwind readnone willreturn }

declare i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()

declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()

; With this added, ptxas keeps an address or a constant in a register, and does not make it anew.
define internal i32 @hidden_zero() alwaysinline #0 {
  %blocks = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %rest = sub i32 %blocks, %block
  %zero = lshr i32 %rest, 31
  ret i32 %zero
}

; libNVVM would move a plain sum's zero into the index.
define internal i64 @pinned(i64 %address, i32 %zero) alwaysinline #0 {
  %offset = zext i32 %zero to i64
  %sum = call i64 asm "add.u64 $0, $1, $2;", "=l,l,l"(i64 %address, i64 %offset) #0
  ret i64 %sum
}
