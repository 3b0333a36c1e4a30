// Complex numbers, and what treats them and real ones alike.
#pragma once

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

template <typename T> __device__ T real_part(T value) { return value; }

template <typename Real> __device__ Complex<Real> real_part(Complex<Real> value) { return {value.re, 0}; }

// Where an element of a vector lies. With a negative step, the last has the lowest address.
__device__ inline u64 place(u64 index, u64 len, i64 step) { return (step < 0 ? index - (len - 1) : index) * step; }
