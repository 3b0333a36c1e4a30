#define KERNEL extern "C" __global__ void

__device__ unsigned lane() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ unsigned total = 5;
__constant__ unsigned step = 1;

// Not commutative, so any reordering shows.
KERNEL mix(unsigned n, unsigned salt, const unsigned *src, unsigned *dst) {
    unsigned i = lane();
    if (i < n) dst[i] = dst[i] * 31 + src[i] + salt;
}

KERNEL add3(unsigned n, const unsigned *__restrict__ a, const unsigned *__restrict__ b,
            unsigned *__restrict__ sum) {
    unsigned i = lane();
    if (i < n) sum[i] = a[i] + b[i];
}

KERNEL count() { atomicAdd(&total, step); }

struct Table {
    unsigned char scale;
    const unsigned *values;
};

KERNEL kinds(bool negate, Table table, double offset, short small, const unsigned *optional, double *out) {
    double value = table.scale * table.values[lane()] + offset + small + (optional ? *optional : 0);
    out[lane()] = negate ? -value : value;
}

KERNEL wide(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j, int k, int l, int m,
            int n, int o, int p, int q, int r, int *out) {
    int all[] = {a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r};
    out[lane()] = all[lane()];
}

KERNEL reverse(unsigned *x) {
    extern __shared__ unsigned tile[];
    tile[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    x[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}

KERNEL __launch_bounds__(64) narrow() {}

// Writes the start of each block's stretch of `x`.
KERNEL scribble(unsigned stride, unsigned *x) { x[blockIdx.x * stride + threadIdx.x] = 0xdeadbeef; }
