// The sequences need their sums in order, and their infinities and NaNs. Only Clang has a pragma for the former.
// A CUDA file may call truepow on the device alone, so it is not refused.
#if !defined(__CUDACC__) && (__FINITE_MATH_ONLY__ || (!defined(__clang__) && (defined(__NO_SIGNED_ZEROS__) || defined(__RECIPROCAL_MATH__))))
#error "-ffast-math would make truepow wrong; add -fno-finite-math-only, and for GCC -fno-unsafe-math-optimizations"
#endif
#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wignored-pragmas"
#pragma float_control(precise, on, push)
#endif

namespace detail {

template <class To, class From> TRUEPOW_INLINE To bit_cast(From from) {
  To to;
  __builtin_memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

TRUEPOW_INLINE u32 bits(f32 x) { return bit_cast<u32>(x); }
TRUEPOW_INLINE u64 bits(f64 x) { return bit_cast<u64>(x); }
TRUEPOW_INLINE f32 as_f32(u32 bits) { return bit_cast<f32>(bits); }
TRUEPOW_INLINE f64 as_f64(u64 bits) { return bit_cast<f64>(bits); }

TRUEPOW_INLINE f32 magnitude(f32 x) { return __builtin_fabsf(x); }
TRUEPOW_INLINE f64 magnitude(f64 x) { return __builtin_fabs(x); }
template <class T> TRUEPOW_INLINE T quotient(T a, T b) { return a / b; }
TRUEPOW_INLINE f32 root(f32 x) { return __builtin_sqrtf(x); }
TRUEPOW_INLINE f64 root(f64 x) { return __builtin_sqrt(x); }
TRUEPOW_INLINE f64 folded(f64 a, f64 b, f64 c) { return __builtin_fma(a, b, c); }

// Where an x86 is not known to have the instruction, each fma would be a call. It nearly always has.
#if defined(__x86_64__) && !defined(__FMA__) && !defined(__HIP_DEVICE_COMPILE__)
#define TRUEPOW_TRY(instruction)                                                                           \
  if (__builtin_expect(__builtin_cpu_supports("fma") != 0, 1)) {                                           \
    asm volatile(instruction " {%2, %1, %0|%0, %1, %2}" : "+x"(a) : "x"(b), "x"(c));                       \
    return a;                                                                                              \
  }
#else
#define TRUEPOW_TRY(instruction)
#endif
TRUEPOW_INLINE f32 fused(f32 a, f32 b, f32 c) { TRUEPOW_TRY("vfmadd213ss") return __builtin_fmaf(a, b, c); }
TRUEPOW_INLINE f64 fused(f64 a, f64 b, f64 c) { TRUEPOW_TRY("vfmadd213sd") return __builtin_fma(a, b, c); }
#undef TRUEPOW_TRY
