#include "prelude.h"

// A float of 8 bits with this many of mantissa. MAX is the code of its greatest finite value.
// An "unsigned zero" format has no infinity, and its only NaN is where -0 would be.
template <i32 MANTISSA, i32 BIAS, u32 MAX, bool UNSIGNED_ZERO> struct Fp8 {
    u8 bits;

    // Rounds to the nearest and ties to even, and saturates, as hipBLASLt does.
    __device__ explicit Fp8(f32 value) {
        f32 size = __builtin_fminf(__builtin_fabsf(value), 0x1p20f);
        i32 exponent = max(i32(__builtin_bit_cast(u32, size) >> 23) - 127, 1 - BIAS);
        // A normal number's leading one carries into the exponent's field.
        u32 steps = u32(__builtin_rintf(__builtin_ldexpf(size, MANTISSA - exponent)));
        u32 code = min((u32(exponent + BIAS - 1) << MANTISSA) + steps, MAX);
        bool is_negative = __builtin_signbit(value) && !(UNSIGNED_ZERO && code == 0);
        bits = value != value ? (UNSIGNED_ZERO ? 0x80 : 0x7f) : code | u32(is_negative) << 7;
    }

    __device__ operator f32() const {
        u32 code = bits & 0x7f, field = code >> MANTISSA;
        u32 steps = (code & ((1 << MANTISSA) - 1)) | u32(field > 0) << MANTISSA;
        f32 size = __builtin_ldexpf(f32(steps), max(i32(field), 1) - BIAS - MANTISSA);
        if (code > MAX) size = code == 0x7c ? __builtin_inff() : __builtin_nanf("");
        if (UNSIGNED_ZERO && bits == 0x80) size = __builtin_nanf("");
        return bits >> 7 ? -size : size;
    }
};

using F8E4M3 = Fp8<3, 7, 0x7e, false>;
using F8E5M2 = Fp8<2, 15, 0x7b, false>;
using F8E4M3Fnuz = Fp8<3, 8, 0x7f, true>;
using F8E5M2Fnuz = Fp8<2, 16, 0x7f, true>;

enum Activation : u32 { NONE, RELU, GELU, SILU };

__device__ f32 activate(Activation activation, f32 x) {
    if (activation == NONE) return x;
    if (activation == RELU) return __builtin_fmaxf(x, 0);
    // GELU's (1 + tanh(u)) / 2 is the logistic function of 2u.
    f32 gate = activation == SILU ? x : 1.5957691216f * x * (1 + 0.044715f * x * x);
    return x / (1 + __builtin_expf(-gate));
}

// Column-major matrices.
template <typename T> struct Matrices {
    T *data;
    u64 ld, stride;

    __device__ T &at(u64 row, u64 column, u64 member) const { return data[member * stride + column * ld + row]; }
};

// An operand that the problem lacks is null.
template <typename C, typename D, typename Bias> struct Arguments {
    u64 m, n, count;
    // alpha · A · B, with no padding.
    const f32 *products;
    Matrices<const C> c;
    Matrices<D> d, aux;
    const Bias *bias;
    const f32 *row_scales, *column_scales, *c_scale, *d_scale;
    // 1 if there is a scale for each row and column, and 0 if one for all.
    u64 scale_step;
    // It starts as 0. The bits of magnitudes are in the order of their values.
    u32 *amax;
    f32 beta;
    Activation activation;
};

__device__ f32 scale(const f32 *scales, u64 index) { return scales ? scales[index] : 1; }

template <typename C, typename D, typename Bias> __global__ void finish(Arguments<C, D, Bias> it) {
    __shared__ u32 block_amax;
    if (threadIdx.x == 0) block_amax = 0;
    __syncthreads();

    f32 amax = 0;
    for (u64 i = thread_index(); i < it.m * it.n * it.count; i += thread_count()) {
        u64 row = i % it.m, column = i / it.m % it.n, member = i / it.m / it.n;
        f32 value = it.products[i] * scale(it.row_scales, row * it.scale_step) *
                    scale(it.column_scales, column * it.scale_step);
        if (it.beta != 0) value += it.beta * scale(it.c_scale, 0) * f32(it.c.at(row, column, member));
        if (it.bias) value += f32(it.bias[row]);
        if (it.aux.data) it.aux.at(row, column, member) = D(value);
        value = activate(it.activation, value);
        amax = __builtin_fmaxf(amax, __builtin_fabsf(value));
        it.d.at(row, column, member) = D(value * scale(it.d_scale, 0));
    }

    if (!it.amax) return;
    atomicMax(&block_amax, __builtin_bit_cast(u32, amax));
    __syncthreads();
    if (threadIdx.x == 0) atomicMax(it.amax, block_amax);
}
