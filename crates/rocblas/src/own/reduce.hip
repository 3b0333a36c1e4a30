#include "number.h"

// Reduces a vector in two launches, with no atomics, so the result is the same on every run.
// A summary starts as all zeros, can `take` an element and `merge` with another, and has a `result`.

constexpr u32 THREADS = 256;

__device__ f32 root(f32 value) { return __builtin_sqrtf(value); }
__device__ f64 root(f64 value) { return __builtin_sqrt(value); }

template <typename Real> __device__ Real magnitude(Real value) { return __builtin_elementwise_abs(value); }

template <typename Real> __device__ Real magnitude(Complex<Real> value) {
    return magnitude(value.re) + magnitude(value.im);
}

// Magnitudes below LOW are multiplied by UP, and those above HIGH by DOWN. Every square then has
// full precision, and 2^47 of them can be summed.
template <typename Real> struct Ranges;

template <> struct Ranges<f32> {
    static constexpr f32 LOW = 0x1p-63f, UP = 0x1p90f, HIGH = 0x1p40f, DOWN = 0x1p-88f;
};

template <> struct Ranges<f64> {
    static constexpr f64 LOW = 0x1p-511, UP = 0x1p600, HIGH = 0x1p480, DOWN = 0x1p-544;
};

// The Euclidean norm by Blue's method, which keeps a sum of squares for each of three ranges.
template <typename Real> struct Norm {
    using Result = Real;
    using R = Ranges<Real>;

    Real small, medium, large;

    __device__ void take(Real value, u64) {
        Real size = magnitude(value);
        if (size > R::HIGH) {
            large += (size * R::DOWN) * (size * R::DOWN);
        } else if (size < R::LOW) {
            small += (size * R::UP) * (size * R::UP);
        } else {
            medium += size * size;
        }
    }

    __device__ void take(Complex<Real> value, u64 index) {
        take(value.re, index);
        take(value.im, index);
    }

    __device__ void merge(Norm other) {
        small += other.small;
        medium += other.medium;
        large += other.large;
    }

    // A NaN is in `medium`. The lower of two sums is scaled as the higher, and may vanish beside it.
    __device__ Real result() const {
        if (large > 0) return root(large + medium * R::DOWN * R::DOWN) / R::DOWN;
        if (medium == 0) return root(small) / R::UP;
        return root(medium + small / R::UP / R::UP);
    }
};

// The first NaN, or else the first element of the greatest or least magnitude.
template <typename Real, bool GREATEST> struct Extreme {
    using Result = u64;

    // It counts from 1, and is 0 until there is an element.
    u64 position;
    Real size;

    template <typename T> __device__ void take(T value, u64 index) { merge({index + 1, magnitude(value)}); }

    __device__ void merge(Extreme other) {
        if (other.position == 0) return;
        if (position == 0 || other.beats(*this) || (!beats(other) && other.position < position)) *this = other;
    }

    __device__ bool beats(Extreme other) const {
        if (size != size) return other.size == other.size;
        return GREATEST ? size > other.size : size < other.size;
    }

    __device__ u64 result() const { return position; }
};

// The summary of all that the block's threads have, for thread 0.
template <typename Summary> __device__ Summary merge_block(Summary own) {
    __shared__ Summary shared[THREADS];
    for (u32 half = THREADS / 2; half > 0; half /= 2) {
        if (threadIdx.x >= half && threadIdx.x < 2 * half) shared[threadIdx.x] = own;
        __syncthreads();
        if (threadIdx.x < half) own.merge(shared[threadIdx.x + half]);
    }
    return own;
}

// Leaves one summary for each block.
template <typename Summary, typename T>
__global__ __launch_bounds__(THREADS) void summarize(u64 n, const T *x, i64 step, Summary *summaries) {
    static_assert(sizeof(Summary) <= 3 * sizeof(u64), "the host allocates three words for each");
    Summary own{};
    for (u64 i = thread_index(); i < n; i += thread_count()) own.take(x[place(i, n, step)], i);
    own = merge_block(own);
    if (threadIdx.x == 0) summaries[blockIdx.x] = own;
}

// It is launched as one block.
template <typename Summary>
__global__ __launch_bounds__(THREADS) void conclude(u32 count, const Summary *summaries,
                                                    typename Summary::Result *result) {
    Summary own{};
    for (u32 i = threadIdx.x; i < count; i += THREADS) own.merge(summaries[i]);
    own = merge_block(own);
    if (threadIdx.x == 0) *result = own.result();
}
