// DEFINE: %{run} = truepow run %s --device cpu --entry
// RUN: %{run} constant_true -- 3 | grep 0x40400000
// RUN: %{run} constant_unsigned -- 0.5 | grep 0x00200000
// RUN: %{run} reads_a_global -- 2 | grep 0x41000000
// RUN: %{run} narrow_arithmetic -- 3 | grep -E "^3 +-16 "
// RUN: not %{run} other_scale -- 1 1.5 2>&1 | grep "truepow left arith.scaling_extf alone"

func.func @constant_true(%x: f32) -> f32 {
  %one = llvm.mlir.constant(true) : i32
  %r = math.fpowi %x, %one : f32, i32
  return %r : f32
}

func.func @constant_unsigned(%x: f32) -> f32 {
  %n = llvm.mlir.constant(128 : ui8) : i32
  %r = math.fpowi %x, %n : f32, i32
  return %r : f32
}

memref.global constant @three : memref<f32> = dense<3.0>

func.func @reads_a_global(%x: f32) -> f32 {
  %cell = memref.get_global @three : memref<f32>
  %y = memref.load %cell[] : memref<f32>
  %r = math.powf %x, %y : f32
  return %r : f32
}

func.func @narrow_arithmetic(%n: i32) -> i32 {
  %0 = arith.sitofp %n : i32 to f8E4M3B11FNUZ
  %1 = math.exp2 %0 : f8E4M3B11FNUZ
  %2 = arith.negf %1 : f8E4M3B11FNUZ
  %3 = math.absf %2 : f8E4M3B11FNUZ
  %4 = arith.subf %2, %3 : f8E4M3B11FNUZ
  %less = arith.cmpf olt, %4, %0 : f8E4M3B11FNUZ
  %5 = arith.select %less, %4, %0 : f8E4M3B11FNUZ
  %r = arith.fptosi %5 : f8E4M3B11FNUZ to i32
  return %r : i32
}

func.func @other_scale(%x: f4E2M1FN, %s: f8E4M3FN) -> f32 {
  %r = arith.scaling_extf %x, %s : f4E2M1FN, f8E4M3FN to f32
  return %r : f32
}

// No entry calls this, so it need not compile.
func.func @on_tensors(%t: tensor<4xf32>) -> tensor<4xf32> {
  %r = math.exp2 %t : tensor<4xf32>
  return %r : tensor<4xf32>
}
