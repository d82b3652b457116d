; Vectors, narrow floats and both results of a frexp, on this machine.
; RUN: opt -load-pass-plugin=%plugin -passes='truepow<strict>' -S %s -o %t.ll
; RUN: not grep "call.*@llvm\.\(pow\|exp2\|frexp\)" %t.ll
; RUN: lli %t.ll | FileCheck %s
; RUN: opt -load-pass-plugin=%plugin -passes='truepow<fma=false>,default<O2>' %s | lli | FileCheck %s

; CHECK: 400000 1 0 7f800000
; CHECK: 41d80000 c1000000 100 3f800000
; CHECK: 1 4400 40 4380
; CHECK: 3f000000 ffffff6c 3f400000 2
@format = constant [13 x i8] c"%x %x %x %x\0A\00"
@exponents = global <4 x float> <float -127.0, float -149.0, float -150.0, float 128.0>
@bases = global <4 x float> <float 3.0, float -2.0, float 0x3D00000000000000, float 1.0>
@three = global i32 3
@halves = global <2 x half> <half -24.0, half 2.0>
@brains = global <2 x bfloat> <bfloat -127.0, bfloat 8.0>
@pair = global <2 x float> <float 0x36A0000000000000, float 3.0>

declare i32 @printf(ptr, ...)

define void @show(<4 x i32> %v) {
  %a = extractelement <4 x i32> %v, i32 0
  %b = extractelement <4 x i32> %v, i32 1
  %c = extractelement <4 x i32> %v, i32 2
  %d = extractelement <4 x i32> %v, i32 3
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i32 %c, i32 %d)
  ret void
}

define i32 @main() {
  %x = load <4 x float>, ptr @exponents
  %scales = call <4 x float> @llvm.exp2.v4f32(<4 x float> %x)
  %first = bitcast <4 x float> %scales to <4 x i32>
  call void @show(<4 x i32> %first)

  %b = load <4 x float>, ptr @bases
  %n = load i32, ptr @three
  %cubes = call <4 x float> @llvm.powi.v4f32.i32(<4 x float> %b, i32 %n)
  %second = bitcast <4 x float> %cubes to <4 x i32>
  call void @show(<4 x i32> %second)

  %h = load <2 x half>, ptr @halves
  %g = load <2 x bfloat>, ptr @brains
  %hp = call <2 x half> @llvm.exp2.v2f16(<2 x half> %h)
  %gp = call <2 x bfloat> @llvm.exp2.v2bf16(<2 x bfloat> %g)
  %hb = bitcast <2 x half> %hp to <2 x i16>
  %gb = bitcast <2 x bfloat> %gp to <2 x i16>
  %narrow = shufflevector <2 x i16> %hb, <2 x i16> %gb, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %third = zext <4 x i16> %narrow to <4 x i32>
  call void @show(<4 x i32> %third)

  %p = load <2 x float>, ptr @pair
  %parts = call {<2 x float>, <2 x i32>} @llvm.frexp.v2f32.v2i32(<2 x float> %p)
  %fractions = extractvalue {<2 x float>, <2 x i32>} %parts, 0
  %counts = extractvalue {<2 x float>, <2 x i32>} %parts, 1
  %bits = bitcast <2 x float> %fractions to <2 x i32>
  %fourth = shufflevector <2 x i32> %bits, <2 x i32> %counts, <4 x i32> <i32 0, i32 2, i32 1, i32 3>
  call void @show(<4 x i32> %fourth)
  ret i32 0
}
