// On x86 a bf16 that is live across a branch is flushed, so inlining must bring none into a caller that has one.
// RUN: split-file %s %t
// DEFINE: %{lower} = %lower | mlir-translate --mlir-to-llvmir
// DEFINE: %{compile} = opt -O3 -mtriple=x86_64 -mcpu=sapphirerapids | llc -mcpu=sapphirerapids | FileCheck %s --implicit-check-not=vcvtne
// RUN: cat %t/caller.mlir %t/callee.mlir | grep -v private | truepow-opt --truepow | %{lower} | %{compile}

// The caller may be in another module too.
// RUN: truepow-opt --truepow %t/callee.mlir | %{lower} -o %t/callee.ll
// RUN: cat %t/caller.mlir | %{lower} | llvm-link - %t/callee.ll | %{compile}

// CHECK: caller:
// CHECK-NOT: call{{.*}}callee
// CHECK: ret

//--- callee.mlir
func.func @callee(%x: f32) -> f32 {
  %r = math.exp2 %x : f32
  return %r : f32
}

//--- caller.mlir
func.func private @callee(f32) -> f32
func.func @caller(%x: f32, %p: !llvm.ptr, %q: !llvm.ptr) {
  %kept = llvm.load volatile %p : !llvm.ptr -> bf16
  %e = call @callee(%x) : (f32) -> f32
  llvm.store %e, %q : f32, !llvm.ptr
  llvm.store %kept, %p : bf16, !llvm.ptr
  return
}
