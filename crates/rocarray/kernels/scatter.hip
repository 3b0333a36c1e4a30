// Writes row i of the values as row `indices[i]` of the outputs, unless a later index names that row too.
//
// If `is_direct`, the grid covers the outputs, and each row fetches its owner's values: reads at random cost less
// than writes. Otherwise the outputs are far more than the values, and it covers those.
#include "indices.h"
#include "values.h"

KERNEL scatter(const Words words, bool, const Index *indices, u64 count, u64 rows, u64 width, Divisor by_width,
               void *verdict, u64 *slots, u32 bits, bool is_direct) {
    if (is_refused(static_cast<Verdict *>(verdict), indices, count)) return;
    const Owners owners{indices, slots, bits, is_direct};
    const u64 begin = block_index() * TILE, end = smaller(begin + TILE, (is_direct ? rows : count) * width);
    for (u64 index = begin + threadIdx.x; index < end; index += THREADS) {
        const u64 line = by_width.into(index), column = index - line * width;
        const u64 position = is_direct ? slots[line] - 1 : line, row = is_direct ? line : as_row(indices[line]);
        if (position >= count || row >= rows || !(is_direct || owners.is_owner(position))) continue;
        Outputs::write(words, row * width + column, read_value(words, position * width + column));
    }
}
