// On a function the pass may not add symbols, so it uses the general form.
// RUN: truepow-opt --pass-pipeline="builtin.module(func.func(truepow), gpu.module(truepow{ops=all}))" %s -o %t
// RUN: FileCheck %s --implicit-check-not=math. < %t
// RUN: truepow-opt --pass-pipeline="builtin.module(func.func(truepow), gpu.module(truepow{ops=all}))" --mlir-disable-threading %s | diff %t -

// CHECK-LABEL: @first
// CHECK-NOT: {{llvm.call|addressof}}
func.func @first(%x: f32) -> f32 {
  %0 = math.powf %x, %x : f32
  return %0 : f32
}

func.func @second(%x: f64) -> f64 {
  %0 = math.exp2 %x : f64
  return %0 : f64
}

// CHECK-LABEL: gpu.module @nvidia
// CHECK: ex2.approx
// CHECK: llvm.func internal @__truepow_pow_edge_f32(
gpu.module @nvidia [#nvvm.target<chip = "sm_90">] {
  func.func @f(%x: f32) -> f32 {
    %0 = math.exp %x : f32
    %1 = math.powf %0, %x : f32
    return %1 : f32
  }
}

// CHECK-LABEL: gpu.module @mixed
// CHECK-NOT: {{inline_asm|llvm.nvvm}}
// CHECK: llvm.func internal @__truepow_pow_edge_f32(
gpu.module @mixed [#nvvm.target<chip = "sm_90">, #rocdl.target] {
  func.func @f(%x: f32) -> f32 {
    %0 = math.powf %x, %x : f32
    return %0 : f32
  }
}
