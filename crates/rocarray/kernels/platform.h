// All that differs between AMD's GPUs and NVIDIA's, which HIP also compiles for.
//
// A *wave* is the WAVE threads that run each instruction together, and a *lane* is one of them. All lanes
// must reach the functions here that exchange values. A *block* is THREADS threads.
#pragma once

#define DEVICE __device__ __forceinline__
#define KERNEL extern "C" __global__ __launch_bounds__(THREADS) void

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

// Written for each kernel: WAVE, THREADS, ITEMS and PACK, and the settings that are particular to it.
#include "settings.h"

template <typename To, typename From> DEVICE To bit_cast(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

template <bool, typename Then, typename Else> struct Choice { using Type = Then; };
template <typename Then, typename Else> struct Choice<false, Then, Else> { using Type = Else; };
template <bool CONDITION, typename Then, typename Else> using If = typename Choice<CONDITION, Then, Else>::Type;

// The unsigned integer of T's size.
template <typename T> using Bits = If<sizeof(T) == 1, u8, If<sizeof(T) == 2, u16, If<sizeof(T) == 4, u32, u64>>>;

// A bit for each lane.
using Lanes = If<WAVE == 32, u32, u64>;

constexpr u32 WAVES = THREADS / WAVE;

DEVICE u32 lane() { return threadIdx.x % WAVE; }

// The grid has a second dimension only because the first is limited to 2^32 threads. It may have more
// blocks than were asked for.
DEVICE u64 block_index() { return u64(blockIdx.y) * gridDim.x + blockIdx.x; }

DEVICE u64 smaller(u64 a, u64 b) { return a < b ? a : b; }
DEVICE u32 count_ones(u32 bits) { return __popc(bits); }
DEVICE u32 count_ones(u64 bits) { return __popcll(bits); }
DEVICE Lanes lanes_below(u32 limit) { return (Lanes(1) << limit) - 1; }

#ifdef __AMDGCN__

// For a kernel that would otherwise take so many registers that too few blocks run at once.
#define SPARING_KERNEL KERNEL

// Which wave of its block this is.
DEVICE u32 wave() { return __builtin_amdgcn_readfirstlane(threadIdx.x / WAVE); }

// The lanes in which `vote` is true.
DEVICE Lanes ballot(bool vote) { return Lanes(__builtin_amdgcn_ballot_w64(vote)); }

// The lanes whose `word` has the same value as this lane's in `bit`, which is a mask.
DEVICE Lanes lanes_agreeing(u32 word, u32 bit) {
    const Lanes set = ballot(word & bit);
    return word & bit ? set : ~set;
}

// The `word` of the lane `from`.
DEVICE u32 shuffle(u32 word, u32 from) {
#ifdef __GFX11__
    // Here the instruction stays within each half of a wave of 64, but for a constant lane the compiler replaces
    // it by one that does not. The two agree only on lanes of the reader's own half.
    if constexpr (WAVE == 64) {
        const u32 in_own_half = from % 32 | (lane() & 32);
        const u32 near = __builtin_amdgcn_ds_bpermute(in_own_half * 4, word);
        const u32 far = __builtin_amdgcn_ds_bpermute(in_own_half * 4, __builtin_amdgcn_permlane64(word));
        return from == in_own_half ? near : far;
    }
#endif
    return __builtin_amdgcn_ds_bpermute(from * 4, word);
}

// Orders the wave's earlier accesses to shared memory before its later ones.
DEVICE void sync_wave() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

// One word that other blocks write or read meanwhile. These order nothing else.
DEVICE u64 load_relaxed(const u64 *from) { return __hip_atomic_load(from, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); }
DEVICE void store_relaxed(u64 *to, u64 word) { __hip_atomic_store(to, word, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); }

// Lets other waves run, between two looks at a word that has not come.
DEVICE void back_off() { __builtin_amdgcn_s_sleep(1); }

// Tells the compiler that an address is not one of shared or private memory.
template <typename T> DEVICE T *in_global_memory(u64 address) {
    return (T *)(__attribute__((address_space(1))) T *)address;
}

DEVICE f32 f16_to_f32(u16 bits) { return bit_cast<_Float16>(bits); }

DEVICE u16 f32_to_f16(f32 value) {
    // Hides where the value came from. The compiler would fuse a product and this rounding into one
    // instruction, which rounds once less and loses the sign of a zero.
    asm("" : "+v"(value));
    return bit_cast<u16>(_Float16(value));
}

#else

#define SPARING_KERNEL extern "C" __global__ __launch_bounds__(THREADS, 2) void

DEVICE u32 wave() { return threadIdx.x / WAVE; }
DEVICE Lanes ballot(bool vote) { return __ballot_sync(~0u, vote); }

// From C++ the compiler makes twice the instructions, and the radix sort spends most of its time here.
DEVICE Lanes lanes_agreeing(u32 word, u32 bit) {
    Lanes lanes;
    asm volatile("{ .reg .pred is_set; setp.ne.u32 is_set, %1, 0;"
                 "  vote.sync.ballot.b32 %0, is_set, -1; @!is_set not.b32 %0, %0; }"
                 : "=r"(lanes) : "r"(word & bit));
    return lanes;
}

DEVICE u32 shuffle(u32 word, u32 from) { return __shfl_sync(~0u, word, from); }
DEVICE void sync_wave() { __syncwarp(); }

DEVICE u64 load_relaxed(const u64 *from) {
    u64 word;
    asm volatile("ld.relaxed.gpu.u64 %0, [%1];" : "=l"(word) : "l"(from) : "memory");
    return word;
}

DEVICE void store_relaxed(u64 *to, u64 word) {
    asm volatile("st.relaxed.gpu.u64 [%0], %1;" : : "l"(to), "l"(word) : "memory");
}

DEVICE void back_off() { __nanosleep(100); }

// With `__cvta_global_to_generic`, NVRTC 13.0 never finishes a map of several arrays.
template <typename T> DEVICE T *in_global_memory(u64 address) {
    T *pointer = reinterpret_cast<T *>(address);
    __builtin_assume(__isGlobal(pointer));
    return pointer;
}

// Both instructions drop the sign of a NaN, which decides where it is sorted.
DEVICE f32 f16_to_f32(u16 bits) {
    f32 value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return bit_cast<f32>(bit_cast<u32>(value) | u32(bits & 0x8000) << 16);
}

DEVICE u16 f32_to_f16(f32 value) {
    u16 bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits | (bit_cast<u32>(value) >> 16 & 0x8000);
}

#endif
