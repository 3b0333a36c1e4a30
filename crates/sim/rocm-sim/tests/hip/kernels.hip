#include <hip/hip_cooperative_groups.h>

__device__ unsigned table[4] = {2, 3, 5, 7};
// Initialised by a relocation.
__device__ unsigned *third = &table[2];

extern "C" {

__global__ void increment(unsigned *data, unsigned long long n) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) data[i] += 1;
}

__global__ void read_third(unsigned *out) { *out = *third; }

__global__ void greet(unsigned long long n) { printf("thread %u says %llu\n", threadIdx.x, n); }

__global__ void wait_for(unsigned *flag) {
  while (__hip_atomic_load(flag, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_SYSTEM) == 0) {
  }
}

// Each block reads what its neighbour wrote before the whole grid met.
__global__ void rotate(unsigned *data) {
  if (threadIdx.x == 0) data[blockIdx.x] += 1;
  cooperative_groups::this_grid().sync();
  if (threadIdx.x == 0) data[gridDim.x + blockIdx.x] = data[(blockIdx.x + 1) % gridDim.x];
}

__global__ void trap() { __builtin_trap(); }

__global__ void illegal() { asm volatile(".long 0xffffffff"); }
}
