// Clang links libdevice before any pass runs, and hides constants behind wrappers.
// DEFINE: %{clang} = clang -xcuda %s -O2 -S -o - --cuda-device-only --cuda-gpu-arch=sm_90 -nogpuinc -nogpulib \
// DEFINE:   --cuda-feature=+ptx80 -fgpu-flush-denormals-to-zero
// DEFINE: %{link} = -Xclang -mlink-builtin-bitcode -Xclang
// RUN: %{clang} %{link} %libdevice -fpass-plugin=%plugin | FileCheck %s

// With no plugin, the exported library serves, alone or merged into libdevice.
// RUN: truepow export --format bitcode --ops pow -o %t.bc
// RUN: %{clang} %{link} %t.bc %{link} %libdevice | FileCheck %s
// RUN: truepow export --format libdevice --libdevice %libdevice -o %t.merged.bc
// RUN: %{clang} %{link} %t.merged.bc | FileCheck %s
// RUN: not truepow export --format libdevice --libdevice %s -o %t.none 2>&1 | grep "cannot be read"
// RUN: not ls %t.none

#define DEVICE extern "C" __attribute__((device))
DEVICE float __nv_powf(float, float), __nv_sinf(float);
static __attribute__((device)) float power(float x, float y) { return __nv_powf(x, y); }

// CHECK-LABEL: ) square(
// CHECK: mul.rn.f32 {{.*}} // truepow
// CHECK-NOT: fma
// CHECK: ret;
DEVICE float square(float x) { return power(x, 2); }

// CHECK-LABEL: ) frequency(
// CHECK-NOT: {{log2_table|f64}}
// CHECK: exp2_table
// CHECK: ret;
DEVICE float frequency(float y) { return power(500000, y); }

// CHECK-LABEL: ) rest(
// CHECK-NOT: call
// CHECK: ret;
DEVICE float rest(float x) { return __nv_sinf(x); }
