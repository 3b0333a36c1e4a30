template <int control> __device__ unsigned moved(unsigned x) {
    // In place, so that a lane of one half must not see what the other has written.
    asm volatile("v_mov_b32_dpp %0, %0 wave_ror:1\nv_mov_b32_dpp %0, %0 wave_rol:1" : "+v"(x));
    return __builtin_amdgcn_update_dpp(7, x, control, 0xf, 0xf, false);
}

extern "C" __global__ void cross_rows(const unsigned* in, unsigned* out) {
    unsigned x = in[threadIdx.x];
    out += threadIdx.x * 8;
    out[0] = moved<0x130>(x);
    out[1] = moved<0x134>(x);
    out[2] = moved<0x138>(x);
    out[3] = moved<0x13c>(x);
    out[4] = moved<0x142>(x);
    out[5] = moved<0x143>(x);
    out[6] = moved<0x155>(x);
    double wide = x;
    asm("v_ceil_f64_dpp %0, %0 row_newbcast:3" : "+v"(wide));
    out[7] = wide;
}

#define LDS __attribute__((address_space(3)))

// The buffer is described as 50 words long.
extern "C" __global__ void fill_lds(unsigned* in, unsigned* out) {
    __shared__ unsigned shared[128];
    shared[threadIdx.x] = 9;
    auto source = __builtin_amdgcn_make_buffer_rsrc(in, 0, 200, 0x20000);
    __builtin_amdgcn_raw_ptr_buffer_load_lds(source, (LDS void*)shared, 4, threadIdx.x * 4, 0, 0, 0);
#ifdef __gfx942__
    __builtin_amdgcn_global_load_lds(in + 63 - threadIdx.x, (LDS void*)(shared + 64), 4, 0, 0);
#else
    shared[64 + threadIdx.x] = in[63 - threadIdx.x];
#endif
    __syncthreads();
    out[threadIdx.x] = shared[threadIdx.x];
    out[64 + threadIdx.x] = shared[64 + threadIdx.x];
}

// Each workgroup takes a ticket, and stores it by its number.
extern "C" __global__ void tickets(unsigned* counter, unsigned* out) {
    unsigned ticket = 1;
    asm volatile("s_atomic_add %0, %1, 0 glc\ns_waitcnt 0\ns_add_u32 %0, %0, 1\ns_store_dword %0, %2, 0"
                 : "+&s"(ticket) : "s"(counter), "s"(out + blockIdx.x) : "scc", "memory");
}

extern "C" __global__ void doubles(const double* in, double* cells) {
    __shared__ double sum;
    sum = 0;
    __syncthreads();
    double x = in[threadIdx.x];
    double* own = cells + threadIdx.x % 2 * 3;
    asm volatile("global_atomic_add_f64 %0, %1, off\nglobal_atomic_min_f64 %0, %1, off offset:8\n"
                 "flat_atomic_max_f64 %0, %1 offset:16\nds_add_f64 %2, %1"
                 :: "v"(own), "v"(x), "v"((LDS double*)&sum) : "memory");
    __syncthreads();
    cells[6] = sum;
}

// Each workgroup reads, twice over, what its neighbour wrote before the barrier of the whole grid.
extern "C" __global__ void grid_barrier(volatile unsigned* values) {
    for (int round = 0; round < 2; round++) {
        unsigned next = values[(blockIdx.x + 1) % gridDim.x];
        __builtin_amdgcn_ds_gws_barrier(gridDim.x - 1, 0);
        values[blockIdx.x] = next;
        __builtin_amdgcn_ds_gws_barrier(gridDim.x - 1, 0);
    }
}
