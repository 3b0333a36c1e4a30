// HIP's older bf16 type, which shows its bits and computes in float.
#ifndef __HIP_CUDA_BFLOAT16_H
#define __HIP_CUDA_BFLOAT16_H

#include <cuda_bf16.h>

struct hip_bfloat16 {
    unsigned short data;

    hip_bfloat16() = default;
    __device__ explicit hip_bfloat16(float __x) : data(__bfloat16_as_ushort(__float2bfloat16(__x))) {}
    __device__ hip_bfloat16& operator=(float __x) { return *this = hip_bfloat16(__x); }
    __device__ operator float() const { return __uint_as_float(unsigned(data) << 16); }
};

#define __HIP_CUDA_OPERATOR(__op)                                                              \
    __device__ inline hip_bfloat16 operator __op(hip_bfloat16 __a, hip_bfloat16 __b) {         \
        return hip_bfloat16(float(__a) __op float(__b));                                       \
    }                                                                                          \
    __device__ inline hip_bfloat16& operator __op##=(hip_bfloat16& __a, hip_bfloat16 __b) {    \
        return __a = __a __op __b;                                                             \
    }
__HIP_CUDA_OPERATOR(+)
__HIP_CUDA_OPERATOR(-)
__HIP_CUDA_OPERATOR(*)
__HIP_CUDA_OPERATOR(/)
#undef __HIP_CUDA_OPERATOR

#endif
