// Keeps of each tile the `k` keys that would be sorted first, with their positions, in their present order.
// A row's best are among those of its tiles, so repeating this leaves just them.
//
// The tile finds the code of its k-th key one digit at a time, the highest first, by counting the digits of the keys
// that agree with it so far. It keeps all keys below that code, and the first of those that equal it.
#include "keys.h"
#include "values.h"
#include "wave.h"

struct Threshold {
    Key code;
    // How many keys with that code are kept.
    u32 ties;
};

// `wanted` is from 1 to the number of keys.
DEVICE Threshold find_threshold(const Key (&codes)[ITEMS], u32 wanted) {
    __shared__ u32 counts[DIGITS];
    __shared__ Threshold found;
    Threshold threshold{0, wanted};
    Key known = 0;
#pragma unroll 1
    for (u32 pass = PASSES; pass-- > 0;) {
        if (threadIdx.x < DIGITS) counts[threadIdx.x] = 0;
        __syncthreads();
#pragma unroll
        for (Key code : codes) {
            if ((code & known) == threshold.code) atomicAdd(&counts[digit_of(code, pass)], 1u);
        }
        __syncthreads();
        const u32 count = threadIdx.x < DIGITS ? counts[threadIdx.x] : 0, below = sum_of_earlier_threads(count);
        if (below < threshold.ties && threshold.ties <= below + count) {
            found = {Key(threshold.code | Key(threadIdx.x) << 8 * pass), threshold.ties - below};
        }
        __syncthreads();
        threshold = found;
        known |= Key(DIGITS - 1) << 8 * pass;
    }
    return threshold;
}

// Each row has `tiles` tiles, and leaves `kept_len` keys. With no `positions_in`, the rows are the original ones.
KERNEL top_k(const Words words, bool, const u64 *positions_in, void *keys_out, u64 *positions_out, Ordering ordering,
             u64 rows, u64 row_len, u64 tiles, u32 k, u64 kept_len) {
    const u64 row = block_index() / tiles, tile = block_index() % tiles;
    if (row >= rows) return;
    const u64 origin = row * row_len, first = tile * TILE + wave() * WAVE_ITEMS + lane();

    Key codes[ITEMS];
#pragma unroll
    for (u32 item = 0; item < ITEMS; item++) {
        const u64 position = first + item * WAVE;
        codes[item] = position < row_len ? bit_cast<Key>(get<0>(read_value(words, origin + position))) : ordering.decode(PADDING);
    }
#pragma unroll
    for (Key &code : codes) code = ordering.encode(code);
    const Threshold threshold = find_threshold(codes, smaller(k, row_len - tile * TILE));

    // The low half of a tally counts the keys below the threshold, and the high half those that equal it.
    static_assert(TILE < 1 << 16);
    const auto tally = [&](Key code, Lanes lanes) {
        return count_ones(Lanes(ballot(code < threshold.code) & lanes)) | count_ones(Lanes(ballot(code == threshold.code) & lanes)) << 16;
    };
    u32 of_wave = 0;
#pragma unroll
    for (Key code : codes) of_wave += tally(code, ~Lanes(0));
    u32 earlier = scan_block(Addition<u32>{}, of_wave).before;

#pragma unroll
    for (u32 item = 0; item < ITEMS; item++) {
        const Key code = codes[item];
        const u32 before = earlier + tally(code, lanes_below(lane())), ties = before >> 16;
        earlier += tally(code, ~Lanes(0));
        if (code > threshold.code || (code == threshold.code && ties >= threshold.ties)) continue;

        const u64 position = first + item * WAVE;
        const u64 to = row * kept_len + tile * k + (before & 0xffff) + smaller(ties, threshold.ties);
        static_cast<Key *>(keys_out)[to] = ordering.decode(code);
        positions_out[to] = positions_in ? positions_in[origin + position] : position;
    }
}
