// Writes for each value the reduction of all before it, and of itself if `is_inclusive`.
#include "look_back.h"
#include "reduction.h"

KERNEL scan(const Words words, bool is_aligned, u64 len, bool is_inclusive, u64 tiles, u64 *board) {
    const Reduction reduction{words};
    const LookBack<Reduction> look_back(reduction, board, tiles);
    if (look_back.tile >= tiles) return;

    const Stretch stretch(look_back.tile * TILE + wave() * WAVE_ITEMS, len, is_aligned);
    State items[ITEMS], packs[ROUNDS];
    reduction.read(stretch, 0, items);
#pragma unroll
    for (u32 round = 0; round < ROUNDS; round++) packs[round] = reduction.fold<PACK>(items + round * PACK);

    const auto waves = scan_block(reduction, scan_rounds(reduction, packs));
    const State before_wave = reduction.combine(look_back.before_tile(waves.total), waves.before);

    Result results[ITEMS];
#pragma unroll
    for (u32 round = 0; round < ROUNDS; round++) {
        State before = reduction.combine(before_wave, packs[round]);
#pragma unroll
        for (u32 item = round * PACK; item < (round + 1) * PACK; item++) {
            const State through = reduction.combine(before, items[item]);
            results[item] = reduction.finish(is_inclusive ? State(through) : State(before), stretch.index(item) + is_inclusive);
            before = through;
        }
    }
    Outputs::write(words, stretch, results);
}
