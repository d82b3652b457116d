// RUN: truepow run %s --device cpu --entry code -- 16.000002,16,0 | FileCheck %s --check-prefix=CODE
// RUN: truepow run %s --device cpu --entry stored -- 0x3p-149,-8 | FileCheck %s --check-prefix=PARTS
// RUN: truepow run %s --device cpu --entry paired -- 0x3p-149,-8 | FileCheck %s --check-prefix=PARTS
// RUN: truepow-opt --truepow %s | not grep -E 'call.*(frexp|ilogb)|intr.frexp'

// CODE: 0x84
// CODE-NEXT: 0x83
// CODE-NEXT: 0x00
func.func @code(%x: f32) -> i8 {
  %lowest = arith.constant -127.0 : f32
  %log = math.log2 %x : f32
  %whole = math.ceil %log : f32
  %clamped = arith.maximumf %whole, %lowest : f32
  %biased = arith.subf %clamped, %lowest : f32
  %r = arith.fptoui %biased : f32 to i8
  return %r : i8
}

llvm.func @frexpf(f32, !llvm.ptr) -> f32
llvm.func @__nv_ilogbf(f32) -> i32

// The fraction, plus the exponent, plus ilogb.
// PARTS: -294.25
// PARTS-NEXT: 6.5
func.func private @total(%x: f32, %fraction: f32, %exponent: i32) -> f32 {
  %ilogb = llvm.call @__nv_ilogbf(%x) : (f32) -> i32
  %both = arith.addi %exponent, %ilogb : i32
  %whole = arith.sitofp %both : i32 to f32
  %r = arith.addf %fraction, %whole : f32
  return %r : f32
}

func.func @stored(%x: f32) -> f32 {
  %one = arith.constant 1 : i32
  %cell = llvm.alloca %one x i32 : (i32) -> !llvm.ptr
  %fraction = llvm.call @frexpf(%x, %cell) : (f32, !llvm.ptr) -> f32
  %exponent = llvm.load %cell : !llvm.ptr -> i32
  %r = func.call @total(%x, %fraction, %exponent) : (f32, f32, i32) -> f32
  return %r : f32
}

func.func @paired(%x: f32) -> f32 {
  %pair = llvm.intr.frexp(%x) : (f32) -> !llvm.struct<(f32, i32)>
  %fraction = llvm.extractvalue %pair[0] : !llvm.struct<(f32, i32)>
  %exponent = llvm.extractvalue %pair[1] : !llvm.struct<(f32, i32)>
  %r = func.call @total(%x, %fraction, %exponent) : (f32, f32, i32) -> f32
  return %r : f32
}
