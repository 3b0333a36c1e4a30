// The examples' saxpy, sum and product, as one writes them in HIP. They do the same work for any grid, but
// check no index, and have only the barriers that they need.

extern "C" __global__ void saxpy(float a, const float* __restrict__ x, size_t, float* __restrict__ y, size_t n) {
    size_t step = gridDim.x * blockDim.x;
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += step) y[i] = a * x[i] + y[i];
}

extern "C" __global__ __launch_bounds__(256) void sum(
    const float* __restrict__ x, size_t n, float* __restrict__ sums, size_t parts) {
    __shared__ float waves[256 / LANES];
    for (size_t part = blockIdx.x; part < parts; part += gridDim.x) {
        float own = 0;
        for (size_t i = part * 256 + threadIdx.x; i < n; i += parts * 256) own += x[i];
        for (int mask = 1; mask < LANES; mask *= 2) own += __shfl_xor(own, mask);
        if (threadIdx.x % LANES == 0) waves[threadIdx.x / LANES] = own;
        __syncthreads();
        if (threadIdx.x == 0) {
            float sum = 0;
            for (int wave = 0; wave < 256 / LANES; wave++) sum += waves[wave];
            sums[part] = sum;
        }
        __syncthreads();
    }
}

#define MATRIX(type, m) type* __restrict__ m, size_t m##_rows, size_t m##_cols, size_t m##_down, size_t m##_right
#define HAS(m, row, col) ((row) < m##_rows && (col) < m##_cols)
#define AT(m, row, col) m[(row) * m##_down + (col) * m##_right]

extern "C" __global__ __launch_bounds__(256) void product(
    MATRIX(const float, a), MATRIX(const float, b), MATRIX(float, c)) {
    __shared__ float a_tile[16][16], b_tile[16][16];
    unsigned x = threadIdx.x, y = threadIdx.y;
    for (size_t top = blockIdx.y * 16; top < c_rows; top += gridDim.y * 16) {
        for (size_t left = blockIdx.x * 16; left < c_cols; left += gridDim.x * 16) {
            size_t row = top + y, col = left + x;
            float sum = 0;
            for (size_t start = 0; start < a_cols; start += 16) {
                a_tile[y][x] = HAS(a, row, start + x) ? AT(a, row, start + x) : 0;
                b_tile[y][x] = HAS(b, start + y, col) ? AT(b, start + y, col) : 0;
                __syncthreads();
                for (int k = 0; k < 16; k++) sum += a_tile[y][k] * b_tile[k][x];
                __syncthreads();
            }
            if (HAS(c, row, col)) AT(c, row, col) = sum;
        }
    }
}
