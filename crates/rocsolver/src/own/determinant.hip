
// A product whose exponent is kept apart, so that it neither overflows nor underflows on the way.
struct Product {
    c64 mantissa = {1, 0};
    i32 exponent = 0;

    __device__ c64 split(c64 value) {
        i32 shift = is_finite(value) && magnitude(value) > 0 ? ilogb(magnitude(value)) : 0;
        exponent += shift;
        return times_power_of_two(value, -shift);
    }

    template <typename T> __device__ void times(T factor) { mantissa = split(mantissa * split({re(factor), im(factor)})); }
};

// `pivots` is read for LU alone, and `tau` for QR alone.
template <typename T>
__global__ void determinant(Batch batch, const T *data, Form form, const i32 *pivots, const T *tau, T *values,
                            T *signs, RealOf<T> *logarithms) {
    for (u64 member = thread_index(), n = batch.rows; member < batch.count; member += thread_count()) {
        auto a = batch.member(data, member);
        Product product;
        for (u64 k = 0; k < n; k++) {
            if ((form == LDL || form == LDL_HERMITIAN) && starts_block(a, n, k)) {
                PivotBlock<T> block = block_at(a, k++, form == LDL_HERMITIAN);
                product.times(block.above), product.times(block.below), product.times(block.scaled_determinant());
                continue;
            }
            product.times(a(k, k));
            if (form == CHOLESKY) product.times(a(k, k));
            if (form == LU && pivots[member * n + k] != k + 1) product.times(-1.0);
            if (form == QR && !(tau[member * n + k] == T{})) {
                product.times(T{} - tau[member * n + k] / conjugate(tau[member * n + k]));
            }
        }
        c64 mantissa = form == LDL_HERMITIAN ? real_part(product.mantissa) : product.mantissa;
        c64 value = times_power_of_two(mantissa, product.exponent);
        f64 modulus = hypot(mantissa.re, mantissa.im);
        values[member] = number<T>(value.re, value.im);
        signs[member] = modulus == 0 ? T{} : number<T>(mantissa.re / modulus, mantissa.im / modulus);
        logarithms[member] = log(modulus) + product.exponent * 0.6931471805599453;
    }
}
