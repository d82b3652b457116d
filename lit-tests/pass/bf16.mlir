// x86's narrowing instruction flushes, so nothing that the pass emits may become it.
// RUN: truepow-opt --truepow %s | %lower | mlir-translate --mlir-to-llvmir | opt -O3 -mtriple=x86_64 -mcpu=sapphirerapids \
// RUN:   | llc -mcpu=sapphirerapids | FileCheck %s --implicit-check-not=vcvtne
// NVPTX's does not, and stays unless a mode asks for flushing.
// RUN: truepow-opt --truepow=target=nvptx %s | FileCheck %s --check-prefix=KEPT
// RUN: truepow-opt --truepow="target=nvptx denormals=bf16:preserve-sign" %s | FileCheck %s --check-prefix=FLUSHED

// CHECK: narrow:
// KEPT: arith.truncf %{{.*}} : f32 to bf16
// FLUSHED-NOT: arith.truncf %{{.*}} : f32 to bf16
func.func @narrow(%from: !llvm.ptr, %to: !llvm.ptr) {
  %x = llvm.load %from : !llvm.ptr -> f32
  %0 = arith.truncf %x : f32 to bf16
  llvm.store %0, %to : bf16, !llvm.ptr
  return
}

// CHECK: powers:
func.func @powers(%at: !llvm.ptr, %many: !llvm.ptr, %n: i32) {
  %x = llvm.load %at : !llvm.ptr -> bf16
  %0 = math.powf %x, %x : bf16
  %1 = math.exp2 %0 {truepow.accuracy = "correct"} : bf16
  %2 = llvm.intr.ldexp(%1, %n) : (bf16, i32) -> bf16
  llvm.store %2, %at : bf16, !llvm.ptr
  %v = llvm.load %many : !llvm.ptr -> vector<16xbf16>
  %3 = math.powf %v, %v : vector<16xbf16>
  llvm.store %3, %many : vector<16xbf16>, !llvm.ptr
  return
}

// The first result would be flushed on its way across a branch for the second.
// CHECK: live:
func.func @live(%a: bf16, %x: f32) -> (bf16, f32) {
  %0 = math.exp2 %a : bf16
  %1 = math.exp2 %x : f32
  return %0, %1 : bf16, f32
}

// CHECK: arithmetic:
// KEPT: arith.addf %{{.*}} : bf16
func.func @arithmetic(%at: !llvm.ptr, %many: !llvm.ptr) {
  %x = llvm.load %at : !llvm.ptr -> bf16
  %y = llvm.load %many : !llvm.ptr -> bf16
  %0 = arith.addf %x, %x : bf16
  %1 = arith.maximumf %0, %y : bf16
  %2 = math.sin %1 : bf16
  %3 = math.fma %2, %x, %x : bf16
  %4 = llvm.fdiv %3, %x : bf16
  llvm.store %4, %at : bf16, !llvm.ptr
  %v = llvm.load %many : !llvm.ptr -> vector<16xbf16>
  %5 = arith.mulf %v, %v : vector<16xbf16>
  llvm.store %5, %many : vector<16xbf16>, !llvm.ptr
  return
}
