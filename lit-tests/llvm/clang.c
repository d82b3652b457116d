// Clang loads the plugin, at any level of optimisation.
// DEFINE: %{clang} = clang -fpass-plugin=%plugin %s
// RUN: %{clang} -O0 -o %t -lm && %t | FileCheck %s
// RUN: %{clang} -O2 -o %t -lm && %t | FileCheck %s
// RUN: %{clang} -O2 -g -march=native -ffp-contract=fast -o %t -lm && %t | FileCheck %s
// RUN: %{clang} -O2 -flto=thin -emit-llvm -S -o - | FileCheck %s --check-prefix=GONE
// RUN: %{clang} -O2 --target=x86_64 -mfma -mavx2 -emit-llvm -S -o - | FileCheck %s --check-prefix=VECTORS
// RUN: %{clang} -O2 -mllvm -truepow-options="accuracy=correct report" -Rremark-backend-plugin -c -o %t 2>&1 | FileCheck %s --check-prefix=REPORT

// CHECK: 0x1p-127 27 0x1p-149 3
// GONE-NOT: {{call .*@(powf|exp2f|llvm.pow|truepow.deferred)}}
// VECTORS-LABEL: define {{.*}}@powers(
// VECTORS: @llvm.fma.v8f32
// REPORT: truepow rewrote powf on f32: {{.*}}(correct
float exp2f(float), powf(float, float), ldexpf(float, int);
double log2(double);
int printf(const char *, ...);

void powers(float *restrict x, const float *y, int count) {
  for (int i = 0; i < count; i++)
    x[i] = powf(x[i], y[i]);
}

int main(int one, char **words) {
  float x = 3, y = 2 + one;
  powers(&x, &y, one);
  printf("%a %g %a %g\n", exp2f(-127.0f * one), x, ldexpf(one, -149), log2(8.0 * one));
}
