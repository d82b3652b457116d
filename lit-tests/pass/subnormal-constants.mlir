// RUN: truepow-opt --truepow --verify-diagnostics %s | FileCheck %s

// CHECK-LABEL: @narrowed
// CHECK: arith.constant 1.401300e-45 : f32
// CHECK-COUNT-3: arith.truncf
func.func @narrowed() -> (f32, f32, f16, f32) {
  %least = arith.constant 0x36A0000000000000 : f64
  %0 = arith.truncf %least : f64 to f32
  %tiny = arith.constant 1.0e-40 : f64
  // expected-warning @+1 {{the constant 1e-40 loses bits as a subnormal in f32: it is narrowed to 9.99994610111476e-41 (0x000116c2)}}
  %1 = arith.truncf %tiny : f64 to f32
  %epsilon = arith.constant 1.0e-8 : f64
  // expected-warning @+1 {{the constant 1e-8 becomes zero in f16: it is narrowed to 0 (0x0000)}}
  %2 = arith.truncf %epsilon : f64 to f16
  // Ordinary rounding is no news.
  %tenth = arith.constant 0.1 : f64
  %3 = arith.truncf %tenth : f64 to f32
  return %0, %1, %2, %3 : f32, f32, f16, f32
}
