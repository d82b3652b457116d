// Adam's bias correction, as a tensor compiler emits it: a constant that is used inside a body.
// RUN: truepow-opt --truepow=strict %s | %lower | %execute | FileCheck %s --match-full-lines

#each = affine_map<(i) -> (i)>

func.func @decay(%steps: tensor<3xi32>) -> tensor<3xf32> {
  %beta = arith.constant 0.75 : f32
  %empty = tensor.empty() : tensor<3xf32>
  %r = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%steps : tensor<3xi32>) outs(%empty : tensor<3xf32>) {
  ^bb0(%step: i32, %out: f32):
    %t = arith.sitofp %step : i32 to f32
    %power = math.powf %beta, %t : f32
    linalg.yield %power : f32
  } -> tensor<3xf32>
  return %r : tensor<3xf32>
}

func.func @main() {
  %steps = arith.constant dense<[0, 3, 1000]> : tensor<3xi32>
  %r = call @decay(%steps) : (tensor<3xi32>) -> tensor<3xf32>
  %zero = arith.constant 0 : index
  %padding = arith.constant 0.0 : f32
  %vector = vector.transfer_read %r[%zero], %padding : tensor<3xf32>, vector<3xf32>
  // CHECK: ( 1, 0.421875, 0 )
  vector.print %vector : vector<3xf32>
  return
}
