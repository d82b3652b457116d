// RUN: truepow-opt --truepow --transform-interpreter %s | FileCheck %s --implicit-check-not=linalg.generic

#each = affine_map<(i) -> (i)>
// CHECK-LABEL: @body
// CHECK: vector.transfer_read
// CHECK: math.fma {{.*}} : vector<16xf32>
// CHECK: vector.transfer_write
func.func @body(%x: tensor<16xf32>, %n: tensor<16xi32>) -> tensor<16xf32> {
  %r = linalg.generic {indexing_maps = [#each, #each, #each], iterator_types = ["parallel"]}
      ins(%x, %n : tensor<16xf32>, tensor<16xi32>) outs(%x : tensor<16xf32>) {
  ^bb0(%a: f32, %k: i32, %out: f32):
    %half = arith.constant 0.5 : f32
    %0 = math.powf %a, %a : f32
    %1 = math.powf %0, %half : f32
    %2 = math.ipowi %k, %k : i32
    %3 = math.fpowi %1, %2 : f32, i32
    %4 = math.exp2 %3 {truepow.accuracy = "correct"} : f32
    linalg.yield %4 : f32
  } -> tensor<16xf32>
  return %r : tensor<16xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %bodies = transform.structured.match interface{LinalgOp} in %root : (!transform.any_op) -> !transform.any_op
    transform.structured.vectorize %bodies : !transform.any_op
    transform.yield
  }
}
