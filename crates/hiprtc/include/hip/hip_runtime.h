// HIP's own header. Every part of rocPRIM includes it, which is the chance to stop one that would be
// compiled with CUDA's shuffles, and be wrong on a wave of 64.
#pragma clang system_header

#if defined(ROCPRIM_CONFIG_HPP_) && !defined(__CUDA_HAS_READ_ROCM)
#error "in CUDA source, include <rocprim/rocprim.hpp>, <hipcub/hipcub.hpp> or <cub/cub.cuh> ahead of any part of rocPRIM or hipCUB"
#endif

#include_next <hip/hip_runtime.h>
