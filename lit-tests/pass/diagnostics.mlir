// RUN: truepow-opt --truepow --split-input-file --verify-diagnostics --allow-unregistered-dialect %s
// RUN: not truepow-opt --truepow=strict --split-input-file --allow-unregistered-dialect %s 2>&1 | FileCheck %s

llvm.func @__nv_powf(f32) -> f32

func.func @left_alone(%q: f128, %u: tensor<*xf32>, %x: f32) {
  // CHECK: error: truepow left math.exp2 alone
  // expected-warning @+1 {{truepow left math.exp2 alone: f128 is not supported}}
  %0 = math.exp2 %q : f128
  // expected-warning @+1 {{its tensors have no rank}}
  %1 = math.exp2 %u : tensor<*xf32>
  // expected-warning @+1 {{its operands and result are not those of __nv_powf}}
  %2 = llvm.call @__nv_powf(%x) : (f32) -> f32
  // expected-warning @+1 {{truepow.triton.enable() from the Python package}}
  %3 = "tt.extern_elementwise"(%x) <{symbol = "__nv_exp2f"}> : (f32) -> f32
  %4 = "tt.extern_elementwise"(%x) <{symbol = "__nv_sinf"}> : (f32) -> f32
  return
}

// -----

// CHECK: error: truepow cannot rewrite math.powf: accuracy=correct is not available for f64
func.func @only_strict_refuses(%x: f64) attributes {truepow.accuracy = "correct"} {
  %0 = math.powf %x, %x : f64
  return
}

// -----

// expected-error @+1 {{truepow.accuracy: unknown accuracy 'best'; the valid ones are fast, faithful, correct}}
func.func @bad_value() attributes {truepow.accuracy = "best"} { return }

// -----

// expected-error @+1 {{unknown attribute truepow.acuracy}}
func.func @bad_name() attributes {truepow.acuracy = "fast"} { return }

// -----

func.func @too_large(%x: vector<4096x4096x4xf32>) {
  // expected-error @+1 {{would exceed the limit}}
  %0 = math.exp2 %x : vector<4096x4096x4xf32>
  return
}
