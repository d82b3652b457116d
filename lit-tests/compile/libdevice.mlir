// RUN: split-file %s %t
// RUN: truepow compile %t/needs.mlir | FileCheck %s --check-prefix=LINKED --implicit-check-not=.extern
// RUN: env CUDA_HOME=%t not truepow compile %t/needs.mlir 2>&1 | FileCheck %s --check-prefix=MISSING
// RUN: not truepow compile %t/needs.mlir --libdevice %s 2>&1 | FileCheck %s --check-prefix=BROKEN
// RUN: env CUDA_HOME=%t truepow compile %t/instructions.mlir | FileCheck %s --check-prefix=PLAIN
// RUN: env CUDA_HOME=%t not truepow compile %t/instructions.mlir --emit cubin -o %t/out 2>&1 | FileCheck %s --check-prefix=PTXAS

// LINKED: .func {{.*}} f(
// LINKED-NOT: {{(add|mul|fma).rn.ftz}}
// MISSING: needs.mlir:2:8: error: math.sin needs __nv_sinf from libdevice, which was not found; pass --libdevice
// BROKEN: error: math.sin needs __nv_sinf from libdevice, but {{.*}} cannot be read
// PLAIN: sqrt.rn.f32
// PTXAS: error: cannot find ptxas; set CUDA_HOME

//--- needs.mlir
func.func @f(%x: f32) -> f32 {
  %0 = math.sin %x : f32
  %1 = math.log %0 : f32
  %2 = math.erf %1 : f32
  %3 = math.powf %2, %x : f32
  return %3 : f32
}

//--- instructions.mlir
func.func @f(%x: f32) -> f32 {
  %0 = math.absf %x : f32
  %1 = math.sqrt %0 : f32
  %2 = math.fma %1, %x, %x : f32
  %3 = math.floor %2 : f32
  %4 = arith.maxnumf %3, %x : f32
  %5 = math.powf %4, %x : f32
  return %5 : f32
}
