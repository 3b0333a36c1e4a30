// What the kernels share. It includes nothing, so they compile where ROCm's headers are not installed.
#pragma once

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;
using f16 = _Float16;
using f32 = float;
using f64 = double;

// The upper half of an f32. It is for storage: compute in f32.
struct bf16 {
    u16 bits;

    bf16() = default;

    // Rounds to the nearest, and ties to even.
    __device__ explicit bf16(f32 value) {
        u32 wide = __builtin_bit_cast(u32, value);
        // Rounding could carry a NaN's payload into the exponent, so a NaN is cut and made quiet.
        bits = value != value ? wide >> 16 | 0x40 : (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
    }

    __device__ operator f32() const { return __builtin_bit_cast(f32, u32(bits) << 16); }
};

// This thread's place in a one-dimensional grid.
__device__ inline u64 thread_index() { return u64(blockIdx.x) * blockDim.x + threadIdx.x; }

// How many threads a one-dimensional grid has.
__device__ inline u64 thread_count() { return u64(gridDim.x) * blockDim.x; }
