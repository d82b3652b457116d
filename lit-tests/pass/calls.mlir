// Calls to the C library, to ROCm's and to LLVM's own names are rewritten, and their declarations go.
// RUN: truepow-opt --truepow=strict %s -o %t
// RUN: FileCheck %s --implicit-check-not=ocml --implicit-check-not=@powf --implicit-check-not=@llvm. \
// RUN:   --implicit-check-not=@scalbln --implicit-check-not=powisf2 --implicit-check-not=_finite < %t
// RUN: %lower %t | %execute | FileCheck %s --check-prefix=VALUES --match-full-lines

func.func private @powf(f32, f32) -> f32
func.func private @scalblnf(f32, i64) -> f32
llvm.func @__ocml_pown_f32(f32, i32) -> f32
llvm.func @__ocml_exp2_f32(f32) -> f32
llvm.func @__powisf2(f32, i32) -> f32
llvm.func @__exp10f_finite(f32) -> f32
llvm.func @llvm.exp2.f32(f32) -> f32

func.func @libraries(%two: f32, %n: i32, %long: i64) -> f32 {
  %0 = call @powf(%two, %two) : (f32, f32) -> f32
  %1 = llvm.call @__ocml_exp2_f32(%0) : (f32) -> f32
  %2 = llvm.call @__ocml_pown_f32(%1, %n) : (f32, i32) -> f32
  %3 = llvm.call @__powisf2(%2, %n) : (f32, i32) -> f32
  %4 = call @scalblnf(%3, %long) : (f32, i64) -> f32
  %5 = llvm.call @llvm.exp2.f32(%4) : (f32) -> f32
  %6 = llvm.call @__exp10f_finite(%5) : (f32) -> f32
  return %6 : f32
}

// A program may have a function of its own under one of C's names.
func.func @exp2(%x: f64) -> f64 { return %x : f64 }
func.func private @pow(i32, i32) -> i32

// CHECK-LABEL: @own
// CHECK-NEXT: call @exp2
func.func @own(%x: f64) -> f64 {
  %0 = call @exp2(%x) : (f64) -> f64
  return %0 : f64
}

func.func @main() {
  %two = arith.constant 2.0 : f32
  %n = arith.constant 2 : i32
  %long = arith.constant -15 : i64
  // VALUES: 10000
  %r = call @libraries(%two, %n, %long) : (f32, i32, i64) -> f32
  vector.print %r : f32
  return
}
