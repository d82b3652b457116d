// The low bits of a float reach memory as they are, and an i64 is stored whole.
// RUN: truepow compile %s --emit cubin -o %t
// RUN: %nvdisasm %t | FileCheck %s --implicit-check-not=F2I

// CHECK: STG.E.64
gpu.module @m {
  gpu.func @k(%a: !llvm.ptr<1>, %b: !llvm.ptr<1>, %c: !llvm.ptr<1>, %d: !llvm.ptr<1>, %x: f64, %y: f32, %z: f16) kernel {
    %xx = arith.mulf %x, %x : f64
    %yy = arith.mulf %y, %y : f32
    %zz = arith.mulf %z, %z : f16
    %long = arith.bitcast %xx : f64 to i64
    %word = arith.bitcast %yy : f32 to i32
    %short = arith.bitcast %zz : f16 to i16
    %0 = arith.trunci %long : i64 to i32
    %1 = arith.trunci %word : i32 to i16
    %2 = arith.trunci %short : i16 to i8
    llvm.store %0, %a : i32, !llvm.ptr<1>
    llvm.store %1, %b : i16, !llvm.ptr<1>
    llvm.store %2, %c : i8, !llvm.ptr<1>
    llvm.store %long, %d : i64, !llvm.ptr<1>
    gpu.return
  }
}
