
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
