// How kernels read and write the arrays of a call.
//
// A kernel knows an element by its index: its place in the row-major order of the call's shape. A *layout*
// turns that into an offset in one array. All that varies from call to call, such as addresses, strides
// and scalars, is in `words`, at places that are constants of the kernel.
#pragma once
#include "record.h"

// Divides numbers below 2^63 by one that the host has prepared.
struct Divisor {
    u64 multiplier, shift;

    DEVICE u64 into(u64 number) const { return (__umul64hi(number, multiplier) + number) >> u32(shift); }
};

// A thread works on ITEMS elements at once, in ROUNDS packs of PACK neighbours. One access moves a pack.
constexpr u32 ROUNDS = ITEMS / PACK;
constexpr u32 WAVE_ITEMS = WAVE * ITEMS;
constexpr u32 TILE = THREADS * ITEMS;

// The consecutive elements that a wave works on at once. In each round, its lanes take consecutive packs.
struct Stretch {
    u64 first;
    u32 len;
    bool is_packed;

    // Up to WAVE_ITEMS elements from `first` on. `is_aligned` says that all dense arrays start on a pack.
    DEVICE Stretch(u64 first, u64 end, bool is_aligned)
        : first(first), len(first < end ? smaller(end - first, WAVE_ITEMS) : 0),
          is_packed(is_aligned && is_whole() && first % PACK == 0) {}

    DEVICE bool is_whole() const { return len == WAVE_ITEMS; }

    // How far an item is from the thread's first. It is a constant, which the sums below keep apart.
    DEVICE static u32 distance(u32 item) { return item / PACK * (WAVE * PACK) + item % PACK; }

    DEVICE static u32 place(u32 item) { return lane() * PACK + distance(item); }
    DEVICE bool has(u32 item) const { return i32(distance(item)) < i32(len - lane() * PACK); }
    DEVICE u64 index(u32 item) const { return first + lane() * PACK + distance(item); }
};

struct Dense {
    DEVICE static u64 offset(const Words &, u64 index) { return index; }
};

// The first word is the last axis's stride. For each other axis, going outwards, there follow a divisor for
// the length of the axis inside it, and what a step along it adds beyond continuing that axis.
template <u32 WORD, u32 RANK> struct Strided {
    DEVICE static u64 offset(const Words &words, u64 index) {
        u64 sum = index * words[WORD];
#pragma unroll
        for (u32 at = WORD + 1; at != WORD + 1 + 3 * (RANK - 1); at += 3) {
            index = Divisor{words[at], words[at + 1]}.into(index);
            sum += index * words[at + 2];
        }
        return sum;
    }
};

// For each element the one before it, and for the first itself.
template <typename Layout> struct Lagging {
    DEVICE static u64 offset(const Words &words, u64 index) { return Layout::offset(words, index - (index != 0)); }
};

// An array in memory. `words[WORD]` is the address of its first element.
template <u32 FIELD_INDEX, typename T, u32 WORD, typename Layout> struct Buffer {
    static constexpr u32 FIELD = FIELD_INDEX;
    static constexpr bool IS_DENSE = IS_SAME<Layout, Dense>;
    using Type = T;

    struct alignas(PACK * sizeof(T)) Pack { T at[PACK]; };

    DEVICE static T &at(const Words &words, u64 index) {
        return in_global_memory<T>(words[WORD])[i64(Layout::offset(words, index))];
    }

    DEVICE static Pack &pack_at(const Words &words, u64 index) { return reinterpret_cast<Pack &>(at(words, index)); }
};

// A range of integers. `words[WORD]` is the first.
template <u32 FIELD_INDEX, typename T, u32 WORD, typename Layout> struct Counter {
    static constexpr u32 FIELD = FIELD_INDEX;
    static constexpr bool IS_DENSE = false;
    using Type = T;

    DEVICE static T at(const Words &words, u64 index) { return T(words[WORD] + Layout::offset(words, index)); }
};

// Arrays that are read or written side by side, one for each field of a record.
template <typename... Arrays> struct Operands {
    static constexpr u32 COUNT = sizeof...(Arrays);
    using Item = Record<Field<Arrays::FIELD, typename Arrays::Type>...>;

    // Those fields of a longer record.
    template <typename R> DEVICE static Item part_of(const R &record) { return {{get<Arrays::FIELD>(record)}...}; }

    DEVICE static Item read(const Words &words, u64 index) { return {{Arrays::at(words, index)}...}; }

    DEVICE static void write(const Words &words, u64 index, const Item &item) {
        ((Arrays::at(words, index) = get<Arrays::FIELD>(item)), ...);
    }

    // Items that the stretch does not have are zeros.
    DEVICE static void read(const Words &words, const Stretch &stretch, Item (&items)[ITEMS]) {
        if (stretch.is_packed) return (read_packs<Arrays>(words, stretch, items), ...);
#pragma unroll
        for (u32 item = 0; item < ITEMS; item++) items[item] = stretch.has(item) ? read(words, stretch.index(item)) : Item{};
    }

    DEVICE static void write(const Words &words, const Stretch &stretch, const Item (&items)[ITEMS]) {
        if (stretch.is_packed) return (write_packs<Arrays>(words, stretch, items), ...);
#pragma unroll
        for (u32 item = 0; item < ITEMS; item++) {
            if (stretch.has(item)) write(words, stretch.index(item), items[item]);
        }
    }

    template <typename Array> DEVICE static void read_packs(const Words &words, const Stretch &stretch, Item (&items)[ITEMS]) {
#pragma unroll
        for (u32 first = 0; first < ITEMS; first += PACK) {
            if constexpr (Array::IS_DENSE) {
                const typename Array::Pack pack = Array::pack_at(words, stretch.index(first));
#pragma unroll
                for (u32 i = 0; i < PACK; i++) get<Array::FIELD>(items[first + i]) = pack.at[i];
            } else {
#pragma unroll
                for (u32 i = first; i < first + PACK; i++) get<Array::FIELD>(items[i]) = Array::at(words, stretch.index(i));
            }
        }
    }

    template <typename Array> DEVICE static void write_packs(const Words &words, const Stretch &stretch, const Item (&items)[ITEMS]) {
#pragma unroll
        for (u32 first = 0; first < ITEMS; first += PACK) {
            if constexpr (Array::IS_DENSE) {
                typename Array::Pack pack;
#pragma unroll
                for (u32 i = 0; i < PACK; i++) pack.at[i] = get<Array::FIELD>(items[first + i]);
                Array::pack_at(words, stretch.index(first)) = pack;
            } else {
#pragma unroll
                for (u32 i = first; i < first + PACK; i++) Array::at(words, stretch.index(i)) = get<Array::FIELD>(items[i]);
            }
        }
    }
};
