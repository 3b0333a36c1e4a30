// Finds the first index that is not below `rows`. For a scatter, which has `slots`, it also finds each row's owner.
#include "indices.h"

KERNEL check_indices(const Index *indices, u64 count, u64 rows, void *verdict, u64 *slots, u32 bits, bool is_direct) {
    const Owners owners{indices, slots, bits, is_direct};
    const u64 begin = block_index() * THREADS * ITEMS, end = smaller(begin + THREADS * ITEMS, count);
    for (u64 position = begin + threadIdx.x; position < end; position += THREADS) {
        const Index index = indices[position];
        if (as_row(index) >= rows) {
            atomicMax(&static_cast<Verdict *>(verdict)->distance, count - position);
            return;
        }
        if (slots) owners.claim(position, index);
    }
}
