template <class T, int n> using Vector = T __attribute__((ext_vector_type(n)));

struct __attribute__((packed)) Record {
    signed char tag;
    short small;
    unsigned long long large;
    Vector<unsigned, 4> wide;
};

// Not inlined, so that its pointer is a flat address.
__device__ __noinline__ unsigned checksum(const Record* record) {
    return record->tag + record->small + (record->large >> 20) + record->wide.x + record->wide.w;
}

extern "C" __global__ void spaces(const Record* in, unsigned* out) {
    __shared__ Record shared[96];
    Record local[3];
    unsigned i = threadIdx.x;
    shared[95 - i] = in[i];
    for (int k = 0; k < 3; k++) local[k] = in[(i + k) % 96];
    __syncthreads();
    const Record* choices[] = {in + i, shared + 95 - i, local};
    out[3 * i] = checksum(choices[i % 3]);
    out[3 * i + 1] = checksum(shared + i);
    out[3 * i + 2] = checksum(local + i % 3);
}

template <class T> __device__ void update(T* cells, T x) {
    constexpr int order = __ATOMIC_RELAXED, scope = __HIP_MEMORY_SCOPE_AGENT;
    __hip_atomic_fetch_add(cells, x, order, scope);
    __hip_atomic_fetch_xor(cells + 1, x, order, scope);
    __hip_atomic_fetch_max(cells + 2, x, order, scope);
    __hip_atomic_fetch_min(cells + 3, x, order, scope);
    __hip_atomic_fetch_or(cells + 4, x & 0x10101 << (x & 1), order, scope);
    T seen = 0;
    while (!__hip_atomic_compare_exchange_strong(cells + 5, &seen, seen + 1, order, order, scope)) {}
}

// Thread i updates set i % 2, so that the compiler cannot merge a wave's atomics.
extern "C" __global__ void atomics(const int* in, int* narrow, long long* wide, float* sums) {
    __shared__ int shared[12];
    __shared__ float sum;
    if (threadIdx.x < 12) shared[threadIdx.x] = sum = 0;
    __syncthreads();
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    update(narrow + i % 2 * 6, in[i]);
    update(wide + i % 2 * 6, in[i] * 65537ll);
    update(shared + i % 2 * 6, in[i]);
    unsafeAtomicAdd(sums + i % 2, (float)(in[i] & 15));
    atomicAdd(&sum, in[i] & 15);
    __syncthreads();
    if (threadIdx.x < 12) narrow[12 + 12 * blockIdx.x + threadIdx.x] = shared[threadIdx.x];
    if (threadIdx.x == 0) atomicAdd(sums + 2, sum);
}

// Both buffers are described as 40 bytes long.
extern "C" __global__ void buffers(unsigned* in, unsigned* out, Vector<unsigned, 4>* loaded) {
    auto source = __builtin_amdgcn_make_buffer_rsrc(in, 0, 40, 0x31004000);
    auto target = __builtin_amdgcn_make_buffer_rsrc(out, 0, 40, 0x31004000);
    loaded[threadIdx.x] = __builtin_amdgcn_raw_buffer_load_b128(source, threadIdx.x * 16, 0, 0);
    __builtin_amdgcn_raw_buffer_store_b128(Vector<unsigned, 4>(threadIdx.x + 1), target, threadIdx.x * 16, 0, 0);
}

__device__ __noinline__ unsigned fibonacci(unsigned n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__device__ __noinline__ unsigned square(unsigned n) { return n * n; }
__device__ unsigned (*functions[])(unsigned) = {fibonacci, square};

extern "C" __global__ void calls(unsigned* out) {
    out[threadIdx.x] = functions[threadIdx.x % 2](threadIdx.x % 11);
}

// A uniform index into an array in registers makes relative moves.
extern "C" __global__ void indexed(const Vector<unsigned, 16>* in, const unsigned* indices, unsigned* out) {
    Vector<unsigned, 16> values = in[threadIdx.x];
    values[indices[0]] = 1000;
    out[threadIdx.x] = values[indices[1]] + values[indices[2]];
}

extern "C" __global__ void multiply(float* x) { x[threadIdx.x] *= x[threadIdx.x + 2]; }
