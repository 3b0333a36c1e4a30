// c = activation(op(alpha * a, beta * b) + gamma * c), in f32 whatever the type of the elements.

enum class BinaryOp : u32 { Add, Mul, Min, Max };

template <typename T> struct Operands {
    const T *a;  // May be `c`, or null for ones.
    const T *b;  // If null, the first term is alpha * a.
    T *c;
    Walk in_a, in_b, in_c;
    u32 count;
    BinaryOp op;
    f32 alpha, beta, gamma;
    Activation activation;
};

// A NaN on either side gives NaN.
__device__ f32 join(BinaryOp op, f32 a, f32 b) {
    switch (op) {
    case BinaryOp::Add: return a + b;
    case BinaryOp::Mul: return a * b;
    case BinaryOp::Min: return a < b || isnan(a) ? a : b;
    default: return a > b || isnan(a) ? a : b;
    }
}

template <typename T> __global__ void blend(Operands<T> on) {
    for (u64 i = thread_index(); i < on.count; i += thread_count()) {
        f32 result = on.a ? on.alpha * f32(on.a[on.in_a.offset(i)]) : on.alpha;
        if (on.b) result = join(on.op, result, on.beta * f32(on.b[on.in_b.offset(i)]));
        T &c = on.c[on.in_c.offset(i)];
        c = T(on.activation.forward(on.gamma == 0 ? result : result + on.gamma * f32(c)));
    }
}
