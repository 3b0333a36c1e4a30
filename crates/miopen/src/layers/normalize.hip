// Batch and layer normalisation and their gradients, mostly as operations for fold.h.
//
// The two differ in their parameters. A batch has a pair of f32 for each group, and a layer a pair
// of elements for each member.
//
// Sums are in f64, and taken from a point among the members, so that a large mean costs no digits.
// Results are in f32, which most GPUs compute many times faster, except where it lacks the range.

// The function (value - origin) * slope.
struct Line {
    f64 origin, slope;
    // The origin in two parts, since a mean lies between two f32s as often as not.
    f32 origin_high, origin_low, narrow_slope;
    u32 fits_f32;

    Line() = default;

    __device__ Line(f64 origin, f64 slope)
        : origin(origin), slope(slope), origin_high(origin), origin_low(origin - origin_high), narrow_slope(slope),
          fits_f32(fabs(origin) < 1e30 && fabs(slope) < 1e30 && (fabs(slope) > 1e-30 || slope == 0)) {}

    // These take the value as a product, which they do not round.
    __device__ f64 wide(f32 value, f32 weight = 1) const { return (f64(value) * weight - origin) * slope; }
    __device__ f32 narrow(f32 value, f32 weight = 1) const {
        return (fmaf(value, weight, -origin_high) - origin_low) * narrow_slope;
    }

    __device__ f32 operator()(f32 value) const { return fits_f32 ? narrow(value) : f32(wide(value)); }
};
static_assert(sizeof(Line) == 32, "normalize.rs allocates 32 bytes for each");

struct Pair {
    f64 first = 0, second = 0;
};

struct SumsPairs {
    using Sum = Pair;
    __device__ static Pair merge(Pair a, Pair b) { return {a.first + b.first, a.second + b.second}; }
};

template <typename T, typename P> struct ForwardOperands {
    const T *x;
    T *y;
    const P *scale, *bias;
    Line *saved;                          // What normalises each group.
    f32 *running_mean, *running_variance;  // May be null.
    f64 momentum, epsilon;
};

// Sums the distances from the group's first member, and their squares.
template <typename T, typename P, bool IS_LAYER> struct Normalize : SumsPairs {
    static constexpr bool APPLIES = true;
    using Operands = ForwardOperands<T, P>;

    struct Input {
        f32 x, scale, bias;
    };

    const Operands &on;
    u32 group;
    f32 pivot, scale = 0, bias = 0;
    Line normalized;

    __device__ Normalize(const Operands &on, u32 group, u32 start) : on(on), group(group), pivot(on.x[start]) {
        if (!isfinite(pivot)) pivot = 0;
        if (!IS_LAYER) scale = on.scale[group], bias = on.bias[group];
    }

    __device__ Input load(Member member) const {
        if (IS_LAYER) return {on.x[member.offset], on.scale[member.index], on.bias[member.index]};
        return {on.x[member.offset], scale, bias};
    }

    __device__ void add(Pair &sum, Member, Input in) const {
        f64 distance = f64(in.x) - pivot;
        sum = merge(sum, {distance, distance * distance});
    }

    __device__ void finish(Pair sum, u32 count, bool writes) {
        f64 shift = sum.first / count, mean = pivot + shift;
        f64 squares = sum.second - sum.first * shift;
        if (squares < 0) squares = 0;
        normalized = Line(mean, rsqrt(squares / count + on.epsilon));
        if (!writes) return;
        on.saved[group] = normalized;
        if (!on.running_mean) return;
        auto blend = [&](f32 &running, f64 latest) { running = (1 - on.momentum) * running + on.momentum * latest; };
        blend(on.running_mean[group], mean);
        blend(on.running_variance[group], squares / (count - 1));
    }

    __device__ void apply(Member member, Input in) const {
        on.y[member.offset] = T(normalized(in.x) * in.scale + in.bias);
    }
};

template <typename T, typename P> struct BackwardOperands {
    const T *x, *dy;
    T *dx;
    const P *scale;
    P *dscale, *dbias;
    const Line *saved;
};

// With g for the gradient of the normalised x, sums g and g * (x - mean). Then dx is the difference
// of a line in g and one in x. A batch's scale is the same throughout, and is left out of g.
template <typename T, typename P, bool IS_LAYER> struct NormalizeBackward : SumsPairs {
    static constexpr bool APPLIES = true;
    using Operands = BackwardOperands<T, P>;

    struct Input {
        f32 x, dy, weight;
    };

    const Operands &on;
    u32 group;
    Line normalized, of_g, of_x;

    __device__ NormalizeBackward(const Operands &on, u32 group, u32)
        : on(on), group(group), normalized(on.saved[group]) {}

    __device__ Input load(Member member) const {
        return {on.x[member.offset], on.dy[member.offset], IS_LAYER ? f32(on.scale[member.index]) : 1};
    }

    __device__ void add(Pair &sum, Member, Input in) const {
        f64 g = f64(in.dy) * in.weight;
        sum = merge(sum, {g, g * (in.x - normalized.origin)});
    }

    __device__ void finish(Pair sum, u32 count, bool writes) {
        f64 slope = normalized.slope, along = sum.second * slope;
        f64 factor = IS_LAYER ? slope : slope * f32(on.scale[group]);
        of_g = Line(sum.first / count, factor);
        of_x = Line(normalized.origin, along / count * slope * factor);
        if (IS_LAYER || !writes) return;
        on.dscale[group] = P(f32(along));
        on.dbias[group] = P(f32(sum.first));
    }

    __device__ void apply(Member member, Input in) const {
        f32 dx = of_g.fits_f32 && of_x.fits_f32 ? of_g.narrow(in.dy, in.weight) - of_x.narrow(in.x)
                                                : f32(of_g.wide(in.dy, in.weight) - of_x.wide(in.x));
        on.dx[member.offset] = T(dx);
    }
};

// The gradients of a layer's parameters. Here a group is a column, and its members are the rows.
template <typename T> struct LayerGradients : SumsPairs {
    static constexpr bool APPLIES = false;
    using Operands = BackwardOperands<T, T>;

    struct Input {
        f32 x, dy;
    };

    const Operands &on;
    u32 column;

    __device__ LayerGradients(const Operands &on, u32 column, u32) : on(on), column(column) {}
    __device__ Input load(Member member) const { return {on.x[member.offset], on.dy[member.offset]}; }

    __device__ void add(Pair &sum, Member row, Input in) const {
        sum = merge(sum, {in.dy, f64(in.dy) * on.saved[row.index](in.x)});
    }

    __device__ void finish(Pair sum, u32, bool) const {
        on.dbias[column] = T(f32(sum.first));
        on.dscale[column] = T(f32(sum.second));
    }
};

template <typename T> struct InferenceOperands {
    const T *x;
    T *y;
    const f32 *scale, *bias, *mean, *variance;
    Walk channels;  // From the offset of an element to that of its parameters.
    u32 count;
    f32 epsilon;
    Activation activation;
};

template <typename T> __global__ void infer(InferenceOperands<T> on) {
    for (u64 i = thread_index(); i < on.count; i += thread_count()) {
        u32 channel = on.channels.offset(i);
        f32 normalized = (f32(on.x[i]) - on.mean[channel]) * rsqrtf(on.variance[channel] + on.epsilon);
        on.y[i] = T(on.activation.forward(fmaf(on.scale[channel], normalized, on.bias[channel])));
    }
}
