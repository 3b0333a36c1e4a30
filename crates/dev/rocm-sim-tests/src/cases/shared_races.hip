#include "case.h"

CASE(missing_barrier_wrong) {
    __shared__ int tile[THREADS];
    tile[T] = in[I] + 1; // !
    int mirrored = tile[THREADS - 1 - T]; // !
    out[I] = mirrored;
}
CASE(missing_barrier_right) {
    __shared__ int tile[THREADS];
    tile[T] = in[I] + 1;
    __syncthreads();
    out[I] = tile[THREADS - 1 - T];
}

CASE(tile_reuse_wrong) {
    __shared__ int tile[THREADS];
    int sum = 0;
    for (int round = 0; round < BLOCKS * one; round++) {
        tile[T] = in[round * THREADS + T]; // !
        __syncthreads();
        sum += tile[THREADS - 1 - T]; // !
    }
    out[I] = sum;
}
CASE(tile_reuse_right) {
    __shared__ int tile[THREADS];
    int sum = 0;
    for (int round = 0; round < BLOCKS * one; round++) {
        tile[T] = in[round * THREADS + T];
        __syncthreads();
        sum += tile[THREADS - 1 - T];
        __syncthreads();
    }
    out[I] = sum;
}

CASE(lockstep_wrong) {
    volatile int *tile = dynamic;
    tile[T] = in[I];
    __syncthreads();
    for (int step = 2 * warpSize; step > 0; step /= 2) {
        if (T < step) tile[T] = tile[T] + tile[T + step]; // !
    }
    if (T == 0) out[B] = tile[0];
}
CASE(lockstep_right) {
    volatile int *tile = dynamic;
    tile[T] = in[I];
    __syncthreads();
    for (int step = warpSize; step > 0; step /= 2) {
        if (T < step) tile[T] = tile[T] + tile[T + step];
    }
    if (T == 0) out[B] = tile[0];
}

CASE(shared_counter_wrong) {
    __shared__ int count;
    if (T == 0) count = 0; // !
    atomicAdd(&count, in[I]); // !
    __syncthreads();
    out[I] = count;
}
CASE(shared_counter_right) {
    __shared__ int count;
    if (T == 0) count = 0;
    __syncthreads();
    atomicAdd(&count, in[I]);
    __syncthreads();
    out[I] = count;
}

CASE(lanes_collide_wrong) {
    dynamic[T] = 0;
    __syncthreads();
    if (T < 32) dynamic[in[I] % 4] += in[I]; // !
    __syncthreads();
    out[I] = dynamic[T];
}
CASE(lanes_collide_right) {
    __shared__ int found;
    if (T == 0) found = 0;
    __syncthreads();
    if (in[I] % 5 == 0) found = 1;
    __syncthreads();
    out[I] = found;
}

CASE(shared_flag_wrong) {
    __shared__ int message, is_sent;
    if (T == 0) message = is_sent = 0;
    __syncthreads();
    if (T == 128) message = in[I]; // !
    if (T == 0) {
        int received = message; // !
        out[B] = received + is_sent;
    }
}
CASE(shared_flag_right) {
    __shared__ int message, is_sent;
    if (T == 0) is_sent = 0;
    __syncthreads();
    if (T == 128) {
        message = in[I];
        __threadfence_block();
        store_relaxed(&is_sent, 1);
    } else if (T == 0) {
        while (!load_relaxed(&is_sent)) {}
        __threadfence_block();
        out[B] = message;
    }
}

CASE(early_maximum_wrong) {
    __shared__ int largest;
    if (T == 0) largest = 0;
    __syncthreads();
    atomicMax(&largest, in[I]); // !
    int scale = largest; // !
    out[I] = in[I] - scale;
}
CASE(early_maximum_right) {
    __shared__ int largest;
    if (T == 0) largest = 0;
    __syncthreads();
    if (in[I] > largest) atomicMax(&largest, in[I]);
    __syncthreads();
    out[I] = in[I] - largest;
}

// The first lanes of all waves agree.
CASE(shared_row_wrong) {
    dynamic[T % warpSize] = T % warpSize * (T / warpSize); // !
    __syncthreads();
    out[I] = dynamic[T % warpSize];
}
CASE(shared_row_right) {
    dynamic[T % warpSize] = T % warpSize * one;
    __syncthreads();
    out[I] = dynamic[T % warpSize];
}

// Nothing is written after the barrier until the last thread, which takes its time, overwrites what another has read.
CASE(early_overwrite_wrong) {
    dynamic[T] = in[I] + 1;
    __syncthreads();
    out[I] = dynamic[T ^ 128]; // !
    if (T != THREADS - 1) return;
    for (int i = 0; i < 10000 * one; i++) asm volatile("");
    dynamic[T] = 0; // !
}
CASE(early_overwrite_right) {
    dynamic[T] = in[I] + 1;
    __syncthreads();
    out[I] = dynamic[T ^ 128];
    __syncthreads();
    if (T == THREADS - 1) dynamic[T] = 0;
}
