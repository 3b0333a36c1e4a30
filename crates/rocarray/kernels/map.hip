// Writes each value to the outputs. An output may also be an input, as a thread reads its items first.
//
// It does not matter which lane takes which element. So where packs cannot be used, neighbouring lanes take
// neighbouring elements, and their accesses still merge.
#include "call.h"

KERNEL map(const Words words, bool is_aligned, u64 len) {
    const Stretch stretch(block_index() * TILE + wave() * WAVE_ITEMS, len, is_aligned);
    if (stretch.len == 0) return;
    const u64 first = stretch.first + lane();
    const auto exists = [&](u32 item) { return i32(item * WAVE) < i32(stretch.len - lane()); };

    Inputs::Item items[ITEMS];
    if (stretch.is_packed) {
        Inputs::read(words, stretch, items);
    } else {
#pragma unroll
        for (u32 item = 0; item < ITEMS; item++) items[item] = exists(item) ? Inputs::read(words, first + item * WAVE) : Inputs::Item{};
    }

    Value values[ITEMS];
#pragma unroll
    for (u32 item = 0; item < ITEMS; item++) values[item] = compute(words, items[item]);

    if (stretch.is_packed) return Outputs::write(words, stretch, values);
#pragma unroll
    for (u32 item = 0; item < ITEMS; item++) {
        if (exists(item)) Outputs::write(words, first + item * WAVE, values[item]);
    }
}
