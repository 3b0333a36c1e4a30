// Arithmetic and conversions of `float` and `double` that round in a stated direction.
#pragma once

#include <dialect/rounding.h>

// The compiler declares these before any header of ours is read, so a macro has to replace each. Its own
// may be fused with the operation beside them, and its square roots are not rounded correctly.
#define __fadd_rn __cuda_fadd_rn
#define __fsub_rn __cuda_fsub_rn
#define __fmul_rn __cuda_fmul_rn
#define __fdiv_rn __cuda_fdiv_rn
#define __frcp_rn __cuda_frcp_rn
#define __fsqrt_rn __cuda_fsqrt_rn
#define __dadd_rn __cuda_dadd_rn
#define __dsub_rn __cuda_dsub_rn
#define __dmul_rn __cuda_dmul_rn
#define __ddiv_rn __cuda_ddiv_rn
#define __drcp_rn __cuda_drcp_rn
#define __dsqrt_rn __cuda_dsqrt_rn
#define __fmaf_rn __cuda_fmaf_rn
#define __fma_rn __cuda_fma_rn
#define __frsqrt_rn __cuda_frsqrt_rn
#define __saturatef __cuda_saturatef

#define __CUDA_ARITHMETIC(Float, letter, fma, mode)                                                      \
  __CUDA_DEVICE Float __##letter##add_##mode(Float a, Float b) {                                         \
    return __cuda_dialect::sum(a, b, __cuda_dialect::Round::mode);                                       \
  }                                                                                                      \
  __CUDA_DEVICE Float __##letter##sub_##mode(Float a, Float b) { return __##letter##add_##mode(a, -b); } \
  __CUDA_DEVICE Float __##letter##mul_##mode(Float a, Float b) {                                         \
    return __cuda_dialect::product(a, b, __cuda_dialect::Round::mode);                                   \
  }                                                                                                      \
  __CUDA_DEVICE Float __##letter##div_##mode(Float a, Float b) {                                         \
    return __cuda_dialect::quotient(a, b, __cuda_dialect::Round::mode);                                  \
  }                                                                                                      \
  __CUDA_DEVICE Float __##letter##rcp_##mode(Float a) { return __##letter##div_##mode(1, a); }           \
  __CUDA_DEVICE Float __##letter##sqrt_##mode(Float a) {                                                 \
    return __cuda_dialect::root(a, __cuda_dialect::Round::mode);                                         \
  }                                                                                                      \
  __CUDA_DEVICE Float fma##_##mode(Float a, Float b, Float c) {                                          \
    return __cuda_dialect::fused(a, b, c, __cuda_dialect::Round::mode);                                  \
  }

#define __CUDA_CONVERSION(name, From, To, how, mode) \
  __CUDA_DEVICE To name##_##mode(From value) { return __cuda_dialect::how<To>(value, __cuda_dialect::Round::mode); }
#define __CUDA_TO_INTEGERS(Float, mode)                                  \
  __CUDA_CONVERSION(__##Float##2int, Float, int, to_integer, mode)       \
  __CUDA_CONVERSION(__##Float##2uint, Float, unsigned, to_integer, mode) \
  __CUDA_CONVERSION(__##Float##2ll, Float, long long, to_integer, mode)  \
  __CUDA_CONVERSION(__##Float##2ull, Float, unsigned long long, to_integer, mode)

#define __CUDA_ROUNDED(mode)                                                  \
  __CUDA_ARITHMETIC(float, f, __fmaf, mode)                                   \
  __CUDA_ARITHMETIC(double, d, __fma, mode)                                   \
  __CUDA_TO_INTEGERS(float, mode)                                             \
  __CUDA_TO_INTEGERS(double, mode)                                            \
  __CUDA_CONVERSION(__double2float, double, float, to_float, mode)            \
  __CUDA_CONVERSION(__int2float, int, float, to_float, mode)                  \
  __CUDA_CONVERSION(__uint2float, unsigned, float, to_float, mode)            \
  __CUDA_CONVERSION(__ll2float, long long, float, to_float, mode)             \
  __CUDA_CONVERSION(__ull2float, unsigned long long, float, to_float, mode)   \
  __CUDA_CONVERSION(__ll2double, long long, double, to_float, mode)           \
  __CUDA_CONVERSION(__ull2double, unsigned long long, double, to_float, mode) \
  __CUDA_DEVICE float __fmaf_ieee_##mode(float a, float b, float c) { return __fmaf_##mode(a, b, c); }
__CUDA_ROUNDED(rn)
__CUDA_ROUNDED(rz)
__CUDA_ROUNDED(rd)
__CUDA_ROUNDED(ru)

#undef __CUDA_ROUNDED
#undef __CUDA_TO_INTEGERS
#undef __CUDA_CONVERSION
#undef __CUDA_ARITHMETIC

__CUDA_DEVICE float __frsqrt_rn(float a) { return __drcp_rn(__dsqrt_rn(a)); }
// NaN becomes zero.
__CUDA_DEVICE float __saturatef(float a) { return a > 0 ? (a < 1 ? a : 1) : 0; }
__CUDA_DEVICE float __tanhf(float a) { return tanhf(a); }
__CUDA_DEVICE double fdivide(double a, double b) { return a / b; }

// CUDA overloads these for `float` too, where HIP would compute in `double`. As templates, they yield to any
// that HIP does have.
#define __CUDA_FOR_FLOAT(name) \
  template <int = 0> __CUDA_DEVICE float name(float a) { return name##f(a); }
__CUDA_FOR_FLOAT(cospi)
__CUDA_FOR_FLOAT(erfcinv)
__CUDA_FOR_FLOAT(erfcx)
__CUDA_FOR_FLOAT(erfinv)
__CUDA_FOR_FLOAT(exp10)
__CUDA_FOR_FLOAT(j0)
__CUDA_FOR_FLOAT(j1)
__CUDA_FOR_FLOAT(normcdf)
__CUDA_FOR_FLOAT(normcdfinv)
__CUDA_FOR_FLOAT(rcbrt)
__CUDA_FOR_FLOAT(rsqrt)
__CUDA_FOR_FLOAT(sinpi)
__CUDA_FOR_FLOAT(y0)
__CUDA_FOR_FLOAT(y1)
#undef __CUDA_FOR_FLOAT
template <int = 0> __CUDA_DEVICE float jn(int order, float a) { return jnf(order, a); }
template <int = 0> __CUDA_DEVICE float yn(int order, float a) { return ynf(order, a); }
template <int = 0> __CUDA_DEVICE void sincos(float a, float* sine, float* cosine) { sincosf(a, sine, cosine); }
template <int = 0> __CUDA_DEVICE void sincospi(float a, float* sine, float* cosine) { sincospif(a, sine, cosine); }
