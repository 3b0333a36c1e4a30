// It follows activation.hip, for its `Activation`.

// A row-major tensor of [images, channels, inner], with at most 2^30 elements.
struct Ending {
    u32 len, channels, inner;
    Activation activation;

    __device__ u32 channel(u32 i) const { return i / inner % channels; }
};

template <typename T> struct Biased {
    T *y;
    const T *bias;
    Ending ending;
};

template <typename T> __global__ void add_bias(Biased<T> on) {
    for (u64 i = thread_index(); i < on.ending.len; i += thread_count())
        on.y[i] = T(on.ending.activation.forward(f32(on.y[i]) + f32(on.bias[on.ending.channel(i)])));
}

template <typename T> struct Normalized {
    const T *x;
    T *y;
    const f32 *scale, *bias, *mean, *variance;
    f32 epsilon;
    Ending ending;
};

template <typename T> __global__ void normalize(Normalized<T> on) {
    for (u64 i = thread_index(); i < on.ending.len; i += thread_count()) {
        u32 c = on.ending.channel(i);
        f32 normalized = (f32(on.x[i]) - on.mean[c]) / sqrtf(on.variance[c] + on.epsilon);
        on.y[i] = T(on.ending.activation.forward(fmaf(on.scale[c], normalized, on.bias[c])));
    }
}
