// HIP's own header. Every part of rocPRIM includes it, which is the chance to stop one that would be
// compiled with CUDA's shuffles, and be wrong on a wave of 64.
#pragma clang system_header

#if defined(ROCPRIM_CONFIG_HPP_) && !defined(__CUDA_HAS_READ_ROCM)
#error \
    "in CUDA source, include <rocprim/rocprim.hpp>, <hipcub/hipcub.hpp> or <cub/cub.cuh> ahead of any part of rocPRIM or hipCUB"
#endif

// ROCm 6 refuses `-mwavefrontsize64` on RDNA in this one header, though not in hipRTC's extract of it.
// So its contents are read first, and its check does not see the size.
#include <hip/hip_common.h>
#include <hip/hip_version.h>

#include <hip/amd_detail/amd_hip_runtime.h>
#pragma push_macro("__AMDGCN_WAVEFRONT_SIZE")
#undef __AMDGCN_WAVEFRONT_SIZE
#include_next <hip/hip_runtime.h>
#pragma pop_macro("__AMDGCN_WAVEFRONT_SIZE")
