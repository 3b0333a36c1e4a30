// `float4` and its kin, as plain structs.
//
// HIP's are classes. Their operators clash with those that CUDA programs define, some are aligned
// otherwise, and a single initialiser fills every element where CUDA zeroes the rest.
#pragma once

// rocRAND indexes them, and in ROCm 6 their `data`.
#define __CUDA_ELEMENTS(Element, ...)                                               \
  Element __VA_ARGS__;                                                              \
  __CUDA_BOTH Element& operator[](size_t index) { return (&x)[index]; }             \
  __CUDA_BOTH const Element& operator[](size_t index) const { return (&x)[index]; } \
  __CUDA_BOTH const Element* __data() const { return &x; }                          \
  __declspec(property(get = __data)) const Element* data;

#define __CUDA_VECTORS(name, Element)                                                                              \
  struct name##1 { __CUDA_ELEMENTS(Element, x) };                                                                  \
  struct alignas(2 * sizeof(Element)) name##2 { __CUDA_ELEMENTS(Element, x, y) };                                  \
  struct name##3 { __CUDA_ELEMENTS(Element, x, y, z) };                                                            \
  struct alignas(sizeof(Element) < 4 ? 4 * sizeof(Element) : 16) name##4 { __CUDA_ELEMENTS(Element, x, y, z, w) }; \
  __CUDA_BOTH constexpr name##1 make_##name##1(Element x) { return {x}; }                                          \
  __CUDA_BOTH constexpr name##2 make_##name##2(Element x, Element y) { return {x, y}; }                            \
  __CUDA_BOTH constexpr name##3 make_##name##3(Element x, Element y, Element z) { return {x, y, z}; }              \
  __CUDA_BOTH constexpr name##4 make_##name##4(Element x, Element y, Element z, Element w) { return {x, y, z, w}; }

__CUDA_VECTORS(char, signed char)
__CUDA_VECTORS(uchar, unsigned char)
__CUDA_VECTORS(short, short)
__CUDA_VECTORS(ushort, unsigned short)
__CUDA_VECTORS(int, int)
__CUDA_VECTORS(uint, unsigned)
__CUDA_VECTORS(long, long)
__CUDA_VECTORS(ulong, unsigned long)
__CUDA_VECTORS(longlong, long long)
__CUDA_VECTORS(ulonglong, unsigned long long)
__CUDA_VECTORS(float, float)
__CUDA_VECTORS(double, double)

#undef __CUDA_VECTORS
#undef __CUDA_ELEMENTS

// A thread's coordinates are HIP's, which then also convert to `uint3`.
namespace __cuda_dialect {
template <class Native> struct Coordinates : std::remove_const_t<Native> {
  __CUDA_DEVICE operator uint3() const { return {this->x, this->y, this->z}; }
};
}  // namespace __cuda_dialect
#define __CUDA_COORDINATES(name) \
  extern const __device__ __attribute__((weak)) __cuda_dialect::Coordinates<decltype(__hip_native_##name)> name;
__CUDA_COORDINATES(threadIdx)
__CUDA_COORDINATES(blockIdx)
__CUDA_COORDINATES(blockDim)
__CUDA_COORDINATES(gridDim)
#undef __CUDA_COORDINATES
