//
// truepow's powers, logarithms, roots and E8M0 helpers, for device code under nvcc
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

// An exponent of any integer type goes to the overload for `int` or `long long`, and never through a float.
// A temporary stays one, and so does a variable, which may be a bit-field.
#define TRUEPOW_ANY_INTEGER(name, callee, has_long, renames)                                               \
  TRUEPOW_FORWARD(name, callee, has_long, renames, N&&, E&&)                                               \
  TRUEPOW_FORWARD(name, callee, has_long, renames, const N&, const E&)
#define TRUEPOW_FORWARD(name, callee, has_long, renames, Given, Passed)                                    \
  template <class X, class N, class E = detail::exponent<X, N, has_long>,                                  \
            detail::only_if<!detail::is_same<N, N&>::value &&                                              \
                            (renames || !detail::is_same<detail::plain<N>, E>::value)> = 0>                \
  TRUEPOW_INLINE detail::plain<X> name(X&& x, Given n) {                                                   \
    return (callee)(static_cast<X&&>(x), static_cast<Passed>(detail::saturate<E>(+n)));                    \
  }

// C's frexp, from its two parts.
#define TRUEPOW_FREXP                                                                                      \
  template <class X> TRUEPOW_INLINE auto frexp(X x, int* exponent) -> decltype((frexp_fraction)(x)) {      \
    *exponent = (frexp_exponent)(x);                                                                       \
    return (frexp_fraction)(x);                                                                            \
  }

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

template <bool, class T = int> struct enable {};
template <class T> struct enable<true, T> { typedef T type; };
template <bool holds> using only_if = typename enable<holds>::type;
template <class A, class B> struct is_same { static const bool value = false; };
template <class A> struct is_same<A, A> { static const bool value = true; };
template <class A, class B> using same = only_if<is_same<A, B>::value>;
template <bool, class A, class B> struct pick { typedef A type; };
template <class A, class B> struct pick<false, A, B> { typedef B type; };

template <class T> struct unqualified { typedef T type; };
template <class T> struct unqualified<T&> : unqualified<T> {};
template <class T> struct unqualified<const T> : unqualified<T> {};
template <class T> struct unqualified<volatile T> : unqualified<T> {};
template <class T> struct unqualified<const volatile T> : unqualified<T> {};
template <class T> using plain = typename unqualified<T>::type;

// The type that holds an exponent N beside a base X. Only integers have `%`, and small ones promote to int.
template <class X> struct is_wide { static const bool value = is_same<X, f32>::value || is_same<X, f64>::value; };
template <class X, class N, bool has_long, class Promoted = decltype(plain<N>() % 1),
          only_if<is_wide<plain<X>>::value || is_same<plain<X>, __half>::value || is_same<plain<X>, __nv_bfloat16>::value> = 0>
using exponent = typename pick<has_long && is_wide<plain<X>>::value && !is_same<Promoted, int>::value, i64, int>::type;

// Beyond the range of E, only the sign and the parity of an exponent matter.
template <class E, class N> TRUEPOW_INLINE E saturate(N n) {
  const E cut = E(n), even = E(u64(-1) >> (66 - 8 * sizeof(E)) << 1);
  const bool is_positive = n > N(0);
  return N(cut) == n && (cut > 0) == is_positive ? cut : (is_positive ? even : -even) | (cut & 1);
}

// Aligned, so that a row is loaded whole.
template <class Word, int columns> struct alignas(sizeof(Word) * columns) row { Word word[columns]; };

TRUEPOW_INLINE u32 bits(f32 x) { return __float_as_uint(x); }
TRUEPOW_INLINE u64 bits(f64 x) { return __double_as_longlong(x); }
TRUEPOW_INLINE f32 as_f32(u32 bits) { return __uint_as_float(bits); }
TRUEPOW_INLINE f64 as_f64(u64 bits) { return __longlong_as_double(bits); }

// With this added, ptxas keeps a constant in a register, and does not make it anew.
TRUEPOW_INLINE u32 hidden_zero() { return (gridDim.x - blockIdx.x) >> 31; }

template <class To, class From> TRUEPOW_INLINE To bit_cast(From from) {
  To to;
  memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}
