#ifndef FACTOR
#define FACTOR 2
#endif

__device__ int counters[5];
extern __device__ const double limit = 1.5;

struct Pair {
    float a;
    double b;
};

extern "C" __global__ void __launch_bounds__(64) reverse(Pair pair, char index, float* __restrict__ out) {
    __shared__ float tile[64];
    tile[threadIdx.x] = pair.a + counters[index];
    __syncthreads();
    out[threadIdx.x] = tile[63 - threadIdx.x];
}

namespace ops {
template <typename T> __global__ void scale(T* x) { x[threadIdx.x] *= FACTOR; }
}
