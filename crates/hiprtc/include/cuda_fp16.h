// `__half` and `__half2`: IEEE's binary16, on which the hardware computes.
//
// They are types of our own. HIP's compare NaN otherwise, convert otherwise and lack many functions.
#pragma once
#pragma clang system_header

#include <cuda_runtime.h>

// The members named `data` are for ROCm's headers, which get these types in place of HIP's.
struct __half_raw {
  union {
    unsigned short x;
    _Float16 data;
  };
};
struct alignas(4) __half2_raw {
  unsigned short x, y;
};

struct __nv_bfloat16;

namespace __cuda_dialect {

// The format, as float16.h needs it.
struct Binary16 {
  // The type in which arithmetic is done.
  using Working = _Float16;
  static __CUDA_BOTH Working load(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }
  static __CUDA_BOTH unsigned short store(Working value) { return __builtin_bit_cast(unsigned short, value); }
  static __CUDA_DEVICE Working fused(Working a, Working b, Working c) { return __builtin_fmaf16(a, b, c); }
  static constexpr unsigned short infinity = 0x7c00;
};

}  // namespace __cuda_dialect

#define __CUDA_FORMAT __cuda_dialect::Binary16
#define __CUDA_ONE __half
#define __CUDA_TWO __half2
#define __CUDA_ONE_RAW __half_raw
#define __CUDA_TWO_RAW __half2_raw
#define __CUDA_NAME(before, after) before##half##after
#ifdef __CUDA_NO_HALF_CONVERSIONS__
#define __CUDA_NO_CONVERSIONS
#endif
#ifdef __CUDA_NO_HALF_OPERATORS__
#define __CUDA_NO_OPERATORS
#endif
#ifdef __CUDA_NO_HALF2_OPERATORS__
#define __CUDA_NO_PAIR_OPERATORS
#endif
#include <dialect/float16.h>

typedef __half half, __nv_half, nv_half;
typedef __half2 half2, __nv_half2, nv_half2;
typedef __half_raw __nv_half_raw;
typedef __half2_raw __nv_half2_raw;

#define CUDART_ZERO_FP16 __ushort_as_half(0x0000)
#define CUDART_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define CUDART_MIN_DENORM_FP16 __ushort_as_half(0x0001)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7fff)
