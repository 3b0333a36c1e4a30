// Sorts rows of at most THREADS keys, in place. A block takes as many rows as give each thread one key, and the
// thread counts the keys that belong before it.
#include "keys.h"

// If `is_payload_position`, the payloads are not read: each is its key's position in the row.
KERNEL sort_short(Key *keys, Payload *payloads, bool is_payload_position, Ordering ordering, u64 rows, u32 row_len) {
    const u32 rows_per_block = THREADS / row_len, position = threadIdx.x % row_len;
    const u64 row = block_index() * rows_per_block + threadIdx.x / row_len, origin = row * row_len;
    const bool exists = threadIdx.x < rows_per_block * row_len && row < rows;

    __shared__ Key codes[THREADS];
    const Key code = exists ? ordering.encode(keys[origin + position]) : PADDING;
    const Payload payload = HAS_PAYLOAD && exists && !is_payload_position ? payloads[origin + position] : Payload(position);
    codes[threadIdx.x] = code;
    __syncthreads();
    if (!exists) return;

    const Key *of_row = codes + (threadIdx.x - position);
    u32 place = 0;
    for (u32 other = 0; other < row_len; other++) place += other < position ? of_row[other] <= code : of_row[other] < code;
    keys[origin + place] = ordering.decode(code);
    if (HAS_PAYLOAD) payloads[origin + place] = payload;
}
