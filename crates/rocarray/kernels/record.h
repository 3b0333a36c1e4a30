// A record is one element of several arrays, or the several results of one function: Rust's tuple.
#pragma once
#include "arithmetic.h"

template <u32 INDEX, typename T> struct Field { T value; };
template <typename... Fields> struct Record : Fields... {};

template <u32 INDEX, typename T> DEVICE T &get(Field<INDEX, T> &field) { return field.value; }
template <u32 INDEX, typename T> DEVICE T get(const Field<INDEX, T> &field) { return field.value; }

// A record cut into pieces of 32 bits, which is what lanes and blocks can pass each other.
template <typename R> struct Pieces;

template <u32... INDEX, typename... T> struct Pieces<Record<Field<INDEX, T>...>> {
    using Whole = Record<Field<INDEX, T>...>;
    static constexpr u32 COUNT = ((sizeof(T) == 8 ? 2 : 1) + ...);

    u32 at[COUNT];

    DEVICE static Pieces of(const Whole &record) {
        Pieces pieces;
        u32 next = 0;
        (pieces.put(next, get<INDEX>(record)), ...);
        return pieces;
    }

    DEVICE Whole join() const {
        Whole record;
        u32 next = 0;
        (take(next, get<INDEX>(record)), ...);
        return record;
    }

    template <typename U> DEVICE void put(u32 &next, U value) {
        const u64 bits = bit_cast<Bits<U>>(value);
        at[next++] = u32(bits);
        if constexpr (sizeof(U) == 8) at[next++] = u32(bits >> 32);
    }

    template <typename U> DEVICE void take(u32 &next, U &value) const {
        u64 bits = at[next++];
        if constexpr (sizeof(U) == 8) bits |= u64(at[next++]) << 32;
        value = from_word<U>(bits);
    }
};

// The record of the lane `from`.
template <typename... Fields> DEVICE Record<Fields...> shuffle(const Record<Fields...> &record, u32 from) {
    auto pieces = Pieces<Record<Fields...>>::of(record);
#pragma unroll
    for (u32 &piece : pieces.at) piece = shuffle(piece, from);
    return pieces.join();
}
