// Adds one to `counts[value]` for each value below `bins`.
//
// Each block takes `span` values, fewer than 2^32. If `is_local`, it has shared memory for a u32 in each bin,
// counts there, and adds its counts at the end.
#include "values.h"

KERNEL histogram(const Words words, bool is_aligned, u64 len, u64 span, u64 bins, bool is_local, u64 *counts) {
    extern __shared__ u32 local[];
    const u32 local_bins = is_local ? bins : 0;
    for (u32 bin = threadIdx.x; bin < local_bins; bin += THREADS) local[bin] = 0;
    __syncthreads();

    const u64 begin = block_index() * span, end = smaller(begin + span, len);
    for (u64 first = begin + wave() * WAVE_ITEMS; first < end; first += TILE) {
        const Stretch stretch(first, end, is_aligned);
        Value values[ITEMS];
        read_values(words, stretch, values);
#pragma unroll
        for (u32 item = 0; item < ITEMS; item++) {
            const u64 bin = get<0>(values[item]);
            if (!stretch.has(item) || bin >= bins) continue;
            if (is_local) atomicAdd(&local[u32(bin)], 1u);
            else atomicAdd(&counts[bin], 1ull);
        }
    }

    __syncthreads();
    for (u32 bin = threadIdx.x; bin < local_bins; bin += THREADS) {
        if (local[bin] != 0) atomicAdd(&counts[bin], u64(local[bin]));
    }
}
