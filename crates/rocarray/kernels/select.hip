// Writes the values whose last field is true to `Outputs`, in order. If there are `Rejects`, the others go there.
//
// A tile first lines its values up in shared memory, the kept ones in front, so that its writes are consecutive.
#include "look_back.h"
#include "values.h"

struct Counting {
    using State = Record<Field<0, u64>>;

    DEVICE State identity() const { return {}; }
    DEVICE State combine(const State &left, const State &right) const { return {{get<0>(left) + get<0>(right)}}; }
};

// Writes `len` items from the index `first` on, but none from `room` on.
template <typename To> DEVICE void write_run(const Words &words, const Outputs::Item *items, u32 len, u64 first, u64 room) {
    const u32 fitting = first < room ? smaller(len, room - first) : 0;
    for (u32 i = threadIdx.x; i < fitting; i += THREADS) To::write(words, first + i, To::part_of(items[i]));
}

// `count` receives how many were kept, whether or not there was room for them.
KERNEL select(const Words words, bool is_aligned, u64 len, u64 room, u64 room_for_rejects, u64 *count, u64 tiles, u64 *board) {
    constexpr bool IS_PARTITION = Rejects::COUNT > 0;
    const Counting counting;
    const LookBack<Counting> look_back(counting, board, tiles);
    if (look_back.tile >= tiles) return;

    const u64 first = look_back.tile * TILE;
    const Stretch stretch(first + wave() * WAVE_ITEMS, len, is_aligned);
    Value values[ITEMS];
    read_values(words, stretch, values);

    static_assert(ITEMS <= 32);
    u32 kept = 0;
#pragma unroll
    for (u32 item = 0; item < ITEMS; item++) kept |= u32(get<Outputs::COUNT>(values[item]) != 0) << item;
    if (!stretch.is_whole()) {
#pragma unroll
        for (u32 item = 0; item < ITEMS; item++) kept &= ~(u32(!stretch.has(item)) << item);
    }

    u32 packs[ROUNDS];
#pragma unroll
    for (u32 round = 0; round < ROUNDS; round++) packs[round] = count_ones(kept >> round * PACK & ((1u << PACK) - 1));
    const auto waves = scan_block(Addition<u32>{}, scan_rounds(Addition<u32>{}, packs));

    __shared__ Outputs::Item lined_up[TILE];
#pragma unroll
    for (u32 round = 0; round < ROUNDS; round++) {
        u32 kept_before = waves.before + packs[round];
#pragma unroll
        for (u32 item = round * PACK; item < (round + 1) * PACK; item++) {
            if (kept >> item & 1) {
                lined_up[kept_before++] = Outputs::part_of(values[item]);
            } else if (IS_PARTITION && stretch.has(item)) {
                lined_up[waves.total + wave() * WAVE_ITEMS + stretch.place(item) - kept_before] = Outputs::part_of(values[item]);
            }
        }
    }
    const u64 before = get<0>(look_back.before_tile({{waves.total}}));
    __syncthreads();

    write_run<Outputs>(words, lined_up, waves.total, before, room);
    if (IS_PARTITION) {
        const u32 rejected = smaller(len - first, TILE) - waves.total;
        write_run<Rejects>(words, lined_up + waves.total, rejected, first - before, room_for_rejects);
    }
    if (look_back.tile == tiles - 1 && threadIdx.x == 0) *count = before + waves.total;
}
