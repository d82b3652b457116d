// A scale of 2^-127 is followed through calls, loops, branches and buffers, and so survives a flushing thread.
// REQUIRES: x86_64
// RUN: truepow-opt --truepow=report %s 2>%t | %lower | %execute | FileCheck %s
// RUN: FileCheck %s --check-prefix=REPORT --implicit-check-not="rewrote arith.mulf" < %t

func.func @main() {
  // FTZ and DAZ.
  llvm.inline_asm has_side_effects "pushq $$0x9fc0; ldmxcsr (%rsp); addq $$8, %rsp", "~{memory}" : () -> ()
  %zero = arith.constant 0 : i8
  %code = llvm.inline_asm has_side_effects "", "=r,0" %zero : (i8) -> i8
  %x = arith.constant 0x7F000000 : f32
  %true = llvm.inline_asm has_side_effects "xorl $0, $0; incl $0", "=r" : () -> i32
  %two = arith.addi %true, %true : i32
  %turns = arith.index_cast %two : i32 to index
  %holds = arith.trunci %true : i32 to i1

  // CHECK-COUNT-8: {{^1$}}
  %returned = call @decode(%code) : (i8) -> f32
  // REPORT: [[@LINE+1]]:8: remark: truepow rewrote arith.mulf
  %a = arith.mulf %x, %returned : f32
  vector.print %a : f32
  call @passed(%x, %returned) : (f32, f32) -> ()
  call @chosen(%x, %code, %holds) : (f32, i8, i1) -> ()
  call @carried(%x, %code, %turns) : (f32, i8, index) -> ()
  call @awaited(%x, %code) : (f32, i8) -> ()
  call @branched(%x, %code, %holds) : (f32, i8, i1) -> ()
  call @stored(%x, %code) : (f32, i8) -> ()
  %n = call @exponent(%code) : (i8) -> f32
  %built = math.exp2 %n : f32
  // REPORT: [[@LINE+1]]:8: remark: truepow rewrote arith.mulf
  %b = arith.mulf %x, %built : f32
  vector.print %b : f32
  return
}

func.func private @decode(%code: i8) -> f32 {
  %narrow = arith.bitcast %code : i8 to f8E8M0FNU
  %scale = arith.extf %narrow : f8E8M0FNU to f32
  return %scale : f32
}

func.func private @exponent(%code: i8) -> f32 {
  %bias = arith.constant 127.0 : f32
  %field = arith.uitofp %code : i8 to f32
  %n = arith.subf %field, %bias : f32
  return %n : f32
}

func.func private @passed(%x: f32, %scale: f32) {
  // REPORT: [[@LINE+1]]:8: remark: truepow rewrote arith.mulf
  %r = arith.mulf %x, %scale : f32
  vector.print %r : f32
  return
}

func.func @chosen(%x: f32, %code: i8, %holds: i1) {
  %scale = scf.if %holds -> f32 {
    %decoded = func.call @decode(%code) : (i8) -> f32
    scf.yield %decoded : f32
  } else {
    %one = arith.constant 1.0 : f32
    scf.yield %one : f32
  }
  // REPORT: [[@LINE+1]]:8: remark: truepow rewrote arith.mulf
  %r = arith.mulf %x, %scale : f32
  vector.print %r : f32
  return
}

// Each turn loads the next one's scale.
func.func @carried(%x: f32, %code: i8, %turns: index) {
  %first = arith.constant 0 : index
  %step = arith.constant 1 : index
  %none = arith.constant 0.0 : f32
  %last:2 = scf.for %i = %first to %turns step %step iter_args(%sum = %none, %scale = %none) -> (f32, f32) {
    // REPORT: [[@LINE+1]]:13: remark: truepow rewrote arith.mulf
    %term = arith.mulf %x, %scale : f32
    %more = arith.addf %sum, %term : f32
    %narrow = arith.bitcast %code : i8 to f8E8M0FNU
    %next = arith.extf %narrow : f8E8M0FNU to f32
    scf.yield %more, %next : f32, f32
  }
  vector.print %last#0 : f32
  return
}

func.func @awaited(%x: f32, %code: i8) {
  %one = arith.constant 1.0 : f32
  %true = arith.constant true
  %false = arith.constant false
  %scale = scf.while (%again = %true, %before = %one) : (i1, f32) -> f32 {
    scf.condition(%again) %before : f32
  } do {
  ^bb0(%after: f32):
    %decoded = func.call @decode(%code) : (i8) -> f32
    scf.yield %false, %decoded : i1, f32
  }
  // REPORT: [[@LINE+1]]:8: remark: truepow rewrote arith.mulf
  %r = arith.mulf %x, %scale : f32
  vector.print %r : f32
  return
}

func.func @branched(%x: f32, %code: i8, %holds: i1) {
  %decoded = call @decode(%code) : (i8) -> f32
  %one = arith.constant 1.0 : f32
  cf.cond_br %holds, ^join(%x, %decoded : f32, f32), ^join(%x, %one : f32, f32)
^join(%y: f32, %scale: f32):
  // REPORT: [[@LINE+1]]:8: remark: truepow rewrote arith.mulf
  %r = arith.mulf %scale, %y : f32
  vector.print %r : f32
  return
}

func.func @stored(%x: f32, %code: i8) {
  %first = arith.constant 0 : index
  %decoded = call @decode(%code) : (i8) -> f32
  %one = memref.alloca() : memref<f32>
  %all = memref.alloc() : memref<2x2xf32>
  %products = memref.alloca() : memref<4xf32>
  memref.store %decoded, %one[] : memref<f32>
  linalg.broadcast ins(%one : memref<f32>) outs(%all : memref<2x2xf32>) dimensions = [0, 1]
  %row = memref.collapse_shape %all [[0, 1]] : memref<2x2xf32> into memref<4xf32>
  linalg.map ins(%row : memref<4xf32>) outs(%products : memref<4xf32>) (%scale: f32, %old: f32) {
    // REPORT: [[@LINE+1]]:10: remark: truepow rewrote arith.mulf
    %r = arith.mulf %x, %scale : f32
    linalg.yield %r : f32
  }
  memref.dealloc %all : memref<2x2xf32>
  %r = memref.load %products[%first] : memref<4xf32>
  vector.print %r : f32
  return
}

// None of the rest is sure to be a scale.
func.func @public(%x: f32, %scale: f32) -> f32 {
  %r = arith.mulf %x, %scale : f32
  return %r : f32
}

func.func private @also_named(%x: f32, %scale: f32) -> f32 {
  %r = arith.mulf %x, %scale : f32
  return %r : f32
}

func.func private @overwrite(%buffer: memref<f32>) {
  %three = arith.constant 3.0 : f32
  memref.store %three, %buffer[] : memref<f32>
  return
}

func.func @unsure(%x: f32, %code: i8, %turns: index, %given: memref<f32>) -> (f32, (f32, f32) -> f32) {
  %decoded = call @decode(%code) : (i8) -> f32
  %0 = call @public(%x, %decoded) : (f32, f32) -> f32
  %1 = call @also_named(%0, %decoded) : (f32, f32) -> f32
  %pointer = constant @also_named : (f32, f32) -> f32
  %shared = memref.alloca() : memref<f32>
  memref.store %decoded, %shared[] : memref<f32>
  call @overwrite(%shared) : (memref<f32>) -> ()
  %loaded = memref.load %shared[] : memref<f32>
  %2 = arith.mulf %1, %loaded : f32
  %old = memref.load %given[] : memref<f32>
  memref.store %decoded, %given[] : memref<f32>
  %3 = arith.mulf %2, %old : f32
  %step = arith.constant 1 : index
  %sum = scf.for %i = %step to %turns step %step iter_args(%growing = %decoded) -> f32 {
    %next = arith.addf %growing, %decoded : f32
    scf.yield %next : f32
  }
  %4 = arith.mulf %3, %sum : f32
  return %4, %pointer : f32, (f32, f32) -> f32
}
