// The call's `Reduction`, whose methods `call.h` defines as `identity`, `start`, `combine` and `finish`.
#pragma once
#include "values.h"
#include "wave.h"

struct Reduction {
    using State = ::State;
    const Words &words;

    DEVICE State identity() const { return ::identity(words); }
    DEVICE State combine(const State &left, const State &right) const { return ::combine(words, left, right); }
    DEVICE State start(const Value &value, u64 position) const { return ::start(words, value, {{position}}); }
    DEVICE Result finish(const State &state, u64 count) const { return ::finish(words, state, {{count}}); }

    // A state for each item, and the identity where there is none. Positions count from the index `origin`.
    DEVICE void read(const Stretch &stretch, u64 origin, State (&states)[ITEMS]) const {
        Value values[ITEMS];
        read_values(words, stretch, values);
#pragma unroll
        for (u32 item = 0; item < ITEMS; item++) states[item] = start(values[item], stretch.index(item) - origin);
        if (stretch.is_whole()) return;
#pragma unroll
        for (u32 item = 0; item < ITEMS; item++) {
            if (!stretch.has(item)) states[item] = identity();
        }
    }

    // Combines COUNT states as a balanced tree, which rounds less than a chain does and waits less.
    template <u32 COUNT> DEVICE State fold(const State *states) const {
        if constexpr (COUNT == 1) return states[0];
        else return combine(fold<COUNT / 2>(states), fold<COUNT - COUNT / 2>(states + COUNT / 2));
    }
};
