// By default the pass takes only what hosts get wrong.
// RUN: truepow-opt --truepow=report %s 2>%t | FileCheck %s --check-prefixes=CHECK,DEFAULT,KEEPS
// RUN: FileCheck %s --check-prefix=REPORT --implicit-check-not="<unknown>" < %t
// RUN: truepow-opt --truepow=accuracy=fast %s | FileCheck %s --check-prefixes=CHECK,EXP,KEEPS
// RUN: truepow-opt --truepow=ops=all %s | FileCheck %s --check-prefixes=CHECK,EXP,ALL
// RUN: truepow-opt --truepow=ops=bf16 %s | FileCheck %s --check-prefix=NAMED
// RUN: truepow-opt --truepow=denormals=bf16:ieee %s | FileCheck %s --check-prefix=NAMED

llvm.func @__nv_fast_powf(f32, f32) -> f32

// CHECK-LABEL: @plain
// DEFAULT-NEXT: math.exp
// DEFAULT-NEXT: llvm.call @__nv_fast_powf
// EXP-NOT: {{math.exp|__nv_fast_powf}}
// CHECK-NOT: {{math.exp2|arith.truncf}}
// CHECK: return
func.func @plain(%x: f32) -> bf16 {
  // REPORT: [[@LINE+1]]:8: remark: truepow left math.exp to the host: no tier is named
  %0 = math.exp %x : f32
  // REPORT: [[@LINE+1]]:8: remark: truepow left llvm.call to the host: it names an approximation
  %1 = llvm.call @__nv_fast_powf(%0, %x) : (f32, f32) -> f32
  %2 = math.exp2 %1 : f32
  %3 = arith.truncf %2 : f32 to bf16
  return %3 : bf16
}

// CHECK-LABEL: @tensors
// KEEPS-NEXT: arith.truncf
// ALL-NEXT: tensor.empty
// CHECK: linalg.matmul
// NAMED-LABEL: @tensors
// NAMED-NOT: {{linalg.matmul|arith.truncf}}
// NAMED: return
func.func @tensors(%a: tensor<8x8xf32>) -> tensor<8x8xbf16> {
  %c = arith.truncf %a : tensor<8x8xf32> to tensor<8x8xbf16>
  // REPORT: [[@LINE+1]]:8: remark: truepow left arith.truncf to the host
  %r = linalg.matmul ins(%a, %a : tensor<8x8xf32>, tensor<8x8xf32>) outs(%c : tensor<8x8xbf16>) -> tensor<8x8xbf16>
  return %r : tensor<8x8xbf16>
}

// Where the code is marked as flushing a type, the host's exp would lose its subnormals.
// CHECK-LABEL: @flushing
// CHECK-NOT: math.exp {{.*}} f32
// DEFAULT: math.exp {{.*}} f64
func.func @flushing(%x: f32, %d: f64) -> (f32, f64)
    attributes {passthrough = [["denormal-fp-math-f32", "preserve-sign,preserve-sign"]]} {
  %0 = math.exp %x : f32
  %1 = math.exp %d : f64
  return %0, %1 : f32, f64
}

// CHECK-LABEL: @typed_attribute
// CHECK-NOT: llvm.intr.exp(
llvm.func @typed_attribute(%d: f64) -> f64 attributes {denormal_fp_math = "positive-zero,positive-zero"} {
  %0 = llvm.intr.exp(%d) : (f64) -> f64
  llvm.return %0 : f64
}

// CHECK-LABEL: @target_flag
// CHECK-NOT: math.exp
gpu.module @target_flag [#nvvm.target<chip = "sm_90", flags = {ftz}>] {
  func.func @f(%x: f32) -> f32 {
    %0 = math.exp %x : f32
    return %0 : f32
  }
}

// CHECK-LABEL: @module_flag
// CHECK-NOT: math.exp
gpu.module @module_flag {
  llvm.module_flags [#llvm.mlir.module_flag<override, "nvvm-reflect-ftz", 1 : i32>]
  func.func @f(%x: f32) -> f32 {
    %0 = math.exp %x : f32
    return %0 : f32
  }
}
