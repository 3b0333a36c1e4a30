// The conversion instructions, each beside the software conversion from AMD's own header.
#include <hip/hip_fp8.h>

#ifdef __gfx942__
constexpr bool fnuz = true;
#else
constexpr bool fnuz = false;
#endif

__device__ unsigned encode(float x, int mantissa) {
    return internal::cast_to_f8<float, fnuz>(x, mantissa, 7 - mantissa, false, false, 0);
}

__device__ unsigned canonical(float x) { return x != x ? ~0u : __float_as_uint(x); }

__device__ unsigned decode(unsigned byte, int mantissa) {
    return canonical(internal::cast_from_f8<float, fnuz>(byte, mantissa, 7 - mantissa));
}

extern "C" __global__ void convert(const float* in, uint2* out) {
    unsigned i = blockIdx.x * 256 + threadIdx.x, byte = i % 256;
    float x = in[i];
    out += 6 * i;
    out[0] = {(unsigned)__builtin_amdgcn_cvt_pk_fp8_f32(0, x, 0, true) >> 24, encode(x, 3)};
    out[1] = {(unsigned)__builtin_amdgcn_cvt_pk_bf8_f32(x, 0, 0, false), encode(x, 2)};
    out[2] = {canonical(__builtin_amdgcn_cvt_f32_fp8(byte << 8, 1)), decode(byte, 3)};
    out[3] = {canonical(__builtin_amdgcn_cvt_f32_bf8(byte << 16, 2)), decode(byte, 2)};
    out[4] = {canonical(__builtin_amdgcn_cvt_pk_f32_fp8(byte << 24, true)[1]), decode(byte, 3)};
    out[5] = {canonical(__builtin_amdgcn_cvt_pk_f32_bf8(byte, false)[0]), decode(byte, 2)};
}
