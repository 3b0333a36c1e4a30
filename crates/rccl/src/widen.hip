// Carries bf16 numbers to f32 and back. Both ways are exact for what came from a bf16.
#include "prelude.h"

template <typename From, typename To> __global__ void convert(u64 len, const From *from, To *to) {
    for (u64 i = thread_index(); i < len; i += thread_count()) to[i] = To(from[i]);
}
