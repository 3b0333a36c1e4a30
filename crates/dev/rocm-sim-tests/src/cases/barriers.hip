#include "case.h"

CASE(lanes_skip_barrier_wrong) {
    int value = in[I];
    if (T < 16 * one) {
        dynamic[T] = value;
        __syncthreads(); // !
        value = dynamic[15 - T];
    }
    out[I] = value; // !
}
CASE(lanes_skip_barrier_right) {
    if (T >= 16 * one) return;
    dynamic[T] = in[I];
    __syncthreads();
    out[I] = dynamic[15 - T];
}

CASE(waves_skip_barrier_wrong) {
    int value = in[I];
    if (T < 128 * one) {
        dynamic[T] = value;
        __syncthreads(); // !
        value = dynamic[127 - T];
    }
    out[I] = value; // !
}
CASE(waves_skip_barrier_right) {
    if (T >= 100 * one) {
        out[I] = 0;
        return;
    }
    dynamic[T] = in[I];
    __syncthreads();
    out[I] = dynamic[99 - T];
}

CASE(two_barriers_wrong) {
    if (T < 128 * one) {
        dynamic[T] = in[I];
        __syncthreads(); // !
    } else {
        out[I] = 0;
        __syncthreads(); // !
        zeros[I] = dynamic[T - 128];
    }
}
CASE(two_barriers_right) {
    if (B < 2 * one) {
        dynamic[T] = in[I];
        __syncthreads();
        out[I] = dynamic[THREADS - 1 - T];
    } else {
        zeros[I] = in[I];
        __syncthreads();
        out[I] = zeros[I ^ 255];
    }
}

CASE(uneven_loop_wrong) {
    int sum = 0;
    for (int i = T; i < 384 * one; i += THREADS) {
        dynamic[T] = in[i];
        __syncthreads();
        sum += dynamic[T / 2];
        __syncthreads(); // !
    }
    out[I] = sum; // !
}
CASE(uneven_loop_right) {
    for (int i = T; i < 384 * one; i += THREADS) {
        dynamic[T] = in[i];
        __syncthreads();
        out[I] = dynamic[T / 2];
        __syncthreads();
    }
}
