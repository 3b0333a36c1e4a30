// Kernels that Rust launches, through the functions that the build script writes.
#include <cuda_fp16.h>
#include <stdint.h>

struct Affine { float scale, shift; };
struct Block { int8_t values[3]; };

#define AXPY(T, NAME)                                                                \
    extern "C" __global__ void NAME(size_t n, T a, const T* x, const T* bias, T* y) { \
        size_t i = blockIdx.x * blockDim.x + threadIdx.x;                            \
        if (i < n) y[i] = a * x[i] + (bias ? bias[i] : T(0.0f));                     \
    }
AXPY(float, axpy_f32)
AXPY(__half, axpy_f16)

extern "C" __global__ void dequantize(Affine affine, const Block* in, bool negate, float2 sign, float4* out) {
    const int8_t* q = in[threadIdx.x].values;
    float scale = affine.scale * (negate ? sign.y : sign.x);
    out[threadIdx.x] = make_float4(q[0] * scale, q[1] * scale, q[2] * scale, affine.shift);
}

namespace ops {
template <typename T> __global__ void fill(T* out, T value) { out[threadIdx.x] = value; }
}
