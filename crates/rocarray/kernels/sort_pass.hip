// Sorts long rows by one digit, reading and writing each key once.
//
// A tile sorts itself in shared memory. To write a digit's keys out, it must know where those of the tiles
// before it end. So it posts how many it has, marked partial, and goes back over the earlier tiles' posts, adding
// them up until it meets a complete one. It then posts where its own end, marked complete. A row's first tile knows
// that at once, from the counts of the whole row.
#include "rank.h"
#include "ticket.h"

constexpr u32 TILE = THREADS * ITEMS;

// The posts for one digit. A post is one word, with its mark in the top byte. Marks grow from pass to pass,
// so a post of an earlier pass counts as missing and the board is cleared only once.
struct DigitPosts {
    static constexpr u32 MARK_SHIFT = 56;
    // How many posts are read at once. Each look takes as long as several tiles do.
    static constexpr u32 LOOK = 4;

    u64 *of_first_tile;
    u32 pass;

    DEVICE u64 partial() const { return u64(2 * pass + 1) << MARK_SHIFT; }
    DEVICE u64 complete() const { return u64(2 * pass + 2) << MARK_SHIFT; }
    DEVICE void write(u64 tile, u64 post) const { store_relaxed(of_first_tile + tile * DIGITS, post); }

    // Where the keys of the tiles before `tile` end. There is at least one such tile.
    DEVICE u64 end_before(u64 tile) const {
        for (u64 sum = 0;;) {
            u64 posts[LOOK];
#pragma unroll
            for (u32 i = 0; i < LOOK; i++) posts[i] = i < tile ? load_relaxed(of_first_tile + (tile - 1 - i) * DIGITS) : 0;
#pragma unroll
            for (u64 post : posts) {
                if (post >= complete()) return sum + post - complete();
                if (post < partial()) {
                    back_off();
                    break;
                }
                sum += post - partial();
                tile--;
            }
        }
    }
};

// Reads this thread's items of a tile of `len`, from its first one on.
template <typename T> DEVICE void read_items(const T *first, u32 len, T padding, T (&items)[ITEMS]) {
    if (len == TILE) {
#pragma unroll
        for (u32 item = 0; item < ITEMS; item++) items[item] = first[item * WAVE];
    } else {
#pragma unroll
        for (u32 item = 0; item < ITEMS; item++) items[item] = place_of(item, ITEMS) < len ? first[item * WAVE] : padding;
    }
}

// Calls `write(item, place)` for this thread's places in a sorted tile of `len`. A whole tile takes no branches, so
// its reads of shared memory overlap.
template <typename Write> DEVICE void for_each_place(u32 len, Write write) {
    if (len == TILE) {
#pragma unroll
        for (u32 item = 0; item < ITEMS; item++) write(item, threadIdx.x + item * THREADS);
    } else {
#pragma unroll
        for (u32 item = 0; item < ITEMS; item++) {
            if (threadIdx.x + item * THREADS < len) write(item, threadIdx.x + item * THREADS);
        }
    }
}

// Each row has `tiles` tiles. `tickets` has a word for each pass, and `board` one for each tile and digit; both
// start as zeros. If there is a payload but no `payloads_in`, it is each key's position in its row.
SPARING_KERNEL sort_pass(const Key *keys_in, Key *keys_out, const Payload *payloads_in, Payload *payloads_out,
                         Ordering ordering, u32 pass, u64 rows, u64 row_len, u64 tiles, const u64 *counts, u64 *tickets,
                         u64 *board) {
    __shared__ Ranker ranker;
    __shared__ Staging staging;
    // For each digit, what turns a place in the sorted tile into an index of the output.
    __shared__ u64 shifts[DIGITS];

    const u64 ticket = draw_ticket(tickets + pass), row = ticket / tiles, tile = ticket % tiles;
    if (row >= rows) return;
    const u64 mine = row * row_len + tile * TILE + place_of(0, ITEMS);
    const u32 len = smaller(row_len - tile * TILE, TILE);

    Key codes[ITEMS];
    read_items(keys_in + mine, len, ordering.decode(PADDING), codes);
#pragma unroll
    for (Key &code : codes) code = ordering.encode(code);

    const bool has_digit = threadIdx.x < DIGITS;
    const DigitPosts posts{board + row * tiles * DIGITS + threadIdx.x, pass};
    u32 places[ITEMS];
    const u32 total = ranker.count(codes, ITEMS, pass, places);
    if (has_digit && tile > 0) posts.write(tile, posts.partial() + total);
    const u32 start = ranker.locate(total);
    ranker.place(codes, ITEMS, pass, places);
#pragma unroll
    for (u32 item = 0; item < ITEMS; item++) staging.codes[places[item]] = codes[item];

    u64 before = 0;
    if (tile == 0) before = sum_of_earlier_threads(has_digit ? counts[(row * PASSES + pass) * DIGITS + threadIdx.x] : 0);
    else if (has_digit) before = posts.end_before(tile);
    if (has_digit) {
        posts.write(tile, posts.complete() + before + total);
        // Another thread could have launched a graph that rewrote the keys since they were counted. Even then
        // they stay inside the row.
        const u32 real = threadIdx.x == DIGITS - 1 ? total - (TILE - len) : total;
        shifts[threadIdx.x] = row * row_len + smaller(before, row_len - real) - start;
    }
    __syncthreads();

    u32 digits[ITEMS];
    for_each_place(len, [&](u32 item, u32 place) {
        const Key code = staging.codes[place];
        digits[item] = digit_of(code, pass);
        keys_out[shifts[digits[item]] + place] = ordering.decode(code);
    });

    if constexpr (HAS_PAYLOAD) {
        Payload payloads[ITEMS];
#pragma unroll
        for (u32 item = 0; item < ITEMS; item++) payloads[item] = Payload(tile * TILE + place_of(item, ITEMS));
        if (payloads_in) read_items(payloads_in + mine, len, Payload(0), payloads);
        __syncthreads();
#pragma unroll
        for (u32 item = 0; item < ITEMS; item++) staging.payloads[places[item]] = payloads[item];
        __syncthreads();
        for_each_place(len, [&](u32 item, u32 place) { payloads_out[shifts[digits[item]] + place] = staging.payloads[place]; });
    }
}
