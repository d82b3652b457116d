// The sequences need their sums in order, and their infinities and NaNs, whatever the flags say.
#if defined(__clang__) && __FINITE_MATH_ONLY__ && !defined(__CUDACC__)
#error "truepow needs infinities, which no pragma gives back in Clang; add -fno-finite-math-only"
#elif defined(__clang__)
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
TRUEPOW_INLINE f32 fused(f32 a, f32 b, f32 c) { return __builtin_fmaf(a, b, c); }
TRUEPOW_INLINE f64 fused(f64 a, f64 b, f64 c) { return __builtin_fma(a, b, c); }
TRUEPOW_INLINE f64 folded(f64 a, f64 b, f64 c) { return fused(a, b, c); }
