// Every spelling of every operation is rewritten, and a second run changes nothing.
// RUN: truepow-opt --truepow="strict ops=all" %s -o %t
// RUN: FileCheck %s --implicit-check-not=math. --implicit-check-not=__nv_ --implicit-check-not=llvm.intr.exp2 \
// RUN:   --implicit-check-not=llvm.intr.exp10 --implicit-check-not=llvm.intr.pow --implicit-check-not=llvm.intr.ldexp \
// RUN:   --implicit-check-not=llvm.exp2 --implicit-check-not=arith.scaling --implicit-check-not=arith.divf{{.*}}bf16 < %t
// RUN: truepow-opt --truepow="strict ops=all" %t | diff %t -
// RUN: %lower %t | mlir-translate --mlir-to-llvmir | opt -O2 | llc -mcpu=haswell -filetype=obj | llvm-nm --undefined-only - | count 0

// CHECK-LABEL: @floats
func.func @floats(%x: f32, %d: f64, %h: f16, %b: bf16, %e: f8E4M3FN, %n: i8) -> (f32, f64, f16, bf16, f8E4M3FN) {
  %0 = math.exp2 %x : f32
  %1 = math.exp %d : f64
  %2 = math.powf %h, %h : f16
  %3 = math.fpowi %b, %n : bf16, i8
  %4 = math.powf %e, %e : f8E4M3FN
  return %0, %1, %2, %3, %4 : f32, f64, f16, bf16, f8E4M3FN
}

// CHECK-LABEL: @integers
func.func @integers(%x: f32, %i: index, %w: i128, %t: i1) -> (f32, index, i128, i1) {
  %0 = math.fpowi %x, %w : f32, i128
  %1 = math.ipowi %i, %i : index
  %2 = math.ipowi %w, %w : i128
  %3 = math.ipowi %t, %t : i1
  return %0, %1, %2, %3 : f32, index, i128, i1
}

// CHECK-LABEL: @intrinsics
llvm.func @intrinsics(%x: vector<4xf32>, %n: i32) -> vector<4xf32> {
  %0 = llvm.intr.exp2(%x) : (vector<4xf32>) -> vector<4xf32>
  %1 = llvm.intr.exp(%0) : (vector<4xf32>) -> vector<4xf32>
  %2 = llvm.intr.exp10(%1) : (vector<4xf32>) -> vector<4xf32>
  %3 = llvm.intr.pow(%2, %x) : (vector<4xf32>, vector<4xf32>) -> vector<4xf32>
  %4 = llvm.intr.powi(%3, %n) : (vector<4xf32>, i32) -> vector<4xf32>
  %5 = llvm.intr.ldexp(%4, %n) : (vector<4xf32>, i32) -> vector<4xf32>
  %6 = llvm.call_intrinsic "llvm.exp2.v4f32"(%5) : (vector<4xf32>) -> vector<4xf32>
  llvm.return %6 : vector<4xf32>
}

llvm.func @__nv_exp2f(f32) -> f32
llvm.func @__nv_fast_expf(f32) -> f32
llvm.func @__nv_powif(f32, i32) -> f32
llvm.func @__nv_scalbnf(f32, i32) -> f32
func.func private @__nv_powf(f32, f32) -> f32

// CHECK-LABEL: @libdevice
func.func @libdevice(%x: f32, %n: i32) -> f32 {
  %0 = llvm.call @__nv_exp2f(%x) : (f32) -> f32
  %1 = llvm.call @__nv_fast_expf(%0) : (f32) -> f32
  %2 = llvm.call @__nv_powif(%1, %n) : (f32, i32) -> f32
  %3 = llvm.call @__nv_scalbnf(%2, %n) : (f32, i32) -> f32
  %4 = func.call @__nv_powf(%3, %x) : (f32, f32) -> f32
  return %4 : f32
}

// CHECK-LABEL: @scales
func.func @scales(%x: f32, %b: bf16, %s: f8E8M0FNU, %q: f4E2M1FN) -> (bf16, f16, f6E3M2FN) {
  %wide = arith.extf %s : f8E8M0FNU to bf16
  %0 = arith.divf %b, %wide : bf16
  %1 = arith.scaling_extf %q, %s : f4E2M1FN, f8E8M0FNU to f16
  %2 = arith.scaling_truncf %x, %x upward : f32, f32 to f6E3M2FN
  return %0, %1, %2 : bf16, f16, f6E3M2FN
}
