extern "C" __global__ void identify(unsigned* out) {
    unsigned x = blockIdx.x * 4 + threadIdx.x, y = blockIdx.y * 5 + threadIdx.y, z = blockIdx.z * 3 + threadIdx.z;
    out[(z * 11 + y) * 10 + x] += 1 + x + 100 * y + 10000 * z;
}

// The last waves end at once, and the others meet at a barrier in each round.
extern "C" __global__ void rotate(unsigned* values) {
    __shared__ unsigned shared[256];
    if (threadIdx.x >= 256) return;
    unsigned x = values[blockIdx.x * 256 + threadIdx.x];
    for (int round = 0; round < 3; round++) {
        for (int delay = 0; delay < threadIdx.x / LANES * 40; delay++) asm volatile("s_nop 0");
        shared[threadIdx.x] = x;
        __syncthreads();
        x = shared[(threadIdx.x + 67) % 256];
        __syncthreads();
    }
    values[blockIdx.x * 256 + threadIdx.x] = x;
}

// No workgroup ends before all have begun.
extern "C" __global__ void meet(unsigned* arrived, const unsigned* sleeps) {
    if (threadIdx.x == 0) {
        atomicAdd(arrived, 1);
        while (__hip_atomic_load(arrived, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT) < gridDim.x)
            if (*sleeps) __builtin_amdgcn_s_sleep(1);
    }
    __syncthreads();
}

extern "C" __global__ void wait(unsigned long long* elapsed) {
    long long start = wall_clock64();
    while (wall_clock64() - start < *elapsed) __builtin_amdgcn_s_sleep(1);
}

extern "C" __global__ void forever(volatile unsigned* flag) {
    while (!*flag) {}
}
