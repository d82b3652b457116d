// Foreign ops, encodings, locations, dead code and foldable code all survive.
// RUN: truepow-opt --truepow --allow-unregistered-dialect --mlir-print-debuginfo --mlir-print-local-scope %s \
// RUN:   | FileCheck %s --implicit-check-not=llvm. --implicit-check-not=scf. --implicit-check-not=math.exp2

// CHECK: "foreign.func"
// CHECK: arith.addi {{.*}} loc("dead")
// CHECK: math.fma {{.*}} : tensor<64xf32, "blocked"> loc("power")
// CHECK: arith.select {{.*}} : tensor<64xi1, "blocked">, tensor<64xf32, "blocked"> loc("power")
// CHECK: math.sin {{.*}} loc("other")
// CHECK: "foreign.return"
"foreign.func"() ({
^bb0(%x: tensor<64xf32, "blocked">, %s: f32):
  %one = arith.constant 1 : i32
  %dead = arith.addi %one, %one : i32 loc("dead")
  %0 = math.exp2 %x fastmath<fast> : tensor<64xf32, "blocked"> loc("power")
  %1 = math.sin %0 : tensor<64xf32, "blocked"> loc("other")
  %2 = math.exp2 %s : f32
  "foreign.return"(%1, %2) : (tensor<64xf32, "blocked">, f32) -> ()
}) : () -> ()
