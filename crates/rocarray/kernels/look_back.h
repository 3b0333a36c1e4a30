// Tells each tile what all tiles before it come to, while the data passes through the GPU once.
//
// Tiles form groups of WAVE. Each tile posts its own total as soon as it has it, and reads those of the tiles
// before it in its group. The last of a group posts the group's total, marked PARTIAL, and later replaces it
// by that of all groups so far, marked COMPLETE. To learn what precedes its group, a tile finds the nearest
// COMPLETE post, and adds the PARTIAL ones behind it from left to right.
//
// Which post it finds depends on timing, but the result does not: a COMPLETE post is itself that same chain of
// sums. So floats give the same bits on every run.
#pragma once
#include "record.h"
#include "ticket.h"
#include "wave.h"

enum Mark : u32 { EMPTY, PARTIAL, COMPLETE };

// The words in a line of the cache.
constexpr u32 LINE_WORDS = 16;

// Every word of a post has the mark beside one piece of the state, so a reader needs no fence: it has a whole
// post if the marks agree. A post has a line to itself, or its write would queue behind the tiles that watch its neighbours.
template <typename State> struct Post {
    static_assert(Pieces<State>::COUNT <= LINE_WORDS);
    u64 words[LINE_WORDS];

    DEVICE void write(const State &state, Mark mark) {
        const auto pieces = Pieces<State>::of(state);
#pragma unroll
        for (u32 i = 0; i < pieces.COUNT; i++) store_relaxed(&words[i], u64(mark) << 32 | pieces.at[i]);
    }

    DEVICE Mark read(State &state) const {
        Pieces<State> pieces;
        u32 common = PARTIAL | COMPLETE;
#pragma unroll
        for (u32 i = 0; i < pieces.COUNT; i++) {
            const u64 word = load_relaxed(&words[i]);
            pieces.at[i] = u32(word);
            common &= u32(word >> 32);
        }
        state = pieces.join();
        return Mark(common);
    }
};

// `board` is zeroed memory: a line for the tickets, a post for each tile, and one for each group. It
// is null if there is only one tile.
template <typename Monoid> struct LookBack {
    using State = typename Monoid::State;

    const Monoid &monoid;
    u64 *board;
    u64 tiles, tile;

    // If `tile` is then not below `tiles`, the block has nothing to do.
    DEVICE LookBack(const Monoid &monoid, u64 *board, u64 tiles)
        : monoid(monoid), board(board), tiles(tiles), tile(board ? draw_ticket(board) : 0) {}

    // Given this tile's total, that of all before it. All threads of the block must call it, once.
    DEVICE State before_tile(const State &total) const {
        if (!board) return monoid.identity();
        __shared__ State in_group, before_group;
        const bool closes_group = threadIdx.x == 0 && tile % WAVE == WAVE - 1;
        if (wave() == 0) {
            if (lane() == 0) tile_posts()[tile].write(total, PARTIAL);
            const State state = await_tiles();
            if (lane() == 0) in_group = state;
            if (closes_group) group_posts()[tile / WAVE].write(monoid.combine(state, total), PARTIAL);
        } else if (wave() == 1) {
            const State state = await_groups();
            if (lane() == 0) before_group = state;
        }
        __syncthreads();
        if (closes_group) {
            group_posts()[tile / WAVE].write(monoid.combine(before_group, monoid.combine(in_group, total)), COMPLETE);
        }
        return monoid.combine(before_group, in_group);
    }

    DEVICE Post<State> *tile_posts() const { return reinterpret_cast<Post<State> *>(board + LINE_WORDS); }
    DEVICE Post<State> *group_posts() const { return tile_posts() + tiles; }

    // The earlier tiles of this group, one for each lane.
    DEVICE State await_tiles() const {
        State state = monoid.identity();
        for (bool is_missing = lane() < tile % WAVE;; back_off()) {
            if (is_missing) is_missing = tile_posts()[tile - tile % WAVE + lane()].read(state) == EMPTY;
            if (!ballot(is_missing)) return reduce_wave(monoid, state);
        }
    }

    // All earlier groups. Lane 0 watches the one just before, lane 1 the one before that, and so on.
    DEVICE State await_groups() const {
        const u64 group = tile / WAVE;
        for (State state = monoid.identity();; back_off()) {
            const Mark mark = lane() < group ? group_posts()[group - 1 - lane()].read(state) : COMPLETE;
            const Lanes complete = ballot(mark == COMPLETE), empty = ballot(mark == EMPTY);
            if (!complete || lowest_lane(empty) < lowest_lane(complete)) continue;

            u32 from = lowest_lane(complete);
            State sum = shuffle(state, from);
            while (from-- > 0) sum = monoid.combine(sum, shuffle(state, from));
            return sum;
        }
    }
};
