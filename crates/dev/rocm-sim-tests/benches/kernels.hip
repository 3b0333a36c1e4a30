// Square matrices of SIDE rows, or vectors of as many elements.

extern "C" __global__ void saxpy(const float* x, const float*, float* y) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] += 2.5f * x[i];
}

extern "C" __global__ void math(const float* x, const float* y, float* out) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = tanhf(x[i]) * expf(y[i]) / (1.5f + sinf(x[i] * y[i]));
}

extern "C" __global__ void reduce(const float* x, const float*, float* out) {
    __shared__ float partial[256];
    partial[threadIdx.x] = x[blockIdx.x * 256 + threadIdx.x];
    for (unsigned step = 128; step >= 32; step /= 2) {
        __syncthreads();
        if (threadIdx.x < step) partial[threadIdx.x] += partial[threadIdx.x + step];
    }
    if (threadIdx.x >= 32) return;
    float sum = partial[threadIdx.x];
    for (int step = 16; step > 0; step /= 2) sum += __shfl_down(sum, step, 32);
    if (threadIdx.x == 0) out[blockIdx.x] = sum;
}

// Each lane writes to a row of its own.
extern "C" __global__ void transpose(const float* x, const float*, float* out) {
    unsigned i = blockIdx.x * 256 + threadIdx.x;
    out[i % SIDE * SIDE + i / SIDE] = x[i];
}

// Each lane reads and writes far from the others.
extern "C" __global__ void scatter(const float* x, const float*, float* out) {
    unsigned i = blockIdx.x * 256 + threadIdx.x;
    out[i * 2654435761u % (SIDE * SIDE)] = x[i * 40503u % (SIDE * SIDE)];
}

// Tiles of 64 x 64 through LDS, with 4 x 4 results for each thread.
extern "C" __global__ void sgemm(const float* a, const float* b, float* c) {
    __shared__ float left[16][64], right[16][64];
    unsigned tile = blockIdx.x, top = tile / (SIDE / 64) * 64, start = tile % (SIDE / 64) * 64;
    if (top >= SIDE) return;
    unsigned x = threadIdx.x % 16, y = threadIdx.x / 16;
    float sums[4][4] = {};
    for (unsigned base = 0; base < SIDE; base += 16) {
        for (int i = 0; i < 4; i++) {
            left[x][y * 4 + i] = a[(top + y * 4 + i) * SIDE + base + x];
            right[y][x * 4 + i] = b[(base + y) * SIDE + start + x * 4 + i];
        }
        __syncthreads();
        for (int k = 0; k < 16; k++)
            for (int i = 0; i < 4; i++)
                for (int j = 0; j < 4; j++) sums[i][j] += left[k][y * 4 + i] * right[k][x * 4 + j];
        __syncthreads();
    }
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) c[(top + y * 4 + i) * SIDE + start + x * 4 + j] = sums[i][j];
}

// A wave multiplies a tile of 16 x 16 halves, straight from device memory.
extern "C" __global__ void matrix(const float* left, const float* right, float* c) {
    const _Float16 *a = (const _Float16*)left, *b = (const _Float16*)right;
#if defined(__GFX9__)
    constexpr int FACTORS = 4;
#define MULTIPLY(a, b, c) __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, c, 0, 0, 0)
#elif defined(__GFX12__)
    constexpr int FACTORS = 256 / LANES;
#define WMMA(lanes) __builtin_amdgcn_wmma_f32_16x16x16_f16_w##lanes##_gfx12
#else
    constexpr int FACTORS = 16;
#define WMMA(lanes) __builtin_amdgcn_wmma_f32_16x16x16_f16_w##lanes
#endif
#ifndef MULTIPLY
#define APPLY(macro, argument) macro(argument)
#define MULTIPLY APPLY(WMMA, LANES)
#endif
    typedef _Float16 Factor __attribute__((ext_vector_type(FACTORS)));
    typedef float Sums __attribute__((ext_vector_type(256 / LANES)));
    unsigned thread = blockIdx.x * 256 + threadIdx.x, tile = thread / LANES, lane = thread % LANES;
    if (tile >= SIDE * SIDE / 256) return;
    unsigned row = tile / (SIDE / 16) * 16 + lane % 16, column = tile % (SIDE / 16) * 16 + lane % 16;
    Sums sums = {};
    for (unsigned k = lane / 16 * FACTORS % 16; k < SIDE; k += 16)
        sums = MULTIPLY(*(const Factor*)(a + row * SIDE + k), *(const Factor*)(b + column * SIDE + k), sums);
    ((Sums*)c)[thread] = sums;
}
