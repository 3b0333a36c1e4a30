// A block is SIDE × SIDE threads.
constexpr u32 SIDE = 16;
// Each thread sums SHARE × SHARE elements of a TILE × TILE part of C, DEPTH terms at a time.
constexpr u32 SHARE = 4, TILE = SIDE * SHARE, DEPTH = 8;

__device__ u64 tiles_in(u64 length, u64 tile) { return (length + tile - 1) / tile; }

// The steps between the elements of op(A), or of the transpose of op(B).
struct Factor {
    u64 across_sum, along_sum, batch, is_conjugated;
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
            value = Sum(data[(first_line + line) * factor.across_sum + (first_term + term) * factor.along_sum]);
        }
        staged[term][line] = factor.is_conjugated ? conjugate(value) : value;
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

// Writes the transposes of `count` matrices of `rows` × `columns`, with no padding.
template <typename T>
__global__ __launch_bounds__(SIDE *SIDE) void transpose(u64 rows, u64 columns, u64 count, const T *from, u64 ld,
                                                        u64 stride, T *to) {
    __shared__ T staged[TILE][TILE + 1];
    u64 down = tiles_in(rows, TILE), across = tiles_in(columns, TILE);
    for (u64 tile = blockIdx.x; tile < down * across * count; tile += gridDim.x) {
        u64 top = tile % down * TILE, start = tile / down % across * TILE, member = tile / down / across;
        for (u32 cell = threadIdx.x; cell < TILE * TILE; cell += SIDE * SIDE) {
            u32 i = cell % TILE, j = cell / TILE;
            if (top + i < rows && start + j < columns) {
                staged[j][i] = from[member * stride + (start + j) * ld + top + i];
            }
        }
        __syncthreads();
        for (u32 cell = threadIdx.x; cell < TILE * TILE; cell += SIDE * SIDE) {
            u32 j = cell % TILE, i = cell / TILE;
            if (top + i < rows && start + j < columns) {
                to[(member * rows + top + i) * columns + start + j] = staged[j][i];
            }
        }
        __syncthreads();
    }
}
