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
