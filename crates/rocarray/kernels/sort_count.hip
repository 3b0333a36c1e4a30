// Counts, for each row and pass, how many keys have each digit. Sorting changes none of these counts, so they
// are made once for all passes.
//
// Each row is cut into `parts` of `span` keys, fewer than 2^32, and each block takes one.
#include "keys.h"

KERNEL sort_count(const Key *keys, Ordering ordering, u64 rows, u64 row_len, u64 parts, u64 span, u64 *counts) {
    const u64 row = block_index() / parts, begin = block_index() % parts * span;
    if (row >= rows) return;
    keys += row * row_len + begin;
    const u32 len = smaller(span, row_len - begin);

    __shared__ u32 local[PASSES * DIGITS];
    for (u32 i = threadIdx.x; i < PASSES * DIGITS; i += THREADS) local[i] = 0;
    __syncthreads();

    const auto count = [&](Key key) {
#pragma unroll
        for (u32 pass = 0; pass < PASSES; pass++) atomicAdd(&local[pass * DIGITS + digit_of(ordering.encode(key), pass)], 1u);
    };
    u32 next = threadIdx.x;
#pragma unroll 1
    for (; next + (ITEMS - 1) * THREADS < len; next += ITEMS * THREADS) {
        Key mine[ITEMS];
#pragma unroll
        for (u32 item = 0; item < ITEMS; item++) mine[item] = (keys + next)[item * THREADS];
#pragma unroll
        for (Key key : mine) count(key);
    }
#pragma unroll 1
    for (; next < len; next += THREADS) count(keys[next]);

    __syncthreads();
    for (u32 i = threadIdx.x; i < PASSES * DIGITS; i += THREADS) {
        if (local[i] != 0) atomicAdd(&counts[row * PASSES * DIGITS + i], u64(local[i]));
    }
}
