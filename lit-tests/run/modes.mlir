// A denormal mode reaches the ops that it names, and no others.
// DEFINE: %{run} = truepow run %s --device cpu --entry
// RUN: %{run} sum --denormals f32:preserve-sign -- 0x1p-130 0x1p-130 | grep 0x0010
// RUN: %{run} tiny_sum --denormals f8E5M2:preserve-sign -- 0x1p-16 0x1p-16 | grep 0x02
// RUN: %{run} flushed_scale -- 1 0x1p-127 | grep 0x7f800000
// RUN: %{run} kept_scale --denormals f32:preserve-sign -- 1 0x1p-127 | grep 0x7f000000

func.func @sum(%x: bf16, %y: bf16) -> bf16 {
  %r = arith.addf %x, %y : bf16
  return %r : bf16
}

func.func @tiny_sum(%x: f8E5M2, %y: f8E5M2) -> f8E5M2 attributes {truepow.denormals = "f32:positive-zero"} {
  %r = arith.addf %x, %y : f8E5M2
  return %r : f8E5M2
}

func.func @flushed_scale(%x: f32, %s: f8E8M0FNU) -> f32 {
  %w = arith.extf %s {truepow.denormals = "f32:preserve-sign"} : f8E8M0FNU to f32
  %r = arith.divf %x, %w : f32
  return %r : f32
}

func.func @kept_scale(%x: f32, %s: f8E8M0FNU) -> f32 {
  %w = arith.extf %s {truepow.denormals = "f32:ieee"} : f8E8M0FNU to f32
  %r = arith.divf %x, %w : f32
  return %r : f32
}
