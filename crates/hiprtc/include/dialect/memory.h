// Loads and stores with a hint for the cache, and questions about addresses.
#pragma once

namespace __cuda_dialect {

template <class Value> struct Exactly {
  using type = Value;
};

// The widest word, of at most 8 bytes, that a `Value` is made of.
template <class Value>
using WordOf =
    std::conditional_t<alignof(Value) >= 8, unsigned long long,
                       std::conditional_t<alignof(Value) == 4, unsigned,
                                          std::conditional_t<alignof(Value) == 2, unsigned short, unsigned char>>>;

// A load that passes the caches which are not coherent within `scope`. Programs count on that to see
// what another block has written.
template <int scope, class Value> __CUDA_DEVICE Value load_coherent(const Value* address) {
  struct {
    WordOf<Value> at[sizeof(Value) / sizeof(WordOf<Value>)];
  } words;
  auto* from = reinterpret_cast<const WordOf<Value>*>(address);
  for (auto& word : words.at) word = __hip_atomic_load(from++, __ATOMIC_RELAXED, scope);
  return __builtin_bit_cast(Value, words);
}

template <int scope, class Value> __CUDA_DEVICE void store_coherent(Value* address, Value value) {
  struct Words {
    WordOf<Value> at[sizeof(Value) / sizeof(WordOf<Value>)];
  };
  auto* to = reinterpret_cast<WordOf<Value>*>(address);
  for (auto word : __builtin_bit_cast(Words, value).at) __hip_atomic_store(to++, word, __ATOMIC_RELAXED, scope);
}

}  // namespace __cuda_dialect

template <class Value> __CUDA_DEVICE Value __ldg(const Value* address) { return *address; }
template <class Value> __CUDA_DEVICE Value __ldca(const Value* address) { return *address; }
template <class Value> __CUDA_DEVICE Value __ldcs(const Value* address) { return *address; }
template <class Value> __CUDA_DEVICE Value __ldlu(const Value* address) { return *address; }
template <class Value> __CUDA_DEVICE Value __ldcg(const Value* address) {
  return __cuda_dialect::load_coherent<__HIP_MEMORY_SCOPE_AGENT>(address);
}
template <class Value> __CUDA_DEVICE Value __ldcv(const Value* address) {
  return __cuda_dialect::load_coherent<__HIP_MEMORY_SCOPE_SYSTEM>(address);
}

#define __CUDA_STORE(name) \
  template <class Value> __CUDA_DEVICE void name(Value* address, typename __cuda_dialect::Exactly<Value>::type value)
__CUDA_STORE(__stwb) { *address = value; }
__CUDA_STORE(__stcs) { *address = value; }
__CUDA_STORE(__stcg) { __cuda_dialect::store_coherent<__HIP_MEMORY_SCOPE_AGENT>(address, value); }
__CUDA_STORE(__stwt) { __cuda_dialect::store_coherent<__HIP_MEMORY_SCOPE_SYSTEM>(address, value); }
#undef __CUDA_STORE

// The compiler takes the casts between address spaces only in its pass for the device.
#ifdef __HIP_DEVICE_COMPILE__
#define __CUDA_SPACE(number) __attribute__((address_space(number)))
#else
#define __CUDA_SPACE(number)
#endif

__CUDA_DEVICE unsigned __isShared(const void* address) {
  return __builtin_amdgcn_is_shared((const __attribute__((address_space(0))) void*)address);
}
__CUDA_DEVICE unsigned __isLocal(const void* address) {
  return __builtin_amdgcn_is_private((const __attribute__((address_space(0))) void*)address);
}
// Constant memory is global memory here.
__CUDA_DEVICE unsigned __isGlobal(const void* address) { return !__isShared(address) && !__isLocal(address); }
#define __CUDA_NO_CONSTANT_SPACE \
  __attribute__((unavailable("AMD's GPUs keep constants in global memory: use __isGlobal")))
__device__ unsigned __isConstant(const void*) __CUDA_NO_CONSTANT_SPACE;
__device__ unsigned __isGridConstant(const void*) __CUDA_NO_CONSTANT_SPACE;
#undef __CUDA_NO_CONSTANT_SPACE

#define __CUDA_ADDRESS_CASTS(space, number)                             \
  __CUDA_DEVICE size_t __cvta_generic_to_##space(const void* address) { \
    return (size_t)(const __CUDA_SPACE(number) void*)address;           \
  }                                                                     \
  __CUDA_DEVICE void* __cvta_##space##_to_generic(size_t address) { return (void*)(__CUDA_SPACE(number) void*)address; }
__CUDA_ADDRESS_CASTS(global, 1)
__CUDA_ADDRESS_CASTS(constant, 1)
__CUDA_ADDRESS_CASTS(shared, 3)
__CUDA_ADDRESS_CASTS(local, 5)
#undef __CUDA_ADDRESS_CASTS
#undef __CUDA_SPACE
