// One tile looks back over posts that the host has made up, while its last wave plays the tiles that are late.
#include "look_back.h"
#include "sort_pass.hip"

// Brings the board up to date, once the other waves have had time to find it wanting.
DEVICE void post_late(u64 *board, const u64 *late, u32 first, u32 end) {
    if (wave() != WAVES - 1) return;
#pragma unroll 1
    for (u32 turn = 0; turn < 300; turn++) back_off();
    for (u32 at = first + lane(); at < end; at += WAVE) {
        if (late[at] != 0) store_relaxed(board + at, late[at]);
    }
}

// A map x ↦ a·x + b, which shows the order of the operands, and a float sum, which shows their grouping.
struct Telling {
    using State = Record<Field<0, u32>, Field<1, u32>, Field<2, f32>>;

    DEVICE State identity() const { return {{1}, {0}, {0}}; }

    DEVICE State combine(const State &left, const State &right) const {
        return {{get<0>(left) * get<0>(right)}, {get<1>(left) * get<0>(right) + get<1>(right)}, {get<2>(left) + get<2>(right)}};
    }
};

// `state` has the tile's total, and receives that of all before it.
KERNEL look_back_over_states(u64 *board, const u64 *late, u32 words, u64 tiles, Telling::State *state) {
    const Telling telling;
    const Telling::State total = *state;
    const LookBack<Telling> look_back(telling, board, tiles);
    post_late(board, late, LINE_WORDS, words);
    const Telling::State before = look_back.before_tile(total);
    __syncthreads();
    if (threadIdx.x == THREADS - 1) *state = before;
}

KERNEL look_back_over_digits(u64 *board, const u64 *late, u32 tile, u32 pass, u64 *ends) {
    post_late(board, late, 0, tile * DIGITS);
    if (threadIdx.x < DIGITS) ends[threadIdx.x] = DigitPosts{board + threadIdx.x, pass}.end_before(tile);
}
