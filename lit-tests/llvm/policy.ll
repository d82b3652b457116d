; The LLVM pass takes what the MLIR pass would, and says the same of it.
; DEFINE: %{opt} = opt -load-pass-plugin=%plugin -S %s
; RUN: %{opt} -passes='truepow<report>' 2>%t | FileCheck %s
; RUN: FileCheck %s --check-prefix=REPORT < %t
; RUN: %{opt} -passes='truepow<accuracy=correct;ops=exp+sqrt>' | FileCheck %s --check-prefix=LISTED
; RUN: not %{opt} -passes='truepow<strict>' 2>&1 | grep "error: @wide: truepow left llvm.pow.f128 alone"
; RUN: not %{opt} -passes='truepow<accuracy=best>' 2>&1 | grep "unknown accuracy 'best'"
target triple = "nvptx64-nvidia-cuda"

declare float @__nv_powf(float, float)
declare float @__nv_fast_powf(float, float)
declare float @__nv_log2f(float)
declare float @__nv_ceilf(float)
declare double @exp2(double)
declare float @frexpf(float, ptr)

; CHECK-LABEL: @names(
; CHECK: call float @__truepow_pow_f32
; CHECK: call float @__nv_fast_powf
; CHECK: call float @llvm.exp.f32
; CHECK: call double @__truepow_exp2_f64
; CHECK: call float @log2f
; REPORT: @names: truepow rewrote __nv_powf on f32: log2 and exp2 (faithful, tuned form)
; REPORT: left __nv_fast_powf to the host: it names an approximation
; REPORT: left llvm.exp.f32 to the host
; REPORT: left llvm.nvvm.ex2.approx.ftz.f32 to the host: it names an approximation
; LISTED-LABEL: @names(
; LISTED: call float @__nv_powf
; LISTED: call float @__truepow_exp_f32
define float @names(float %x, float %y) {
  %a = call float @__nv_powf(float %x, float %y)
  %b = call float @__nv_fast_powf(float %a, float %y)
  %c = call float @llvm.exp.f32(float %b)
  %quick = call float @llvm.nvvm.ex2.approx.ftz.f32(float %c)
  %d = fpext float %quick to double
  %e = call double @exp2(double %d)
  %f = fptrunc double %e to float
  %g = call float @log2f(float %f)
  ret float %g
}

; The program's own.
define float @log2f(float %x) {
  ret float %x
}

; REPORT: @constants: truepow rewrote llvm.pow.f32 on f32: constant base
; REPORT: @constants: truepow rewrote llvm.powi.f32.i32 on f32: constant exponent
; REPORT: @constants: truepow rewrote llvm.pow.f32 on f32: log2 and exp2 (fast
define float @constants(float %x) {
  %a = call float @llvm.pow.f32(float 5.0e5, float %x)
  %b = call float @llvm.powi.f32.i32(float %a, i32 17)
  %c = call afn float @llvm.pow.f32(float %b, float %x)
  ret float %c
}

; REPORT: @flushing: truepow rewrote llvm.sqrt.f32
; REPORT: @flushing: truepow rewrote ceil on f32
; REPORT: @flushing: truepow rewrote llvm.exp2.f32 on f32: bits
; REPORT: @flushing: truepow rewrote fdiv
define float @flushing(float %x) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
  %root = call float @llvm.sqrt.f32(float %x)
  %log = call float @__nv_log2f(float %root)
  %whole = call float @__nv_ceilf(float %log)
  %lowered = fsub float %whole, 8.0
  %scale = call float @llvm.exp2.f32(float %lowered)
  %r = fdiv float %x, %scale
  ret float %r
}

; CHECK-LABEL: @parts(
; CHECK: store i32
; CHECK-COUNT-2: call i16 @__truepow_exp2_f16
define float @parts(float %x, ptr %exponent, <2 x half> %pair) {
  %fraction = call float @frexpf(float %x, ptr %exponent)
  %powers = call <2 x half> @llvm.exp2.v2f16(<2 x half> %pair)
  store <2 x half> %powers, ptr %exponent
  ret float %fraction
}

; REPORT: warning: @wide: truepow left llvm.pow.f128 alone: its type is not supported
define fp128 @wide(fp128 %x) {
  %r = call fp128 @llvm.pow.f128(fp128 %x, fp128 %x)
  ret fp128 %r
}

; REPORT: @carried: truepow rewrote fmul
define float @carried(float %x, i32 %n) {
entry:
  br label %loop
loop:
  %scale = phi float [1.0, %entry], [%next, %loop]
  %product = fmul float %x, %scale
  %whole = sitofp i32 %n to float
  %next = call float @llvm.exp2.f32(float %whole)
  %again = fcmp ogt float %product, 1.0
  br i1 %again, label %loop, label %done
done:
  ret float %product
}
