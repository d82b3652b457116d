// RUN: truepow-opt --truepow="report ops=all" %s -o /dev/null 2>&1 | FileCheck %s --check-prefixes=CHECK,DEFAULT
// RUN: truepow-opt --truepow="accuracy=faithful report=true" %s -o /dev/null 2>&1 | FileCheck %s --check-prefixes=CHECK,NAMED
// RUN: truepow-opt --pass-pipeline="builtin.module(truepow{ops=exp,pow})" %s | FileCheck %s --check-prefix=OPS
// RUN: truepow-opt --truepow="ops=pow strict" --dump-pass-pipeline %s -o /dev/null 2>&1 | FileCheck %s --check-prefix=DUMP
// RUN: truepow-opt --help | FileCheck %s --check-prefix=HELP
// DUMP: truepow{{.*}} ops=pow {{.*}}strict=true
// HELP: --truepow
// HELP-NEXT: --accuracy

// RUN: not truepow-opt --truepow=speed=1 %s 2>&1 | FileCheck %s --check-prefix=OPTION
// RUN: not truepow-opt --truepow=accuracy=best %s 2>&1 | FileCheck %s --check-prefix=VALUE
// RUN: not truepow-opt --truepow=denormals=f33:ieee %s 2>&1 | FileCheck %s --check-prefix=TYPE
// RUN: not truepow-opt --truepow=denormals=f32:ftz %s 2>&1 | FileCheck %s --check-prefix=MODE
// OPTION: unknown option 'speed'; the valid ones are accuracy, denormals, ops,
// VALUE: unknown accuracy 'best'; the valid ones are fast, faithful, correct
// TYPE: unknown type 'f33'; the valid ones are f64, f32, bf16, f16,
// MODE: unknown denormal mode 'ftz'; the valid ones are ieee, preserve-sign, positive-zero

// OPS-LABEL: @tiers
// OPS-NOT: math.exp %
// OPS-COUNT-2: math.exp2
func.func @tiers(%x: f32) -> f32 {
  // DEFAULT: remark: truepow rewrote math.exp on f32: {{.*}}(fast,
  // NAMED: remark: truepow rewrote math.exp on f32: {{.*}}(faithful,
  %0 = math.exp %x : f32
  // CHECK: remark: {{.*}}(faithful,
  %1 = math.exp2 %0 : f32
  // DEFAULT: remark: {{.*}}(fast,
  // NAMED: remark: {{.*}}(faithful,
  %2 = math.exp2 %1 fastmath<afn> : f32
  return %2 : f32
}

module attributes {truepow.accuracy = "correct"} {
  func.func @innermost_wins(%x: f32) -> f32 {
    // CHECK: remark: {{.*}}(correct,
    %0 = math.exp %x : f32
    // CHECK: remark: {{.*}}(fast,
    %1 = math.exp2 %0 {truepow.accuracy = "fast"} : f32
    // CHECK: remark: {{.*}} on f64: {{.*}} so it is faithful, with the same bits on every target
    %wide = arith.extf %1 : f32 to f64
    %2 = math.exp %wide : f64
    return %1 : f32
  }

  // OPS-LABEL: @skipped
  // OPS-NEXT: math.powf
  // OPS-NOT: math.powf
  func.func @skipped(%x: f32) -> f32 attributes {truepow.skip} {
    %0 = math.powf %x, %x : f32
    // CHECK: [[@LINE+1]]:10: remark
    %1 = math.powf %0, %x {truepow.skip = false} : f32
    return %1 : f32
  }
}
