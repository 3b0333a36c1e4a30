
enum Form : u32 { GENERAL, TRIANGULAR, LU, CHOLESKY, LDL, LDL_HERMITIAN, QR };

// One term of what was subtracted to leave pivot `k`, or for QR of the square of its column's norm. The pivot
// lies in column `last`, which is `k` except in a block of LDLᵀ.
template <typename T> __device__ RealOf<T> term(Form form, View<const T> a, u64 k, u64 last, u64 before) {
    RealOf<T> left = magnitude(a(k, before)), above = magnitude(a(before, k));
    switch (form) {
    case LU: return left * above;
    case CHOLESKY: return left * left;
    case LDL:
    case LDL_HERMITIAN: {
        RealOf<T> beside = magnitude(a(before, before + 1)) + (before > 0 ? magnitude(a(before - 1, before)) : 0);
        return left * (magnitude(a(before, before)) + beside) * magnitude(a(last, before));
    }
    case QR: {
        // Relative to the pivot, so that it overflows only where that is negligible anyway.
        RealOf<T> ratio = above / magnitude(a(k, k));
        return ratio * ratio;
    }
    default: return 0;
    }
}

// Reports elements that are not finite, and pivots that are no larger than their own rounding error.
template <typename T> __global__ void inspect(Team team, Batch batch, const T *data, Form form, i32 *status) {
    using Real = RealOf<T>;
    u64 order = min(batch.rows, batch.cols);
    for (u64 column = team.index(); column < batch.cols * batch.count; column += team.count()) {
        u64 member = column / batch.cols, k = column % batch.cols;
        auto a = batch.member(data, member);
        for (u64 row = team.lane(); row < batch.rows; row += team.size) {
            // A complex division by a factor whose weight overflows would give 0.
            if (form == GENERAL ? is_finite(a(row, k)) : is_finite(weight(a(row, k)))) continue;
            report(status + member, form == GENERAL ? RESULT : FACTORS, NOT_FINITE, min(row, k));
            break;
        }
        if (form == GENERAL || k >= order) continue;

        // A block is judged by the element beside its diagonal, which was the largest of its column.
        bool has_blocks = form == LDL || form == LDL_HERMITIAN;
        if (has_blocks && k > 0 && starts_block(a, order, k - 1)) continue;
        u64 last = k + (has_blocks && starts_block(a, order, k));
        Real sum = 0, pivot = magnitude(a(k, last));
        for (u64 before = team.lane(); before < k; before += team.size) sum += term(form, a, k, last, before);
        sum = team.sum(sum);
        if (team.lane() != 0 || !is_finite(a(k, last))) continue;
        bool is_lost = pivot == 0 || (is_finite(sum) && pivot <= EPSILON<Real> * sum);
        if (form == CHOLESKY) {
            is_lost = re(a(k, k)) <= 0 || (is_finite(sum) && pivot <= sqrt(EPSILON<Real>) * sqrt(sum));
        } else if (form == QR) {
            // Rounding grows with the number of reflections, and with the length of their sums.
            is_lost = pivot == 0 || EPSILON<Real> * sqrt(sum * Real(64 * order + batch.rows)) >= 1;
        }
        if (is_lost) report(status + member, FACTORS, form == CHOLESKY ? NOT_POSITIVE_DEFINITE : SINGULAR, k);
    }
}

// Turns rocSOLVER's `info` into a status, which yields to what `inspect` finds in the factors. Beyond the first
// `count`, each `info` is that of a later diagonal block.
__global__ void note(u64 len, u64 count, u64 block_order, const i32 *info, Problem problem, i32 *status) {
    for (u64 entry = thread_index(); entry < len; entry += thread_count()) {
        if (info[entry] <= 0) continue;
        u64 index = problem == NO_CONVERGENCE ? min(info[entry], LAST_INDEX) : entry / count * block_order + info[entry] - 1;
        report(status + entry % count, RESULT, problem, index);
    }
}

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
