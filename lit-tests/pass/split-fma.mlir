// A host that splits an fma in two would give 14348904.
// DEFINE: %{run} = truepow run - --entry f --device cpu -- 3 15 | FileCheck %s
// RUN: truepow-opt --truepow=fma=false %s | mlir-opt --math-expand-ops --convert-linalg-to-loops | %{run}
// RUN: truepow-opt --truepow %s | truepow-opt --truepow=fma=false | mlir-opt --math-expand-ops --convert-linalg-to-loops | %{run}
// truepow-opt sees such a pass coming.
// RUN: truepow-opt --truepow --math-expand-ops --convert-linalg-to-loops %s | %{run}
// RUN: truepow-opt --truepow --math-expand-ops=ops=tanh,fma --convert-linalg-to-loops %s | %{run}
// RUN: truepow-opt --truepow --math-expand-ops=ops=tanh %s | grep math.fma

// CHECK: 3 15 14348907
func.func @f(%x: f32, %y: f32) -> f32 {
  %cell = memref.alloca() : memref<f32>
  linalg.generic {indexing_maps = [affine_map<() -> ()>], iterator_types = []} outs(%cell : memref<f32>) {
  ^bb0(%old: f32):
    %power = math.powf %x, %y : f32
    linalg.yield %power : f32
  }
  %r = memref.load %cell[] : memref<f32>
  return %r : f32
}
