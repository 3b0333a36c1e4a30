// Scans and reductions across the lanes of a wave.
//
// A *monoid* has a type `State`, an `identity()` and an associative `combine(left, right)`. Nothing here swaps
// the operands of `combine`, or lets their grouping depend on timing.
#pragma once
#include "platform.h"

// The sum of unsigned integers, as a monoid.
template <typename T> struct Addition {
    using State = T;

    DEVICE T identity() const { return 0; }
    DEVICE T combine(T left, T right) const { return left + right; }
};

DEVICE u64 shuffle(u64 word, u32 from) { return u64(shuffle(u32(word >> 32), from)) << 32 | shuffle(u32(word), from); }

DEVICE u32 lowest_lane(Lanes lanes) { return count_ones(Lanes(~lanes & (lanes - 1))); }

// The states of the lanes up to this one, combined.
template <typename Monoid, typename State> DEVICE State scan_wave(const Monoid &monoid, State state) {
#pragma unroll
    for (u32 distance = 1; distance < WAVE; distance *= 2) {
        const State left = shuffle(state, (lane() - distance) % WAVE);
        if (lane() >= distance) state = monoid.combine(left, state);
    }
    return state;
}

// The states of all lanes, combined.
template <typename Monoid, typename State> DEVICE State reduce_wave(const Monoid &monoid, State state) {
    return shuffle(scan_wave(monoid, state), WAVE - 1);
}

// Replaces the state of each round by all that comes before it in the wave, and returns the wave's total.
// All lanes' states of one round come before those of the next.
template <typename Monoid, typename State, u32 COUNT> DEVICE State scan_rounds(const Monoid &monoid, State (&rounds)[COUNT]) {
    State total = monoid.identity();
#pragma unroll
    for (State &state : rounds) {
        const State through = monoid.combine(total, scan_wave(monoid, state));
        const State before = shuffle(through, (lane() - 1) % WAVE);
        state = lane() == 0 ? total : before;
        total = shuffle(through, WAVE - 1);
    }
    return total;
}

template <typename State> struct Scanned {
    State before, total;
};

// Given each wave's total: what the waves before this one have, and what the block has. All threads of the
// block must call it, and must pass a barrier before they call it again.
template <typename Monoid, typename State> DEVICE Scanned<State> scan_block(const Monoid &monoid, State wave_total) {
    __shared__ State totals[WAVES];
    if (lane() == 0) totals[wave()] = wave_total;
    __syncthreads();
    Scanned<State> scanned{monoid.identity(), totals[0]};
#pragma unroll
    for (u32 other = 1; other < WAVES; other++) {
        if (other == wave()) scanned.before = scanned.total;
        scanned.total = monoid.combine(scanned.total, totals[other]);
    }
    return scanned;
}

// The sum of the `count`s of the block's threads before this one. It is called as `scan_block` is.
template <typename T> DEVICE T sum_of_earlier_threads(T count) {
    const T through = scan_wave(Addition<T>{}, count);
    return scan_block(Addition<T>{}, shuffle(through, WAVE - 1)).before + through - count;
}
