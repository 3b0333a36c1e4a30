// Moving values between structures, and to and from dense matrices.

template <typename T> __device__ T fetch(const T *values, i64 position, bool is_conjugated) {
    return position == ABSENT ? T{} : conjugate_if(is_conjugated, values[position]);
}

template <typename T>
__global__ void gather(u64 count, const i64 *positions, const T *values, bool is_conjugated, T *out) {
    FOR_EACH(k, count) out[k] = fetch(values, positions[k], is_conjugated);
}

template <typename T> __global__ void conjugate_all(u64 count, const T *values, T *out) {
    FOR_EACH(k, count) out[k] = conjugate(values[k]);
}

// Sums each run of `values`, in order. A run ends where the next starts.
template <typename T> __global__ void sum_runs(u64 runs, const i64 *starts, u64 count, const T *values, T *out) {
    FOR_EACH(run, runs) {
        u64 k = starts[run], end = run + 1 < runs ? starts[run + 1] : count;
        T sum = values[k];
        while (++k < end) sum = sum + values[k];
        out[run] = sum;
    }
}

template <typename T> __device__ T term(T factor, const T *values, i64 position, bool is_conjugated) {
    return factor == T{} || position == ABSENT ? T{} : factor * fetch(values, position, is_conjugated);
}

template <typename T>
__global__ void combine(u64 count, T alpha, const i64 *in_a, const T *a, bool is_a_conjugated, T beta,
                        const i64 *in_b, const T *b, bool is_b_conjugated, T *out) {
    FOR_EACH(k, count) out[k] = term(alpha, a, in_a[k], is_a_conjugated) + term(beta, b, in_b[k], is_b_conjugated);
}

template <typename T> __global__ void scale(u64 count, T factor, T *dense, Grid grid) {
    FOR_EACH(k, count) update(dense[grid.at(grid.row_of(k), grid.col_of(k))], T{}, factor);
}

template <typename T>
__global__ void assign(u64 count, bool is_scaled, const T *factors, const T *from, Grid from_grid, T *to, Grid grid) {
    FOR_EACH(k, count) {
        u64 row = grid.row_of(k), col = grid.col_of(k);
        T value = from[from_grid.at(row, col)];
        to[grid.at(row, col)] = is_scaled ? factors[row] * value : value;
    }
}

// Marks the elements that are not zero, row by row.
template <typename T> __global__ void mark_nonzeros(u64 count, const T *dense, Grid grid, u8 *marks) {
    FOR_EACH(k, count) marks[k] = !(dense[grid.at(k / grid.cols, k % grid.cols)] == T{});
}

template <typename T, typename I>
__global__ void take_marked(u64 count, const i64 *marked, const T *dense, Grid grid, I *rows, I *cols, T *values) {
    FOR_EACH(k, count) {
        u64 row = marked[k] / grid.cols, col = marked[k] % grid.cols;
        rows[k] = row;
        cols[k] = col;
        values[k] = dense[grid.at(row, col)];
    }
}

template <typename T, typename I>
__global__ void spread(u64 count, const I *rows, const I *cols, const T *values, bool is_conjugated, T *dense,
                       Grid grid) {
    FOR_EACH(k, count) dense[grid.at(rows[k], cols[k])] = conjugate_if(is_conjugated, values[k]);
}
