#include "number.h"

// A block is SIDE × SIDE threads.
constexpr u32 SIDE = 16;
// Each thread sums SHARE × SHARE elements of a TILE × TILE part of C, DEPTH terms at a time.
constexpr u32 SHARE = 4, TILE = SIDE * SHARE, DEPTH = 8;

__device__ u64 tiles_in(u64 length, u64 tile) { return (length + tile - 1) / tile; }

// The steps between the rows, the columns and the batch members of A, or of the transpose of B.
struct Factor {
    u64 across_sum, along_sum, batch, is_conjugated;

    template <typename T> __device__ T at(const T *data, u64 line, u64 term) const {
        T value = data[line * across_sum + term * along_sum];
        return is_conjugated ? conjugate(value) : value;
    }
};

// Copies the terms from `first_term` of the lines from `first_line`, with zeros beyond the matrix.
template <typename Sum, typename In>
__device__ void stage(Sum (&staged)[DEPTH][TILE + 1], const In *data, Factor factor, u64 first_line,
                      u64 lines, u64 first_term, u64 terms) {
    for (u32 cell = threadIdx.x; cell < DEPTH * TILE; cell += SIDE * SIDE) {
        // Neighbouring threads read neighbouring elements.
        u32 line = factor.along_sum == 1 ? cell / DEPTH : cell % TILE;
        u32 term = factor.along_sum == 1 ? cell % DEPTH : cell / TILE;
        Sum value{};
        if (first_line + line < lines && first_term + term < terms) {
            value = Sum(factor.at(data, first_line + line, first_term + term));
        }
        staged[term][line] = value;
    }
}

// C ← α·op(A)·op(B) + β·C for `count` products. Integers are summed as `u32`, which wraps around.
template <typename In, typename Out, typename Sum>
__global__ __launch_bounds__(SIDE *SIDE) void multiply(u64 m, u64 n, u64 k, u64 count, Sum alpha,
                                                       const In *a, Factor left, const In *b, Factor right,
                                                       Sum beta, Out *c, u64 ldc, u64 stride_c) {
    __shared__ Sum rows[DEPTH][TILE + 1], columns[DEPTH][TILE + 1];
    u32 x = threadIdx.x % SIDE, y = threadIdx.x / SIDE;
    u64 down = tiles_in(m, TILE), across = tiles_in(n, TILE);
    // As in BLAS, an alpha of 0 leaves the factors unread, and with no terms alpha has no effect.
    u64 terms = alpha == Sum{} ? 0 : k;

    for (u64 tile = blockIdx.x; tile < down * across * count; tile += gridDim.x) {
        u64 top = tile % down * TILE, start = tile / down % across * TILE, member = tile / down / across;
        Sum sums[SHARE][SHARE] = {};
        for (u64 first = 0; first < terms; first += DEPTH) {
            stage(rows, a + member * left.batch, left, top, m, first, terms);
            stage(columns, b + member * right.batch, right, start, n, first, terms);
            __syncthreads();
            for (u32 term = 0; term < DEPTH; term++) {
                for (u32 j = 0; j < SHARE; j++) {
                    for (u32 i = 0; i < SHARE; i++) {
                        sums[j][i] = sums[j][i] + rows[term][x + i * SIDE] * columns[term][y + j * SIDE];
                    }
                }
            }
            __syncthreads();
        }
#pragma unroll
        for (u32 cell = 0; cell < SHARE * SHARE; cell++) {
            u32 i = cell % SHARE, j = cell / SHARE;
            u64 row = top + x + i * SIDE, column = start + y + j * SIDE;
            if (row >= m || column >= n) continue;
            Out &element = c[member * stride_c + column * ldc + row];
            Sum value = terms == 0 ? Sum{} : alpha * sums[j][i];
            element = Out(beta == Sum{} ? value : value + beta * Sum(element));
        }
    }
}

// A block of `matvec` takes EDGE rows at a time, and one of `copy` a square of that side.
constexpr u32 EDGE = 32, SLICES = SIDE * SIDE / EDGE;

enum Mirror : u64 { NONE, SYMMETRIC, HERMITIAN };

// y ← α·A·x + β·y for `count` products. With a mirror, only the lower triangle of A is read.
// The first `done` elements of y already hold β·y and their first `done` terms.
template <typename In, typename Out, typename Sum>
__global__ __launch_bounds__(SIDE *SIDE) void matvec(u64 m, u64 k, u64 count, u64 done, Mirror mirror, Sum alpha,
                                                     const In *a, Factor left, const In *x, i64 incx, u64 stride_x,
                                                     Sum beta, Out *y, i64 incy, u64 stride_y) {
    __shared__ Sum parts[SLICES][EDGE];
    u32 lane = threadIdx.x % EDGE, slice = threadIdx.x / EDGE;
    u64 down = tiles_in(m, EDGE), terms = alpha == Sum{} ? 0 : k;

    for (u64 tile = blockIdx.x; tile < down * count; tile += gridDim.x) {
        u64 row = tile % down * EDGE + lane, member = tile / down;
        const In *matrix = a + member * left.batch, *vector = x + member * stride_x;
        Sum sum{};
        u64 term = (row < done ? done : 0) + slice, end = row < m ? terms : 0;
#pragma unroll 4
        for (; term < (mirror ? min(row, end) : end); term += SLICES) {
            sum = sum + Sum(left.at(matrix, row, term)) * Sum(vector[place(term, k, incx)]);
        }
        for (; term < end; term += SLICES) {
            Sum value = Sum(left.at(matrix, term, row));
            if (mirror == HERMITIAN) value = term == row ? real_part(value) : conjugate(value);
            sum = sum + value * Sum(vector[place(term, k, incx)]);
        }
        parts[slice][lane] = sum;
        __syncthreads();
        if (slice == 0 && row < m) {
            for (u32 other = 1; other < SLICES; other++) sum = sum + parts[other][lane];
            Out &element = y[member * stride_y + place(row, m, incy)];
            Sum value = terms == 0 ? Sum{} : alpha * sum;
            element = Out(row < done ? value + Sum(element) : beta == Sum{} ? value : value + beta * Sum(element));
        }
        __syncthreads();
    }
}

// Computes each NaN of C = α·A·B again, from the terms inside the triangle of A alone.
template <typename T>
__global__ void mend_triangular(u64 m, u64 n, u32 is_lower, u32 is_unit, T alpha, const T *a, Factor left,
                                const T *b, Factor right, T *c, Factor output) {
    for (u64 cell = thread_index(); cell < m * n; cell += thread_count()) {
        u64 row = output.across_sum == 1 ? cell % m : cell / n, column = output.across_sum == 1 ? cell / m : cell % n;
        T &element = c[row * output.across_sum + column * output.along_sum];
        if (element == element) continue;
        T sum = is_unit ? right.at(b, column, row) : left.at(a, row, row) * right.at(b, column, row);
        for (u64 term = is_lower ? 0 : row + 1; term < (is_lower ? row : m) && sum == sum; term++) {
            sum = sum + left.at(a, row, term) * right.at(b, column, term);
        }
        element = alpha * sum;
    }
}

// Writes `count` matrices of `rows` × `columns` in column-major order, with no padding.
template <typename T>
__global__ __launch_bounds__(SIDE *SIDE) void copy(u64 rows, u64 columns, u64 count, const T *from, Factor steps,
                                                   T *to) {
    __shared__ T staged[EDGE][EDGE + 1];
    u64 down = tiles_in(rows, EDGE), across = tiles_in(columns, EDGE);
    for (u64 tile = blockIdx.x; tile < down * across * count; tile += gridDim.x) {
        u64 top = tile % down * EDGE, start = tile / down % across * EDGE, member = tile / down / across;
        for (u32 cell = threadIdx.x; cell < EDGE * EDGE; cell += SIDE * SIDE) {
            // Neighbouring threads read neighbouring elements.
            u32 i = steps.along_sum == 1 ? cell / EDGE : cell % EDGE, j = steps.along_sum == 1 ? cell % EDGE : cell / EDGE;
            if (top + i < rows && start + j < columns) {
                staged[j][i] = steps.at(from + member * steps.batch, top + i, start + j);
            }
        }
        __syncthreads();
        for (u32 cell = threadIdx.x; cell < EDGE * EDGE; cell += SIDE * SIDE) {
            u32 i = cell % EDGE, j = cell / EDGE;
            if (top + i < rows && start + j < columns) to[(member * columns + start + j) * rows + top + i] = staged[j][i];
        }
        __syncthreads();
    }
}

// Converts `count` matrices of `rows` × `columns`. It is fast if both sides are column-major.
template <typename From, typename To>
__global__ void convert(u64 rows, u64 columns, u64 count, const From *from, Factor source, To *to, Factor target) {
    auto is_dense = [=](Factor steps) {
        return steps.across_sum == 1 && steps.along_sum == rows && (count == 1 || steps.batch == rows * columns);
    };
    // Dense matrices need none of the slow divisions below.
    if (is_dense(source) && is_dense(target)) {
        for (u64 cell = thread_index(); cell < rows * columns * count; cell += thread_count()) to[cell] = To(from[cell]);
        return;
    }
    for (u64 cell = thread_index(); cell < rows * columns * count; cell += thread_count()) {
        u64 row = cell % rows, column = cell / rows % columns, member = cell / rows / columns;
        to[member * target.batch + row * target.across_sum + column * target.along_sum] =
            To(source.at(from + member * source.batch, row, column));
    }
}
