// Each of these pipelines works without the pass, so it must work with it.
// RUN: split-file %s %t
// DEFINE: %{flags} =
// DEFINE: %{both} = truepow-opt %{flags} -o /dev/null && truepow-opt --truepow=ops=all %{flags} -o %t/out

// Regions that must stay one block.
// REDEFINE: %{flags} = --convert-scf-to-openmp --convert-scf-to-cf %t/loops.mlir
// RUN: %{both} && not grep math.powf %t/out
// REDEFINE: %{flags} = --inline --affine-parallelize --lower-affine --convert-scf-to-openmp --convert-scf-to-cf %t/loops.mlir
// RUN: %{both} && grep -c omp.wsloop %t/out | grep 3
// REDEFINE: %{flags} = --inline --convert-scf-to-cf %t/scope.mlir
// RUN: %{both}

// Loops are still vectorised.
// REDEFINE: %{flags} = --affine-super-vectorize=virtual-vector-size=8 %t/loops.mlir
// RUN: %{both} && grep "math.fma.*vector<8xf32>" %t/out

// Pipelines that lower neither scf nor arith.
// REDEFINE: %{flags} = %t/llvm.mlir
// RUN: %{both} && mlir-translate --mlir-to-llvmir %t/out | llc -filetype=obj | llvm-nm --undefined-only - | count 0
// REDEFINE: %{flags} = --convert-math-to-llvm --convert-func-to-llvm %t/math.mlir
// RUN: %{both} && mlir-translate --mlir-to-llvmir %t/out

// REDEFINE: %{flags} = --buffer-deallocation-pipeline %t/scope.mlir
// RUN: %{both}
// REDEFINE: %{flags} = --convert-math-to-spirv --convert-gpu-to-spirv %t/spirv.mlir
// RUN: %{both} && not grep -E "spirv.GL.(Pow|Fma)" %t/out

// The sparsifier goes first, and a late run finds what it has made.
// REDEFINE: %{flags} = --sparsifier %t/sparse.mlir
// RUN: %{both} 2>&1 | grep "run --sparsification-and-bufferization first"
// RUN: truepow-opt --sparsifier --truepow="ops=all strict" %t/sparse.mlir | mlir-translate --mlir-to-llvmir | not grep -E "@(llvm.)?expf?[.(]"

// Operands may know more of their shape than the result, or less.
// REDEFINE: %{flags} = --convert-elementwise-to-linalg %t/shapes.mlir
// RUN: truepow-opt --truepow=strict %{flags} --one-shot-bufferize=bufferize-function-boundaries -o /dev/null

//--- loops.mlir
func.func private @helper(%x: f32) -> f32 {
  %r = math.powf %x, %x : f32
  return %r : f32
}
func.func @f(%m: memref<64xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %x = memref.load %m[%i] : memref<64xf32>
    %e = math.powf %x, %x : f32
    memref.store %e, %m[%i] : memref<64xf32>
  }
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %x = memref.load %m[%i] : memref<64xf32>
    %e = func.call @helper(%x) : (f32) -> f32
    memref.store %e, %m[%i] : memref<64xf32>
  }
  affine.for %i = 0 to 64 {
    %x = affine.load %m[%i] : memref<64xf32>
    %e = math.powf %x, %x : f32
    affine.store %e, %m[%i] : memref<64xf32>
  }
  return
}

//--- scope.mlir
func.func private @f(%x: f32, %n: i32) -> (f32, i32) {
  %r:2 = memref.alloca_scope -> (f32, i32) {
    %e = math.exp2 %x : f32
    %p = math.ipowi %n, %n : i32
    memref.alloca_scope.return %e, %p : f32, i32
  }
  return %r#0, %r#1 : f32, i32
}
func.func @g(%x: f32, %n: i32) -> (f32, i32) {
  %r:2 = call @f(%x, %n) : (f32, i32) -> (f32, i32)
  return %r#0, %r#1 : f32, i32
}

//--- llvm.mlir
llvm.func @f(%x: vector<4xf32>, %n: i32, %d: f64) -> vector<4xbf16> attributes {target_cpu = "haswell"} {
  %two = llvm.mlir.constant(dense<2.0> : vector<4xf32>) : vector<4xf32>
  %0 = llvm.intr.pow(%x, %two) : (vector<4xf32>, vector<4xf32>) -> vector<4xf32>
  %1 = llvm.intr.powi(%0, %n) : (vector<4xf32>, i32) -> vector<4xf32>
  %2 = llvm.fptrunc %1 : vector<4xf32> to vector<4xbf16>
  llvm.return %2 : vector<4xbf16>
}

//--- math.mlir
func.func @f(%x: f32) -> f32 {
  %r = math.powf %x, %x : f32
  return %r : f32
}

//--- spirv.mlir
module attributes {
  gpu.container_module,
  spirv.target_env = #spirv.target_env<#spirv.vce<v1.0, [Shader], [SPV_KHR_storage_buffer_storage_class]>, #spirv.resource_limits<>>
} {
  gpu.module @m {
    gpu.func @k(%m: memref<8xf32, #spirv.storage_class<StorageBuffer>>) kernel
        attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [8, 1, 1]>} {
      %i = gpu.thread_id x
      %x = memref.load %m[%i] : memref<8xf32, #spirv.storage_class<StorageBuffer>>
      %r = math.powf %x, %x : f32
      memref.store %r, %m[%i] : memref<8xf32, #spirv.storage_class<StorageBuffer>>
      gpu.return
    }
  }
}

//--- sparse.mlir
#sparse = #sparse_tensor.encoding<{map = (d0) -> (d0 : compressed)}>
#each = affine_map<(i) -> (i)>
func.func @f(%x: tensor<32xf32, #sparse>, %d: tensor<32xf32>, %o: tensor<32xbf16>) -> tensor<32xbf16> {
  %r = linalg.generic {indexing_maps = [#each, #each, #each], iterator_types = ["parallel"]}
      ins(%x, %d : tensor<32xf32, #sparse>, tensor<32xf32>) outs(%o : tensor<32xbf16>) {
  ^bb0(%a: f32, %b: f32, %c: bf16):
    %e = math.exp %b : f32
    %p = arith.mulf %a, %e : f32
    %t = arith.truncf %p : f32 to bf16
    linalg.yield %t : bf16
  } -> tensor<32xbf16>
  return %r : tensor<32xbf16>
}

//--- shapes.mlir
func.func @f(%x: tensor<4xf32>, %y: tensor<?xf32>, %n: tensor<?xi32>, %k: tensor<4xi32>) -> (tensor<4xf32>, tensor<?xf32>) {
  %0 = math.fpowi %x, %n : tensor<4xf32>, tensor<?xi32>
  %1 = math.fpowi %y, %k : tensor<?xf32>, tensor<4xi32>
  return %0, %1 : tensor<4xf32>, tensor<?xf32>
}
