// `__nv_bfloat16` and `__nv_bfloat162`: the upper half of a `float`, in which they are computed.
#pragma once
#pragma clang system_header

#include <cuda_fp16.h>

struct __nv_bfloat16_raw {
  unsigned short x;
};
struct alignas(4) __nv_bfloat162_raw {
  unsigned short x, y;
};

namespace __cuda_dialect {

// The format, as float16.h needs it.
struct Bfloat16 {
  // It has more than twice the digits, so a sum, product or quotient that is rounded twice is still right.
  using Working = float;
  static __CUDA_BOTH Working load(unsigned short bits) { return __builtin_bit_cast(float, unsigned(bits) << 16); }
  static __CUDA_BOTH unsigned short store(Working value) {
    unsigned bits = __builtin_bit_cast(unsigned, value);
    return (bits & 0x7fffffff) > 0x7f800000 ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  }
  // A fused sum is not: where the `float` lies half way between two results, the lost bits must decide.
  static __CUDA_DEVICE Working fused(Working a, Working b, Working c) {
    __CUDA_AS_WRITTEN
    float nearest = __builtin_fmaf(a, b, c);
    if (__builtin_expect((__builtin_bit_cast(unsigned, nearest) & 0xffff) != 0x8000, true)) return nearest;
    // The larger term is close to the sum, so their difference is exact.
    double product = double(a) * b;
    double lost =
        __builtin_fabs(product) > __builtin_fabsf(c) ? (product - nearest) + c : (double(c) - nearest) + product;
    return redirect(nearest, compare(lost, 0.0), lost > 0 ? Round::ru : Round::rd);
  }
  static constexpr unsigned short infinity = 0x7f80;
};

}  // namespace __cuda_dialect

#define __CUDA_FORMAT __cuda_dialect::Bfloat16
#define __CUDA_ONE __nv_bfloat16
#define __CUDA_TWO __nv_bfloat162
#define __CUDA_ONE_RAW __nv_bfloat16_raw
#define __CUDA_TWO_RAW __nv_bfloat162_raw
#define __CUDA_NAME(before, after) before##bfloat16##after
#define __CUDA_FROM_HALF
#ifdef __CUDA_NO_BFLOAT16_CONVERSIONS__
#define __CUDA_NO_CONVERSIONS
#endif
#ifdef __CUDA_NO_BFLOAT16_OPERATORS__
#define __CUDA_NO_OPERATORS
#endif
#ifdef __CUDA_NO_BFLOAT162_OPERATORS__
#define __CUDA_NO_PAIR_OPERATORS
#endif
#include <dialect/float16.h>

typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;

#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0x0000)
#define CUDART_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define CUDART_MIN_DENORM_BF16 __ushort_as_bfloat16(0x0001)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7fff)
