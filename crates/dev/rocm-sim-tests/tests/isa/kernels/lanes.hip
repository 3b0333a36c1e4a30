// AMD's device library builds these from DPP, swizzles and lane permutations.
extern "C" __device__ unsigned __ockl_wfred_add_u32(unsigned);
extern "C" __device__ unsigned __ockl_wfscan_add_u32(unsigned, bool);

extern "C" __global__ void exchange(const unsigned* in, unsigned* out, unsigned* counter) {
    unsigned x = in[threadIdx.x];
    unsigned* results = out + threadIdx.x * 16;
    results[0] = __lane_id();
    results[1] = __shfl(x, x % 32, 32);
    results[2] = __shfl_xor(x, 5, 32);
    results[3] = __shfl_up(x, 3, 16);
    results[4] = __popcll(__builtin_amdgcn_ballot_w64(x & 1));
    results[5] = __builtin_amdgcn_readlane(x, LANES - 3);
    results[6] = __ockl_wfred_add_u32(x);
    results[7] = __ockl_wfscan_add_u32(x, true);
    results[8] = __builtin_amdgcn_ds_permute((threadIdx.x ^ 9) * 4, x);
#ifdef __GFX9__
    results[9] = __builtin_amdgcn_update_dpp(7, x, 0x141, 0xf, 0xf, false);
#else
    results[9] = __builtin_amdgcn_mov_dpp8(x, 001234567);
#endif
    results[10] = __builtin_amdgcn_update_dpp(7, x, 0x112, 0xf, 0xe, false);
    results[11] = __builtin_amdgcn_update_dpp(7, x, 0x123, 0xf, 0xf, false);
    results[12] = __builtin_amdgcn_ds_swizzle(x, 0x801b);
    if (x & 2) {
        results[13] = __builtin_amdgcn_readfirstlane(x);
        // The compiler makes this one atomic and a scan over the active lanes.
        results[14] = atomicAdd(counter + __builtin_amdgcn_readfirstlane(threadIdx.x / LANES), x);
    }
}
