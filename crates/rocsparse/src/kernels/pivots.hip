// Checking and scaling the diagonals of square matrices, for each row.

template <typename T> __device__ T magnitude(T value) { return value < 0 ? -value : value; }

template <typename Real> __device__ Real magnitude(Complex<Real> value) {
    Real re = magnitude(value.re), im = magnitude(value.im);
    return re < im ? im : re;
}

// Whether the value has a finite reciprocal.
template <typename T> __device__ bool is_invertible(T value) {
    return is_finite(value) && __builtin_isnormal(magnitude(value));
}

template <typename I>
__global__ void first_missing_pivot(u64 rows, const I *offsets, const I *indices, u64 *first) {
    FOR_EACH(row, rows) if (position_of(offsets, indices, row, row) == ABSENT) atomicMin(first, row);
}

// The kernels from here on need every row to have its diagonal entry.

template <typename T, typename I>
__global__ void first_bad_pivot(u64 rows, const I *offsets, const I *indices, const T *values, u64 *first) {
    FOR_EACH(row, rows) {
        if (!is_invertible(values[position_of(offsets, indices, row, row)])) atomicMin(first, row);
    }
}

template <typename T> __device__ T real(T value) { return value; }

template <typename Real> __device__ Real real(Complex<Real> value) { return value.re; }

// Fills a Hermitian matrix from its lower triangle.
template <typename T, typename I>
__global__ void mirror(u64 rows, const I *lower_offsets, const I *lower_indices, const T *lower, const I *offsets,
                       const I *indices, T *values) {
    FOR_EACH(row, rows) {
        for (u64 k = offsets[row]; k < u64(offsets[row + 1]); k++) {
            u64 col = indices[k];
            T value = lower[position_of(lower_offsets, lower_indices, col < row ? row : col, col < row ? col : row)];
            values[k] = col == row ? real_part(value) : conjugate_if(col > row, value);
        }
    }
}

// Turns the factors L and D Lᴴ of a Hermitian matrix into L √D. A pivot that is negative gives NaN.
template <typename T, typename I>
__global__ void take_roots(u64 rows, const I *offsets, const I *indices, const T *factors, const I *lower_offsets,
                           T *lower) {
    FOR_EACH(row, rows) {
        for (u64 k = offsets[row], to = lower_offsets[row]; to < u64(lower_offsets[row + 1]); k++, to++) {
            u64 col = indices[k];
            auto pivot = real(factors[position_of(offsets, indices, col, col)]);
            T root{decltype(pivot)(__builtin_sqrt(f64(pivot)))};
            lower[to] = col == row ? root : factors[k] * root;
        }
    }
}

// The power of two by which a finite value's magnitude exceeds one in [1/2, 1).
template <typename T> __device__ int exponent_of(T value) {
    int exponent;
    __builtin_frexp(f64(magnitude(value)), &exponent);
    return exponent;
}

// The value times a power of two, which need not fit the type itself.
template <typename T> __device__ T shifted(T value, int by) { return T(__builtin_ldexp(f64(value), by)); }

template <typename Real> __device__ Complex<Real> shifted(Complex<Real> value, int by) {
    return {shifted(value.re, by), shifted(value.im, by)};
}

// Multiplies each row by the power of two that brings its pivot near 1, and records that. The pivot is taken to be
// the diagonal entry of `guide`, failing that of `values`, and failing that the row's largest.
template <typename T, typename I>
__global__ void balance_rows(u64 rows, const I *offsets, const I *indices, const T *values, const T *guide,
                             T *balanced, T *factors) {
    FOR_EACH(row, rows) {
        u64 begin = offsets[row], end = offsets[row + 1], diagonal = position_of(offsets, indices, row, row);
        T pivot = is_invertible(guide[diagonal]) ? guide[diagonal] : values[diagonal];
        if (!is_invertible(pivot)) {
            for (u64 k = begin; k < end; k++) pivot = magnitude(values[k]) > magnitude(pivot) ? values[k] : pivot;
        }
        int by = is_invertible(pivot) ? -exponent_of(pivot) : 0;
        factors[row] = shifted(T{1}, by);
        for (u64 k = begin; k < end; k++) balanced[k] = shifted(values[k], by);
    }
}

// Finds a pivot that is too far from 1 to be squared, and multiplied by other values, in single precision.
template <typename T, typename I>
__global__ void first_stray_pivot(u64 rows, const I *offsets, const I *indices, const T *values, u64 *first) {
    constexpr int MOST_BITS = 32;
    FOR_EACH(row, rows) {
        T pivot = values[position_of(offsets, indices, row, row)];
        if (is_finite(pivot) && magnitude(exponent_of(pivot)) > MOST_BITS) atomicMin(first, row);
    }
}

// Turns the LU factors of a balanced matrix into those of the matrix as it was.
template <typename T, typename I>
__global__ void unbalance_factors(u64 rows, const I *offsets, const I *indices, T *values, const T *factors) {
    FOR_EACH(row, rows) {
        for (u64 k = offsets[row]; k < u64(offsets[row + 1]); k++) {
            u64 col = indices[k];
            values[k] = shifted(values[k], exponent_of(col < row ? factors[col] : T{1}) - exponent_of(factors[row]));
        }
    }
}
