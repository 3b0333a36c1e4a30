// Writes each value to the outputs. An output may also be an input, as a thread reads its items first.
#include "values.h"

KERNEL map(const Words words, bool is_aligned, u64 len) {
    const Stretch stretch(block_index() * TILE + wave() * WAVE_ITEMS, len, is_aligned);
    if (stretch.len == 0) return;
    Value values[ITEMS];
    read_values(words, stretch, values);
    Outputs::write(words, stretch, values);
}
