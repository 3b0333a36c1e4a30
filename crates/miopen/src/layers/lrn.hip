// Local response normalisation over a window of rows and columns, in each plane of a tensor.
// Across channels, the rows are the channels and a window is one column wide.
#include "prelude.h"

template <typename T> struct Operands {
    const T *x;
    const T *y, *dy;  // Only backwards.
    T *output;
    // The root of each element's k + factor * sum(x²), which unlike that fits an f32. Forwards it
    // may be null.
    f32 *roots;
    u32 count, height, width, window_height, window_width;
    f64 k, factor;
    f32 beta;
};

// Visits the window of the element at `offset` or, if `IS_MIRRORED`, the elements whose windows
// hold it. Those differ where a window's size is even.
template <bool IS_MIRRORED, typename T, typename Visit>
__device__ void for_window(const Operands<T> &on, u32 offset, Visit visit) {
    struct Range {
        u32 first, end;
    };
    auto around = [](u32 place, u32 size, u32 len) {
        u32 before = IS_MIRRORED ? size / 2 : (size - 1) / 2;
        return Range{place - min(place, before), min(place + size - before, len)};
    };
    u32 column = offset % on.width, row = offset / on.width % on.height;
    u32 plane = offset - row * on.width - column;
    Range rows = around(row, on.window_height, on.height), columns = around(column, on.window_width, on.width);
    for (u32 i = rows.first; i < rows.end; i++) {
        for (u32 j = columns.first; j < columns.end; j++) visit(plane + i * on.width + j);
    }
}

// Each window is summed afresh. A sliding sum would keep the rounding error of a large element.
template <typename F, typename T> __device__ F base(const Operands<T> &on, u32 offset) {
    F squares = 0;
    for_window<false>(on, offset, [&](u32 other) {
        F x = f32(on.x[other]);
        squares += x * x;
    });
    return F(on.k) + F(on.factor) * squares;
}

template <typename T> __global__ void lrn_forward(Operands<T> on) {
    for (u64 i = thread_index(); i < on.count; i += thread_count()) {
        f32 narrow = base<f32>(on, i);
        f32 root = narrow > 1e-30f && narrow < 1e30f ? sqrtf(narrow) : f32(sqrt(base<f64>(on, i)));
        f32 half_way = powf(root, -on.beta);
        on.output[i] = T(f32(on.x[i]) * half_way * half_way);
        if (on.roots) on.roots[i] = root;
    }
}

template <typename T> __global__ void lrn_backward(Operands<T> on) {
    for (u64 i = thread_index(); i < on.count; i += thread_count()) {
        f32 x = on.x[i], through_sums = 0;
        for_window<true>(on, i, [&](u32 other) {
            f32 inverse = 1 / on.roots[other];
            through_sums += f32(on.dy[other]) * (f32(on.y[other]) * inverse) * (x * inverse);
        });
        f32 half_way = powf(on.roots[i], -on.beta);
        on.output[i] = T(f32(on.dy[i]) * half_way * half_way - 2 * f32(on.factor) * on.beta * through_sums);
    }
}
