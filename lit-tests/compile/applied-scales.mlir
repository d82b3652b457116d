// In flushing code, a scale that eight elements share costs each of them one product, which does not flush.
// RUN: truepow compile %s | FileCheck %s --implicit-check-not=mul. --implicit-check-not=div. --implicit-check-not=rcp. --implicit-check-not=bra

// CHECK-LABEL: times(
// CHECK-COUNT-8: mul.rn.f32
func.func @times(%x: vector<8xf32>, %n: f32) -> vector<8xf32> attributes {passthrough = [["denormal-fp-math-f32", "preserve-sign"]]} {
  %whole = math.floor %n : f32
  %scale = math.exp2 %whole : f32
  %scales = vector.broadcast %scale : f32 to vector<8xf32>
  %r = arith.mulf %scales, %x : vector<8xf32>
  return %r : vector<8xf32>
}

// CHECK-LABEL: over(
// CHECK: xor.b32
// CHECK-NOT: xor.b32
// CHECK-COUNT-8: mul.rn.f32
func.func @over(%x: vector<8xf32>, %n: f32) -> vector<8xf32> attributes {passthrough = [["denormal-fp-math-f32", "preserve-sign"]]} {
  %lowest = arith.constant -127.0 : f32
  %whole = math.floor %n : f32
  %clamped = arith.maximumf %whole, %lowest : f32
  %scale = math.exp2 %clamped : f32
  %scales = vector.broadcast %scale : f32 to vector<8xf32>
  %r = arith.divf %x, %scales : vector<8xf32>
  return %r : vector<8xf32>
}
