// Blocks that wait for each other cannot go by `blockIdx`, as a GPU may start them in any order. Each draws
// a ticket instead, and waits only for lower ones, whose holders are therefore running or done.
#pragma once
#include "platform.h"

// The same number for all threads of the block. `counter` starts at zero.
DEVICE u64 draw_ticket(u64 *counter) {
    __shared__ u64 ticket;
    if (threadIdx.x == 0) ticket = atomicAdd(counter, 1ull);
    __syncthreads();
    return ticket;
}
