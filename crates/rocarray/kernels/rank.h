// Sorts one tile by one digit: the step that the radix sorts are made of.
//
// Each wave holds a run of consecutive keys, and goes through it WAVE keys at a time. Lanes find out by
// voting which others have the same digit. A counter for each wave and digit says how many came in earlier steps.
#pragma once
#include "keys.h"
#include "wave.h"

// Where in the tile a thread's item is, if each thread has `items`.
DEVICE u32 place_of(u32 item, u32 items) { return wave() * items * WAVE + lane() + item * WAVE; }

// The lanes that have the same digit as this one.
DEVICE Lanes peers_of(u32 digit) {
    Lanes peers = ~Lanes(0);
#pragma unroll
    for (u32 bit = 1; bit < DIGITS; bit *= 2) peers &= lanes_agreeing(digit, bit);
    return peers;
}

// Lives in shared memory. All threads of the block call its three steps in turn.
struct Ranker {
    static_assert(THREADS * ITEMS < 1 << 16);
    u16 counters[WAVES][DIGITS];

    // Gives each key its rank among those of its wave and digit. Returns to the first DIGITS threads how
    // many keys of the tile have that digit.
    DEVICE u32 count(const Key (&codes)[ITEMS], u32 items, u32 pass, u32 (&ranks)[ITEMS]) {
        u16 *mine = counters[wave()];
#pragma unroll
        for (u32 first = 0; first < DIGITS; first += WAVE) mine[first + lane()] = 0;
        sync_wave();
#pragma unroll
        for (u32 item = 0; item < ITEMS; item++) {
            if (item >= items) continue;
            const u32 digit = digit_of(codes[item], pass);
            const Lanes peers = peers_of(digit);
            ranks[item] = mine[digit] + count_ones(Lanes(peers & lanes_below(lane())));
            sync_wave();
            if (peers >> lane() == 1) mine[digit] = ranks[item] + 1;
            sync_wave();
        }
        __syncthreads();

        u32 total = 0;
        if (threadIdx.x < DIGITS) {
#pragma unroll
            for (u32 other = 0; other < WAVES; other++) total += counters[other][threadIdx.x];
        }
        return total;
    }

    // Takes what `count` returned. Returns to the first DIGITS threads where that digit starts in the sorted tile.
    DEVICE u32 locate(u32 total) {
        const u32 start = sum_of_earlier_threads(total);
        if (threadIdx.x < DIGITS) {
            u32 next = start;
#pragma unroll
            for (u32 other = 0; other < WAVES; other++) {
                const u32 held = counters[other][threadIdx.x];
                counters[other][threadIdx.x] = next;
                next += held;
            }
        }
        __syncthreads();
        return start;
    }

    // Turns the ranks into places in the sorted tile.
    DEVICE void place(const Key (&codes)[ITEMS], u32 items, u32 pass, u32 (&ranks)[ITEMS]) const {
#pragma unroll
        for (u32 item = 0; item < ITEMS; item++) {
            if (item < items) ranks[item] += counters[wave()][digit_of(codes[item], pass)];
        }
    }
};

// Where a tile's keys, and after them their payloads, change places.
union Staging {
    Key codes[THREADS * ITEMS];
    Payload payloads[THREADS * ITEMS];
};
