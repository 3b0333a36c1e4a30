// Adds one to `counts[value]` for each value below `bins`.
//
// Each block takes `span` values, fewer than 2^32. It counts in shared memory, and adds its counts at the end.
// If `is_cached`, there is not a slot for each bin. A slot then goes to the first bin that asks for it, and the others
// are counted in `counts` itself. A frequent bin, for which all blocks would queue there, is likely to be first.
#include "values.h"

// `slots` counts, and if `is_cached` as many tags behind them. Their number is then a power of two.
extern __shared__ u32 local[];

KERNEL histogram(const Words words, bool is_aligned, u64 len, u64 span, u64 bins, u32 slots, bool is_cached, u64 *counts) {
    // A tag is what a bin has beyond the bits of a slot, plus one. It is mixed into those, to spread out round numbers.
    u32 *tags = local + slots;
    const u32 low_bits = slots - 1, shift = count_ones(low_bits);
    for (u32 at = threadIdx.x; at < slots << is_cached; at += THREADS) local[at] = 0;
    __syncthreads();

    const auto count_cached = [&](u64 bin) {
        const u32 tag = u32(bin >> shift) + 1, slot = (u32(bin) ^ tag) & low_bits;
        const u32 held = atomicCAS(&tags[slot], 0u, tag);
        if (held == 0 || held == tag) atomicAdd(&local[slot], 1u);
        else atomicAdd(&counts[bin], 1ull);
    };
    const u64 begin = block_index() * span, end = smaller(begin + span, len);
    for (u64 first = begin + wave() * WAVE_ITEMS; first < end; first += TILE) {
        const Stretch stretch(first, end, is_aligned);
        Value values[ITEMS];
        read_values(words, stretch, values);
#pragma unroll
        for (u32 item = 0; item < ITEMS; item++) {
            const u64 bin = get<0>(values[item]);
            if (!stretch.has(item) || bin >= bins) continue;
            if (is_cached) count_cached(bin);
            else atomicAdd(&local[u32(bin)], 1u);
        }
    }

    __syncthreads();
    for (u32 slot = threadIdx.x; slot < slots; slot += THREADS) {
        if (local[slot] == 0) continue;
        const u64 bin = is_cached ? u64(tags[slot] - 1) << shift | ((slot ^ tags[slot]) & low_bits) : slot;
        atomicAdd(&counts[bin], u64(local[slot]));
    }
}
