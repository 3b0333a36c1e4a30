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
    u64 *finished;
    u64 *current;
};

// One thread runs this, ahead of each captured `draw`.
extern "C" __global__ void count_replay(Replays r) { *r.current = (*r.finished)++; }

template <typename T> struct Masking {
    const T *from;
    T *to;
    u8 *mask;
    u64 len;
    f32 scale;

    __device__ void apply(u64 i, bool is_kept) const {
        to[i] = T(is_kept ? f32(from[i]) * scale : 0.0f);
    }
};

template <typename T> struct Draw {
    Masking<T> masking;
    u64 seed;
    // An element is dropped if its word is less.
    u64 threshold;
    // Null outside a graph.
    const u64 *replay;
};

// Each thread takes four elements at a time.
template <typename T> __global__ void draw(Draw<T> d) {
    u64 len = d.masking.len, replay = d.replay ? *d.replay : 0;
    for (u64 quad = thread_index(); 4 * quad < len; quad += thread_count()) {
        Words words = philox(d.seed, quad, replay);
        for (u32 lane = 0; lane < 4; lane++) {
            u64 i = 4 * quad + lane;
            if (i >= len) break;
            bool is_kept = words.at[lane] >= d.threshold;
            d.masking.mask[i] = is_kept;
            d.masking.apply(i, is_kept);
        }
    }
}

template <typename T> __global__ void reapply(Masking<T> m) {
    for (u64 i = thread_index(); i < m.len; i += thread_count()) m.apply(i, m.mask[i]);
}
