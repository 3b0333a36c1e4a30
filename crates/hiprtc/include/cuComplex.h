// Complex numbers, as pairs of `float` or `double`.
#pragma once
#pragma clang system_header

#include <cuda_runtime.h>

typedef float2 cuFloatComplex, cuComplex;
typedef double2 cuDoubleComplex;

#define __CUDA_COMPLEX(Complex, Real, suffix)                                                                         \
  __CUDA_BOTH Complex make_##Complex(Real real, Real imaginary) { return {real, imaginary}; }                         \
  __CUDA_BOTH Real cuCreal##suffix(Complex a) { return a.x; }                                                         \
  __CUDA_BOTH Real cuCimag##suffix(Complex a) { return a.y; }                                                         \
  __CUDA_BOTH Real cuCabs##suffix(Complex a) { return hypot##suffix(a.x, a.y); }                                      \
  __CUDA_BOTH Complex cuConj##suffix(Complex a) { return {a.x, -a.y}; }                                               \
  __CUDA_BOTH Complex cuCadd##suffix(Complex a, Complex b) { return {a.x + b.x, a.y + b.y}; }                         \
  __CUDA_BOTH Complex cuCsub##suffix(Complex a, Complex b) { return {a.x - b.x, a.y - b.y}; }                         \
  __CUDA_BOTH Complex cuCmul##suffix(Complex a, Complex b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; } \
  __CUDA_BOTH Complex cuCfma##suffix(Complex a, Complex b, Complex c) {                                               \
    return cuCadd##suffix(cuCmul##suffix(a, b), c);                                                                   \
  }                                                                                                                   \
  /* Dividing by the divisor's direction and then by its size keeps the squares from overflowing. */                  \
  __CUDA_BOTH Complex cuCdiv##suffix(Complex a, Complex b) {                                                          \
    Real size = cuCabs##suffix(b);                                                                                    \
    return cuCmul##suffix({a.x / size, a.y / size}, {b.x / size, -b.y / size});                                       \
  }
__CUDA_COMPLEX(cuFloatComplex, float, f)
__CUDA_COMPLEX(cuDoubleComplex, double, )
#undef __CUDA_COMPLEX

__CUDA_BOTH cuComplex make_cuComplex(float real, float imaginary) { return {real, imaginary}; }
__CUDA_BOTH cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex a) { return {a.x, a.y}; }
__CUDA_BOTH cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex a) { return {float(a.x), float(a.y)}; }
