#include "case.h"

CASE(unwritten_sum_wrong) {
    out[I] += in[I]; // !
}
CASE(unwritten_sum_right) {
    zeros[I] += in[I];
}

CASE(unwritten_times_zero_wrong) {
    float beta = one - 1, *c = reinterpret_cast<float *>(out);
    c[I] = in[I] + beta * c[I]; // !
}
CASE(unwritten_times_zero_right) {
    float beta = one - 1, *c = reinterpret_cast<float *>(out), old = c[I];
    c[I] = in[I] + (beta == 0 ? 0 : beta * old);
}

CASE(unwritten_copy_wrong) {
    out[I] = fresh[I]; // !
}
struct Padded {
    char tag;
    double value;
};
CASE(unwritten_copy_right) {
    Padded *from = reinterpret_cast<Padded *>(fresh) + B * 64, *to = reinterpret_cast<Padded *>(out) + B * 64;
    if (T < 64) from[T].tag = T, from[T].value = T;
    __syncthreads();
    if (T < 64) to[T] = from[63 - T];
    __syncthreads();
    zeros[I] = out[I];
}

CASE(unwritten_index_wrong) {
    int index = fresh[I] % COUNT; // !
    int found = in[index]; // !
    out[I] = found;
}
CASE(unwritten_index_right) {
    out[I] = in[zeros[I] % COUNT];
}

CASE(unwritten_flag_wrong) {
    if (fresh[I] == 7) atomicAdd(zeros, 1); // !
}
CASE(unwritten_flag_right) {
    if (zeros[I] == 7) atomicAdd(in, 1);
}

CASE(unwritten_counter_wrong) {
    atomicAdd(&fresh[T % 8], in[I]); // !
}
CASE(unwritten_counter_right) {
    atomicAdd(&zeros[T % 8], in[I]);
}

CASE(unwritten_shared_wrong) {
    __shared__ float tile[THREADS];
    if (T < 200 * one) tile[T] = in[I];
    __syncthreads();
    for (int step = THREADS / 2; step > 0; step /= 2) {
        if (T < step) tile[T] = fmaxf(tile[T], tile[T + step]);
        __syncthreads();
    }
    if (T == 0) out[B] = tile[0]; // !
}
CASE(unwritten_shared_right) {
    __shared__ int tile[THREADS];
    if (T < 200 * one) tile[T] = in[I];
    __syncthreads();
    int twice = 2 * tile[THREADS - 1 - T];
    out[I] = twice & -(THREADS - 1 - T < 200 * one);
}

CASE(unwritten_private_wrong) {
    int counts[8];
    for (int k = 0; k < 7 * one; k++) counts[k] = in[k];
    out[I] = counts[T % 8] + 1; // !
}
CASE(unwritten_private_right) {
    int counts[8];
    for (int k = 0; k < 7 * one; k++) counts[k] = in[k];
    out[I] = counts[T % 7] + 1;
}

CASE(unwritten_variable_wrong) {
    float sum;
    for (int k = 0; k < 9 * one; k++) sum += in[(I + k) % COUNT];
    out[I] = sum; // !
}
CASE(unwritten_variable_right) {
    float sum = 0;
    for (int k = 0; k < 9 * one; k++) sum += in[(I + k) % COUNT];
    out[I] = sum;
}

CASE(unwritten_half_wrong) {
    reinterpret_cast<Half *>(out)[I] += Half(one); // !
}
struct Tagged {
    unsigned value, kind : 5;
};
struct alignas(32) Point {
    float x, y, z;
};
CASE(unwritten_half_right) {
    if (B == 0) reinterpret_cast<Tagged *>(out)[T].kind = T;
    if (B != 1) return;
    Point *points = reinterpret_cast<Point *>(fresh);
    if (T < 64) points[T].x = points[T].y = points[T].z = T;
    __syncthreads();
    if (T < 64) points[64 + T] = points[63 - T];
}

// `sinf` branches on its argument.
CASE(unwritten_sine_wrong) {
    if (T < 200 * one) dynamic[T] = in[I];
    __syncthreads();
    out[I] = 9 * sinf(dynamic[T]); // !
}
CASE(unwritten_sine_right) {
    if (T < 200 * one) dynamic[T] = in[I];
    __syncthreads();
    dynamic[T] = 9 * sinf(dynamic[T]);
    __syncthreads();
    if (T < 200 * one) out[I] = dynamic[199 - T];
}

// A scatter misses one word, which is the last that is gathered.
CASE(unwritten_gap_wrong) {
    if (B != 0) return;
    for (int i = T; i < COUNT - one; i += THREADS * one) fresh[in[i] * 37 % COUNT] = i;
    __syncthreads();
    for (int i = T; i < COUNT; i += THREADS * one) out[i] = fresh[in[i] * 37 % COUNT] + 1; // !
}
CASE(unwritten_gap_right) {
    if (B != 0) return;
    for (int i = T; i < COUNT; i += THREADS * one) fresh[in[i] * 37 % COUNT] = i;
    __syncthreads();
    for (int i = T; i < COUNT; i += THREADS * one) out[i] = fresh[in[i] * 37 % COUNT] + 1;
}
