// Reduces values of the shape [outer, len, inner] along the middle axis, to [outer, parts, inner].
//
// Each thread makes one output from `span` values, so neighbouring threads read neighbouring values.
#include "reduction.h"

// `count` is how many values each final result stands for.
KERNEL reduce_columns(const Words words, bool, u64 outputs, u64 len, u64 inner, u64 parts, u64 span, u64 count) {
    const Reduction reduction{words};
    const u64 output = block_index() * THREADS + threadIdx.x;
    if (output >= outputs) return;

    const u64 line = output / inner, begin = line % parts * span, end = smaller(begin + span, len);
    const u64 origin = line / parts * len * inner + output % inner;
    const auto state_at = [&](u64 position) {
        return reduction.start(read_value(words, origin + position * inner), position);
    };

    // With several at once, their loads overlap.
    constexpr u32 BATCH = 4;
    State state = reduction.identity();
    u64 position = begin;
#pragma unroll 1
    for (; position + BATCH <= end; position += BATCH) {
        State batch[BATCH];
#pragma unroll
        for (u32 i = 0; i < BATCH; i++) batch[i] = state_at(position + i);
        state = reduction.combine(state, reduction.fold<BATCH>(batch));
    }
#pragma unroll 1
    for (; position < end; position++) state = reduction.combine(state, state_at(position));
    Outputs::write(words, output, reduction.finish(state, count));
}
