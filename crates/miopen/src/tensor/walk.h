// A tensor spans at most 2^30 elements, so indices and offsets fit 32 bits with room to spare.
#include "prelude.h"

// Gives the offset of each element of some axes, from its row-major index. See walk.rs.
struct Walk {
    struct Axis {
        u32 len, stride, multiplier, shift;
    };
    Axis inner[4];
    u32 inner_count, outer_stride;

    __device__ u32 offset(u32 index) const {
        u32 sum = 0;
#pragma unroll
        for (u32 i = 0; i < 4; i++) {
            if (i == inner_count) break;
            u32 quotient = (u32(u64(index) * inner[i].multiplier >> 32) + index) >> inner[i].shift;
            sum += (index - quotient * inner[i].len) * inner[i].stride;
            index = quotient;
        }
        return sum + index * outer_stride;
    }
};
