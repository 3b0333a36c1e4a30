// Writes row `indices[i]` of the values as row i of the outputs. Rows have `width` elements.
#include "indices.h"
#include "values.h"

KERNEL gather(const Words words, bool, const Index *indices, u64 count, u64 rows, u64 width, Divisor by_width, void *verdict) {
    if (is_refused(static_cast<Verdict *>(verdict), indices, count)) return;
    const u64 first = block_index() * TILE + threadIdx.x, len = count * width;
    Value values[ITEMS];
#pragma unroll
    for (u32 item = 0; item < ITEMS; item++) {
        const u64 index = first + item * THREADS, position = by_width.into(index);
        const u64 row = index < len ? as_row(indices[position]) : rows;
        values[item] = row < rows ? read_value(words, index + (row - position) * width) : Value{};
    }
#pragma unroll
    for (u32 item = 0; item < ITEMS; item++) {
        if (first + item * THREADS < len) Outputs::write(words, first + item * THREADS, values[item]);
    }
}
