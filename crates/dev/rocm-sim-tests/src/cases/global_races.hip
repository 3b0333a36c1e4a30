#include "case.h"

CASE(lost_update_wrong) {
    if (T == 0) zeros[0] += in[I] + 1; // !
}
CASE(lost_update_right) {
    int seen = zeros[0], expected;
    do {
        expected = seen;
        seen = atomicCAS(zeros, expected, expected + in[I] + 1);
    } while (seen != expected);
    if (in[I] > zeros[1]) atomicMax(&zeros[1], in[I]);
}

CASE(in_place_stencil_wrong) {
    int right = in[(I + 1) % COUNT]; // !
    __syncthreads();
    in[I] = right + 1; // !
}
CASE(in_place_stencil_right) {
    out[I] = in[(I + 1) % COUNT] + in[I];
}

CASE(block_order_wrong) {
    if (T != 0) return;
    int before = zeros[B]; // !
    zeros[B + 1] = before + in[I] + 1; // !
}
// A scan with look-back: a block draws its place, and waits for the one before.
CASE(block_order_right) {
    __shared__ int place, before;
    if (T == 0) place = atomicAdd(&zeros[0], 1);
    __syncthreads();
    if (T == 0) {
        while (place > 0 && !load_relaxed(&zeros[place])) {}
        __threadfence();
        before = place > 0 ? fresh[place - 1] : 0;
        fresh[place] = before + in[place];
        __threadfence();
        store_relaxed(&zeros[place + 1], 1);
    }
    __syncthreads();
    out[place * THREADS + T] = before;
}

CASE(last_block_wrong) {
    zeros[I] = in[I] + 1; // !
    __syncthreads();
    if (B != BLOCKS - 1) return;
    int sum = 0;
    for (int block = 0; block < BLOCKS; block++) sum += zeros[block * THREADS + T]; // !
    out[T] = sum;
}
CASE(last_block_right) {
    __shared__ bool is_last;
    fresh[I] = in[I] + 1;
    __threadfence();
    __syncthreads();
    if (T == 0) is_last = atomicAdd(zeros, 1) == BLOCKS - 1;
    __syncthreads();
    if (!is_last) return;
    __threadfence();
    int sum = 0;
    for (int block = 0; block < BLOCKS; block++) sum += fresh[block * THREADS + T];
    out[T] = sum;
    if (T == 0) zeros[0] = 0;
}

CASE(early_flag_wrong) {
    volatile int *is_sent = zeros;
    if (I == 0) {
        *is_sent = 1;
        __threadfence();
        zeros[64] = in[5]; // !
    } else if (I == THREADS) {
        while (!*is_sent) {}
        __threadfence();
        int received = zeros[64]; // !
        out[0] = received;
    }
}
CASE(early_flag_right) {
    volatile int *is_sent = zeros;
    if (I == 0) {
        zeros[64] = in[5];
        __threadfence();
        *is_sent = 1;
    } else if (I == THREADS) {
        while (!*is_sent) {}
        __threadfence();
        out[0] = zeros[64];
    }
}

CASE(late_reset_wrong) {
    if (I == 0) in[1] = 0; // !
    __syncthreads();
    atomicAdd(&in[1], T); // !
}
// A lock, which an atomic store opens.
CASE(late_reset_right) {
    if (T != 0) return;
    while (atomicCAS(zeros, 0, 1) != 0) {}
    __threadfence();
    in[1] += B;
    __threadfence();
    store_relaxed(zeros, 0);
}

// Each line of memory has a different thread for each word, and two threads of all have one word.
CASE(repeated_index_wrong) {
    int index = in[I == 1000 ? 700 : I] * 37 % COUNT;
    out[index] = I; // !
}
CASE(repeated_index_right) {
    out[in[I] * 37 % COUNT] = I;
}

// The first wave scatters to the first half of the indices. The last gathers the others, and then one too many.
CASE(early_gather_wrong) {
    int sum = 0;
    if (I < 32)
        for (int i = T; i < COUNT / 2; i += 32 * one) zeros[i * 37 % COUNT] = i + 1; // !
    if (B == 0 && T >= THREADS - 32)
        for (int i = COUNT - 1 - T % 32; i >= COUNT / 2 - one; i -= 32 * one) sum += zeros[i * 37 % COUNT]; // !
    out[I] = sum;
}
CASE(early_gather_right) {
    int sum = 0;
    if (I < 32)
        for (int i = T; i < COUNT / 2; i += 32 * one) zeros[i * 37 % COUNT] = i + 1;
    if (B == 0 && T >= THREADS - 32)
        for (int i = COUNT - 1 - T % 32; i >= COUNT / 2; i -= 32 * one) sum += zeros[i * 37 % COUNT];
    out[I] = sum;
}

// The first threads write three columns of rows of 32, and the last ones read the second.
CASE(barrier_too_soon_wrong) {
    __syncthreads();
    if (I < 96) zeros[T % 32 * 32 + T / 32] = T + 1; // !
    if (B == 0 && T >= THREADS - 32) out[T] = zeros[T % 32 * 32 + one]; // !
}
CASE(barrier_too_soon_right) {
    if (I < 96) zeros[T % 32 * 32 + T / 32] = T + 1;
    __syncthreads();
    if (B == 0 && T >= THREADS - 32) out[T] = zeros[T % 32 * 32 + one];
}

// The first block reads one word of rows of 32, of which the last block writes eight columns.
CASE(early_scatter_wrong) {
    if (I == 0) out[0] = zeros[5]; // !
    if (B == BLOCKS - 1) zeros[T % 32 * 32 + T / 32] = T + 1; // !
}
CASE(early_scatter_right) {
    if (I == 0) out[0] = zeros[8];
    if (B == BLOCKS - 1) zeros[T % 32 * 32 + T / 32] = T + 1;
}

CASE(waves_in_global_wrong) {
    zeros[I] = in[I] + 1; // !
    int mirrored = zeros[B * THREADS + THREADS - 1 - T]; // !
    out[I] = mirrored;
}
CASE(waves_in_global_right) {
    zeros[I] = in[I] + 1;
    __syncthreads();
    out[I] = zeros[B * THREADS + THREADS - 1 - T];
}

CASE(shared_output_wrong) {
    out[T] = in[I]; // !
}
// Neighbouring bytes belong to different blocks, and all store the same in `zeros`.
CASE(shared_output_right) {
    reinterpret_cast<char *>(out)[T * BLOCKS + B] = in[I];
    zeros[T] = in[T] + 1;
}

CASE(counting_wrong) {
    if (I < 32) zeros[in[I] % 8]++; // !
}
// The compiler loads the fourth fields too, which others write.
CASE(counting_right) {
    float4 *bodies = reinterpret_cast<float4 *>(zeros);
    float force = 0;
    for (int other = 0; other < COUNT / 4; other++) force += bodies[other].x * T + bodies[other].y + bodies[other].z + 1;
    if (T < 64) bodies[B * 64 + T].w = force;
}

CASE(halves_collide_wrong) {
    if (I < 64) out[T % 32] = T; // !
}
CASE(halves_collide_right) {
    if (I < 64) out[T % 32] = T % 32;
}
