// The keys of a radix sort. `Key` is the unsigned integer of their size, so one kernel serves all types of that size.
#pragma once
#include "platform.h"

// Keys are sorted by one byte at a time, the lowest first. A thread looks after each value of it.
constexpr u32 DIGITS = 256;
constexpr u32 PASSES = sizeof(Key);
static_assert(THREADS >= DIGITS);

// Fills up a tile. As it comes after the real keys and the sort is stable, it stays behind them.
constexpr Key PADDING = Key(~0ull);

DEVICE u32 digit_of(Key code, u32 pass) { return u32(code >> 8 * pass) % DIGITS; }

// Turns a key's bits into a *code*, whose order as an unsigned integer is the one that is wanted.
struct Ordering {
    // Flipped in keys whose top bit is set: for floats all the others, since a greater magnitude is then less.
    u64 flip_if_negative;
    // Flipped in all keys: the sign if there is one, and then every bit if the greatest come first.
    u64 flip;

    DEVICE Key by_sign(Key bits) const { return bits ^ (Key(0 - (bits >> (8 * PASSES - 1))) & Key(flip_if_negative)); }
    DEVICE Key encode(Key bits) const { return by_sign(bits) ^ Key(flip); }
    DEVICE Key decode(Key code) const { return by_sign(code ^ Key(flip)); }
};
