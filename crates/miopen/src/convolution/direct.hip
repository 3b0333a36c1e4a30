// A convolution as it is defined, with a thread for each result. An image is a volume of width 1.
// A tensor has at most 2^30 elements, so its offsets fit 32 bits.
#include "prelude.h"

struct Index {
    u32 at[5];
};

struct Tensor {
    u32 dims[5], strides[5];

    // The index of the element that is `i`th in memory, where there are no gaps.
    __device__ Index index(u32 i) const {
        Index index;
        for (int axis = 0; axis < 5; axis++) index.at[axis] = i / strides[axis] % dims[axis];
        return index;
    }

    __device__ u32 offset(Index index) const {
        u32 offset = 0;
        for (int axis = 0; axis < 5; axis++) offset += index.at[axis] * strides[axis];
        return offset;
    }

    // Visits each position on the last three axes.
    template <typename Visit> __device__ void for_each_position(Index index, Visit visit) const {
        for (index.at[2] = 0; index.at[2] < dims[2]; index.at[2]++)
            for (index.at[3] = 0; index.at[3] < dims[3]; index.at[3]++)
                for (index.at[4] = 0; index.at[4] < dims[4]; index.at[4]++) visit(index);
    }
};

struct Sizes {
    Tensor x, w, y;
    u32 padding[3], stride[3], dilation[3], groups;

    __device__ u32 filters_per_group() const { return w.dims[0] / groups; }

    // Finds the input that `weight` multiplies for `output`, unless that is padding.
    __device__ bool find_input(Index output, Index weight, Index &input) const {
        input.at[0] = output.at[0];
        input.at[1] = weight.at[0] / filters_per_group() * w.dims[1] + weight.at[1];
        for (int i = 0; i < 3; i++) {
            // What lies before the start wraps to beyond the end.
            input.at[i + 2] = output.at[i + 2] * stride[i] + weight.at[i + 2] * dilation[i] - padding[i];
            if (input.at[i + 2] >= x.dims[i + 2]) return false;
        }
        return true;
    }

    // Finds the output for which `weight` multiplies `input`, if there is one.
    __device__ bool find_output(Index input, Index weight, Index &output) const {
        output.at[0] = input.at[0];
        output.at[1] = weight.at[0];
        for (int i = 0; i < 3; i++) {
            i32 start = input.at[i + 2] + padding[i] - weight.at[i + 2] * dilation[i];
            output.at[i + 2] = u32(start) / stride[i];
            if (start < 0 || u32(start) % stride[i] != 0 || output.at[i + 2] >= y.dims[i + 2]) return false;
        }
        return true;
    }
};

template <typename T> struct Direct {
    const T *a, *b;
    T *result;
    // The number of results.
    u64 len;
    Sizes sizes;

    __device__ f64 product(u32 in_a, u32 in_b) const { return f64(f32(a[in_a])) * f32(b[in_b]); }
};

// `a` is `w`, and `b` is `x`.
template <typename T> __global__ void forward(Direct<T> d) {
    const Sizes &s = d.sizes;
    for (u64 i = thread_index(); i < d.len; i += thread_count()) {
        Index output = s.y.index(i), input;
        f64 sum = 0;
        for (u32 channel = 0; channel < s.w.dims[1]; channel++)
            s.w.for_each_position({output.at[1], channel}, [&](Index weight) {
                if (s.find_input(output, weight, input)) sum += d.product(s.w.offset(weight), s.x.offset(input));
            });
        d.result[i] = T(f32(sum));
    }
}

// `a` is `dy`, and `b` is `w`.
template <typename T> __global__ void backward_data(Direct<T> d) {
    const Sizes &s = d.sizes;
    for (u64 i = thread_index(); i < d.len; i += thread_count()) {
        Index input = s.x.index(i), output;
        u32 first = input.at[1] / s.w.dims[1] * s.filters_per_group();
        f64 sum = 0;
        for (u32 filter = first; filter < first + s.filters_per_group(); filter++)
            s.w.for_each_position({filter, input.at[1] % s.w.dims[1]}, [&](Index weight) {
                if (s.find_output(input, weight, output)) sum += d.product(s.y.offset(output), s.w.offset(weight));
            });
        d.result[i] = T(f32(sum));
    }
}

// `a` is `dy`, and `b` is `x`.
template <typename T> __global__ void backward_weights(Direct<T> d) {
    const Sizes &s = d.sizes;
    for (u64 i = thread_index(); i < d.len; i += thread_count()) {
        Index weight = s.w.index(i), input;
        f64 sum = 0;
        for (u32 image = 0; image < s.y.dims[0]; image++)
            s.y.for_each_position({image, weight.at[0]}, [&](Index output) {
                if (s.find_input(output, weight, input)) sum += d.product(s.y.offset(output), s.x.offset(input));
            });
        d.result[i] = T(f32(sum));
    }
}
