// Turns an engine's words into numbers of a distribution, one for one.
#include "prelude.h"

// `Arguments` in convert.rs. `words` and `out` may be the same.
template <typename Word, typename T> struct Conversion {
    const Word *words;
    T *out;
    u64 len;
    // Null, or for each run of `points` words, the bits to flip in them. They start at the top.
    const u64 *flips;
    u64 points;
    f64 mean;
    f64 std_dev;
    // For a Poisson count: the probability of the likeliest count, and of at most that.
    f64 at_mode;
    f64 up_to_mode;
};

// The type in which numbers that are stored as `T` are computed.
template <typename T> using Wide = decltype(T() + f32());

template <typename Word> constexpr int BITS = 8 * sizeof(Word);

template <typename Word, typename T, typename Convert>
__device__ void convert_each(const Conversion<Word, T> &job, Convert convert) {
    for (u64 i = thread_index(); i < job.len; i += thread_count()) {
        Word flips = job.flips ? job.flips[i / job.points] >> (64 - BITS<Word>) : 0;
        job.out[i] = convert(job.words[i] ^ flips);
    }
}

// The middle of the part of [0, 1] that `word` stands for.
template <typename F, typename Word> __device__ F probability(Word word) {
    return (F(word) + F(0.5)) * F(BITS<Word> == 32 ? 0x1p-32 : 0x1p-64);
}

// It works from the nearer end, as a probability close to 1 would round to it.
template <typename F, typename Word> __device__ F normal_quantile(Word word) {
    bool is_upper = word > Word(~word);
    F tail = probability<F>(is_upper ? Word(~word) : word), quantile;
    if constexpr (sizeof(F) == sizeof(f64)) {
        quantile = normcdfinv(tail);
    } else {
        quantile = normcdfinvf(tail);
    }
    return is_upper ? -quantile : quantile;
}

// `T` is an unsigned integer.
template <typename Word, typename T> __global__ void leading_bits(Conversion<Word, T> job) {
    convert_each(job, [](Word word) { return T(word >> (BITS<Word> - BITS<T>)); });
}

// In (0, 1], from as many of the leading bits as rocRAND takes.
template <typename Word, typename T> __global__ void uniform(Conversion<Word, T> job) {
    constexpr int bits = BITS<T> == 16 ? 16 : BITS<Word> == 32 ? 32 : 53;
    convert_each(job, [](Word word) {
        return T((Wide<T>(word >> (BITS<Word> - bits)) + 1) / Wide<T>(u64(1) << bits));
    });
}

template <typename Word, typename T>
__device__ Wide<T> normal_number(const Conversion<Word, T> &job, Word word) {
    return Wide<T>(job.mean) + Wide<T>(job.std_dev) * normal_quantile<Wide<T>>(word);
}

template <typename Word, typename T> __global__ void normal(Conversion<Word, T> job) {
    convert_each(job, [&](Word word) { return T(normal_number(job, word)); });
}

template <typename Word, typename T> __global__ void log_normal(Conversion<Word, T> job) {
    convert_each(job, [&](Word word) {
        if constexpr (sizeof(T) == sizeof(f64)) {
            return exp(normal_number(job, word));
        } else {
            return T(expf(normal_number(job, word)));
        }
    });
}

// The expansion of the quantile about the normal one, from Giles, "Algorithm 955" (2016). For a mean
// of some thousands, the terms left out come to less than a thousandth of a count.
template <typename Word, typename T> __global__ void large_poisson(Conversion<Word, T> job) {
    convert_each(job, [&](Word word) {
        f64 z = normal_quantile<f64>(word), square = z * z;
        f64 skew = 1.0 / 3 + square / 6;
        f64 second = -z * (2 + square) / (72 * job.std_dev);
        f64 third = (-16 + square * (7 + 3 * square)) / (810 * job.mean);
        return T(job.mean + (job.std_dev * z + skew + second + third));
    });
}

// Walks from the likeliest count to the least one whose cumulative probability reaches the word's.
template <typename Word, typename T> __global__ void small_poisson(Conversion<Word, T> job) {
    convert_each(job, [&](Word word) {
        f64 p = probability<f64>(word), at = job.at_mode, up_to = job.up_to_mode;
        T count = T(job.mean);
        while (count > 0 && p <= up_to - at) {
            up_to -= at;
            at *= count / job.mean;
            count--;
        }
        while (p > up_to && at > 0) {
            count++;
            at *= job.mean / count;
            up_to += at;
        }
        return count;
    });
}
