// Between this file and rocm_end.h, a header of ROCm's sees plain HIP. The pair may be nested.
#include <cuda_bf16.h>

#define __CUDA_HAS_READ_ROCM
#pragma push_macro("__CUDA_ARCH__")
#pragma push_macro("__CUDACC__")
#pragma push_macro("__CUDA_IN_ROCM")
#undef __CUDA_ARCH__
#undef __CUDACC__
#define __CUDA_IN_ROCM
#include <dialect/hip_names_begin.h>
