template <typename T> struct Operands {
    const T *x;       // Forwards it may be `output`.
    const T *y, *dy;  // Only backwards.
    T *output;
    u32 count;
    Activation activation;
};

// A thread takes this many neighbouring elements, which the compiler moves with one access.
constexpr u32 RUN = 4;

template <typename T, bool IS_BACKWARD, u32 LEN> __device__ void activate_run(const Operands<T> &on, u64 start) {
    T x[LEN], y[LEN], dy[LEN];
#pragma unroll
    for (u32 i = 0; i < LEN; i++) {
        x[i] = on.x[start + i];
        if (IS_BACKWARD) y[i] = on.y[start + i], dy[i] = on.dy[start + i];
    }
#pragma unroll
    for (u32 i = 0; i < LEN; i++) {
        f32 result = IS_BACKWARD ? on.activation.backward(x[i], y[i], dy[i]) : on.activation.forward(x[i]);
        on.output[start + i] = T(result);
    }
}

template <typename T, bool IS_BACKWARD> __device__ void activate(const Operands<T> &on) {
    u64 runs = on.count / RUN;
    for (u64 i = thread_index(); i < runs; i += thread_count()) activate_run<T, IS_BACKWARD, RUN>(on, i * RUN);
    if (thread_index() < on.count % RUN) activate_run<T, IS_BACKWARD, 1>(on, runs * RUN + thread_index());
}

template <typename T> __global__ void activation_forward(Operands<T> on) { activate<T, false>(on); }
template <typename T> __global__ void activation_backward(Operands<T> on) { activate<T, true>(on); }
