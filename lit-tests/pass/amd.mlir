// The portable output goes through stock passes to AMD's machine code, with no device library.
// RUN: truepow-opt --truepow=ops=all --convert-gpu-to-rocdl=chipset=gfx942 --reconcile-unrealized-casts \
// RUN:   --rocdl-attach-target=chip=gfx942 --gpu-module-to-binary=format=isa %s | FileCheck %s --implicit-check-not=__ocml

// CHECK: gfx942
// CHECK-SAME: v_fma_f64
gpu.module @m {
  gpu.func @k(%x: f32, %wide: vector<2xf64>, %narrow: bf16, %n: i32, %out: !llvm.ptr<1>) kernel {
    %log = math.log2 %x : f32
    %power = math.powf %log, %x : f32
    %whole = math.fpowi %power, %n : f32, i32
    %wides = math.powf %wide, %wide : vector<2xf64>
    %scale = math.exp2 %narrow : bf16
    llvm.store volatile %whole, %out : f32, !llvm.ptr<1>
    llvm.store volatile %wides, %out : vector<2xf64>, !llvm.ptr<1>
    llvm.store volatile %scale, %out : bf16, !llvm.ptr<1>
    gpu.return
  }
}
