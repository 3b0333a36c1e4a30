extern "C" __global__ void store(int* out) { out[blockIdx.x * blockDim.x + threadIdx.x] = 1; }
extern "C" __global__ void load(const int4* in, int4* out) { out[threadIdx.x] = in[threadIdx.x]; }
extern "C" __global__ void scalar_load(const int* __restrict__ in, int* __restrict__ out) { *out = in[1]; }
extern "C" __global__ void misaligned(char* bytes) { atomicAdd((int*)(bytes + 2), 1); }
extern "C" __global__ void trap() { __builtin_trap(); }
extern "C" __global__ void illegal() { asm volatile(".long 0xffffffff"); }
extern "C" __global__ void round_up() { asm volatile("s_setreg_imm32_b32 hwreg(1, 0, 2), 1"); }
extern "C" __global__ void jump(void (**function)()) { (*function)(); }

__device__ __noinline__ int descend(int depth) {
    volatile int local[8];
    local[depth % 8] = depth;
    return depth < 0 ? 0 : descend(depth + 1) + local[0];
}

extern "C" __global__ void overflow(int* out) { *out = descend(*out); }
