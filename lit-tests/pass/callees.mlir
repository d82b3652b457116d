// A function is judged by where it may be inlined, and truepow's own functions survive what a host does next.
// RUN: split-file %s %t
// RUN: truepow-opt %t/scalar.mlir --truepow --convert-to-llvm --ensure-debug-info-scope-on-llvm-func -o /dev/null
// RUN: truepow-opt %t/linalg.mlir --truepow --inline --transform-interpreter | FileCheck %s --check-prefix=VECTOR
// RUN: truepow-opt %t/sparse.mlir --truepow 2>&1 | FileCheck %s --check-prefix=SPARSE
// RUN: truepow-opt %t/struct.mlir --truepow | FileCheck %s --check-prefix=STRUCT

// VECTOR: math.fma {{.*}} : vector<8xf32>
// SPARSE: truepow left math.powf alone: its module has sparse tensors
// STRUCT: llvm.func internal @__truepow_pow_f32({{.*}} no_inline

//--- scalar.mlir
func.func private @f(%x: f32, %y: f32) -> f32 {
  %r = math.powf %x, %y : f32
  return %r : f32
}

//--- linalg.mlir
func.func private @power(%x: f32) -> f32 {
  %r = math.powf %x, %x : f32
  return %r : f32
}
func.func private @between(%x: f32) -> f32 {
  %r = func.call @power(%x) : (f32) -> f32
  return %r : f32
}
func.func @f(%t: tensor<8xf32>) -> tensor<8xf32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%t : tensor<8xf32>) {
  ^bb0(%x: f32):
    %p = func.call @between(%x) : (f32) -> f32
    linalg.yield %p : f32
  } -> tensor<8xf32>
  return %r : tensor<8xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %generic = transform.structured.match ops{["linalg.generic"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.structured.vectorize %generic : !transform.any_op
    transform.yield
  }
}

//--- sparse.mlir
#sparse = #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>
func.func private @dense(%t: tensor<8xf32>) -> tensor<8xf32> {
  %r = math.powf %t, %t : tensor<8xf32>
  return %r : tensor<8xf32>
}
func.func @f(%s: tensor<8xf32, #sparse>) -> tensor<8xf32, #sparse> {
  return %s : tensor<8xf32, #sparse>
}

//--- struct.mlir
func.func private @power(%x: f32) -> f32 {
  %r = math.powf %x, %x : f32
  return %r : f32
}
func.func @f(%x: f32, %held: !llvm.struct<(i32, array<2 x bf16>)>) -> (f32, !llvm.struct<(i32, array<2 x bf16>)>) {
  %r = func.call @power(%x) : (f32) -> f32
  return %r, %held : f32, !llvm.struct<(i32, array<2 x bf16>)>
}
