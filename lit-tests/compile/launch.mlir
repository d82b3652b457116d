// RUN: truepow compile %s | FileCheck %s

// CHECK: .entry main_kernel(
// CHECK: ex2.approx
func.func @main(%at: memref<8xf32>) {
  %one = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one) threads(%x, %y, %z) in (%sx = %one, %sy = %one, %sz = %one) {
    %v = memref.load %at[%x] : memref<8xf32>
    %r = math.exp %v : f32
    memref.store %r, %at[%x] : memref<8xf32>
    gpu.terminator
  }
  return
}
