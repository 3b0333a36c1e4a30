#include "prelude.h"

struct Words {
    u32 at[4];
};

// Philox4x32-10 (Salmon et al., 2011): four random words for each key and counter.
__device__ Words philox(u64 key, u64 low, u64 high) {
    Words w = {{u32(low), u32(low >> 32), u32(high), u32(high >> 32)}};
    u32 k0 = u32(key), k1 = u32(key >> 32);
    for (int round = 0; round < 10; round++) {
        u64 p0 = u64(0xd2511f53) * w.at[0], p1 = u64(0xcd9e8d57) * w.at[2];
        w = {{u32(p1 >> 32) ^ w.at[1] ^ k0, u32(p1), u32(p0 >> 32) ^ w.at[3] ^ k1, u32(p0)}};
        k0 += 0x9e3779b9;
        k1 += 0xbb67ae85;
    }
    return w;
}

struct Replays {
    u64 *finished, *current;
};

// One thread runs this, ahead of each captured `draw`.
extern "C" __global__ void count_replay(Replays r) { *r.current = (*r.finished)++; }

template <typename T> struct Masking {
    const T *from;
    T *to;
    u8 *mask;
    u32 len;
    f32 scale;
    // The rest is only for `draw`. An element is dropped if its word is less than the threshold.
    u64 seed, threshold;
    const u64 *replay;  // Null outside a graph.

    __device__ void apply(u64 i, bool is_kept) const { to[i] = T(is_kept ? f32(from[i]) * scale : 0.0f); }
};

// Each thread takes four elements at a time.
template <typename T> __global__ void draw(Masking<T> m) {
    u64 replay = m.replay ? *m.replay : 0;
    for (u64 quad = thread_index(); 4 * quad < m.len; quad += thread_count()) {
        Words words = philox(m.seed, quad, replay);
        for (u32 lane = 0; lane < 4 && 4 * quad + lane < m.len; lane++) {
            bool is_kept = words.at[lane] >= m.threshold;
            m.mask[4 * quad + lane] = is_kept;
            m.apply(4 * quad + lane, is_kept);
        }
    }
}

template <typename T> __global__ void reapply(Masking<T> m) {
    for (u64 i = thread_index(); i < m.len; i += thread_count()) m.apply(i, m.mask[i]);
}
