#include "prelude.h"

// `count` column-major matrices, and room for their copy with no padding.
struct Arguments {
    u64 rows, columns, count;
    const f16 *from;
    u64 ld, stride;
    f32 *to;
};

__global__ void widen(Arguments it) {
    for (u64 i = thread_index(); i < it.rows * it.columns * it.count; i += thread_count()) {
        u64 row = i % it.rows, column = i / it.rows % it.columns, member = i / it.rows / it.columns;
        it.to[i] = it.from[member * it.stride + column * it.ld + row];
    }
}
