// The products that rocSPARSE lacks or gets wrong. A matrix without blocks has blocks of 1.

template <typename T, typename I> struct Sparse {
    u64 block;
    const I *offsets, *indices;
    const T *values;
    bool is_conjugated;

    // Calls `visit` with the column and the value of each entry of `row`.
    template <typename Visit> __device__ void each_in(u64 row, Visit visit) const {
        for (u64 k = offsets[row / block], end = offsets[row / block + 1]; k < end; k++) {
            const T *line = values + (k * block + row % block) * block;
            for (u64 j = 0; j < block; j++) visit(indices[k] * block + j, conjugate_if(is_conjugated, line[j]));
        }
    }
};

template <typename T, typename I>
__device__ void multiply_rows(u64 count, Sparse<T, I> a, T alpha, const T *b, Grid b_grid, T beta, T *c, Grid grid) {
    FOR_EACH(k, count) {
        u64 row = grid.row_of(k), col = grid.col_of(k);
        T sum{};
        a.each_in(row, [&](u64 j, T value) { sum = sum + value * b[b_grid.at(j, col)]; });
        update(c[grid.at(row, col)], alpha * sum, beta);
    }
}

// C = alpha A B + beta C, for each element of C.
template <typename T, typename I>
__global__ void multiply(u64 count, u64 block, const I *offsets, const I *indices, const T *values,
                         bool is_conjugated, T alpha, const T *b, Grid b_grid, T beta, T *c, Grid grid) {
    multiply_rows<T, I>(count, {block, offsets, indices, values, is_conjugated}, alpha, b, b_grid, beta, c, grid);
}

// The same, but only if the first `block` rows of B are not all finite. `scalars` gets the alpha and the beta
// with which a second product completes the work.
template <typename T, typename I>
__global__ void multiply_unless_finite(u64 count, u64 block, const I *offsets, const I *indices, const T *values,
                                       T alpha, const T *b, Grid b_grid, T beta, T *c, Grid grid, T *scalars) {
    __shared__ u32 is_ours;
    if (threadIdx.x == 0) is_ours = 0;
    __syncthreads();
    for (u64 k = threadIdx.x; k < block * b_grid.cols; k += blockDim.x) {
        if (!is_finite(b[b_grid.at(k % block, k / block)])) atomicOr(&is_ours, 1u);
    }
    __syncthreads();
    if (thread_index() == 0) {
        scalars[0] = is_ours ? T{} : alpha;
        scalars[1] = is_ours ? T{1} : beta;
    }
    if (is_ours) multiply_rows<T, I>(count, {block, offsets, indices, values, false}, alpha, b, b_grid, beta, c, grid);
}

template <typename T> __device__ void add_atomically(T &sum, T value) { atomicAdd(&sum, value); }

template <typename Real> __device__ void add_atomically(Complex<Real> &sum, Complex<Real> value) {
    atomicAdd(&sum.re, value.re);
    atomicAdd(&sum.im, value.im);
}

// C += alpha Aᵀ B, for each element of B.
template <typename T, typename I>
__global__ void add_transposed(u64 count, u64 block, const I *offsets, const I *indices, const T *values,
                               bool is_conjugated, T alpha, const T *b, Grid b_grid, T *c, Grid grid) {
    Sparse<T, I> a{block, offsets, indices, values, is_conjugated};
    FOR_EACH(k, count) {
        u64 row = b_grid.row_of(k), col = b_grid.col_of(k);
        T factor = alpha * b[b_grid.at(row, col)];
        a.each_in(row, [&](u64 j, T value) { add_atomically(c[grid.at(j, col)], value * factor); });
    }
}

// Each value becomes alpha (A B)[row, col] + beta value.
template <typename T, typename I>
__global__ void sample(u64 count, const I *rows, const I *cols, T alpha, const T *a, Grid a_grid, const T *b,
                       Grid b_grid, T beta, T *values) {
    FOR_EACH(k, count) {
        T sum{};
        for (u64 j = 0; j < a_grid.cols; j++) sum = sum + a[a_grid.at(rows[k], j)] * b[b_grid.at(j, cols[k])];
        update(values[k], alpha * sum, beta);
    }
}
