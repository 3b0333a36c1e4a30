// A host launcher in CUDA: Rust calls the function, which chooses the launch.
#include <cuda_runtime.h>

#include <algorithm>

#include "warp_sum.cuh"

#ifdef __CUDA_ARCH__
#define REQUIRE(condition) if (!(condition)) __trap()
#else
#define REQUIRE(condition) if (!(condition)) return cudaErrorInvalidValue
#endif

__global__ void row_sums(const float* x, float* sums, int rows, int columns) {
    int warps = gridDim.x * blockDim.x / warpSize, lane = threadIdx.x % warpSize;
    for (int row = (blockIdx.x * blockDim.x + threadIdx.x) / warpSize; row < rows; row += warps) {
        float sum = 0;
        for (int column = lane; column < columns; column += warpSize) sum += x[row * columns + column];
        sum = warp_sum(sum);
        if (lane == 0) sums[row] = sum;
    }
}

extern "C" int launch_row_sums(const float* x, float* sums, int rows, int columns, cudaStream_t stream) {
    REQUIRE(rows >= 0 && columns >= 0);
    int device;
    cudaDeviceProp properties;
    if (cudaError_t error = cudaGetDevice(&device)) return error;
    if (cudaError_t error = cudaGetDeviceProperties(&properties, device)) return error;
    int blocks = std::clamp(rows * properties.warpSize / BLOCK, 1, properties.multiProcessorCount);
    row_sums<<<blocks, BLOCK, 0, stream>>>(x, sums, rows, columns);
    return cudaGetLastError();
}
