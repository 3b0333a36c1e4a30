#include "prelude.h"

// `count` column-major matrices, and room for their copy with no padding.
struct Arguments {
    u64 rows, columns, count;
    const f16 *from;
    u64 ld, stride;
    f32 *to;
};

__global__ void widen(Arguments it) {
    u64 len = it.rows * it.columns * it.count;
    // Dense matrices need none of the slow divisions below.
    if (it.ld == it.rows && (it.count == 1 || it.stride == it.rows * it.columns)) {
        for (u64 i = thread_index(); i < len; i += thread_count()) it.to[i] = it.from[i];
        return;
    }
    for (u64 i = thread_index(); i < len; i += thread_count()) {
        u64 row = i % it.rows, column = i / it.rows % it.columns, member = i / it.rows / it.columns;
        it.to[i] = it.from[member * it.stride + column * it.ld + row];
    }
}
