// Writes row i of the values as row `indices[i]` of the outputs, unless a later index names that row too.
#include "indices.h"
#include "values.h"

KERNEL scatter(const Words words, bool, const Index *indices, u64 count, u64 rows, u64 width, Divisor by_width,
               void *verdict, u64 *slots, u32 bits, bool is_direct) {
    if (is_refused(static_cast<Verdict *>(verdict), indices, count)) return;
    const Owners owners{indices, slots, bits, is_direct};
    const u64 begin = block_index() * TILE, end = smaller(begin + TILE, count * width);
    for (u64 index = begin + threadIdx.x; index < end; index += THREADS) {
        const u64 position = by_width.into(index), row = as_row(indices[position]);
        if (row >= rows || !owners.is_owner(position)) continue;
        Outputs::write(words, index + (row - position) * width, read_value(words, index));
    }
}
