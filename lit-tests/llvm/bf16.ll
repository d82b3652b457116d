; x86's narrowing instruction flushes, so no arithmetic on bf16 may end in it.
; RUN: opt -load-pass-plugin=%plugin -passes='truepow,default<O2>' -mtriple=x86_64 -mcpu=sapphirerapids %s \
; RUN:   | llc -mcpu=sapphirerapids | not grep vcvtne
; RUN: opt -load-pass-plugin=%plugin -passes=truepow %s | lli | FileCheck %s

; CHECK: 6 6 b 4381
@format = constant [13 x i8] c"%x %x %x %x\0A\00"
@tiny = global <2 x bfloat> <bfloat 0xR0003, bfloat 0xR0005>
@large = global <2 x bfloat> <bfloat 0xR4381, bfloat 0xR3F80>

declare i32 @printf(ptr, ...)

define i32 @main() {
  %v = load volatile <2 x bfloat>, ptr @tiny
  %w = load volatile <2 x bfloat>, ptr @large
  %sums = fadd <2 x bfloat> %v, %v
  %five = extractelement <2 x bfloat> %v, i32 1
  %big = extractelement <2 x bfloat> %w, i32 0
  %one = extractelement <2 x bfloat> %w, i32 1
  %sum = extractelement <2 x bfloat> %sums, i32 0
  %most = call bfloat @llvm.maximum.bf16(bfloat %sum, bfloat %five)
  %fused = call bfloat @llvm.fma.bf16(bfloat %most, bfloat %one, bfloat %five)
  %quotient = fdiv bfloat %big, %one
  %a = call i32 @bits(bfloat %sum)
  %b = call i32 @bits(bfloat %most)
  %c = call i32 @bits(bfloat %fused)
  %d = call i32 @bits(bfloat %quotient)
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i32 %c, i32 %d)
  ret i32 0
}

define internal i32 @bits(bfloat %x) alwaysinline {
  %narrow = bitcast bfloat %x to i16
  %wide = zext i16 %narrow to i32
  ret i32 %wide
}
