// Ends what rocm_begin.h began.
#pragma pop_macro("__CUDA_ARCH__")
#pragma pop_macro("__CUDACC__")
#pragma pop_macro("__CUDA_IN_ROCM")
#ifndef __CUDA_IN_ROCM
#include <dialect/hip_names_end.h>
#endif
