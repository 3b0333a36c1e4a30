// Arithmetic on a 16-bit floating-point type and on its pair. It is part of float16.h.

// Each defines a function of one number, and the function of a pair that applies it to both halves.
#define __CUDA_UNARY(side, one, two, result)           \
  side __CUDA_ONE one(__CUDA_ONE a) { return result; } \
  side __CUDA_TWO two(__CUDA_TWO a) { return {one(a.x), one(a.y)}; }
#define __CUDA_BINARY(one, two, result)                                     \
  __CUDA_BOTH __CUDA_ONE one(__CUDA_ONE a, __CUDA_ONE b) { return result; } \
  __CUDA_BOTH __CUDA_TWO two(__CUDA_TWO a, __CUDA_TWO b) { return {one(a.x, b.x), one(a.y, b.y)}; }
#define __CUDA_TERNARY(one, two, result)                                                    \
  __CUDA_DEVICE __CUDA_ONE one(__CUDA_ONE a, __CUDA_ONE b, __CUDA_ONE c) { return result; } \
  __CUDA_DEVICE __CUDA_TWO two(__CUDA_TWO a, __CUDA_TWO b, __CUDA_TWO c) {                  \
    return {one(a.x, b.x, c.x), one(a.y, b.y, c.y)};                                        \
  }
// The number with these bits, and 1 or 0 for whether something holds.
#define __CUDA_BITS(bits) __CUDA_ONE(__CUDA_ONE_RAW{(unsigned short)(bits)})
#define __CUDA_TRUTH(holds) __CUDA_ONE::__nearest((holds) ? 1 : 0)

__CUDA_BOTH bool __hisnan(__CUDA_ONE a) { return (a.__x & 0x7fff) > __CUDA_FORMAT::infinity; }
__CUDA_BOTH __CUDA_TWO __hisnan2(__CUDA_TWO a) { return {__CUDA_TRUTH(__hisnan(a.x)), __CUDA_TRUTH(__hisnan(a.y))}; }
__CUDA_BOTH int __hisinf(__CUDA_ONE a) {
  return (a.__x & 0x7fff) != __CUDA_FORMAT::infinity ? 0 : a.__x >> 15 ? -1 : 1;
}

// A comparison comes for one number, for each half of a pair as a number or a mask, and for both halves.
#define __CUDA_COMPARISON(name, holds)                                                    \
  __CUDA_BOTH bool __h##name(__CUDA_ONE left, __CUDA_ONE right) {                         \
    auto a = left.__working(), b = right.__working();                                     \
    return holds;                                                                         \
  }                                                                                       \
  __CUDA_BOTH __CUDA_TWO __h##name##2(__CUDA_TWO a, __CUDA_TWO b) {                       \
    return {__CUDA_TRUTH(__h##name(a.x, b.x)), __CUDA_TRUTH(__h##name(a.y, b.y))};        \
  }                                                                                       \
  __CUDA_BOTH unsigned __h##name##2_mask(__CUDA_TWO a, __CUDA_TWO b) {                    \
    return (__h##name(a.x, b.x) ? 0xffffu : 0) | (__h##name(a.y, b.y) ? 0xffff0000u : 0); \
  }                                                                                       \
  __CUDA_BOTH bool __hb##name##2(__CUDA_TWO a, __CUDA_TWO b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); }
__CUDA_COMPARISON(eq, a == b)
__CUDA_COMPARISON(ne, a < b || a > b)
__CUDA_COMPARISON(lt, a < b)
__CUDA_COMPARISON(le, a <= b)
__CUDA_COMPARISON(gt, a > b)
__CUDA_COMPARISON(ge, a >= b)
// These also hold if either number is NaN.
__CUDA_COMPARISON(equ, !(a < b || a > b))
__CUDA_COMPARISON(neu, a != b)
__CUDA_COMPARISON(ltu, !(a >= b))
__CUDA_COMPARISON(leu, !(a > b))
__CUDA_COMPARISON(gtu, !(a <= b))
__CUDA_COMPARISON(geu, !(a < b))
#undef __CUDA_COMPARISON

// -0 is less than +0, and the bits of equal numbers differ in nothing else.
__CUDA_BINARY(__hmax, __hmax2, __heq(a, b) ? __CUDA_BITS(a.__x & b.__x) : __hgt(a, b) || __hisnan(b) ? a : b)
__CUDA_BINARY(__hmin, __hmin2, __heq(a, b) ? __CUDA_BITS(a.__x | b.__x) : __hlt(a, b) || __hisnan(b) ? a : b)
__CUDA_BINARY(__hmax_nan, __hmax2_nan, __hisnan(a) || __hisnan(b) ? __CUDA_BITS(0x7fff) : __hmax(a, b))
__CUDA_BINARY(__hmin_nan, __hmin2_nan, __hisnan(a) || __hisnan(b) ? __CUDA_BITS(0x7fff) : __hmin(a, b))
__CUDA_UNARY(__CUDA_BOTH, __habs, __habs2, __CUDA_BITS(a.__x & 0x7fff))
__CUDA_UNARY(__CUDA_BOTH, __hneg, __hneg2, __CUDA_BITS(a.__x ^ 0x8000))

namespace __cuda_dialect {
// Between 0 and 1, and 0 for NaN.
__CUDA_BOTH __CUDA_ONE clamped(__CUDA_ONE a) { return __hmin(__hmax(a, __CUDA_TRUTH(false)), __CUDA_TRUTH(true)); }
}  // namespace __cuda_dialect

// The plain form may be fused with the operation beside it, as in CUDA. The `_rn` form never is.
#define __CUDA_ARITHMETIC(name, sign)                                                   \
  __CUDA_BINARY(name, name##2, __CUDA_ONE::__nearest(a.__working() sign b.__working())) \
  __CUDA_BINARY(name##_sat, name##2_sat, __cuda_dialect::clamped(name(a, b)))           \
  __CUDA_BOTH __CUDA_ONE name##_rn(__CUDA_ONE a, __CUDA_ONE b) {                        \
    __CUDA_AS_WRITTEN                                                                   \
    return __CUDA_ONE::__nearest(a.__working() sign b.__working());                     \
  }                                                                                     \
  __CUDA_BOTH __CUDA_TWO name##2_rn(__CUDA_TWO a, __CUDA_TWO b) { return {name##_rn(a.x, b.x), name##_rn(a.y, b.y)}; }
__CUDA_ARITHMETIC(__hadd, +)
__CUDA_ARITHMETIC(__hsub, -)
__CUDA_ARITHMETIC(__hmul, *)
#undef __CUDA_ARITHMETIC
__CUDA_BINARY(__hdiv, __h2div, __CUDA_ONE::__nearest(a.__working() / b.__working()))

__CUDA_TERNARY(__hfma, __hfma2,
               __CUDA_ONE::__nearest(__CUDA_FORMAT::fused(a.__working(), b.__working(), c.__working())))
__CUDA_TERNARY(__hfma_sat, __hfma2_sat, __cuda_dialect::clamped(__hfma(a, b, c)))
__CUDA_TERNARY(__hfma_relu, __hfma2_relu, __hmax_nan(__hfma(a, b, c), __CUDA_TRUTH(false)))
// `a * b + c`, with each pair as a complex number.
__CUDA_DEVICE __CUDA_TWO __hcmadd(__CUDA_TWO a, __CUDA_TWO b, __CUDA_TWO c) {
  return {__hfma(__hneg(a.y), b.y, __hfma(a.x, b.x, c.x)), __hfma(a.y, b.x, __hfma(a.x, b.y, c.y))};
}

// These are computed as `float`.
#define __CUDA_FUNCTION(name, function) \
  __CUDA_UNARY(__CUDA_DEVICE, h##name, h2##name, __CUDA_ONE::__nearest(function(float(a.__working()))))
__CUDA_FUNCTION(ceil, ceilf)
__CUDA_FUNCTION(floor, floorf)
__CUDA_FUNCTION(rint, rintf)
__CUDA_FUNCTION(trunc, truncf)
__CUDA_FUNCTION(rcp, __frcp_rn)
__CUDA_FUNCTION(sqrt, __fsqrt_rn)
__CUDA_FUNCTION(rsqrt, rsqrtf)
__CUDA_FUNCTION(exp, expf)
__CUDA_FUNCTION(exp2, exp2f)
__CUDA_FUNCTION(exp10, exp10f)
__CUDA_FUNCTION(log, logf)
__CUDA_FUNCTION(log2, log2f)
__CUDA_FUNCTION(log10, log10f)
__CUDA_FUNCTION(sin, sinf)
__CUDA_FUNCTION(cos, cosf)
__CUDA_FUNCTION(tanh, tanhf)
__CUDA_FUNCTION(tanh_approx, tanhf)
#undef __CUDA_FUNCTION

#define __CUDA_OPERATOR(Type, sign, function)                                             \
  __CUDA_BOTH Type operator sign(const Type& a, const Type& b) { return function(a, b); } \
  __CUDA_BOTH Type& operator sign##=(Type& a, const Type& b) { return a = function(a, b); }
#define __CUDA_STEP(Type, sign, function, one)                              \
  __CUDA_BOTH Type& operator sign(Type& a) { return a = function(a, one); } \
  __CUDA_BOTH Type operator sign(Type& a, int) {                            \
    Type before = a;                                                        \
    sign a;                                                                 \
    return before;                                                          \
  }
#define __CUDA_RELATION(Type, sign, function) \
  __CUDA_BOTH bool operator sign(const Type& a, const Type& b) { return function(a, b); }
// `count` ends the names of the functions, and `both` begins those of the comparisons.
#define __CUDA_OPERATORS(Type, count, both, divide, one)                 \
  __CUDA_OPERATOR(Type, +, __hadd##count)                                \
  __CUDA_OPERATOR(Type, -, __hsub##count)                                \
  __CUDA_OPERATOR(Type, *, __hmul##count)                                \
  __CUDA_OPERATOR(Type, /, divide)                                       \
  __CUDA_STEP(Type, ++, __hadd##count, one)                              \
  __CUDA_STEP(Type, --, __hsub##count, one)                              \
  __CUDA_BOTH Type operator+(const Type& a) { return a; }                \
  __CUDA_BOTH Type operator-(const Type& a) { return __hneg##count(a); } \
  __CUDA_RELATION(Type, ==, both##eq##count)                             \
  __CUDA_RELATION(Type, !=, both##neu##count)                            \
  __CUDA_RELATION(Type, <, both##lt##count)                              \
  __CUDA_RELATION(Type, <=, both##le##count)                             \
  __CUDA_RELATION(Type, >, both##gt##count)                              \
  __CUDA_RELATION(Type, >=, both##ge##count)
#ifndef __CUDA_NO_OPERATORS
__CUDA_OPERATORS(__CUDA_ONE, , __h, __hdiv, __CUDA_TRUTH(true))
#endif
#ifndef __CUDA_NO_PAIR_OPERATORS
__CUDA_OPERATORS(__CUDA_TWO, 2, __hb, __h2div, __CUDA_NAME(__float2, 2_rn)(1))
#endif
#undef __CUDA_OPERATORS
#undef __CUDA_RELATION
#undef __CUDA_STEP
#undef __CUDA_OPERATOR

__CUDA_SHUFFLES(__CUDA_ONE)
__CUDA_SHUFFLES(__CUDA_TWO)

__CUDA_DEVICE __CUDA_ONE atomicAdd(__CUDA_ONE* address, __CUDA_ONE value) {
  return __cuda_dialect::atomic_update<unsigned short, __HIP_MEMORY_SCOPE_AGENT>(
      address, [=](__CUDA_ONE old) { return __hadd_rn(old, value); });
}
__CUDA_DEVICE __CUDA_TWO atomicAdd(__CUDA_TWO* address, __CUDA_TWO value) {
  return __cuda_dialect::atomic_update<unsigned, __HIP_MEMORY_SCOPE_AGENT>(
      address, [=](__CUDA_TWO old) { return __hadd2_rn(old, value); });
}

#undef __CUDA_TRUTH
#undef __CUDA_BITS
#undef __CUDA_TERNARY
#undef __CUDA_BINARY
#undef __CUDA_UNARY
