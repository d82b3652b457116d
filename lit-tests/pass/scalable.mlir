// RUN: truepow-opt --truepow %s -o %t
// RUN: FileCheck %s --implicit-check-not=math.powf --implicit-check-not=math.exp2 < %t
// RUN: %lower %t | mlir-translate --mlir-to-llvmir | llc -mtriple=aarch64 -mattr=+sve | FileCheck %s --check-prefix=SVE

// CHECK: llvm.call @__truepow_pow_edge_vnx4xf32
// SVE: fmla z
func.func @f(%x: vector<[4]xf32>, %rows: vector<2x[2]xf64>) -> (vector<[4]xf32>, vector<2x[2]xf64>) {
  %0 = math.powf %x, %x : vector<[4]xf32>
  %1 = math.exp2 %rows : vector<2x[2]xf64>
  return %0, %1 : vector<[4]xf32>, vector<2x[2]xf64>
}
