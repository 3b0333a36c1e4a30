// The forward-backward algorithm of Graves et al. (2006), on logarithms in f64. Those grow with the
// length of a sequence, and the gradient depends on their differences.
#include "prelude.h"

constexpr u32 THREADS = 64;
constexpr f64 IMPOSSIBLE = -__builtin_inf();

struct Target {
    u32 first_label, labels, steps;
};

// The logarithm of a class's probability is its logit, less `top`, less `log_sum`.
struct Normalizer {
    f64 top, log_sum;
};

struct Ctc {
    // Both [time, batch, classes].
    const f32 *logits;
    f32 *gradient;
    f32 *losses;
    const Target *targets;
    const u32 *labels;
    // [time, batch].
    Normalizer *normalizers;
    // [batch, time + 2, width]: a row of states for each step, and two for the backward recursion.
    f64 *lattices;
    u64 time, batch, classes, width;
    u32 blank;
};

// Joins a value of each thread of the block, and gives all of them the result.
template <typename Join> __device__ f64 join_block(f64 value, Join join) {
    __shared__ f64 values[THREADS];
    __syncthreads();
    values[threadIdx.x] = value;
    for (u32 half = THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) values[threadIdx.x] = join(values[threadIdx.x], values[threadIdx.x + half]);
    }
    __syncthreads();
    return values[0];
}

// A block for each row. It starts the gradient as the softmax, or as zeros past a sequence's end.
extern "C" __global__ __launch_bounds__(THREADS) void normalize(Ctc c) {
    for (u64 row = blockIdx.x; row < c.time * c.batch; row += gridDim.x) {
        const f32 *logits = c.logits + row * c.classes;
        f32 top = IMPOSSIBLE;
        for (u64 i = threadIdx.x; i < c.classes; i += THREADS) top = fmaxf(top, logits[i]);
        top = join_block(top, [](f64 a, f64 b) { return fmax(a, b); });
        f64 sum = 0;
        for (u64 i = threadIdx.x; i < c.classes; i += THREADS) sum += exp(f64(logits[i]) - top);
        sum = join_block(sum, [](f64 a, f64 b) { return a + b; });

        if (threadIdx.x == 0) c.normalizers[row] = {top, log(sum)};
        bool is_used = row / c.batch < c.targets[row % c.batch].steps;
        for (u64 i = threadIdx.x; i < c.classes; i += THREADS)
            c.gradient[row * c.classes + i] = is_used ? expf(logits[i] - top) / f32(sum) : 0;
    }
}

__device__ f64 log_add(f64 a, f64 b) {
    if (a == IMPOSSIBLE) return b;
    return (a > b ? a : b) + log1p(exp(-fabs(a - b)));
}

// The states of a target are its labels, with a blank before, between and after them.
struct Sequence {
    const Ctc &c;
    u64 index;
    const u32 *labels;
    u64 states;

    __device__ u32 class_of(u64 state) const { return state % 2 ? labels[state / 2] : c.blank; }

    // Whether a path can come to `state` from two states before, leaving out a blank.
    __device__ bool can_skip_to(u64 state) const {
        return state >= 2 && state < states && class_of(state) != class_of(state - 2);
    }

    __device__ f64 log_probability(u64 step, u64 state) const {
        u64 row = step * c.batch + index;
        Normalizer n = c.normalizers[row];
        return c.logits[row * c.classes + class_of(state)] - n.top - n.log_sum;
    }

    // Takes from one step's gradient the share of the paths that pass through each state.
    __device__ void subtract_shares(u64 step, const f64 *paths) const {
        f32 *gradient = c.gradient + (step * c.batch + index) * c.classes;
        f64 top = IMPOSSIBLE, sum = 0, blanks = 0;
        for (u64 s = 0; s < states; s++) top = fmax(top, paths[s]);
        for (u64 s = 0; s < states; s++) sum += exp(paths[s] - top);
        if (sum != sum) {
            // No path is possible, or a logit is not a number.
            for (u64 i = 0; i < c.classes; i++) gradient[i] = sum;
            return;
        }
        for (u64 s = 0; s < states; s++) {
            f64 share = exp(paths[s] - top) / sum;
            if (s % 2) gradient[class_of(s)] -= share;
            else blanks += share;
        }
        gradient[c.blank] -= blanks;
    }
};

// A block for each sequence, after `normalize`.
extern "C" __global__ __launch_bounds__(THREADS) void align(Ctc c) {
    for (u64 index = blockIdx.x; index < c.batch; index += gridDim.x) {
        Target target = c.targets[index];
        u64 states = 2 * u64(target.labels) + 1, steps = target.steps;
        Sequence sequence = {c, index, c.labels + target.first_label, states};
        auto row = [&](u64 step) { return c.lattices + (index * (c.time + 2) + step) * c.width; };

        // The probability of the beginnings of paths that are in each state at each step.
        for (u64 step = 0; step < steps; step++) {
            for (u64 s = threadIdx.x; s < states; s += THREADS) {
                f64 before = s < 2 ? 0 : IMPOSSIBLE;
                if (step > 0) {
                    const f64 *last = row(step - 1);
                    before = s > 0 ? log_add(last[s], last[s - 1]) : last[s];
                    if (sequence.can_skip_to(s)) before = log_add(before, last[s - 2]);
                }
                row(step)[s] = before + sequence.log_probability(step, s);
            }
            __syncthreads();
        }
        if (threadIdx.x == 0) {
            const f64 *end = row(steps - 1) + states;
            c.losses[index] = -(states > 1 ? log_add(end[-1], end[-2]) : end[-1]);
        }
        __syncthreads();

        // That of their ends, which makes each row the probability of whole paths.
        for (u64 step = steps; step-- > 0;) {
            const f64 *next = row(c.time + (step + 1) % 2);
            for (u64 s = threadIdx.x; s < states; s += THREADS) {
                f64 after = s + 2 >= states ? 0 : IMPOSSIBLE;
                if (step + 1 < steps) {
                    after = s + 1 < states ? log_add(next[s], next[s + 1]) : next[s];
                    if (sequence.can_skip_to(s + 2)) after = log_add(after, next[s + 2]);
                }
                row(step)[s] += after;
                row(c.time + step % 2)[s] = after + sequence.log_probability(step, s);
            }
            __syncthreads();
        }
        for (u64 step = threadIdx.x; step < steps; step += THREADS) sequence.subtract_shares(step, row(step));
    }
}
