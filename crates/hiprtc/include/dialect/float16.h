// A 16-bit floating-point type and its pair. CUDA gives half and bfloat16 the same functions, so
// cuda_fp16.h and cuda_bf16.h each include this file, after they have defined:
//
//   __CUDA_FORMAT                   how to load, store and fuse the format
//   __CUDA_ONE, __CUDA_TWO          the type, and the pair of it
//   __CUDA_ONE_RAW, __CUDA_TWO_RAW  the structs that hold their bits
//   __CUDA_NAME(before, after)      a name with the format's in the middle, as in `__float2half_rn`
//
// This file has the types and conversions, and float16_math.h the arithmetic.

struct __CUDA_ONE {
  unsigned short __x;

  __CUDA_ONE() = default;
  __CUDA_BOTH constexpr __CUDA_ONE(const __CUDA_ONE_RAW& raw) : __x(raw.x) {}
  __CUDA_BOTH operator __CUDA_ONE_RAW() const { return {__x}; }
  __CUDA_BOTH operator __CUDA_ONE_RAW() const volatile { return {__x}; }
  __CUDA_BOTH __CUDA_ONE& operator=(const __CUDA_ONE_RAW& raw) { return __x = raw.x, *this; }
  __CUDA_BOTH volatile __CUDA_ONE& operator=(const __CUDA_ONE_RAW& raw) volatile { return __x = raw.x, *this; }
  __CUDA_BOTH volatile __CUDA_ONE& operator=(const volatile __CUDA_ONE_RAW& raw) volatile { return __x = raw.x, *this; }

  __CUDA_BOTH __CUDA_FORMAT::Working __working() const { return __CUDA_FORMAT::load(__x); }
  static __CUDA_BOTH __CUDA_ONE __nearest(__CUDA_FORMAT::Working value) {
    return __CUDA_ONE_RAW{__CUDA_FORMAT::store(value)};
  }
  template <class Number>
  static __CUDA_BOTH __CUDA_ONE __rounded(Number exact, __cuda_dialect::Round round = __cuda_dialect::Round::rn) {
    float sticky = __cuda_dialect::to_sticky_float(exact);
    __CUDA_ONE nearest = __nearest(sticky);
    return __cuda_dialect::redirect(nearest, __cuda_dialect::compare<float>(sticky, nearest.__working()), round);
  }

#ifndef __CUDA_NO_CONVERSIONS
#ifdef __CUDA_FROM_HALF
  explicit __CUDA_BOTH __CUDA_ONE(__half value) : __CUDA_ONE(__nearest(value.__working())) {}
#else
  // A template, so that it can name a type that may never be defined.
  template <class Other, std::enable_if_t<std::is_same<Other, __nv_bfloat16>::value, int> = 0>
  explicit __CUDA_BOTH __CUDA_ONE(Other value) : __CUDA_ONE(__nearest(value.__working())) {}
#endif
#define __CUDA_FROM(Number)                                              \
  __CUDA_BOTH __CUDA_ONE(Number value) : __CUDA_ONE(__rounded(value)) {} \
  __CUDA_BOTH __CUDA_ONE& operator=(Number value) { return *this = __rounded(value); }
#define __CUDA_TO(Integer)                                                                     \
  __CUDA_BOTH operator Integer() const {                                                       \
    return __cuda_dialect::to_integer<Integer, float>(__working(), __cuda_dialect::Round::rz); \
  }
#define __CUDA_FROM_AND_TO(Integer) \
  __CUDA_FROM(Integer)              \
  __CUDA_TO(Integer)
  __CUDA_FROM(float)
  __CUDA_FROM(double)
  __CUDA_FROM_AND_TO(short)
  __CUDA_FROM_AND_TO(unsigned short)
  __CUDA_FROM_AND_TO(int)
  __CUDA_FROM_AND_TO(unsigned)
  __CUDA_FROM_AND_TO(long)
  __CUDA_FROM_AND_TO(unsigned long)
  __CUDA_FROM_AND_TO(long long)
  __CUDA_FROM_AND_TO(unsigned long long)
  __CUDA_TO(char)
  __CUDA_TO(signed char)
  __CUDA_TO(unsigned char)
#undef __CUDA_FROM_AND_TO
#undef __CUDA_TO
#undef __CUDA_FROM
  __CUDA_BOTH operator float() const { return __working(); }
  __CUDA_BOTH constexpr operator bool() const { return (__x & 0x7fff) != 0; }
  // nvcc reaches `double` through `float`, where clang would find every conversion above as good.
  template <class Double, std::enable_if_t<std::is_same<Double, double>::value, int> = 0>
  __CUDA_BOTH operator Double() const {
    return __working();
  }
#endif
};

struct alignas(4) __CUDA_TWO {
  __CUDA_ONE x, y;

  __CUDA_TWO() = default;
  __CUDA_BOTH constexpr __CUDA_TWO(const __CUDA_ONE& low, const __CUDA_ONE& high) : x(low), y(high) {}
  __CUDA_BOTH __CUDA_TWO(const __CUDA_TWO_RAW& raw) : x(__CUDA_ONE_RAW{raw.x}), y(__CUDA_ONE_RAW{raw.y}) {}
  __CUDA_BOTH operator __CUDA_TWO_RAW() const { return {x.__x, y.__x}; }
};

// Bits.
__CUDA_BOTH short __CUDA_NAME(__, _as_short)(__CUDA_ONE a) { return a.__x; }
__CUDA_BOTH unsigned short __CUDA_NAME(__, _as_ushort)(__CUDA_ONE a) { return a.__x; }
__CUDA_BOTH __CUDA_ONE __CUDA_NAME(__ushort_as_, )(unsigned short bits) { return __CUDA_ONE_RAW{bits}; }
__CUDA_BOTH __CUDA_ONE __CUDA_NAME(__short_as_, )(short bits) { return __CUDA_ONE_RAW{(unsigned short)bits}; }

// To and from other numbers.
__CUDA_BOTH float __CUDA_NAME(__, 2float)(__CUDA_ONE a) { return a.__working(); }
__CUDA_BOTH __CUDA_ONE __CUDA_NAME(__float2, )(float a) { return __CUDA_ONE::__rounded(a); }
__CUDA_BOTH __CUDA_ONE __CUDA_NAME(__double2, )(double a) { return __CUDA_ONE::__rounded(a); }

#define __CUDA_FROM(name, Number, mode)                           \
  __CUDA_BOTH __CUDA_ONE __CUDA_NAME(name, _##mode)(Number a) {    \
    return __CUDA_ONE::__rounded(a, __cuda_dialect::Round::mode); \
  }
#define __CUDA_TO(name, Integer, mode)                                                             \
  __CUDA_BOTH Integer __CUDA_NAME(__, 2##name##_##mode)(__CUDA_ONE a) {                             \
    return __cuda_dialect::to_integer<Integer, float>(a.__working(), __cuda_dialect::Round::mode); \
  }
#define __CUDA_FROM_AND_TO(name, Integer, mode) \
  __CUDA_FROM(__##name##2, Integer, mode)       \
  __CUDA_TO(name, Integer, mode)
#define __CUDA_ROUNDED(mode)                       \
  __CUDA_FROM(__float2, float, mode)               \
  __CUDA_FROM_AND_TO(short, short, mode)           \
  __CUDA_FROM_AND_TO(ushort, unsigned short, mode) \
  __CUDA_FROM_AND_TO(int, int, mode)               \
  __CUDA_FROM_AND_TO(uint, unsigned, mode)         \
  __CUDA_FROM_AND_TO(ll, long long, mode)          \
  __CUDA_FROM_AND_TO(ull, unsigned long long, mode)
__CUDA_ROUNDED(rn)
__CUDA_ROUNDED(rz)
__CUDA_ROUNDED(rd)
__CUDA_ROUNDED(ru)
__CUDA_TO(char, signed char, rz)
__CUDA_TO(uchar, unsigned char, rz)
#undef __CUDA_ROUNDED
#undef __CUDA_FROM_AND_TO
#undef __CUDA_TO
#undef __CUDA_FROM

// Making pairs, and taking them apart.
__CUDA_BOTH __CUDA_TWO __CUDA_NAME(make_, 2)(__CUDA_ONE low, __CUDA_ONE high) { return {low, high}; }
__CUDA_BOTH __CUDA_TWO __CUDA_NAME(__halves2, 2)(__CUDA_ONE low, __CUDA_ONE high) { return {low, high}; }
#ifdef __CUDA_FROM_HALF
__CUDA_BOTH __CUDA_TWO __bfloat162bfloat162(__CUDA_ONE a) { return {a, a}; }
#else
__CUDA_BOTH __CUDA_TWO __half2half2(__CUDA_ONE a) { return {a, a}; }
#endif
__CUDA_BOTH __CUDA_TWO __CUDA_NAME(__floats2, 2_rn)(float low, float high) {
  return {__CUDA_ONE::__rounded(low), __CUDA_ONE::__rounded(high)};
}
__CUDA_BOTH __CUDA_TWO __CUDA_NAME(__float2, 2_rn)(float a) { return __CUDA_NAME(__floats2, 2_rn)(a, a); }
__CUDA_BOTH __CUDA_TWO __CUDA_NAME(__float22, 2_rn)(float2 a) { return __CUDA_NAME(__floats2, 2_rn)(a.x, a.y); }
__CUDA_BOTH float __low2float(__CUDA_TWO a) { return a.x.__working(); }
__CUDA_BOTH float __high2float(__CUDA_TWO a) { return a.y.__working(); }
__CUDA_BOTH float2 __CUDA_NAME(__, 22float2)(__CUDA_TWO a) { return {__low2float(a), __high2float(a)}; }
__CUDA_BOTH __CUDA_ONE __CUDA_NAME(__low2, )(__CUDA_TWO a) { return a.x; }
__CUDA_BOTH __CUDA_ONE __CUDA_NAME(__high2, )(__CUDA_TWO a) { return a.y; }
__CUDA_BOTH __CUDA_TWO __CUDA_NAME(__low2, 2)(__CUDA_TWO a) { return {a.x, a.x}; }
__CUDA_BOTH __CUDA_TWO __CUDA_NAME(__high2, 2)(__CUDA_TWO a) { return {a.y, a.y}; }
__CUDA_BOTH __CUDA_TWO __CUDA_NAME(__lows2, 2)(__CUDA_TWO a, __CUDA_TWO b) { return {a.x, b.x}; }
__CUDA_BOTH __CUDA_TWO __CUDA_NAME(__highs2, 2)(__CUDA_TWO a, __CUDA_TWO b) { return {a.y, b.y}; }
__CUDA_BOTH __CUDA_TWO __lowhigh2highlow(__CUDA_TWO a) { return {a.y, a.x}; }

#include <dialect/float16_math.h>

#undef __CUDA_FORMAT
#undef __CUDA_ONE
#undef __CUDA_TWO
#undef __CUDA_ONE_RAW
#undef __CUDA_TWO_RAW
#undef __CUDA_NAME
#undef __CUDA_FROM_HALF
#undef __CUDA_NO_CONVERSIONS
#undef __CUDA_NO_OPERATORS
#undef __CUDA_NO_PAIR_OPERATORS
