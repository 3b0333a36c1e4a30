// rocWMMA itself, which works on whole waves and so needs HIP's meaning of the names that CUDA shares.
#pragma once
#pragma clang system_header

#if !__has_include_next(<rocwmma/rocwmma.hpp>)
#error "rocWMMA's headers are not installed: install ROCm's rocwmma-dev, or Debian's librocwmma-dev"
#endif

#include <dialect/rocm_begin.h>
#include_next <rocwmma/rocwmma.hpp>
#include <dialect/rocm_end.h>
