// hipCUB itself, which works on whole waves and so needs HIP's meaning of the names that CUDA shares.
#pragma once
#pragma clang system_header

#if !__has_include_next(<hipcub/hipcub.hpp>)
#error "hipCUB's headers are not installed: install ROCm's hipcub-dev, or Debian's libhipcub-dev"
#endif

#include <dialect/rocm_begin.h>
#include_next <hipcub/hipcub.hpp>
#include <dialect/rocm_end.h>
