// What the kernels share. Each takes a count first, and its threads share that many items.
#include "number.h"

#define FOR_EACH(item, count) for (u64 item = thread_index(); item < (count); item += thread_count())

// The position of a value that a matrix does not store.
constexpr i64 ABSENT = -1;

// A dense matrix's shape, and where its elements lie.
struct Grid {
    u64 rows, cols, first;
    i64 down, across;

    __device__ u64 at(u64 row, u64 col) const { return first + row * down + col * across; }

    // The row and the column of an item, numbered so that neighbours lie close in memory.
    __device__ u64 row_of(u64 item) const { return across == 1 ? item / cols : item % rows; }
    __device__ u64 col_of(u64 item) const { return across == 1 ? item % cols : item / rows; }
};

// The first position in [begin, end) whose key is at least `key`, or `end`.
template <typename I> __device__ u64 lower_bound(const I *keys, u64 begin, u64 end, i64 key) {
    while (begin < end) {
        u64 middle = begin + (end - begin) / 2;
        if (keys[middle] < key) begin = middle + 1;
        else end = middle;
    }
    return begin;
}

// The row that holds the entry at `position`.
template <typename I> __device__ u64 row_holding(const I *offsets, u64 rows, u64 position) {
    return lower_bound(offsets, 1, rows, position + 1) - 1;
}

// The position of the entry in `row` and `col`, or ABSENT.
template <typename I> __device__ i64 position_of(const I *offsets, const I *indices, u64 row, u64 col) {
    u64 end = offsets[row + 1], found = lower_bound(indices, offsets[row], end, col);
    return found < end && u64(indices[found]) == col ? i64(found) : ABSENT;
}

template <typename T> __device__ T conjugate_if(bool condition, T value) {
    return condition ? conjugate(value) : value;
}

template <typename T> __device__ bool is_finite(T value) { return __builtin_isfinite(value); }

template <typename Real> __device__ bool is_finite(Complex<Real> value) {
    return is_finite(value.re) && is_finite(value.im);
}

// Sets `out` to `value + beta * out`, without reading it if `beta` is 0.
template <typename T> __device__ void update(T &out, T value, T beta) {
    out = beta == T{} ? value : value + beta * out;
}
