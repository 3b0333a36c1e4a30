// Between this file and rocm_end.h, a header of ROCm's sees plain HIP. The pair may be nested.
#include <cuda_bf16.h>

// Under `-mwavefrontsize64`, rocPRIM still takes an RDNA GPU to have waves of 32. It can be told otherwise,
// but before gfx12 its shuffles do not reach the other half of a wave.
#if defined(__HIP_DEVICE_COMPILE__) && !__has_builtin(__builtin_amdgcn_ballot_w32)
#if defined(__GFX10__) || defined(__GFX11__)
#error "CUB, hipCUB and rocPRIM would be wrong in waves of 64 on this GPU: leave out -mwavefrontsize64"
#elif defined(__GFX12__)
#define ROCPRIM_NAVI 0
#define ROCPRIM_DISABLE_DPP 1
#endif
#endif

#define __CUDA_HAS_READ_ROCM
#pragma push_macro("__CUDA_ARCH__")
#pragma push_macro("__CUDACC__")
#pragma push_macro("__CUDA_IN_ROCM")
#undef __CUDA_ARCH__
#undef __CUDACC__
#define __CUDA_IN_ROCM
#include <dialect/hip_names_begin.h>
