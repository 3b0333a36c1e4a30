// Each case is a kernel, launched as 4 blocks of 256 threads with 1,024 bytes of dynamic shared memory.
//
// The name of one with a mistake ends in `_wrong`, and `// !` marks each line that its report must name.
#pragma once

// Each buffer has COUNT elements. `in[i]` is `i`, and nothing has written `out` or `fresh`.
// `in + gap` is `zeros`, and `one` is a 1 that the compiler cannot see.
#define CASE(name) \
    extern "C" __global__ void name(int *in, int *out, int *zeros, int *fresh, long long gap, int one)

constexpr int THREADS = 256, BLOCKS = 4, COUNT = THREADS * BLOCKS;

#define T int(threadIdx.x)
#define B int(blockIdx.x)
#define I (B * THREADS + T)

extern __shared__ int dynamic[];

#ifdef __AMDGCN__
using Half = _Float16;
__device__ inline int load_relaxed(int *from) { return __hip_atomic_load(from, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); }
__device__ inline void store_relaxed(int *to, int value) { __hip_atomic_store(to, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); }
#else
#include <hip/hip_fp16.h>
using Half = __half;
__device__ inline int load_relaxed(volatile int *from) { return *from; }
__device__ inline void store_relaxed(volatile int *to, int value) { *to = value; }
#endif
