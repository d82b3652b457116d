// The pipeline gives the tuned form, and leaves nothing to link.
// RUN: truepow-opt --truepow-lower-to-nvvm="cubin-chip=sm_80 cubin-format=isa report" %s 2>%t | FileCheck %s --implicit-check-not=__nv_
// RUN: FileCheck %s --check-prefix=REPORT < %t
// RUN: not truepow-opt --truepow-lower-to-nvvm=accuracy=best %s 2>&1 | grep "unknown accuracy 'best'"
// RUN: not truepow-opt --truepow-lower-to-nvvm=cubin-chip=sm_50 %s 2>&1 | grep "unknown architecture 'sm_50'"
// RUN: not truepow-opt --truepow-lower-to-nvvm=speed=1 %s 2>&1 | grep "no such option speed"

// An early run leaves math.fma and math.sqrt, and a late one finishes them, but not the program's own.
// RUN: truepow-opt --truepow --truepow-lower-to-nvvm="cubin-format=isa" %s | FileCheck %s --check-prefix=LATE --implicit-check-not=__nv_
// RUN: truepow-opt --truepow --convert-linalg-to-loops --truepow %s | FileCheck %s --check-prefix=OWN --implicit-check-not=truepow.own

// CHECK: gpu.launch_func
// CHECK: gpu.binary {{.*}} [#gpu.object<#nvvm.target<chip = "sm_80", features = "+ptx80">
// CHECK-SAME: log2_table
// CHECK-NOT: gpu.object
// LATE: sqrt.rn.f32
// OWN: math.fma

// Folding would make an infinity of this scale.
// REPORT: rewrote arith.extf on f32: folded to a constant
// REPORT: rewrote math.powf on f32: log2 and exp2 (faithful, tuned form)
// REPORT: rewrote math.powf on f32: constant exponent (faithful, tuned form)
// REPORT-NOT: remark
#each = affine_map<(i, j) -> (i, j)>
func.func @f(%x: memref<?x100xf32>, %own: f32) -> f32 {
  %half = arith.constant 0.5 : f32
  %code = arith.constant -1 : i8
  linalg.generic {indexing_maps = [#each], iterator_types = ["parallel", "parallel"]} outs(%x : memref<?x100xf32>) {
  ^bb0(%a: f32):
    %scale = arith.bitcast %code : i8 to f8E8M0FNU
    %nan = arith.extf %scale : f8E8M0FNU to f32
    %0 = math.powf %a, %a : f32
    %1 = math.powf %0, %half : f32
    %2 = arith.maxnumf %1, %nan : f32
    linalg.yield %1 : f32
  }
  %r = math.fma %own, %own, %own : f32
  return %r : f32
}
