// What the exported header takes from CUDA, for a host compiler. The test sets `model`.
#include <math.h>
#include <string.h>

#define __device__
#define __host__
#define __forceinline__ inline
#define __noinline__

struct __half { unsigned short bits; };
struct __nv_bfloat16 { unsigned short bits; };

// The names that cases have for types.
typedef __half f16;
typedef __nv_bfloat16 bf16;
typedef float f32;
typedef double f64;
typedef unsigned char f8E8M0FNU;
typedef int i32;
typedef long i64;
typedef unsigned long long u64;

template <class T> u64 to_bits(T value) {
  u64 bits = 0;
  memcpy(&bits, &value, sizeof value);
  return bits;
}

template <class T> T from_bits(u64 bits) {
  T value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

// A grid of one block.
static const struct { unsigned x; } gridDim = {1}, blockIdx = {0};

static struct { int field : 8; } packed = {-3};
struct five { constexpr operator int() const { return 5; } };

u64 (*model)(const char*, u64, u64, u64);
static u64 run(const char* text, u64 a, u64 b = 0, u64 c = 0) { return model(text, a, b, c); }

#define __float_as_uint to_bits
#define __double_as_longlong to_bits
#define __uint_as_float from_bits<float>
#define __longlong_as_double from_bits<double>
#define __fadd_rn(a, b) ((a) + (b))
#define __fsub_rn(a, b) ((a) - (b))
#define __fmul_rn(a, b) ((a) * (b))
#define __fdiv_rn(a, b) ((a) / (b))
#define __fsqrt_rn sqrtf
#define __fmaf_rn fmaf
#define __dadd_rn __fadd_rn
#define __dsub_rn __fsub_rn
#define __dmul_rn __fmul_rn
#define __ddiv_rn __fdiv_rn
#define __dsqrt_rn sqrt
#define __fma_rn fma
