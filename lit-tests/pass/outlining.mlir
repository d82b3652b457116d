// Functions and tables are made once a module, under names that nothing else has.
// RUN: truepow-opt --truepow %s | FileCheck %s

func.func private @__truepow_pow_edge_f32()
memref.global @__truepow_log2_table_f32 : memref<i8>

// CHECK-LABEL: @twice
// CHECK-NEXT: llvm.call @__truepow_pow_f32(
// CHECK-NEXT: llvm.call @__truepow_pow_f32(
func.func private @twice(%x: f32, %y: f32) -> f32 {
  %0 = math.powf %x, %y : f32
  %1 = math.powf %0, %y : f32
  return %1 : f32
}

// A callee has its caller's instructions, or the two would pass a vector differently.
// CHECK-LABEL: @lanes
// CHECK-NEXT: llvm.call @__truepow_exp2_v8xf32(
func.func private @lanes(%x: vector<8xf32>) -> vector<8xf32> attributes {passthrough = ["cold", ["target-cpu", "haswell"]]} {
  %0 = math.exp2 %x : vector<8xf32>
  return %0 : vector<8xf32>
}

// CHECK: llvm.func internal @__truepow_pow_f32({{.*}}always_inline
// CHECK: llvm.cond_br
// CHECK: llvm.call @__truepow_pow_edge_f32_1(
// CHECK: llvm.mlir.global internal constant @__truepow_log2_table_f32_1
// CHECK: llvm.mlir.global internal constant @__truepow_exp2_table_f32
// CHECK: llvm.func internal @__truepow_pow_edge_f32_1({{.*}}no_inline
// CHECK-NOT: @__truepow_pow_edge_f32_2

// All lanes share one branch to the code for masks, and one from there to the helper.
// CHECK: llvm.func internal @__truepow_exp2_v8xf32({{.*}}passthrough = {{\[\[}}"target-cpu", "haswell"]]
// CHECK: llvm.intr.vector.reduce.or
// CHECK-NEXT: llvm.cond_br
// CHECK: llvm.intr.vector.reduce.or
// CHECK-NEXT: llvm.cond_br
// CHECK-NOT: llvm.cond_br
// CHECK: llvm.func internal @__truepow_exp_edge_v8xf32({{.*}}"haswell"
