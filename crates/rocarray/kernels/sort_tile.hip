// Sorts rows that fit in one tile, in place. A block takes a row through all passes.
#include "rank.h"

// Moves each of the first `items` of each thread to its place, and takes those that are now the thread's.
template <typename T> DEVICE void exchange(T (&mine)[ITEMS], const u32 (&places)[ITEMS], u32 items, T *staged) {
#pragma unroll
    for (u32 item = 0; item < ITEMS; item++) {
        if (item < items) staged[places[item]] = mine[item];
    }
    __syncthreads();
#pragma unroll
    for (u32 item = 0; item < ITEMS; item++) {
        if (item < items) mine[item] = staged[place_of(item, items)];
    }
    __syncthreads();
}

// If `is_payload_position`, the payloads are not read: each is its key's position in the row.
KERNEL sort_tile(Key *keys, Payload *payloads, bool is_payload_position, Ordering ordering, u64 rows, u32 row_len) {
    __shared__ Ranker ranker;
    __shared__ Staging staging;
    if (block_index() >= rows) return;
    const u64 origin = block_index() * row_len;
    const u32 items = (row_len + THREADS - 1) / THREADS;

    Key codes[ITEMS];
    Payload carried[ITEMS];
#pragma unroll
    for (u32 item = 0; item < ITEMS; item++) {
        const u32 place = place_of(item, items);
        const bool exists = item < items && place < row_len;
        codes[item] = exists ? ordering.encode(keys[origin + place]) : PADDING;
        if (HAS_PAYLOAD) carried[item] = exists && !is_payload_position ? payloads[origin + place] : Payload(place);
    }

#pragma unroll 1
    for (u32 pass = 0; pass < PASSES; pass++) {
        u32 places[ITEMS];
        ranker.locate(ranker.count(codes, items, pass, places));
        ranker.place(codes, items, pass, places);
        exchange(codes, places, items, staging.codes);
        if (HAS_PAYLOAD) exchange(carried, places, items, staging.payloads);
    }

#pragma unroll
    for (u32 item = 0; item < ITEMS; item++) {
        const u32 place = place_of(item, items);
        if (item >= items || place >= row_len) continue;
        keys[origin + place] = ordering.decode(codes[item]);
        if (HAS_PAYLOAD) payloads[origin + place] = carried[item];
    }
}
