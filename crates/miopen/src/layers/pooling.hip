#include "prelude.h"

// In the order of `PoolingMode`.
enum Mode : u32 { MAX, AVERAGE, AVERAGE_WITH_PADDING };

struct Range {
    u32 start, end;
};

struct Axis {
    u32 inputs, outputs, window, stride, padding;

    // The inputs in the window of an output. Padding is at most half a window, so there is one.
    __device__ Range inputs_of(u32 output) const {
        u32 padded = output * stride;
        return {max(padded, padding) - padding, min(padded + window - padding, inputs)};
    }

    // The outputs whose windows hold an input.
    __device__ Range outputs_of(u32 input) const {
        u32 padded = input + padding;
        return {padded < window ? 0 : (padded - window) / stride + 1, min(padded / stride + 1, outputs)};
    }
};

// A place in a dense tensor of [outer, depth, height, width, inner]. Channels are part of `outer` or
// are `inner`, as the layout has it. A tensor has at most 2^30 elements.
struct Place {
    u32 outer, d, h, w, inner;
};

struct Grid {
    u32 depth, height, width, inner;

    __device__ Place place(u32 i) const {
        u32 pixel = i / inner, row = pixel / width, plane = row / height;
        return {plane / depth, plane % depth, row % height, pixel % width, i % inner};
    }

    __device__ u32 position(Place p) const { return (p.d * height + p.h) * width + p.w; }
    __device__ u32 offset(Place p) const { return (p.outer * depth * height * width + position(p)) * inner + p.inner; }
};

template <typename T> struct Pooling {
    const T *from;
    T *to;
    // For each output, the position of its maximum in the image. The forward pass may be given null.
    u32 *winners;
    // The number of elements of `to`.
    u64 len;
    Axis d, h, w;
    u32 inner;
    Mode mode;

    __device__ Grid inputs() const { return {d.inputs, h.inputs, w.inputs, inner}; }
    __device__ Grid outputs() const { return {d.outputs, h.outputs, w.outputs, inner}; }

    __device__ f64 divisor(Place output) const {
        if (mode == AVERAGE_WITH_PADDING) return f64(d.window) * h.window * w.window;
        auto len = [](Range range) { return range.end - range.start; };
        return len(d.inputs_of(output.d)) * len(h.inputs_of(output.h)) * len(w.inputs_of(output.w));
    }
};

// Visits a box of places that differ from `p` only in position, in row-major order.
template <typename Visit> __device__ void for_each(Place p, Range d, Range h, Range w, Visit visit) {
    for (p.d = d.start; p.d < d.end; p.d++)
        for (p.h = h.start; p.h < h.end; p.h++)
            for (p.w = w.start; p.w < w.end; p.w++) visit(p);
}

// Sums are f64, so that a mean neither overflows nor loses the end of a large window.
template <typename T> __global__ void pooling_forward(Pooling<T> p) {
    for (u64 i = thread_index(); i < p.len; i += thread_count()) {
        Place out = p.outputs().place(i);
        Range d = p.d.inputs_of(out.d), h = p.h.inputs_of(out.h), w = p.w.inputs_of(out.w);
        if (p.mode != MAX) {
            f64 sum = 0;
            for_each(out, d, h, w, [&](Place in) { sum += f32(p.from[p.inputs().offset(in)]); });
            p.to[i] = T(f32(sum / p.divisor(out)));
            continue;
        }
        Place winner = {out.outer, d.start, h.start, w.start, out.inner};
        f32 best = p.from[p.inputs().offset(winner)];
        for_each(out, d, h, w, [&](Place in) {
            f32 value = p.from[p.inputs().offset(in)];
            // The first NaN wins, and else the first of the largest.
            if (best == best && !(value <= best)) best = value, winner = in;
        });
        p.to[i] = T(best);
        if (p.winners) p.winners[i] = p.inputs().position(winner);
    }
}

template <typename T> __global__ void pooling_backward(Pooling<T> p) {
    for (u64 i = thread_index(); i < p.len; i += thread_count()) {
        Place in = p.inputs().place(i);
        Range d = p.d.outputs_of(in.d), h = p.h.outputs_of(in.h), w = p.w.outputs_of(in.w);
        f64 sum = 0;
        for_each(in, d, h, w, [&](Place out) {
            u32 at = p.outputs().offset(out);
            if (p.mode != MAX) sum += f32(p.from[at]) / f32(p.divisor(out));
            else if (p.winners[at] == p.inputs().position(in)) sum += f32(p.from[at]);
        });
        p.to[i] = T(f32(sum));
    }
}
