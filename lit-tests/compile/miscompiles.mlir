// RUN: truepow compile %s --arch sm_80 2>/dev/null | FileCheck %s
// RUN: truepow compile %s --arch sm_80 --emit cubin -o %t

// Three i3 are passed as three bytes, for which LLVM makes room.
// CHECK: .b8 __truepow_pow_special_v3xf32_param_{{.}}[4]
func.func @odd_vector(%x: vector<3xf8E5M2FNUZ>, %bytes: vector<3xi8>) -> vector<3xf8E5M2FNUZ> {
  %n = arith.trunci %bytes : vector<3xi8> to vector<3xi3>
  %r = math.fpowi %x, %n : vector<3xf8E5M2FNUZ>, vector<3xi3>
  return %r : vector<3xf8E5M2FNUZ>
}

// No scratch register hides a global.
// CHECK-LABEL: store_code(
// CHECK: st.global.b8 [low], %low
llvm.mlir.global @low(0 : i8) {addr_space = 1 : i32} : i8
func.func @store_code(%x: f32) {
  %at = llvm.mlir.addressof @low : !llvm.ptr<1>
  %scale = arith.truncf %x : f32 to f8E8M0FNU
  %code = arith.bitcast %scale : f8E8M0FNU to i8
  llvm.store %code, %at : i8, !llvm.ptr<1>
  return
}

// CHECK-LABEL: __param0(
func.func @param0() { return }

// Neither type is f32, so nothing may flush.
// CHECK-LABEL: through_f32(
// CHECK-NOT: cvt{{.*}}ftz
// CHECK: ret
llvm.func @through_f32(%x: f64, %b: bf16, %p: !llvm.ptr) -> bf16 attributes {passthrough = [["denormal-fp-math-f32", "preserve-sign,preserve-sign"]]} {
  %r = arith.truncf %x : f64 to bf16
  %wide = arith.extf %b : bf16 to f64
  llvm.store %wide, %p : f64, !llvm.ptr
  llvm.return %r : bf16
}

// CHECK-LABEL: narrow_arithmetic(
func.func @narrow_arithmetic(%n: i32, %v: vector<4xf8E5M2>) -> (i32, f8E5M2) {
  %0 = arith.sitofp %n : i32 to f8E4M3FN
  %1 = math.exp2 %0 : f8E4M3FN
  %2 = arith.negf %1 : f8E4M3FN
  %3 = arith.fptosi %2 : f8E4M3FN to i32
  %4 = vector.reduction <maximumf>, %v : vector<4xf8E5M2> into f8E5M2
  return %3, %4 : i32, f8E5M2
}
