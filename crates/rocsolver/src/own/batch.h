// What the solver's kernels share: arithmetic, batches of matrices, statuses, and sums and searches over threads.
#include "number.h"

template <typename T> struct Parts { using Real = T; };
template <typename R> struct Parts<Complex<R>> { using Real = R; };
template <typename T> using RealOf = typename Parts<T>::Real;

template <typename R> constexpr R EPSILON = sizeof(R) == 4 ? 0x1p-23 : 0x1p-52;

template <typename R> __device__ R re(R value) { return value; }
template <typename R> __device__ R re(Complex<R> value) { return value.re; }
template <typename R> __device__ R im(R) { return 0; }
template <typename R> __device__ R im(Complex<R> value) { return value.im; }

// A real type drops the imaginary part.
template <typename T> __device__ T number(RealOf<T> real, RealOf<T> imaginary = 0) {
    if constexpr (sizeof(T) == sizeof(RealOf<T>)) return real;
    else return {real, imaginary};
}

template <typename R> __device__ Complex<R> operator-(Complex<R> a, Complex<R> b) { return {a.re - b.re, a.im - b.im}; }

// Smith's division, which squares nothing and so does not overflow early.
template <typename R> __device__ Complex<R> operator/(Complex<R> a, Complex<R> b) {
    if (fabs(b.re) < fabs(b.im)) a = {a.im, -a.re}, b = {b.im, -b.re};
    R ratio = b.im / b.re, divisor = b.re + b.im * ratio;
    return {(a.re + a.im * ratio) / divisor, (a.im - a.re * ratio) / divisor};
}

// The larger part, which is within √2 of the modulus.
template <typename T> __device__ RealOf<T> magnitude(T value) { return fmax(fabs(re(value)), fabs(im(value))); }

// The size by which LAPACK chooses pivots.
template <typename T> __device__ RealOf<T> weight(T value) { return fabs(re(value)) + fabs(im(value)); }

template <typename T> __device__ bool is_finite(T value) {
    return __builtin_isfinite(re(value)) && __builtin_isfinite(im(value));
}

template <typename T> __device__ T conjugate_if(bool condition, T value) { return condition ? conjugate(value) : value; }

template <typename T> __device__ T times_power_of_two(T value, i32 exponent) {
    return number<T>(ldexp(re(value), exponent), ldexp(im(value), exponent));
}

template <typename T> __device__ void exchange(T &a, T &b) {
    T first = a;
    a = b, b = first;
}

template <typename T> struct View {
    T *data;
    u64 down, across;

    __device__ T &operator()(u64 row, u64 col) const { return data[row * down + col * across]; }
    __device__ View transposed() const { return {data, across, down}; }
};

// The layout of a batch. A stride of 0 shares one matrix.
struct Batch {
    u64 rows, cols, count, down, across, stride;

    template <typename T> __device__ View<T> member(T *data, u64 index) const {
        return {data + index * stride, down, across};
    }
};

// A status is a stage, an index and a problem, packed so that the greatest is the one to report: that of
// the earliest stage, and there of the least index. Factors come before the input of an iteration. `status.rs` unpacks it.
enum Stage : i32 { RESULT = 1, INPUT, FACTORS };
enum Problem : i32 { NOT_FINITE, SINGULAR, NOT_POSITIVE_DEFINITE, NO_CONVERGENCE };
constexpr i32 LAST_INDEX = (1 << 26) - 1;

__device__ inline void report(i32 *status, Stage stage, Problem problem, u64 index = 0) {
    atomicMax(status, stage << 29 | (LAST_INDEX - i32(index)) << 3 | problem);
}

__device__ inline bool has_bad_input(i32 status) { return status >> 29 >= INPUT; }

// The exponent that `normalize` gives the largest element. Sums of squares then have room on both sides.
constexpr i32 LEVEL = 20;

// A power of two of neighbouring lanes, at most 32, that share one column.
struct Team {
    u32 size;

    __device__ u32 lane() const { return threadIdx.x & (size - 1); }
    __device__ u64 index() const { return thread_index() >> __builtin_ctz(size); }
    __device__ u64 count() const { return thread_count() >> __builtin_ctz(size); }

    template <typename R> __device__ R sum(R value) const {
        for (u32 distance = size / 2; distance > 0; distance /= 2) value += __shfl_xor(value, distance);
        return value;
    }

    template <typename R> __device__ Complex<R> sum(Complex<R> value) const { return {sum(value.re), sum(value.im)}; }
};

constexpr u32 MOST_THREADS = 256;

template <typename Real> struct Largest {
    Real value;
    u32 index;
};

// The first of the largest of `size(begin..end)`, for every thread of the block. NaN is passed over, and
// where nothing exceeds 0 the index is `begin`. All of the block's earlier reads are done when it returns.
template <typename Real, typename Size> __device__ Largest<Real> largest(u32 begin, u32 end, Size size) {
    __shared__ Largest<Real> found[MOST_THREADS];
    Largest<Real> best = {0, begin};
    for (u32 index = begin + threadIdx.x; index < end; index += blockDim.x) {
        if (Real value = size(index); value > best.value) best = {value, index};
    }
    for (u32 distance = blockDim.x / 2; distance > 0; distance /= 2) {
        if (threadIdx.x < 2 * distance) found[threadIdx.x] = best;
        __syncthreads();
        if (threadIdx.x < distance) {
            Largest<Real> other = found[threadIdx.x + distance];
            if (other.value > best.value || (other.value == best.value && other.index < best.index)) best = other;
        }
    }
    if (threadIdx.x == 0) found[0] = best;
    __syncthreads();
    best = found[0];
    __syncthreads();
    return best;
}

// What a matrix holds.
enum Form : u32 { GENERAL, TRIANGULAR, LU, CHOLESKY, LDL, LDL_HERMITIAN, QR };

// A block of the D of an LDLᵀ factorisation. Pivoting leaves its off-diagonal elements the large ones.
template <typename T> struct PivotBlock {
    T first, above, below, second;

    __device__ PivotBlock transposed() const { return {first, below, above, second}; }

    // The determinant, divided by `above · below`.
    __device__ T scaled_determinant() const { return first / above * (second / below) - number<T>(1); }

    __device__ void solve(T &x, T &y) const {
        T top = x / above, bottom = y / below, divisor = scaled_determinant();
        x = (second / below * top - bottom) / divisor;
        y = (first / above * bottom - top) / divisor;
    }
};

// The factors of LDLᵀ hold the upper element of each 2 × 2 block of D, and zeros in the rest of that triangle.
template <typename T> __device__ bool starts_block(View<const T> factors, u64 order, u64 k) {
    return k + 1 < order && !(factors(k, k + 1) == T{});
}

template <typename T> __device__ PivotBlock<T> block_at(View<const T> factors, u64 k, bool is_hermitian) {
    T above = factors(k, k + 1);
    return {factors(k, k), above, conjugate_if(is_hermitian, above), factors(k + 1, k + 1)};
}
