#include "prelude.h"

template <typename Real> struct Complex {
    Real re, im;

    __device__ Complex operator+(Complex other) const { return {re + other.re, im + other.im}; }

    __device__ Complex operator*(Complex other) const {
        return {re * other.re - im * other.im, re * other.im + im * other.re};
    }

    __device__ bool operator==(Complex other) const { return re == other.re && im == other.im; }
};

using c32 = Complex<f32>;
using c64 = Complex<f64>;

template <typename T> __device__ T conjugate(T value) { return value; }

template <typename Real> __device__ Complex<Real> conjugate(Complex<Real> value) {
    return {value.re, -value.im};
}

