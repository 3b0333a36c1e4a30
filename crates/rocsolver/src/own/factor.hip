
// Gaussian elimination in the columns `first..end`, with a block for each matrix and a thread for each row. Pivots
// count from 1.
template <typename T>
__global__ __launch_bounds__(MOST_THREADS) void lu(Batch batch, T *data, u32 first, u32 end, u32 is_pivoted, i32 *pivots,
                                                   i32 *status) {
    u32 rows = batch.rows, order = min(batch.rows, batch.cols);
    for (u64 member = blockIdx.x; member < batch.count; member += gridDim.x) {
        auto a = batch.member(data, member);
        if (threadIdx.x == 0) status[member] = 0;
        for (u32 k = first; k < min(end, order); k++) {
            u32 chosen = is_pivoted ? largest<RealOf<T>>(k, rows, [&](u32 row) { return weight(a(row, k)); }).index : k;
            if (threadIdx.x == 0) pivots[member * order + k] = chosen + 1;
            for (u32 col = first + threadIdx.x; chosen != k && col < end; col += blockDim.x) exchange(a(k, col), a(chosen, col));
            __syncthreads();
            T pivot = a(k, k);
            for (u32 row = k + 1 + threadIdx.x; row < rows && !(pivot == T{}); row += blockDim.x) {
                T factor = a(row, k) = a(row, k) / pivot;
                for (u32 col = k + 1; col < end; col++) a(row, col) = a(row, col) - factor * a(k, col);
            }
            __syncthreads();
        }
    }
}

// Repeats in every other column the exchanges of rows that were made in the columns `first..end`.
template <typename T> __global__ void exchange_rows(Batch batch, T *data, u32 first, u32 end, const i32 *pivots) {
    u64 order = min(batch.rows, batch.cols);
    for (u64 column = thread_index(); column < batch.cols * batch.count; column += thread_count()) {
        u64 member = column / batch.cols, col = column % batch.cols;
        if (col >= first && col < end) continue;
        auto a = batch.member(data, member);
        for (u32 k = first; k < end; k++) {
            if (u32 chosen = pivots[member * order + k] - 1; chosen > k && chosen < batch.rows) exchange(a(k, col), a(chosen, col));
        }
    }
}

__global__ void keep_rows(u64 order, u64 count, i32 *pivots) {
    for (u64 index = thread_index(); index < order * count; index += thread_count()) pivots[index] = index % order + 1;
}

// Exchanges rows and columns `near` < `far` of a matrix of which the lower triangle is stored.
template <typename T> __device__ void exchange_symmetrically(View<T> a, u32 n, u32 near, u32 far, bool is_hermitian) {
    for (u32 other = threadIdx.x; other < n; other += blockDim.x) {
        if (other < near) exchange(a(near, other), a(far, other));
        else if (other == near) exchange(a(near, near), a(far, far));
        else if (other > far) exchange(a(other, near), a(other, far));
        else if (other == far) a(far, near) = conjugate_if(is_hermitian, a(far, near));
        else {
            T below = a(other, near);
            a(other, near) = conjugate_if(is_hermitian, a(far, other));
            a(far, other) = conjugate_if(is_hermitian, below);
        }
    }
}

struct Pivot {
    u32 row, size;
};

// The rule of Bunch and Kaufman. Every comparison with NaN leads to a pivot that exists.
template <typename T> __device__ Pivot choose_pivot(View<T> a, u32 n, u32 k) {
    using Real = RealOf<T>;
    constexpr Real ALPHA = 0.6403882032022076; // (1 + √17) / 8
    Real diagonal = weight(a(k, k));
    auto column = largest<Real>(k + 1, n, [&](u32 row) { return weight(a(row, k)); });
    if (!(diagonal < ALPHA * column.value)) return {k, 1};
    u32 row = column.index;
    Real candidate = weight(a(row, row));
    Real rival = largest<Real>(k, n, [&](u32 col) { return col == row ? 0 : weight(a(max(row, col), min(row, col))); }).value;
    if (diagonal > 0 && diagonal >= ALPHA * column.value * (column.value / rival)) return {k, 1};
    return {row, candidate >= ALPHA * rival ? 1u : 2u};
}

// P·A·Pᵀ = L·D·Lᵀ, or with Lᴴ, from the lower triangle; the upper must be zero. Unlike LAPACK it exchanges
// whole rows, so that L is a plain triangle.
template <typename T>
__global__ __launch_bounds__(MOST_THREADS) void ldl(Batch batch, T *data, u32 is_hermitian, i32 *pivots) {
    u32 n = batch.rows;
    for (u64 member = blockIdx.x; member < batch.count; member += gridDim.x) {
        auto a = batch.member(data, member);
        for (u32 k = 0; k < n;) {
            Pivot pivot = choose_pivot(a, n, k);
            u32 last = k + pivot.size - 1;
            if (threadIdx.x == 0) pivots[member * n + k] = k + 1, pivots[member * n + last] = pivot.row + 1;
            if (pivot.row != last) exchange_symmetrically(a, n, last, pivot.row, is_hermitian);
            __syncthreads();

            PivotBlock<T> block = {a(k, k), conjugate_if(is_hermitian, a(last, k)), a(last, k), a(last, last)};
            auto multipliers = [&](u32 row, T &first, T &second) {
                first = a(row, k), second = T{};
                if (pivot.size == 2) second = a(row, last), block.transposed().solve(first, second);
                else if (!(block.first == T{})) first = first / block.first;
            };
            T first, second;
            for (u32 row = last + 1 + threadIdx.x; row < n; row += blockDim.x) {
                multipliers(row, first, second);
                for (u32 col = last + 1; col <= row; col++) {
                    T value = a(row, col) - first * conjugate_if(is_hermitian, a(col, k));
                    if (pivot.size == 2) value = value - second * conjugate_if(is_hermitian, a(col, last));
                    a(row, col) = is_hermitian && col == row ? real_part(value) : value;
                }
            }
            __syncthreads();

            for (u32 row = last + 1 + threadIdx.x; row < n; row += blockDim.x) {
                multipliers(row, first, second);
                a(row, last) = second, a(row, k) = first;
            }
            if (threadIdx.x == 0 && pivot.size == 2) a(k, last) = block.above, a(last, k) = T{};
            __syncthreads();
            k = last + 1;
        }
    }
}

// Solves with the factors of `ldl`, with a block for each column of the right-hand sides.
template <typename T>
__global__ __launch_bounds__(MOST_THREADS) void ldl_solve(Batch batch, const T *data, u32 is_hermitian, const i32 *pivots,
                                                          Batch sides, T *solutions) {
    u32 n = batch.rows;
    for (u64 column = blockIdx.x; column < sides.cols * sides.count; column += gridDim.x) {
        u64 member = column / sides.cols;
        auto a = batch.member(data, member);
        const i32 *rows = pivots + (batch.count > 1 ? member * n : 0);
        T *x = &sides.member(solutions, member)(0, column % sides.cols);

        for (u32 k = 0; threadIdx.x == 0 && k < n; k++) exchange(x[k], x[rows[k] - 1]);
        __syncthreads();
        for (u32 k = 0; k < n; k++) {
            for (u32 row = k + 1 + threadIdx.x; row < n; row += blockDim.x) x[row] = x[row] - a(row, k) * x[k];
            __syncthreads();
        }
        for (u32 k = threadIdx.x; k < n; k += blockDim.x) {
            if (starts_block(a, n, k)) block_at(a, k, is_hermitian).solve(x[k], x[k + 1]);
            else if (k == 0 || !starts_block(a, n, k - 1)) x[k] = x[k] / a(k, k);
        }
        __syncthreads();
        for (u32 k = n; k-- > 0;) {
            for (u32 row = threadIdx.x; row < k; row += blockDim.x) x[row] = x[row] - conjugate_if(is_hermitian, a(k, row)) * x[k];
            __syncthreads();
        }
        for (u32 k = n; threadIdx.x == 0 && k-- > 0;) exchange(x[k], x[rows[k] - 1]);
    }
}

// C ← Q·C or Qᴴ·C, where Q is the product of the reflections below the diagonal. Each lane of a team keeps
// to its own rows of a column, so they share nothing but sums.
template <typename T>
__global__ void reflect(Team team, Batch batch, const T *data, Batch scalars, const T *taus, u32 is_adjoint,
                        Batch targets, T *columns) {
    for (u64 column = team.index(); column < targets.cols * targets.count; column += team.count()) {
        u64 member = column / targets.cols;
        auto v = batch.member(data, member);
        T *c = &targets.member(columns, member)(0, column % targets.cols);
        for (u32 step = 0; step < batch.cols; step++) {
            u32 k = is_adjoint ? step : batch.cols - 1 - step, first = k + ((team.lane() - k) & (team.size - 1));
            auto element = [&](u32 row) { return row == k ? number<T>(1) : v(row, k); };
            T sum = {};
            for (u32 row = first; row < batch.rows; row += team.size) sum = sum + conjugate(element(row)) * c[row];
            T factor = conjugate_if(is_adjoint, scalars.member(taus, member)(k, 0)) * team.sum(sum);
            for (u32 row = first; row < batch.rows; row += team.size) c[row] = c[row] - element(row) * factor;
        }
    }
}
