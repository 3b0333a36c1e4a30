#include "prelude.h"

constexpr u32 THREADS = 256;

// `dy` is dense, as [outer, channels, inner], and has at most 2^30 elements.
template <typename T> struct Channels {
    const T *dy;
    T *db;
    u32 outer, channels, inner;
};

// A block for each channel.
template <typename T> __global__ __launch_bounds__(THREADS) void sum_channels(Channels<T> c) {
    __shared__ f64 sums[THREADS];
    for (u64 channel = blockIdx.x; channel < c.channels; channel += gridDim.x) {
        f64 sum = 0;
        for (u32 i = threadIdx.x; i < c.outer * c.inner; i += blockDim.x)
            sum += f32(c.dy[(u64(i / c.inner) * c.channels + channel) * c.inner + i % c.inner]);
        sums[threadIdx.x] = sum;
        // The size of the block is a power of two.
        for (u32 half = blockDim.x / 2; half > 0; half /= 2) {
            __syncthreads();
            if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
        }
        if (threadIdx.x == 0) c.db[channel] = T(f32(sums[0]));
        __syncthreads();
    }
}
