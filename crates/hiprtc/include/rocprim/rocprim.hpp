// rocPRIM itself, which works on whole waves and so needs HIP's meaning of the names that CUDA shares.
#pragma once
#pragma clang system_header

#if !__has_include_next(<rocprim/rocprim.hpp>)
#error "rocPRIM's headers are not installed: install ROCm's rocprim-dev, or Debian's librocprim-dev"
#endif

#include <dialect/rocm_begin.h>
#include_next <rocprim/rocprim.hpp>
#include <dialect/rocm_end.h>
