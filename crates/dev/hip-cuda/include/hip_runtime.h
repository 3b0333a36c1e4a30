// Where HIP's kernel language differs from CUDA's. Every program starts with this, after the
// user's macros: so it has only reserved names besides HIP's own.
#ifndef __HIP_CUDA_RUNTIME_H
#define __HIP_CUDA_RUNTIME_H

#define __HIPCC__ 1
#define __HIPCC_RTC__ 1
#define __HIP_DEVICE_COMPILE__ 1
#define __HIP_PLATFORM_NVIDIA__ 1
#define HIP_VERSION_MAJOR 7
#define HIP_VERSION_MINOR 2

#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z

#define HIP_DYNAMIC_SHARED(__type, __name) extern __shared__ __type __name[];

// An AMD wave runs in lockstep, so its functions name no lanes: those that are active take part.
#define __shfl(...) __shfl_sync(__activemask(), __VA_ARGS__)
#define __shfl_up(...) __shfl_up_sync(__activemask(), __VA_ARGS__)
#define __shfl_down(...) __shfl_down_sync(__activemask(), __VA_ARGS__)
#define __shfl_xor(...) __shfl_xor_sync(__activemask(), __VA_ARGS__)
#define __all(...) __all_sync(__activemask(), __VA_ARGS__)
#define __any(...) __any_sync(__activemask(), __VA_ARGS__)
#define __ballot(...) ((unsigned long long)__ballot_sync(__activemask(), __VA_ARGS__))

#define __builtin_trap() __trap()
#define unsafeAtomicAdd atomicAdd
#define safeAtomicAdd atomicAdd

__device__ inline void abort() { __trap(); }

__device__ inline unsigned __lane_id() {
    unsigned __lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(__lane));
    return __lane;
}

__device__ inline long long wall_clock64() {
    long long __time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(__time));
    return __time;
}

#endif
