// A parallel loop with a result cannot be a kernel, so it stays on the host, as in the stock pipeline.
// RUN: truepow-opt --truepow-lower-to-nvvm=cubin-format=isa %s | FileCheck %s --implicit-check-not=gpu.launch
// CHECK: llvm.func @sum
// CHECK: llvm.fadd

func.func @sum(%x: memref<128xf32>, %start: index, %end: index, %step: index, %zero: f32) -> f32 {
  %r = scf.parallel (%i) = (%start) to (%end) step (%step) init(%zero) -> f32 {
    %a = memref.load %x[%i] : memref<128xf32>
    %e = math.exp2 %a : f32
    scf.reduce(%e : f32) {
    ^bb0(%left: f32, %right: f32):
      %sum = arith.addf %left, %right : f32
      scf.reduce.return %sum : f32
    }
  }
  return %r : f32
}
