// The passes between a caller's layout and the dense one that rocFFT is given.
#include "prelude.h"

// Three axes, innermost first, and then the batch.
struct Index {
    u64 at[4];
};

// `Arguments` in passes.rs.
template <typename From, typename To> struct Pass {
    const From *from;
    To *to;
    Index counts;  // of `to`
    Index from_strides;
    Index to_strides;
    f64 scale;
};

template <typename T> struct Complex {
    T re, im;
};

// The type in which numbers that are stored as `T` are computed.
template <typename T> using Wide = decltype(T() + f32());

__device__ inline u64 offset(Index index, Index strides) {
    u64 sum = 0;
    for (int axis = 0; axis < 4; axis++) sum += index.at[axis] * strides.at[axis];
    return sum;
}

// Calls `visit` with each index that falls to this thread.
template <typename Visit> __device__ void for_each(Index counts, Visit visit) {
    u64 total = counts.at[0] * counts.at[1] * counts.at[2] * counts.at[3];
    for (u64 i = thread_index(); i < total; i += thread_count()) {
        Index index;
        u64 rest = i;
        for (int axis = 0; axis < 3; axis++) {
            index.at[axis] = rest % counts.at[axis];
            rest /= counts.at[axis];
        }
        index.at[3] = rest;
        visit(index);
    }
}

// Most GPUs are slow in f64, so it is used only where there is a scale.
template <typename To, typename T> __device__ To scaled(T value, f64 scale) {
    return scale == 1 ? To(value) : To(f64(value) * scale);
}

// Copies elements of `parts` numbers each: 1 if they are real, and 2 if complex.
template <typename From, typename To, int parts> __global__ void copy(Pass<From, To> pass) {
    for_each(pass.counts, [&](Index index) {
        const From *from = pass.from + parts * offset(index, pass.from_strides);
        To *to = pass.to + parts * offset(index, pass.to_strides);
        for (int part = 0; part < parts; part++) to[part] = scaled<To>(from[part], pass.scale);
    });
}

// The kernels below relate the spectrum X of real rows of 2h numbers to the spectrum Z of the same
// rows read as h complex numbers. With E and O for the spectra of the even and the odd numbers,
//
//     Z[k] = E[k] + i O[k]        X[k] = E[k] + exp(-πi k₀/h) O[k]
//
// and E and O, as spectra of real numbers, have E[-k] = conj E[k].

// The element of `pass.from` at `index`, but at `column` of its row, times `weight`.
template <typename From, typename To>
__device__ Complex<Wide<From>> load(const Pass<From, To> &pass, Index index, u64 column, f32 weight) {
    index.at[0] = column;
    const From *from = pass.from + 2 * offset(index, pass.from_strides);
    return {weight * from[0], weight * from[1]};
}

template <typename From, typename To, typename T>
__device__ void store(const Pass<From, To> &pass, Index index, Complex<T> value) {
    To *to = pass.to + 2 * offset(index, pass.to_strides);
    to[0] = scaled<To>(value.re, pass.scale);
    to[1] = scaled<To>(value.im, pass.scale);
}

// `index` with the frequencies of its two outer axes negated.
__device__ inline Index mirrored(Index index, Index counts) {
    for (int axis = 1; axis < 3; axis++) {
        if (index.at[axis] != 0) index.at[axis] = counts.at[axis] - index.at[axis];
    }
    return index;
}

template <typename T> __device__ Complex<T> plus_conjugate(Complex<T> a, Complex<T> b) {
    return {a.re + b.re, a.im - b.im};
}

// (a + conj b) + sign i exp(sign πi column/h) (a - conj b)
template <typename T>
__device__ Complex<T> butterfly(Complex<T> a, Complex<T> b, u64 column, u64 h, T sign) {
    T sine, cosine;
    if constexpr (sizeof(T) == sizeof(f64)) {
        sincospi(T(u32(column)) / T(u32(h)), &sine, &cosine);
    } else {
        sincospif(T(u32(column)) / T(u32(h)), &sine, &cosine);
    }
    Complex<T> turn = {-sine, sign * cosine};
    Complex<T> sum = plus_conjugate(a, b), difference = {a.re - b.re, a.im + b.im};
    return {sum.re + (turn.re * difference.re - turn.im * difference.im),
            sum.im + (turn.re * difference.im + turn.im * difference.re)};
}

// X from Z.
template <typename From, typename To> __global__ void unpair_spectrum(Pass<From, To> pass) {
    u64 h = pass.counts.at[0] - 1;
    for_each(pass.counts, [&](Index index) {
        u64 column = index.at[0];
        auto a = load(pass, index, column == h ? 0 : column, 0.5f);
        auto b = load(pass, mirrored(index, pass.counts), column == 0 ? 0 : h - column, 0.5f);
        store(pass, index, butterfly(a, b, column, h, Wide<From>(-1)));
    });
}

// 2Z from X. An unscaled inverse transform of half the length needs the factor.
template <typename From, typename To> __global__ void pair_spectrum(Pass<From, To> pass) {
    u64 h = pass.counts.at[0];
    for_each(pass.counts, [&](Index index) {
        u64 column = index.at[0];
        Index mirror = mirrored(index, pass.counts);
        auto a = load(pass, index, column, 1), b = load(pass, mirror, h - column, 1);
        // The first and the last column are their own mirror images. What breaks that symmetry is
        // dropped, as it would otherwise leak into the result.
        if (column == 0) {
            a = plus_conjugate(load(pass, index, 0, 0.5f), load(pass, mirror, 0, 0.5f));
            b = plus_conjugate(load(pass, mirror, h, 0.5f), load(pass, index, h, 0.5f));
        }
        store(pass, index, butterfly(a, b, column, h, Wide<From>(1)));
    });
}
