; The approximations that a Triton kernel asks for by name: tl.exp2, and libdevice's fast_ functions.
; They keep their single flushing instruction, while the rest of libdevice keeps subnormals.
target triple = "nvptx64-nvidia-cuda"

declare float @llvm.nvvm.ex2.approx.ftz.f(float)
declare float @llvm.nvvm.lg2.approx.ftz.f(float)
declare float @llvm.nvvm.sin.approx.ftz.f(float)
declare float @llvm.nvvm.cos.approx.ftz.f(float)
declare float @llvm.nvvm.div.approx.ftz.f(float, float)

define float @__nv_exp2f(float %x) alwaysinline nounwind readnone willreturn {
  %r = call float @llvm.nvvm.ex2.approx.ftz.f(float %x)
  ret float %r
}

define float @__nv_fast_expf(float %x) alwaysinline nounwind readnone willreturn {
  %t = fmul float %x, 0x3FF7154760000000 ; log2(e)
  %r = call float @llvm.nvvm.ex2.approx.ftz.f(float %t)
  ret float %r
}

define float @__nv_fast_exp10f(float %x) alwaysinline nounwind readnone willreturn {
  %t = fmul float %x, 0x400A934F00000000 ; log2(10)
  %r = call float @llvm.nvvm.ex2.approx.ftz.f(float %t)
  ret float %r
}

define float @__nv_fast_log2f(float %x) alwaysinline nounwind readnone willreturn {
  %r = call float @llvm.nvvm.lg2.approx.ftz.f(float %x)
  ret float %r
}

define float @__nv_fast_logf(float %x) alwaysinline nounwind readnone willreturn {
  %t = call float @llvm.nvvm.lg2.approx.ftz.f(float %x)
  %r = fmul float %t, 0x3FE62E4300000000 ; ln(2)
  ret float %r
}

define float @__nv_fast_log10f(float %x) alwaysinline nounwind readnone willreturn {
  %t = call float @llvm.nvvm.lg2.approx.ftz.f(float %x)
  %r = fmul float %t, 0x3FD3441360000000 ; log10(2)
  ret float %r
}

define float @__nv_fast_powf(float %x, float %y) alwaysinline nounwind readnone willreturn {
  %l = call float @llvm.nvvm.lg2.approx.ftz.f(float %x)
  %t = fmul float %y, %l
  %r = call float @llvm.nvvm.ex2.approx.ftz.f(float %t)
  ret float %r
}

define float @__nv_fast_fdividef(float %x, float %y) alwaysinline nounwind readnone willreturn {
  %r = call float @llvm.nvvm.div.approx.ftz.f(float %x, float %y)
  ret float %r
}

define float @__nv_fast_sinf(float %x) alwaysinline nounwind readnone willreturn {
  %r = call float @llvm.nvvm.sin.approx.ftz.f(float %x)
  ret float %r
}

define float @__nv_fast_cosf(float %x) alwaysinline nounwind readnone willreturn {
  %r = call float @llvm.nvvm.cos.approx.ftz.f(float %x)
  ret float %r
}

define float @__nv_fast_tanf(float %x) alwaysinline nounwind readnone willreturn {
  %s = call float @llvm.nvvm.sin.approx.ftz.f(float %x)
  %c = call float @llvm.nvvm.cos.approx.ftz.f(float %x)
  %r = call float @llvm.nvvm.div.approx.ftz.f(float %s, float %c)
  ret float %r
}
