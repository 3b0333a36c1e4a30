// Reduces consecutive values. Each row is cut into `parts`, and each part gives one output.
//
// A part belongs to a team of waves, which is one wave or the whole block. Each wave takes `span` values.
#include "reduction.h"

// The values with indices from `begin` to `end`, of the row that starts at `origin`.
DEVICE State reduce_span(const Reduction &reduction, u64 origin, u64 begin, u64 end, bool is_aligned) {
    State state = reduction.identity();
    for (u64 first = begin; first < end; first += WAVE_ITEMS) {
        State items[ITEMS];
        reduction.read(Stretch(first, end, is_aligned), origin, items);
        if constexpr (IS_COMMUTATIVE) {
            state = reduction.combine(state, reduction.fold<ITEMS>(items));
        } else {
            // A lane's packs are not neighbours, so the lanes must meet after each.
            State rounds[ROUNDS];
#pragma unroll
            for (u32 round = 0; round < ROUNDS; round++) {
                rounds[round] = reduce_wave(reduction, reduction.fold<PACK>(items + round * PACK));
            }
            state = reduction.combine(state, reduction.fold<ROUNDS>(rounds));
        }
    }
    return IS_COMMUTATIVE ? reduce_wave(reduction, state) : state;
}

// `count` is how many values each final result stands for.
KERNEL reduce_rows(const Words words, bool is_aligned, u64 rows, u64 row_len, u64 parts, u64 span, bool is_team_a_block, u64 count) {
    const Reduction reduction{words};
    const u64 output = is_team_a_block ? block_index() : block_index() * WAVES + wave();
    const u64 row = output / parts, part = output % parts;
    if (row >= rows) return;

    const u64 origin = row * row_len, begin = span * (is_team_a_block ? part * WAVES + wave() : part);
    State state = reduce_span(reduction, origin, origin + begin, origin + smaller(begin + span, row_len), is_aligned);
    if (is_team_a_block) state = scan_block(reduction, state).total;
    if ((is_team_a_block ? threadIdx.x : lane()) == 0) Outputs::write(words, output, reduction.finish(state, count));
}
