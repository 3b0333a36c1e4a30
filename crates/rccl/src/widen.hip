// Carries narrow floats to f32 and back. Both ways are exact for what came from the narrow type.
#include "prelude.h"

#ifdef __gfx942__
// The instructions turn an overflow into NaN. This makes it the greatest number, and keeps a NaN.
__device__ inline f32 saturated(f32 x, f32 greatest) { return x > greatest ? greatest : x < -greatest ? -greatest : x; }

struct E4M3Fnuz {
    unsigned char bits;
    __device__ explicit E4M3Fnuz(f32 x) : bits(__builtin_amdgcn_cvt_pk_fp8_f32(saturated(x, 240), 0, 0, false)) {}
    __device__ explicit operator f32() const { return __builtin_amdgcn_cvt_f32_fp8(bits, 0); }
};

struct E5M2Fnuz {
    unsigned char bits;
    __device__ explicit E5M2Fnuz(f32 x) : bits(__builtin_amdgcn_cvt_pk_bf8_f32(saturated(x, 57344), 0, 0, false)) {}
    __device__ explicit operator f32() const { return __builtin_amdgcn_cvt_f32_bf8(bits, 0); }
};
#endif

template <typename From, typename To> __global__ void convert(u64 len, const From *from, To *to) {
    for (u64 i = thread_index(); i < len; i += thread_count()) to[i] = To(from[i]);
}
