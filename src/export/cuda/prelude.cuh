//
// truepow::exp2, exp, exp10, pow, powi, ldexp, ipow and the e8m0_ helpers, for device code under nvcc
// and NVRTC, from C++11 and sm_75 on. They keep subnormals, also under --use_fast_math.
// truepow::fast, truepow::faithful and truepow::correct hold the same functions at each tier.
// Call them by their qualified names: after `using namespace truepow`, CUDA's own would be chosen.
#ifndef TRUEPOW_CUH
#define TRUEPOW_CUH

struct __half;
struct __nv_bfloat16;

// Everything has internal linkage, so translation units with different exports can be linked.
#define TRUEPOW_INLINE static __device__ __forceinline__
// Templates, so that the compiler spends no time on those that are not called.
#define TRUEPOW_LAZY template <class = void> TRUEPOW_INLINE
#define TRUEPOW_RARE template <class = void> static __device__ __noinline__

// nvcc cannot be asked whether a value is a constant. But a literal is a temporary, so temporaries are
// compared with the constants that have short forms, which folds away. Variables are never compared.
#define TRUEPOW_POWER(name, X, Y, hinted)                                                                  \
  TRUEPOW_LAZY X name(X&& x, Y&& y) { return hinted(x, y, true, true); }                                   \
  template <class B, detail::same<B, Y> = 0>                                                               \
  TRUEPOW_INLINE X name(X&& x, B y) { return hinted(x, y, true, false); }                                  \
  template <class A, detail::same<A, X> = 0>                                                               \
  TRUEPOW_INLINE X name(A x, Y&& y) { return hinted(x, y, false, true); }                                  \
  template <class A, class B, detail::same<A, X> = 0, detail::same<B, Y> = 0>                              \
  TRUEPOW_INLINE X name(A x, B y) { return hinted(x, y, false, false); }

namespace truepow {
namespace detail {

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef float f32;
typedef double f64;

template <class A, class B> struct if_same {};
template <class A> struct if_same<A, A> { typedef int type; };
template <class A, class B> using same = typename if_same<A, B>::type;

// Aligned, so that a row is loaded whole.
template <class Word, int columns> struct alignas(sizeof(Word) * columns) row { Word word[columns]; };

TRUEPOW_INLINE u32 bits(f32 x) { return __float_as_uint(x); }
TRUEPOW_INLINE u64 bits(f64 x) { return __double_as_longlong(x); }
TRUEPOW_INLINE f32 as_f32(u32 bits) { return __uint_as_float(bits); }
TRUEPOW_INLINE f64 as_f64(u64 bits) { return __longlong_as_double(bits); }

template <class To, class From> TRUEPOW_INLINE To bit_cast(From from) {
  To to;
  memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}
