//
// truepow's powers, logarithms, roots and E8M0 helpers, from C++11 on: for CUDA from sm_75 on, for HIP, and for
// the host under GCC and Clang. They keep subnormals, also under --use_fast_math.
// truepow::fast, truepow::faithful and truepow::correct hold the same functions at each tier.
// Call them by their qualified names: after `using namespace truepow`, the compiler's own would be chosen.
#ifndef TRUEPOW_CUH
#define TRUEPOW_CUH

struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;
struct __hip_bfloat16;
struct __hip_bfloat162;

// Everything has internal linkage, so translation units with different exports can be linked.
#if defined(__HIP__)
#define TRUEPOW_ANYWHERE static __attribute__((host, device))
#elif defined(__CUDACC__)
#define TRUEPOW_ANYWHERE static __host__ __device__
#else
#define TRUEPOW_ANYWHERE static
#endif
#ifdef __CUDA_ARCH__
#define TRUEPOW_INLINE TRUEPOW_ANYWHERE __forceinline__
#define TRUEPOW_RARE template <class = void> TRUEPOW_ANYWHERE __noinline__
#else
#define TRUEPOW_INLINE TRUEPOW_ANYWHERE inline
#define TRUEPOW_RARE template <class = void> TRUEPOW_ANYWHERE __attribute__((noinline))
#endif
// Templates, so that the compiler spends no time on those that are not called.
#define TRUEPOW_LAZY template <class = void> TRUEPOW_INLINE

// An exponent of any integer type goes to the overload for `int` or `long long`, and never through a float.
#define TRUEPOW_ANY_INTEGER(name, callee, has_long, renames)                                               \
  template <class X, class N, class... Known, class E = detail::exponent<X, N, has_long>,                  \
            detail::only_if<renames || !detail::is_same<N, E>::value> = 0>                                 \
  TRUEPOW_INLINE X name(X x, N n, Known... known) {                                                        \
    return (callee)(x, detail::saturate<E>(+n), known...);                                                 \
  }

// An operand from `constant` is compared with the values that have short forms, which folds away.
#define TRUEPOW_CONSTANTS(name)                                                                            \
  template <class X, class Y>                                                                              \
  TRUEPOW_INLINE auto name(detail::known<X> x, Y y) -> decltype((name)(x.value, y, detail::operand<0>())) { \
    return (name)(x.value, y, detail::operand<0>());                                                       \
  }                                                                                                        \
  template <class X, class Y>                                                                              \
  TRUEPOW_INLINE auto name(X x, detail::known<Y> y) -> decltype((name)(x, y.value, detail::operand<1>())) { \
    return (name)(x, y.value, detail::operand<1>());                                                       \
  }

// Each half of a pair in turn. A second operand is a pair too, or serves both halves.
#define TRUEPOW_PAIRS(name)                                                                                \
  template <class T, class... Y, detail::only_if<detail::is_pair<T>::value> = 0>                           \
  TRUEPOW_INLINE T name(T pair, Y... y) {                                                                  \
    pair.x = (name)(pair.x, detail::part(y, 0)...);                                                        \
    pair.y = (name)(pair.y, detail::part(y, 1)...);                                                        \
    return pair;                                                                                           \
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
#ifdef __HIP__
typedef __hip_bfloat16 bfloat16;
typedef __hip_bfloat162 bfloat162;
#else
typedef __nv_bfloat16 bfloat16;
typedef __nv_bfloat162 bfloat162;
#endif

template <bool, class T = int> struct enable {};
template <class T> struct enable<true, T> { typedef T type; };
template <bool holds> using only_if = typename enable<holds>::type;
template <class A, class B> struct is_same { static const bool value = false; };
template <class A> struct is_same<A, A> { static const bool value = true; };
template <class A, class B> using same = only_if<is_same<A, B>::value>;
template <bool, class A, class B> struct pick { typedef A type; };
template <class A, class B> struct pick<false, A, B> { typedef B type; };

template <class T> struct known { T value; };
template <int index> struct operand {};

template <class T> struct is_pair { static const bool value = is_same<T, __half2>::value || is_same<T, bfloat162>::value; };
template <class T, only_if<is_pair<T>::value> = 0>
TRUEPOW_INLINE auto part(T pair, int index) -> decltype(pair.x) { return index ? pair.y : pair.x; }
template <class T, only_if<!is_pair<T>::value> = 0> TRUEPOW_INLINE T part(T whole, int) { return whole; }

// The type that holds an exponent N beside a base X. Only integers have `%`, and small ones promote to int.
template <class X> struct is_wide { static const bool value = is_same<X, f32>::value || is_same<X, f64>::value; };
template <class X, class N, bool has_long, class Promoted = decltype(N() % 1),
          only_if<is_wide<X>::value || is_same<X, __half>::value || is_same<X, bfloat16>::value> = 0>
using exponent = typename pick<has_long && is_wide<X>::value && !is_same<Promoted, int>::value, i64, int>::type;

// Beyond the range of E, only the sign and the parity of an exponent matter.
template <class E, class N> TRUEPOW_INLINE E saturate(N n) {
  const E cut = E(n), even = E(u64(-1) >> (66 - 8 * sizeof(E)) << 1);
  const bool is_positive = n > N(0);
  return N(cut) == n && (cut > 0) == is_positive ? cut : (is_positive ? even : -even) | (cut & 1);
}

// Aligned, so that a row is loaded whole.
template <class Word, int columns> struct alignas(sizeof(Word) * columns) row { Word word[columns]; };

}  // namespace detail

// Says that an operand of `pow` or `powi` is a constant, so that it gets a short form. nvcc cannot be asked.
template <class T> TRUEPOW_INLINE detail::known<T> constant(T value) { return {value}; }
