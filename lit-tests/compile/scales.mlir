// RUN: truepow compile %s --arch sm_90 | FileCheck %s --check-prefix=HOPPER --implicit-check-not=ue8m0 --implicit-check-not=div. --implicit-check-not=rcp.
// RUN: truepow compile %s --arch sm_100a --e8m0-overflow saturate | FileCheck %s --check-prefix=BLACKWELL
// RUN: truepow compile %root/examples/mxfp8.mlir --arch sm_90 --emit cubin -o %t
// RUN: truepow compile %root/examples/mxfp8.mlir --arch sm_90 | FileCheck %s --check-prefix=EXAMPLE --implicit-check-not=div. --implicit-check-not=__nv_

// EXAMPLE: .entry quantise(
// EXAMPLE: .entry dequantise(

// HOPPER: mul.rn.f32
// BLACKWELL: cvt.rp.satfinite.ue8m0x2.f32
// BLACKWELL: cvt.rn.bf16x2.ue8m0x2
func.func @scale(%x: f32) -> (f32, f32) {
  %s = arith.truncf %x upward : f32 to f8E8M0FNU
  %wide = arith.extf %s : f8E8M0FNU to f32
  %r = arith.divf %x, %wide : f32
  return %r, %wide : f32, f32
}

// Stock passes lower none of these for NVVM.
// HOPPER: .func {{.*}} narrow_floats(
func.func @narrow_floats(%x: f32, %a: f8E5M2, %b: f6E2M3FN) -> (f16, f8E5M2, f32) {
  %0 = arith.truncf %x toward_zero : f32 to f16
  %1 = arith.addf %a, %a : f8E5M2
  %2 = arith.extf %b : f6E2M3FN to f32
  return %0, %1, %2 : f16, f8E5M2, f32
}
