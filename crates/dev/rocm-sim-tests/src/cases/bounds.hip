#include "case.h"

CASE(overrun_wrong) {
    out[I + one] = in[I]; // !
}
CASE(overrun_right) {
    if (I + one < COUNT) out[I + one] = in[I];
}

CASE(underrun_wrong) {
    int left = in[I - one]; // !
    out[I] = left;
}
CASE(underrun_right) {
    out[I] = I >= one ? in[I - one] : 0;
}

CASE(neighbour_wrong) {
    in[I + gap] = 1; // !
}
CASE(neighbour_right) {
    int *either = T % 3 == one ? in : zeros;
    either[I] = 1;
}

CASE(shared_array_wrong) {
    __shared__ int first[THREADS], second[THREADS];
    second[T] = 1;
    __syncthreads();
    first[T + one] = in[I]; // !
    __syncthreads();
    out[I] = first[THREADS - 1 - T / 2] + second[THREADS - 1 - T];
}
CASE(shared_array_right) {
    __shared__ int first[THREADS + 1], second[THREADS];
    second[T] = 1;
    first[T + one] = in[I];
    __syncthreads();
    out[I] = first[THREADS - 1 - T / 2] + second[THREADS - 1 - T];
}

CASE(dynamic_shared_overrun_wrong) {
    dynamic[T + one] = in[I]; // !
    __syncthreads();
    out[I] = dynamic[T | 1];
}
CASE(dynamic_shared_overrun_right) {
    dynamic[(T + one) % THREADS] = in[I];
    __syncthreads();
    out[I] = dynamic[T | 1];
}

CASE(dynamic_shared_underrun_wrong) {
    dynamic[T] = in[I];
    __syncthreads();
    int left = dynamic[T - one]; // !
    out[I] = left;
}
CASE(dynamic_shared_underrun_right) {
    dynamic[T] = in[I];
    __syncthreads();
    out[I] = dynamic[max(T - one, 0)];
}

CASE(private_array_wrong) {
    int window[8];
    for (int k = 0; k < 8; k++) window[k] = in[(I + k) % COUNT];
    int chosen = window[T % 8 + one]; // !
    out[I] = chosen;
}
CASE(private_array_right) {
    int window[8];
    for (int k = 0; k < 8; k++) window[k] = in[(I + k) % COUNT];
    out[I] = window[T % 7 + one];
}
