// `compile` makes kernels of programs on tensors and memrefs.
// RUN: split-file %s %t
// RUN: truepow compile %t/tensors.mlir --report 2>%t/report | FileCheck %s --implicit-check-not=.entry
// RUN: FileCheck %s --check-prefix=REPORT --implicit-check-not=warning < %t/report
// RUN: truepow compile %t/tensors.mlir --emit mlir | FileCheck %s --check-prefix=HOST
// RUN: truepow compile %t/tensors.mlir --emit cubin -o %t/a.cubin
// RUN: truepow compile %t/memrefs.mlir 2>%t/warning | FileCheck %s --check-prefix=MEMREFS
// RUN: grep "memref.load is in no kernel" %t/warning
// RUN: truepow compile %t/nvgpu.mlir --emit cubin -o %t/a.cubin
// RUN: truepow compile %t/nvgpu.mlir | grep mma.sync.aligned.m16n8k16
// RUN: not truepow compile %t/tosa.mlir 2>&1 | grep "tosa.mlir:2:8: error: tosa.pow cannot be lowered; run --tosa-to-linalg"
// RUN: not truepow compile %t/softmax.mlir 2>&1 | grep "linalg.softmax cannot be lowered; decompose it"
// RUN: not truepow compile %t/hlo.mlir 2>&1 | grep "stablehlo.power cannot be lowered; run --stablehlo-legalize"

// The elementwise ops are fused, and the sum of all elements gets one thread. A kernel in between clears that sum.
// CHECK: .entry decay_kernel_0(
// CHECK: .entry decay_kernel_1(
// CHECK: .entry decay_kernel_2(
// REPORT: rewrote math.powf on f32: two f32 words and a rounding test (correct, tuned form)
// HOST-COUNT-3: gpu.launch_func
// MEMREFS-DAG: .entry rows_kernel_0(
// MEMREFS-DAG: .func {{.*}} alone(

//--- tensors.mlir
func.func private @power(%x: tensor<?x8xf32>, %y: tensor<?x8xf32>) -> tensor<?x8xf32> attributes {truepow.accuracy = "correct"} {
  %r = math.powf %x, %y : tensor<?x8xf32>
  return %r : tensor<?x8xf32>
}

func.func @decay(%x: tensor<?x8xf32>, %y: tensor<?x8xf32>) -> (tensor<?x8xf32>, tensor<f32>) {
  %p = call @power(%x, %y) : (tensor<?x8xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
  %r = arith.mulf %p, %x : tensor<?x8xf32>
  %zero = arith.constant dense<0.0> : tensor<f32>
  %sum = linalg.reduce { arith.addf } ins(%y : tensor<?x8xf32>) outs(%zero : tensor<f32>) dimensions = [0, 1]
  return %r, %sum : tensor<?x8xf32>, tensor<f32>
}

//--- memrefs.mlir
func.func @rows(%x: memref<64xf32>, %base: memref<f32>) {
  %b = memref.load %base[] : memref<f32>
  scf.forall (%i) in (64) {
    %y = memref.load %x[%i] : memref<64xf32>
    %r = math.powf %b, %y : f32
    memref.store %r, %x[%i] : memref<64xf32>
  }
  return
}

func.func @alone(%x: f32) -> f32 {
  %r = math.exp2 %x : f32
  return %r : f32
}

//--- nvgpu.mlir
gpu.module @m {
  gpu.func @k(%tile: memref<16x16xf16, 3>, %b: vector<2x2xf16>, %c: vector<2x2xf32>, %out: memref<2x2xf32>) kernel {
    %zero = arith.constant 0 : index
    %a = nvgpu.ldmatrix %tile[%zero, %zero] {numTiles = 4 : i32, transpose = false} : memref<16x16xf16, 3> -> vector<4x2xf16>
    %scores = nvgpu.mma.sync (%a, %b, %c) {mmaShape = [16, 8, 16]} : (vector<4x2xf16>, vector<2x2xf16>, vector<2x2xf32>) -> vector<2x2xf32>
    %weights = math.exp2 %scores : vector<2x2xf32>
    vector.transfer_write %weights, %out[%zero, %zero] {in_bounds = [true, true]} : vector<2x2xf32>, memref<2x2xf32>
    gpu.return
  }
}

//--- tosa.mlir
func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  %r = tosa.pow %x, %x : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}

//--- softmax.mlir
func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  %r = linalg.softmax dimension(0) ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}

//--- hlo.mlir
func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  %r = stablehlo.power %x, %x : tensor<4xf32>
  return %r : tensor<4xf32>
}
