// The root of the CUDA dialect. As with nvcc, it is included ahead of every source.
//
// It reads HIP's own header, with the names whose meaning differs moved aside, and then defines those
// names, and the ones that HIP lacks, as CUDA documents them. It serves hipRTC and ROCm's clang alike.
#pragma once
#pragma clang system_header

// nvcc accepts these.
#pragma clang diagnostic ignored "-Wc++11-narrowing"
#pragma clang diagnostic ignored "-Wregister"
// It says nothing of a `#pragma unroll` that it cannot follow, or of a status that is dropped.
#pragma clang diagnostic ignored "-Wpass-failed"
#pragma clang diagnostic ignored "-Wunused-value"

#if !__has_include(<hip/hip_runtime.h>)
#error "CUDA source needs HIP's headers: install ROCm's development package (hip-dev, or Debian's libamdhip64-dev)"
#endif

// HIP's headers take `__CUDA_ARCH__` for a sign of NVIDIA's compiler.
#pragma push_macro("__CUDA_ARCH__")
#undef __CUDA_ARCH__

// cuda_fp16.h and cuda_bf16.h take the place of the two headers that these guard.
#define HIP_INCLUDE_HIP_AMD_DETAIL_HIP_FP16_H
#define _HIP_INCLUDE_HIP_AMD_DETAIL_HIP_BF16_H_

#include <assert.h>
#include <float.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include <limits>
#include <type_traits>

#include <dialect/hip_names_begin.h>
#include <dialect/hip_vectors_begin.h>
// First, so that fields such as the `warpSize` of a device's properties keep their names.
#include <hip/hip_runtime_api.h>
#define warpSize __hip_native_warpSize
#define threadIdx __hip_native_threadIdx
#define blockIdx __hip_native_blockIdx
#define blockDim __hip_native_blockDim
#define gridDim __hip_native_gridDim
#include <hip/hip_runtime.h>
#undef warpSize
#undef threadIdx
#undef blockIdx
#undef blockDim
#undef gridDim
#include <dialect/hip_names_end.h>
#include <dialect/hip_vectors_end.h>

#pragma pop_macro("__CUDA_ARCH__")

// The dialect presents itself as CUDA 12.6 on a device of compute capability 8.9, the first with fp8.
// Define `__CUDA_ARCH__` yourself to take a source's other branches.
#ifndef __CUDA_ARCH__
#define __CUDA_ARCH__ 890
#endif
namespace __cuda_dialect {
constexpr int architecture = __CUDA_ARCH__;
}
#ifndef __HIP_DEVICE_COMPILE__
#undef __CUDA_ARCH__
#endif
#define __CUDACC__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 6
#define __CUDACC_VER_BUILD__ 0
#define CUDA_VERSION 12060
#define CUDART_VERSION 12060

// CUDA's second argument counts blocks on a multiprocessor, which HIP would take for waves on a SIMD.
namespace __cuda_dialect {
constexpr int most_threads(int threads, int = 0, int = 0) { return threads; }
}  // namespace __cuda_dialect
#undef __launch_bounds__
#define __launch_bounds__(...) \
  __attribute__((amdgpu_flat_work_group_size(1, __cuda_dialect::most_threads(__VA_ARGS__))))
#define __grid_constant__
#define __maxnreg__(registers)
#define __builtin_align__(bytes) __attribute__((aligned(bytes)))

// How the dialect's own functions are declared: for the device, and for both sides.
#define __CUDA_DEVICE __device__ inline __attribute__((always_inline))
#define __CUDA_BOTH __host__ __device__ inline __attribute__((always_inline))

#include <dialect/vectors.h>

#include <dialect/atomics.h>
#include <dialect/floats.h>
#include <dialect/integers.h>
#include <dialect/memory.h>
#include <dialect/simd.h>
#include <dialect/warp.h>

#include <cuda_runtime_api.h>
