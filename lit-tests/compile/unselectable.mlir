// `not` fails on a crash, so each of these is an orderly exit.
// RUN: split-file %s %t
// RUN: not truepow compile %t/generic.mlir 2>&1 | FileCheck %s --check-prefix=GENERIC
// RUN: not truepow compile %t/illegal.mlir 2>&1 | FileCheck %s --check-prefix=ILLEGAL
// RUN: not truepow compile %t/new.mlir --arch sm_75 2>&1 | FileCheck %s --check-prefix=NEW
// RUN: truepow compile %t/new.mlir --arch sm_80 | FileCheck %s --check-prefix=OLD
// RUN: not truepow compile %t/hopper.mlir --arch sm_100a 2>&1 | FileCheck %s --check-prefix=HOPPER
// RUN: truepow compile %t/hopper.mlir --arch sm_90a -o /dev/null
// RUN: not truepow compile %t/wide.mlir 2>&1 | FileCheck %s --check-prefix=WIDE
// RUN: truepow compile %t/fine.mlir -o /dev/null

// HOPPER: hopper.mlir:2:3: error: NVPTX cannot select llvm.nvvm.wgmma.fence.sync.aligned for sm_100a
// WIDE: wide.mlir:2:8: error: NVPTX cannot select an op on i128
// GENERIC: generic.mlir:2:8: error: NVPTX cannot select llvm.tan.f32 for sm_90
// ILLEGAL: illegal.mlir:2:8: error: {{.*}}llvm.intr.sin
// NEW: new.mlir:2:8: error: NVPTX cannot select llvm.nvvm.redux.sync.add for sm_75
// OLD: redux.sync.add

//--- generic.mlir
func.func @f(%x: f32) -> f32 {
  %0 = llvm.call_intrinsic "llvm.tan"(%x) : (f32) -> f32
  return %0 : f32
}

//--- illegal.mlir
func.func @f(%x: f32) -> f32 {
  %0 = llvm.intr.sin(%x) : (f32) -> f32
  return %0 : f32
}

//--- new.mlir
func.func @f(%x: i32) -> i32 {
  %0 = nvvm.redux.sync add %x, %x : i32 -> i32
  return %0 : i32
}

//--- hopper.mlir
func.func @f() {
  nvvm.wgmma.fence.aligned
  return
}

//--- wide.mlir
func.func @f(%n: i128) -> f32 {
  %0 = arith.sitofp %n : i128 to f32
  return %0 : f32
}

//--- fine.mlir
func.func @f(%x: f32, %wide: f128) -> (f32, f128) {
  %five = arith.constant 5 : i32
  %0 = llvm.intr.powi(%x, %five) {truepow.skip} : (f32, i32) -> f32
  %1 = arith.negf %wide : f128
  return %0, %1 : f32, f128
}
