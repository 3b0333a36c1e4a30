// CUDA's atomic functions, for exactly the types that CUDA has them for: programs define the others.
#pragma once

namespace __cuda_dialect {

// Replaces `*address` with `update` of it, and returns what it held.
template <class Bits, int scope, class Value, class Update>
__CUDA_DEVICE Value atomic_update(Value* address, Update update) {
  Bits* bits = reinterpret_cast<Bits*>(address);
  Bits old = __hip_atomic_load(bits, __ATOMIC_RELAXED, scope);
  while (!__hip_atomic_compare_exchange_weak(bits, &old,
                                             __builtin_bit_cast(Bits, update(__builtin_bit_cast(Value, old))),
                                             __ATOMIC_RELAXED, __ATOMIC_RELAXED, scope)) {
  }
  return __builtin_bit_cast(Value, old);
}

}  // namespace __cuda_dialect

#define __CUDA_ATOMIC(name, Value, operation, scope)                          \
  __CUDA_DEVICE Value name(Value* address, Value value) {                     \
    return __hip_atomic_##operation(address, value, __ATOMIC_RELAXED, scope); \
  }

#define __CUDA_ATOMIC_CAS(name, Value, scope)                                                                   \
  __CUDA_DEVICE Value name(Value* address, Value expected, Value value) {                                       \
    __hip_atomic_compare_exchange_strong(address, &expected, value, __ATOMIC_RELAXED, __ATOMIC_RELAXED, scope); \
    return expected;                                                                                            \
  }

#define __CUDA_INTEGER_ATOMICS(suffix, Value, scope)        \
  __CUDA_ATOMIC(atomicMin##suffix, Value, fetch_min, scope) \
  __CUDA_ATOMIC(atomicMax##suffix, Value, fetch_max, scope) \
  __CUDA_ATOMIC(atomicAnd##suffix, Value, fetch_and, scope) \
  __CUDA_ATOMIC(atomicOr##suffix, Value, fetch_or, scope)   \
  __CUDA_ATOMIC(atomicXor##suffix, Value, fetch_xor, scope)

#define __CUDA_ATOMICS(suffix, scope, scope_name)                                       \
  __CUDA_INTEGER_ATOMICS(suffix, int, scope)                                            \
  __CUDA_INTEGER_ATOMICS(suffix, unsigned, scope)                                       \
  __CUDA_INTEGER_ATOMICS(suffix, long long, scope)                                      \
  __CUDA_INTEGER_ATOMICS(suffix, unsigned long long, scope)                             \
  __CUDA_ATOMIC(atomicAdd##suffix, int, fetch_add, scope)                               \
  __CUDA_ATOMIC(atomicAdd##suffix, unsigned, fetch_add, scope)                          \
  __CUDA_ATOMIC(atomicAdd##suffix, unsigned long long, fetch_add, scope)                \
  __CUDA_ATOMIC(atomicAdd##suffix, float, fetch_add, scope)                             \
  __CUDA_ATOMIC(atomicAdd##suffix, double, fetch_add, scope)                            \
  __CUDA_ATOMIC(atomicExch##suffix, int, exchange, scope)                               \
  __CUDA_ATOMIC(atomicExch##suffix, unsigned, exchange, scope)                          \
  __CUDA_ATOMIC(atomicExch##suffix, unsigned long long, exchange, scope)                \
  __CUDA_ATOMIC(atomicExch##suffix, float, exchange, scope)                             \
  __CUDA_ATOMIC_CAS(atomicCAS##suffix, int, scope)                                      \
  __CUDA_ATOMIC_CAS(atomicCAS##suffix, unsigned, scope)                                 \
  __CUDA_ATOMIC_CAS(atomicCAS##suffix, unsigned long long, scope)                       \
  __CUDA_DEVICE int atomicSub##suffix(int* address, int value) {                        \
    return atomicAdd##suffix(address, int(-unsigned(value)));                           \
  }                                                                                     \
  __CUDA_DEVICE unsigned atomicSub##suffix(unsigned* address, unsigned value) {         \
    return atomicAdd##suffix(address, -value);                                          \
  }                                                                                     \
  __CUDA_DEVICE unsigned atomicInc##suffix(unsigned* address, unsigned limit) {         \
    return __builtin_amdgcn_atomic_inc32(address, limit, __ATOMIC_RELAXED, scope_name); \
  }                                                                                     \
  __CUDA_DEVICE unsigned atomicDec##suffix(unsigned* address, unsigned limit) {         \
    return __builtin_amdgcn_atomic_dec32(address, limit, __ATOMIC_RELAXED, scope_name); \
  }

__CUDA_ATOMICS(, __HIP_MEMORY_SCOPE_AGENT, "agent")
__CUDA_ATOMICS(_block, __HIP_MEMORY_SCOPE_WORKGROUP, "workgroup")
__CUDA_ATOMICS(_system, __HIP_MEMORY_SCOPE_SYSTEM, "")
__CUDA_ATOMIC_CAS(atomicCAS, unsigned short, __HIP_MEMORY_SCOPE_AGENT)

#undef __CUDA_ATOMICS
#undef __CUDA_INTEGER_ATOMICS
#undef __CUDA_ATOMIC_CAS
#undef __CUDA_ATOMIC
