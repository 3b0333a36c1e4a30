// The values that an algorithm works on: the call's inputs, passed through its closure.
//
// `call.h` is written for each call. It defines `Inputs` and `Outputs`, and `compute`, which is the closure.
#pragma once
#include "call.h"

DEVICE Value read_value(const Words &words, u64 index) { return compute(words, Inputs::read(words, index)); }

// All loads are started before anything is computed. Items that the stretch does not have are arbitrary.
DEVICE void read_values(const Words &words, const Stretch &stretch, Value (&values)[ITEMS]) {
    Inputs::Item items[ITEMS];
    Inputs::read(words, stretch, items);
#pragma unroll
    for (u32 item = 0; item < ITEMS; item++) values[item] = compute(words, items[item]);
}
