// The 8-bit floating-point formats of the Open Compute Project: E4M3 and E5M2.
//
// gfx942's instructions take the same bits for other numbers (FNUZ). So no instruction for fp8 is used on
// any GPU: every target compiles the code below.
#pragma once
#pragma clang system_header

#include <cuda_bf16.h>
#include <cuda_fp16.h>

typedef unsigned char __nv_fp8_storage_t;
typedef unsigned short __nv_fp8x2_storage_t;
typedef unsigned __nv_fp8x4_storage_t;
typedef enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE } __nv_saturation_t;
typedef enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 } __nv_fp8_interpretation_t;

__CUDA_BOTH __nv_fp8_storage_t __nv_cvt_float_to_fp8(float value, __nv_saturation_t saturation,
                                                     __nv_fp8_interpretation_t format) {
  __CUDA_AS_WRITTEN
  const int digits = format == __NV_E4M3 ? 3 : 2, bias = format == __NV_E4M3 ? 7 : 15;
  // The code after the largest is NaN in E4M3, and infinity in E5M2.
  const unsigned largest = format == __NV_E4M3 ? 0x7e : 0x7b, limit = largest + (saturation == __NV_NOSAT);
  const int dropped = 23 - digits;
  unsigned bits = __builtin_bit_cast(unsigned, value), size = bits & 0x7fffffff, code;
  if (size > 0x7f800000) return 0x7f;
  if (size < unsigned(128 - bias) << 23) {
    // The last digit of this power of two is worth one subnormal step, so adding it does the rounding.
    unsigned anchor = unsigned(128 - bias + dropped) << 23;
    code = __builtin_bit_cast(unsigned, __builtin_bit_cast(float, size) + __builtin_bit_cast(float, anchor)) - anchor;
  } else {
    unsigned rounded = size + (1u << (dropped - 1)) - 1 + (size >> dropped & 1);
    code = (rounded >> dropped) - (unsigned(127 - bias) << digits);
  }
  return (bits >> 24 & 0x80) | (code < limit ? code : limit);
}

__CUDA_BOTH __half_raw __nv_cvt_fp8_to_halfraw(__nv_fp8_storage_t code, __nv_fp8_interpretation_t format) {
  if ((code & 0x7f) > (format == __NV_E4M3 ? 0x7e : 0x7c)) return {0x7fff};
  if (format == __NV_E5M2) return {(unsigned short)(code << 8)};
  // With its fields in the places of a half's, the number is too small by the difference of the biases.
  return __half::__nearest(__cuda_dialect::Binary16::load((code & 0x80) << 8 | (code & 0x7f) << 7) * _Float16(256));
}

__CUDA_BOTH __half2_raw __nv_cvt_fp8x2_to_halfraw2(__nv_fp8x2_storage_t codes, __nv_fp8_interpretation_t format) {
  return {__nv_cvt_fp8_to_halfraw(codes, format).x, __nv_cvt_fp8_to_halfraw(codes >> 8, format).x};
}

__CUDA_BOTH __nv_fp8_storage_t __nv_cvt_double_to_fp8(double value, __nv_saturation_t saturation,
                                                      __nv_fp8_interpretation_t format) {
  // Only here does CUDA keep the sign of a NaN.
  if (value != value) return (__builtin_signbit(value) ? 0x80 : 0) | (format == __NV_E4M3 ? 0x7f : 0x7e);
  return __nv_cvt_float_to_fp8(__cuda_dialect::to_sticky_float(value), saturation, format);
}

#define __CUDA_TO_FP8(name, Number, as_float)                                                                         \
  __CUDA_BOTH __nv_fp8_storage_t name(Number value, __nv_saturation_t saturation, __nv_fp8_interpretation_t format) { \
    return __nv_cvt_float_to_fp8(as_float(value), saturation, format);                                                \
  }
__CUDA_TO_FP8(__nv_cvt_halfraw_to_fp8, __half_raw, __half2float)
__CUDA_TO_FP8(__nv_cvt_bfloat16raw_to_fp8, __nv_bfloat16_raw, __bfloat162float)
#undef __CUDA_TO_FP8

#define __CUDA_TO_FP8X2(name, Pair, Number, convert)                                                                 \
  __CUDA_BOTH __nv_fp8x2_storage_t name(Pair pair, __nv_saturation_t saturation, __nv_fp8_interpretation_t format) { \
    return convert(Number{pair.x}, saturation, format) | convert(Number{pair.y}, saturation, format) << 8;           \
  }
__CUDA_TO_FP8X2(__nv_cvt_float2_to_fp8x2, float2, float, __nv_cvt_float_to_fp8)
__CUDA_TO_FP8X2(__nv_cvt_double2_to_fp8x2, double2, double, __nv_cvt_double_to_fp8)
__CUDA_TO_FP8X2(__nv_cvt_halfraw2_to_fp8x2, __half2_raw, __half_raw, __nv_cvt_halfraw_to_fp8)
__CUDA_TO_FP8X2(__nv_cvt_bfloat16raw2_to_fp8x2, __nv_bfloat162_raw, __nv_bfloat16_raw, __nv_cvt_bfloat16raw_to_fp8)
#undef __CUDA_TO_FP8X2

// The types of one, two and four numbers. Every conversion is explicit, and saturates.
#define __CUDA_FP8_FROM(Type, Number, convert, format) \
  explicit __CUDA_BOTH Type(Number value) : __x(convert(value, __NV_SATFINITE, format)) {}
#define __CUDA_FP8_INTEGER(Type, Integer)                          \
  explicit __CUDA_BOTH Type(Integer value) : Type(float(value)) {} \
  __CUDA_FP8_TO(Integer)
#define __CUDA_FP8_TO(Integer)                                                           \
  explicit __CUDA_BOTH operator Integer() const {                                        \
    return __cuda_dialect::to_integer<Integer>(float(*this), __cuda_dialect::Round::rz); \
  }

#define __CUDA_FP8_TYPES(One, Two, Four, format)                                                                     \
  struct One {                                                                                                       \
    __nv_fp8_storage_t __x;                                                                                          \
    One() = default;                                                                                                 \
    __CUDA_FP8_FROM(One, float, __nv_cvt_float_to_fp8, format)                                                       \
    __CUDA_FP8_FROM(One, double, __nv_cvt_double_to_fp8, format)                                                     \
    __CUDA_FP8_FROM(One, __half, __nv_cvt_halfraw_to_fp8, format)                                                    \
    __CUDA_FP8_FROM(One, __nv_bfloat16, __nv_cvt_bfloat16raw_to_fp8, format)                                         \
    explicit __CUDA_BOTH operator __half() const { return __nv_cvt_fp8_to_halfraw(__x, format); }                    \
    explicit __CUDA_BOTH operator float() const { return __half2float(__nv_cvt_fp8_to_halfraw(__x, format)); }       \
    explicit __CUDA_BOTH operator double() const { return float(*this); }                                            \
    explicit __CUDA_BOTH operator __nv_bfloat16() const { return __float2bfloat16(float(*this)); }                   \
    explicit __CUDA_BOTH operator bool() const { return (__x & 0x7f) != 0; }                                         \
    __CUDA_FP8_TO(char)                                                                                              \
    __CUDA_FP8_TO(signed char)                                                                                       \
    __CUDA_FP8_TO(unsigned char)                                                                                     \
    __CUDA_FP8_INTEGER(One, short)                                                                                   \
    __CUDA_FP8_INTEGER(One, unsigned short)                                                                          \
    __CUDA_FP8_INTEGER(One, int)                                                                                     \
    __CUDA_FP8_INTEGER(One, unsigned)                                                                                \
    __CUDA_FP8_INTEGER(One, long)                                                                                    \
    __CUDA_FP8_INTEGER(One, unsigned long)                                                                           \
    __CUDA_FP8_INTEGER(One, long long)                                                                               \
    __CUDA_FP8_INTEGER(One, unsigned long long)                                                                      \
  };                                                                                                                 \
  struct Two {                                                                                                       \
    __nv_fp8x2_storage_t __x;                                                                                        \
    Two() = default;                                                                                                 \
    __CUDA_FP8_FROM(Two, float2, __nv_cvt_float2_to_fp8x2, format)                                                   \
    __CUDA_FP8_FROM(Two, double2, __nv_cvt_double2_to_fp8x2, format)                                                 \
    __CUDA_FP8_FROM(Two, __half2, __nv_cvt_halfraw2_to_fp8x2, format)                                                \
    __CUDA_FP8_FROM(Two, __nv_bfloat162, __nv_cvt_bfloat16raw2_to_fp8x2, format)                                     \
    explicit __CUDA_BOTH operator __half2() const { return __nv_cvt_fp8x2_to_halfraw2(__x, format); }                \
    explicit __CUDA_BOTH operator float2() const { return __half22float2(__nv_cvt_fp8x2_to_halfraw2(__x, format)); } \
  };                                                                                                                 \
  struct Four {                                                                                                      \
    __nv_fp8x4_storage_t __x;                                                                                        \
    Four() = default;                                                                                                \
    explicit __CUDA_BOTH Four(float4 all) : Four(Two(float2{all.x, all.y}), Two(float2{all.z, all.w})) {}            \
    explicit __CUDA_BOTH Four(double4 all) : Four(Two(double2{all.x, all.y}), Two(double2{all.z, all.w})) {}         \
    explicit __CUDA_BOTH Four(__half2 low, __half2 high) : Four(Two(low), Two(high)) {}                              \
    explicit __CUDA_BOTH Four(__nv_bfloat162 low, __nv_bfloat162 high) : Four(Two(low), Two(high)) {}                \
    explicit __CUDA_BOTH operator float4() const {                                                                   \
      float2 low = __half22float2(__nv_cvt_fp8x2_to_halfraw2(__x, format));                                          \
      float2 high = __half22float2(__nv_cvt_fp8x2_to_halfraw2(__x >> 16, format));                                   \
      return {low.x, low.y, high.x, high.y};                                                                         \
    }                                                                                                                \
                                                                                                                     \
   private:                                                                                                          \
    __CUDA_BOTH Four(Two low, Two high) : __x(low.__x | unsigned(high.__x) << 16) {}                                 \
  };
__CUDA_FP8_TYPES(__nv_fp8_e4m3, __nv_fp8x2_e4m3, __nv_fp8x4_e4m3, __NV_E4M3)
__CUDA_FP8_TYPES(__nv_fp8_e5m2, __nv_fp8x2_e5m2, __nv_fp8x4_e5m2, __NV_E5M2)

#undef __CUDA_FP8_TYPES
#undef __CUDA_FP8_TO
#undef __CUDA_FP8_INTEGER
#undef __CUDA_FP8_FROM
