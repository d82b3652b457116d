// An op that holds a power which cannot be rewritten says what to run first.
// RUN: truepow-opt --truepow=ops=all --verify-diagnostics --allow-unregistered-dialect %s
// RUN: not truepow-opt --truepow=strict --allow-unregistered-dialect %s 2>&1 | FileCheck %s --implicit-check-not="left tosa.exp"
// CHECK: error: truepow left tosa.pow alone

llvm.func @__ocml_powr_f32(f32, f32) -> f32

func.func @dialects(%t: tensor<4x8xf32>, %s: tensor<4xf8E8M0FNU>, %x: f32, %z: complex<f32>, %q: f4E2M1FN, %e: f8E4M3FN) {
  // expected-warning @+1 {{truepow left tosa.pow alone: run --tosa-to-linalg-pipeline first}}
  %0 = tosa.pow %t, %t : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  // expected-warning @+1 {{--tosa-to-linalg-pipeline}}
  %1 = tosa.exp %t : (tensor<4x8xf32>) -> tensor<4x8xf32>
  // expected-warning @+1 {{--tosa-to-linalg-pipeline}}
  %2 = tosa.cast %s : (tensor<4xf8E8M0FNU>) -> tensor<4xf32>
  %3 = tosa.cast %t : (tensor<4x8xf32>) -> tensor<4x8xf16>
  // expected-warning @+1 {{decompose it first}}
  %4 = linalg.softmax dimension(1) ins(%t : tensor<4x8xf32>) outs(%t : tensor<4x8xf32>) -> tensor<4x8xf32>
  // expected-warning @+1 {{--stablehlo-legalize-to-linalg}}
  %5 = "stablehlo.power"(%t, %t) : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  // expected-warning @+1 {{--stablehlo-legalize-to-linalg}}
  %6 = "vhlo.exponential_v2"(%t) : (tensor<4x8xf32>) -> tensor<4x8xf32>
  %7 = "stablehlo.exponential_minus_one"(%t) : (tensor<4x8xf32>) -> tensor<4x8xf32>
  // expected-warning @+1 {{before --convert-math-to-spirv}}
  %8 = spirv.GL.Pow %x, %x : f32
  // expected-warning @+1 {{--convert-complex-to-standard}}
  %9 = complex.pow %z, %z : complex<f32>
  // expected-warning @+1 {{lower it to the math dialect first}}
  %10 = "onnx.Pow"(%t, %t) : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  // expected-warning @+1 {{depends on the rounding mode}}
  %11 = llvm.call_intrinsic "llvm.experimental.constrained.pow.f32"(%x, %x) : (f32, f32) -> f32
  // expected-warning @+1 {{powr has special cases of its own}}
  %12 = llvm.call @__ocml_powr_f32(%x, %x) : (f32, f32) -> f32
  // expected-warning @+1 {{its scale is f8E4M3FN, not f8E8M0FNU}}
  %13 = arith.scaling_extf %q, %e : f4E2M1FN, f8E4M3FN to f32
  return
}

llvm.func @strict(%x: f32) -> f32 attributes {passthrough = ["strictfp"]} {
  // expected-warning @+1 {{its function is strictfp}}
  %0 = llvm.intr.exp2(%x) : (f32) -> f32
  llvm.return %0 : f32
}

llvm.func @powf(f32, f32) -> f32
llvm.func @_Z4exp2f(f32) -> f32
llvm.func @_ZGVbN4v_exp2f(vector<4xf32>) -> vector<4xf32>
llvm.func @scalbf(f32, f32) -> f32

func.func @other_names(%x: f32, %v: vector<4xf32>, %s: vector<4xf8E8M0FNU>) {
  // expected-warning @+1 {{it refers to powf}}
  %0 = llvm.mlir.addressof @powf : !llvm.ptr
  // expected-warning @+1 {{its name is mangled}}
  %1 = llvm.call @_Z4exp2f(%x) : (f32) -> f32
  // expected-warning @+1 {{its name is mangled}}
  %2 = llvm.call @_ZGVbN4v_exp2f(%v) : (vector<4xf32>) -> vector<4xf32>
  // expected-warning @+1 {{call ldexp in its place}}
  %3 = llvm.call @scalbf(%x, %x) : (f32, f32) -> f32
  // expected-warning @+1 {{EmitC has no bit casts}}
  %4 = emitc.call_opaque "std::pow"(%x, %x) : (f32, f32) -> f32
  // expected-warning @+1 {{--torch-backend-to-linalg}}
  %5 = "torch.aten.pow_.Tensor"(%x, %x) : (f32, f32) -> f32
  %6 = "torch.aten.exponential"(%x) : (f32) -> f32
  // expected-warning @+1 {{--torch-backend-to-linalg}}
  %7 = "torch.operator"(%x, %x) {name = "onnx.Pow"} : (f32, f32) -> f32
  // expected-warning @+1 {{widen its operands first}}
  %8 = vector.contract {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]} %s, %s, %x : vector<4xf8E8M0FNU>, vector<4xf8E8M0FNU> into f32
  return
}
