// RUN: truepow-opt --truepow=report --verify-diagnostics %s | FileCheck %s

// CHECK-LABEL: @folds
// CHECK-DAG: arith.constant 1.401300e-45 : f32
// CHECK-DAG: arith.constant dense<[3.000000e+00, 3.610000e+02]> : tensor<2xf64>
// CHECK-DAG: arith.constant 15241578750190521 : i64
// CHECK-DAG: arith.constant 0x7FC00000 : f32
// CHECK-DAG: arith.constant dense<[5.87747175E-39, 1.000000e+00]> : vector<2xf32>
func.func @folds() -> (f32, tensor<2xf64>, i64, f32, vector<2xf32>) {
  %x = arith.constant -149.0 : f32
  // expected-remark @+1 {{folded to a constant}}
  %0 = math.exp2 %x : f32
  %bases = arith.constant dense<[3.0, 19.0]> : tensor<2xf64>
  %exponents = arith.constant dense<[1.0, 2.0]> : tensor<2xf64>
  // expected-remark @+1 {{folded to a constant}}
  %1 = math.powf %bases, %exponents : tensor<2xf64>
  %n = arith.constant 123456789 : i64
  %two = arith.constant 2 : i64
  // expected-remark @+1 {{folded to a constant}}
  %2 = math.ipowi %n, %two : i64
  %nan = arith.constant 0xFF : f8E8M0FNU
  // expected-remark @+1 {{folded to a constant}}
  %3 = arith.extf %nan : f8E8M0FNU to f32
  %scales = arith.constant dense<[0x00, 0x7F]> : vector<2xf8E8M0FNU>
  // expected-remark @+1 {{folded to a constant}}
  %4 = arith.extf %scales : vector<2xf8E8M0FNU> to vector<2xf32>
  return %0, %1, %2, %3, %4 : f32, tensor<2xf64>, i64, f32, vector<2xf32>
}

func.func @sequences(%x: f32, %v: vector<4xf32>, %n: i64) -> (f32, vector<4xf32>, f32, f32, f32) {
  %beta = arith.constant 0.999 : f32
  // expected-remark @+1 {{constant base}}
  %0 = math.powf %beta, %x : f32
  %half = arith.constant -0.5 : f32
  %halves = vector.broadcast %half : f32 to vector<4xf32>
  // expected-remark @+1 {{constant exponent}}
  %1 = math.powf %v, %halves : vector<4xf32>
  %f = arith.sitofp %n : i64 to f32
  // expected-remark @+1 {{bits (faithful, tuned form), correctly rounded}}
  %2 = math.exp2 %f : f32
  %two = arith.constant 2.0 : f32
  // expected-remark @+1 {{bits}}
  %3 = math.powf %two, %f : f32
  %seven = arith.constant 7 : i32
  // expected-remark @+1 {{constant exponent}}
  %4 = math.fpowi %x, %seven : f32, i32
  return %0, %1, %2, %3, %4 : f32, vector<4xf32>, f32, f32, f32
}

// CHECK-LABEL: @first_power
// CHECK-SAME: %[[X:.*]]: f32
// CHECK: return %[[X]]
func.func @first_power(%x: f32) -> f32 {
  %one = arith.constant 1.0 : f32
  // expected-remark @+1 {{constant exponent}}
  %0 = math.powf %x, %one : f32
  // expected-remark @+1 {{constant exponent}}
  %1 = math.powf %0, %one : f32
  return %1 : f32
}

// CHECK-LABEL: @unrolled
// CHECK-COUNT-3: arith.muli
// CHECK-NOT: {{arith.muli|scf.while}}
// CHECK: return
func.func @unrolled(%x: i32) -> i32 {
  %five = arith.constant 5 : i32
  // expected-remark @+1 {{square and multiply}}
  %0 = math.ipowi %x, %five : i32
  return %0 : i32
}

#each = affine_map<(i) -> (i)>
#once = affine_map<(i) -> ()>
func.func @through_linalg(%x: tensor<8xf32>) -> tensor<8xf32> {
  %base = arith.constant 10000.0 : f32
  %exponent = arith.constant dense<2.0> : tensor<f32>
  %bases = linalg.fill ins(%base : f32) outs(%x : tensor<8xf32>) -> tensor<8xf32>
  %r = linalg.generic {indexing_maps = [#each, #each, #once, #each], iterator_types = ["parallel"]}
      ins(%x, %bases, %exponent : tensor<8xf32>, tensor<8xf32>, tensor<f32>) outs(%bases : tensor<8xf32>) {
  ^bb0(%a: f32, %b: f32, %c: f32, %out: f32):
    // expected-remark @+1 {{constant base (faithful, general form)}}
    %0 = math.powf %b, %a : f32
    // expected-remark @+1 {{constant exponent}}
    %1 = math.powf %0, %c : f32
    // An output may have been written by an earlier iteration.
    // expected-remark @+1 {{log2 and exp2}}
    %2 = math.powf %1, %out : f32
    linalg.yield %2 : f32
  } -> tensor<8xf32>
  return %r : tensor<8xf32>
}
