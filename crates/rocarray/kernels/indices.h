// What gather and scatter share. One kernel checks all the indices, and the next moves nothing if any is bad.
//
// Another thread could launch a graph that rewrites the indices in between, so the second kernel too stays in
// bounds whatever they are.
#pragma once
#include "platform.h"

// Starts as zeros.
struct Verdict {
    // How far the first bad index is from the end, so that the greatest wins and zero means none.
    u64 distance;
    u64 index;
};

// A negative index becomes one that is out of range.
DEVICE u64 as_row(Index index) { return u64(index); }

// Whether the check failed. The grid's first thread then notes the index for the host.
DEVICE bool is_refused(Verdict *verdict, const Index *indices, u64 count) {
    const u64 distance = verdict->distance;
    if (distance != 0 && block_index() == 0 && threadIdx.x == 0) verdict->index = as_row(indices[count - distance]);
    return distance != 0;
}

// Finds the last of the positions that name one row, which is the one that a scatter lets write it.
//
// A slot holds a position plus one, or zero. Unless there is one for each row, they form a hash table with open
// addressing, which always has room. A slot's key is then the index at its position.
struct Owners {
    const Index *indices;
    u64 *slots;
    u32 bits;
    // Whether there is a slot for each row.
    bool is_direct;

    DEVICE u64 home(Index index) const { return as_row(index) * 0x9e3779b97f4a7c15 >> (64 - bits); }
    DEVICE u64 after(u64 slot) const { return (slot + 1) & ((1ull << bits) - 1); }

    // `index` is that at `position`, and is in range.
    DEVICE void claim(u64 position, Index index) const {
        if (is_direct) return void(atomicMax(&slots[as_row(index)], position + 1));
        for (u64 slot = home(index);; slot = after(slot)) {
            const u64 held = atomicCAS(&slots[slot], 0ull, position + 1);
            if (held == 0) return;
            if (indices[held - 1] != index) continue;
            atomicMax(&slots[slot], position + 1);
            return;
        }
    }

    // To be asked of a hash table, once all positions have made their claims.
    DEVICE bool is_owner(u64 position) const {
        const Index index = indices[position];
        for (u64 slot = home(index);; slot = after(slot)) {
            const u64 held = slots[slot];
            if (held == position + 1) return true;
            if (held == 0 || indices[held - 1] == index) return false;
        }
    }
};
