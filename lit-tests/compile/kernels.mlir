// RUN: truepow compile %s 2>%t.warnings | FileCheck %s --implicit-check-not=.extern --implicit-check-not=ciface --implicit-check-not=main
// RUN: FileCheck %s --check-prefix=WARNING < %t.warnings
// RUN: truepow compile %s --emit mlir | FileCheck %s --check-prefix=MLIR
// RUN: truepow compile %s --emit llvm | FileCheck %s --check-prefix=LLVM
// RUN: truepow compile %s --emit cubin --arch sm_75 -o %t.cubin
// RUN: llvm-nm %t.cubin | FileCheck %s --check-prefix=CUBIN

// MLIR: llvm.call @__truepow_pow_edge_f32
// LLVM: "denormal-fp-math-f32"="preserve-sign,preserve-sign"
// CUBIN: T second_k
module attributes {gpu.container_module} {
  gpu.module @first {
    // Attributes are passed on, so the addition flushes, and truepow's multiply does not.
    // CHECK-LABEL: .entry k(
    // CHECK: mul.rn.f32
    // CHECK: add.rn.ftz.f32
    gpu.func @k(%at: memref<?xf32>) kernel attributes {passthrough = [["denormal-fp-math-f32", "preserve-sign,preserve-sign"]]} {
      %i = gpu.thread_id x
      %x = memref.load %at[%i] : memref<?xf32>
      %two = arith.constant 2.0 : f32
      %square = math.powf %x, %two : f32
      %sum = arith.addf %square, %x : f32
      memref.store %sum, %at[%i] : memref<?xf32>
      gpu.return
    }
  }

  gpu.module @second {
    // WARNING: "k" is named second_k in the PTX
    // CHECK-LABEL: .entry second_k(
    // CHECK: bar.sync
    gpu.func @k(%at: !llvm.ptr<1>, %n: index) workgroup(%shared: memref<32xf32, #gpu.address_space<workgroup>>) kernel {
      %i = gpu.thread_id x
      %x = llvm.load %at : !llvm.ptr<1> -> f32
      memref.store %x, %shared[%i] : memref<32xf32, #gpu.address_space<workgroup>>
      gpu.barrier
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %r = scf.for %j = %zero to %n step %one iter_args(%sum = %x) -> f32 {
        %y = memref.load %shared[%j] : memref<32xf32, #gpu.address_space<workgroup>>
        %power = math.powf %sum, %y : f32
        scf.yield %power : f32
      }
      llvm.store %r, %at : f32, !llvm.ptr<1>
      gpu.return
    }

    // WARNING: is named gr_u00f6_u00dfe_u0028_u0029_u003b in the PTX
    // CHECK-LABEL: .entry gr_u00f6_u00dfe_u0028_u0029_u003b(
    // CHECK: 0f00000001
    gpu.func @"größe();"(%at: !llvm.ptr<1>) kernel {
      %x = llvm.load %at : !llvm.ptr<1> -> f32
      %least = arith.constant 1.4e-45 : f32
      %r = arith.mulf %x, %least : f32
      llvm.store %r, %at : f32, !llvm.ptr<1>
      gpu.return
    }
  }

  // Host code is left out.
  func.func @main(%at: memref<?xf32>) {
    %one = arith.constant 1 : index
    gpu.launch_func @first::@k blocks in (%one, %one, %one) threads in (%one, %one, %one) args(%at : memref<?xf32>)
    return
  }
}
