#include <hip/hip_runtime.h>
#include <hip/hip_bf16.h>
#include <hip/hip_bfloat16.h>
#include <hip/hip_fp16.h>
#include <stdint.h>

constexpr int twice(int x) { return 2 * x; }

extern "C" __global__ void square_f16(__half* x) {
    x[threadIdx.x] = __hmul(x[threadIdx.x], x[threadIdx.x]);
}

extern "C" __global__ void square_bf16(__hip_bfloat16* x) {
    const float value = __bfloat162float(x[threadIdx.x]);
    x[threadIdx.x] = __float2bfloat16(value * value);
}

extern "C" __global__ void square_older_bf16(hip_bfloat16* x) { x[threadIdx.x] *= x[threadIdx.x]; }

// Adds up the block's numbers, and counts the odd ones.
extern "C" __global__ void __launch_bounds__(twice(128))
reduce(const uint32_t* __restrict__ x, uint64_t bias, uint32_t* sum_and_odd) {
    HIP_DYNAMIC_SHARED(uint32_t, staged)
    staged[threadIdx.x] = x[threadIdx.x] + uint32_t(bias);
    __syncthreads();
    uint32_t sum = staged[blockDim.x - 1 - threadIdx.x];
    const uint32_t odd = __popcll(__ballot(sum & 1));
    for (int step = warpSize / 2; step > 0; step /= 2) sum += __shfl_down(sum, step);
    if (__lane_id() == 0) {
        atomicAdd(&sum_and_odd[0], sum);
        atomicAdd(&sum_and_odd[1], odd);
    }
}
