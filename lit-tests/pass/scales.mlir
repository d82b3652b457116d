// Whole numbers and scales are known through the ops that front ends put between steps.
// RUN: truepow-opt --truepow=report %s 2>%t | FileCheck %s
// RUN: FileCheck %s --check-prefix=REPORT --implicit-check-not=remark: < %t

// CHECK-LABEL: @across_ops
// CHECK-NOT: {{math.log2|math.floor|math.exp2|linalg.div}}
// CHECK: return
func.func @across_ops(%x: tensor<4x8xbf16>, %amax: tensor<4xbf16>) -> tensor<4x8xbf16> {
  %one = arith.constant dense<1.0> : tensor<4xbf16>
  // REPORT: [[@LINE+2]]:10: remark: truepow rewrote math.log2 on bf16: logarithm
  // REPORT: [[@LINE+1]]:10: remark: truepow rewrote math.log2 on bf16: its floor, from bits
  %log = math.log2 %amax : tensor<4xbf16>
  // REPORT: [[@LINE+1]]:12: remark: truepow rewrote math.floor on bf16: a copy
  %whole = linalg.floor ins(%log : tensor<4xbf16>) outs(%amax : tensor<4xbf16>) -> tensor<4xbf16>
  %sum = linalg.add ins(%whole, %one : tensor<4xbf16>, tensor<4xbf16>) outs(%amax : tensor<4xbf16>) -> tensor<4xbf16>
  // REPORT: [[@LINE+1]]:12: remark: truepow rewrote math.exp2 on bf16: bits
  %scale = math.exp2 %sum : tensor<4xbf16>
  %scales = linalg.broadcast ins(%scale : tensor<4xbf16>) outs(%x : tensor<4x8xbf16>) dimensions = [1]
  // REPORT: [[@LINE+1]]:8: remark: truepow rewrote arith.divf on bf16: scale
  %r = linalg.div ins(%x, %scales : tensor<4x8xbf16>, tensor<4x8xbf16>) outs(%x : tensor<4x8xbf16>) -> tensor<4x8xbf16>
  return %r : tensor<4x8xbf16>
}

// JAX decodes a scale by hand.
// CHECK-LABEL: @by_hand
// CHECK-NOT: arith.divf
// CHECK: return
func.func @by_hand(%x: f32, %code: i8, %is_least: i1) -> f64 {
  %places = arith.constant 23 : i32
  %least = arith.constant 0x00400000 : f32
  %field = arith.extui %code : i8 to i32
  %bits = arith.shli %field, %places : i32
  %normal = arith.bitcast %bits : i32 to f32
  %scale = arith.select %is_least, %least, %normal : f32
  // REPORT: [[@LINE+1]]:8: remark: truepow rewrote arith.divf on f32: scale
  %q = arith.divf %x, %scale : f32
  // REPORT: [[@LINE+1]]:8: remark: truepow rewrote arith.extf on f64: conversion
  %r = arith.extf %scale : f32 to f64
  return %r : f64
}

// CHECK-LABEL: @no_scales
// CHECK-COUNT-3: arith.mulf
// CHECK: linalg.matmul
func.func @no_scales(%x: f32, %n: i32, %a: tensor<4x4xf32>, %codes: tensor<4x4xf8E8M0FNU>) -> (f32, tensor<4x4xf32>) {
  %half = arith.constant 0.5 : f32
  %three = arith.constant 3.0 : f32
  %places = arith.constant 23 : i32
  %whole = math.floor %x : f32
  %fraction = arith.addf %whole, %half : f32
  // REPORT: [[@LINE+1]]:12: remark: truepow rewrote math.exp2 on f32: exp2
  %power = math.exp2 %fraction : f32
  // REPORT: [[@LINE+1]]:12: remark: truepow rewrote math.exp2 on f32: folded
  %eight = math.exp2 %three : f32
  // This may be negative.
  %bits = arith.shli %n, %places : i32
  %signed = arith.bitcast %bits : i32 to f32
  %0 = arith.mulf %x, %power : f32
  %1 = arith.mulf %0, %eight : f32
  %2 = arith.mulf %1, %signed : f32
  // REPORT: [[@LINE+1]]:13: remark: truepow rewrote arith.extf on f32
  %scales = arith.extf %codes : tensor<4x4xf8E8M0FNU> to tensor<4x4xf32>
  %3 = linalg.matmul ins(%a, %scales : tensor<4x4xf32>, tensor<4x4xf32>) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %2, %3 : f32, tensor<4x4xf32>
}

// The nearest log2 may be whole, and then its floor is that.
// CHECK-LABEL: @nearest
// CHECK: math.floor
func.func @nearest(%x: f32) -> f32 attributes {truepow.accuracy = "correct"} {
  // REPORT: [[@LINE+1]]:10: remark: truepow rewrote math.log2 on f32: two f64 words
  %log = math.log2 %x : f32
  %r = math.floor %log : f32
  return %r : f32
}
