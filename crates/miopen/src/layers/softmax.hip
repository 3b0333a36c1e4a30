// Softmax and its gradient, as operations for fold.h.

template <typename T> struct SoftmaxOperands {
    const T *input;  // `x`, or backwards `y`.
    const T *dy;     // Only backwards.
    T *output;
    u32 is_log;
};

// Finds the largest member and the sum of the powers in one pass.
template <typename T> struct Softmax {
    static constexpr bool APPLIES = true;
    using Operands = SoftmaxOperands<T>;

    // `total` is the sum of exp(x - top). `top` starts finite, so that minus infinity adds 0.
    struct Sum {
        f32 top = -__FLT_MAX__;
        u32 padding = 0;
        f64 total = 0;
    };

    const Operands &on;
    f32 top, log_total, inverse_total;

    __device__ Softmax(const Operands &on, u32, u32) : on(on) {}
    __device__ f32 load(Member member) const { return on.input[member.offset]; }

    // Slowly rising members rescale the total many times. Were each factor rounded to an f32 just
    // below 1, those errors would add up.
    __device__ static void raise(Sum &sum, f32 top) {
        f32 fall = sum.top - top;
        sum.total *= fall > -0.5f ? 1.0 + expm1f(fall) : expf(fall);
        sum.top = top;
    }

    __device__ void add(Sum &sum, Member, f32 x) const {
        if (x > sum.top) raise(sum, x);
        sum.total += expf(x - sum.top);
    }

    __device__ static Sum merge(Sum a, Sum b) {
        Sum high = a.top > b.top ? a : b, low = a.top > b.top ? b : a;
        raise(low, high.top);
        high.total += low.total;
        return high;
    }

    __device__ void finish(Sum sum, u32, bool) {
        top = sum.top;
        log_total = log1pf(sum.total - 1);
        inverse_total = 1 / f32(sum.total);
    }

    __device__ void apply(Member member, f32 x) const {
        on.output[member.offset] = T(on.is_log ? x - top - log_total : expf(x - top) * inverse_total);
    }
};

template <typename T> struct SoftmaxBackward : SumsNumbers {
    static constexpr bool APPLIES = true;
    using Operands = SoftmaxOperands<T>;

    struct Input {
        f32 y, dy;
    };

    const Operands &on;
    f64 total;

    __device__ SoftmaxBackward(const Operands &on, u32, u32) : on(on) {}
    __device__ Input load(Member member) const { return {on.input[member.offset], on.dy[member.offset]}; }
    __device__ void add(Sum &sum, Member, Input in) const { sum.total += on.is_log ? in.dy : in.y * in.dy; }
    __device__ void finish(Sum sum, u32, bool) { total = sum.total; }

    __device__ void apply(Member member, Input in) const {
        // A total too large for an f32 may still have shares that fit.
        f32 narrow = total;
        f32 dx = !on.is_log        ? in.y * (in.dy - narrow)
                 : isinf(narrow) ? f32(in.dy - expf(in.y) * total)
                                 : in.dy - expf(in.y) * narrow;
        on.output[member.offset] = T(dx);
    }
};
