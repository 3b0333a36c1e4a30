// The host orders these, or fails to: see `Plan` in checker-cases.rs.
#include "case.h"

CASE(produce) {
    zeros[I] = in[I];
}

#define CONSUME out[I] = zeros[I] + 1

CASE(second_stream_wrong) {
    CONSUME; // !
}
CASE(second_stream_right) {
    CONSUME;
}

CASE(copy_beside_wrong) {
    CONSUME; // !
}
CASE(copy_beside_right) {
    CONSUME;
}

// `in[0]` says that `produce` has ended. Then so many threads read beside it that the checker forgets who set it.
CASE(set_signal) {
    if (I == 0) *static_cast<volatile int *>(in) = 1;
}
CASE(read_beside_signal) {
    fresh[I] = in[1 + I / 64];
}

CASE(ignored_signal_wrong) {
    CONSUME; // !
}
CASE(ignored_signal_right) {
    while (!*static_cast<volatile int *>(in)) {}
    __threadfence();
    CONSUME;
}
