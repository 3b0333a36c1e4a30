#include "prelude.h"

template <typename From, typename To> struct Conversion {
    const From *from;
    To *to;
    u64 len;
};

template <typename From, typename To> __device__ void convert(Conversion<From, To> c) {
    for (u64 i = thread_index(); i < c.len; i += thread_count()) c.to[i] = To(f32(c.from[i]));
}

template <typename T> __global__ void widen(Conversion<T, f32> c) { convert(c); }
template <typename T> __global__ void narrow(Conversion<f32, T> c) { convert(c); }
