// The rare region and the tables are made once a module, under names that nothing else has.
// RUN: truepow-opt --truepow %s | FileCheck %s

func.func private @__truepow_pow_edge_f32()
memref.global @__truepow_log2_table_f32 : memref<i8>

// CHECK-LABEL: func.func @twice
// CHECK: scf.if
// CHECK-NEXT: llvm.call @__truepow_pow_edge_f32_1(
// CHECK: scf.if
// CHECK-NEXT: llvm.call @__truepow_pow_edge_f32_1(
func.func @twice(%x: f32, %y: f32) -> f32 {
  %0 = math.powf %x, %y : f32
  %1 = math.powf %0, %y : f32
  return %1 : f32
}

// All lanes share one branch.
// CHECK-LABEL: func.func @lanes
// CHECK: llvm.intr.vector.reduce.or
// CHECK: scf.if
// CHECK-NEXT: llvm.call @__truepow_exp_edge_v8xf32(
// CHECK-NOT: scf.if
// CHECK: return
func.func @lanes(%x: vector<8xf32>) -> vector<8xf32> {
  %0 = math.exp2 %x : vector<8xf32>
  return %0 : vector<8xf32>
}

// CHECK: llvm.mlir.global internal constant @__truepow_log2_table_f32_1
// CHECK: llvm.mlir.global internal constant @__truepow_exp2_table_f32
// CHECK: llvm.func internal @__truepow_pow_edge_f32_1({{.*}}no_inline
// CHECK-NOT: @__truepow_pow_edge_f32_2
