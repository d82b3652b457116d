// Both targets go through the stock NVVM pipeline, with no libdevice.
// DEFINE: %{stock} = mlir-opt --convert-scf-to-cf --convert-gpu-to-nvvm --reconcile-unrealized-casts --nvvm-attach-target=chip=sm_80 --gpu-module-to-binary=format=isa
// RUN: truepow-opt --truepow="target=portable ops=all" %s | %{stock} | FileCheck %s --implicit-check-not=__nv_ --implicit-check-not=approx
// RUN: truepow-opt --truepow="target=nvptx ops=all" %s | %{stock} | FileCheck %s --implicit-check-not=__nv_

// CHECK: .entry k
gpu.module @m {
  gpu.func @k(%at: memref<f32>, %wide: memref<vector<2xf64>>, %n: i32) kernel {
    %x = memref.load %at[] : memref<f32>
    %half = arith.constant -0.5 : f32
    %0 = math.powf %x, %x : f32
    %1 = math.powf %0, %half : f32
    %2 = math.exp %1 : f32
    %3 = math.fpowi %2, %n : f32, i32
    memref.store %3, %at[] : memref<f32>
    %d = memref.load %wide[] : memref<vector<2xf64>>
    %4 = math.powf %d, %d : vector<2xf64>
    memref.store %4, %wide[] : memref<vector<2xf64>>
    gpu.return
  }
}
