namespace detail {

template <class To, class From> TRUEPOW_INLINE To bit_cast(From from) {
  To to;
  memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

TRUEPOW_INLINE u32 bits(f32 x) { return __float_as_uint(x); }
TRUEPOW_INLINE u64 bits(f64 x) { return __double_as_longlong(x); }
TRUEPOW_INLINE f32 as_f32(u32 bits) { return __uint_as_float(bits); }
TRUEPOW_INLINE f64 as_f64(u64 bits) { return __longlong_as_double(bits); }

TRUEPOW_INLINE f32 magnitude(f32 x) { return fabsf(x); }
TRUEPOW_INLINE f64 magnitude(f64 x) { return fabs(x); }
TRUEPOW_INLINE f32 quotient(f32 a, f32 b) { return __fdiv_rn(a, b); }
TRUEPOW_INLINE f64 quotient(f64 a, f64 b) { return __ddiv_rn(a, b); }
TRUEPOW_INLINE f32 root(f32 x) { return __fsqrt_rn(x); }
TRUEPOW_INLINE f64 root(f64 x) { return __dsqrt_rn(x); }
TRUEPOW_INLINE f32 fused(f32 a, f32 b, f32 c) { return __fmaf_rn(a, b, c); }
TRUEPOW_INLINE f64 fused(f64 a, f64 b, f64 c) { return __fma_rn(a, b, c); }

TRUEPOW_INLINE f32 f16_to_f32(u16 x) { f32 r; asm("cvt.f32.f16 %0, %1;" : "=f"(r) : "h"(x)); return r; }
TRUEPOW_INLINE u16 f32_to_f16(f32 x) { u16 r; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(r) : "f"(x)); return r; }

// With this added, ptxas keeps a constant in a register, and does not make it anew.
TRUEPOW_INLINE u32 hidden_zero() { return (gridDim.x - blockIdx.x) >> 31; }
