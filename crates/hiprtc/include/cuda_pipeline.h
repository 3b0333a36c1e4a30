// The primitives that copy to shared memory in the background. Here each copy is made at once.
#pragma once
#pragma clang system_header

#include <cuda_runtime.h>

// Of the `bytes` that it writes, the last `zeroed` are zeros.
__CUDA_DEVICE void __pipeline_memcpy_async(void* to, const void* from, size_t bytes, size_t zeroed = 0) {
  __builtin_memcpy(__builtin_assume_aligned(to, 4), __builtin_assume_aligned(from, 4), bytes - zeroed);
  __builtin_memset(static_cast<char*>(to) + bytes - zeroed, 0, zeroed);
}
__CUDA_DEVICE void __pipeline_commit() {}
__CUDA_DEVICE void __pipeline_wait_prior(size_t) {}
