// Shuffles and votes among 32 threads, whatever the size of a wave.
//
// A wave of 64 is two warps: its lower half and its upper half. Each function here sees only the half
// that its thread is in, and a mask has a bit for each thread of that half. The threads of a wave move
// in step, so a mask says who takes part, and never has to make anyone wait.
#pragma once

constexpr int warpSize = 32;

namespace __cuda_dialect {

// The thread's place in its wave, and in its warp.
__CUDA_DEVICE unsigned wave_lane() { return __hip_native_lane_id(); }
__CUDA_DEVICE unsigned lane() { return wave_lane() & 31; }

// The running threads of this warp for which `holds` is true.
__CUDA_DEVICE unsigned ballot(bool holds) { return __builtin_amdgcn_ballot_w64(holds) >> (wave_lane() & 32); }

// The `value` of the thread at `source` in this warp.
template <class Value> __CUDA_DEVICE Value read_lane(Value value, unsigned source) {
  int words[(sizeof(Value) + 3) / 4] = {};
  __builtin_memcpy(words, &value, sizeof(Value));
  for (int& word : words) word = __builtin_amdgcn_ds_bpermute(((wave_lane() & 32) | source) * 4, word);
  __builtin_memcpy(&value, words, sizeof(Value));
  return value;
}

// Where each shuffle reads, in groups of `width` threads. CUDA uses five bits of the argument, and a
// thread whose source is out of reach keeps its own value.
__CUDA_DEVICE unsigned source_at(unsigned index, unsigned width) { return (lane() & -width) | (index & (width - 1)); }
__CUDA_DEVICE unsigned source_below(unsigned delta, unsigned width) {
  return (lane() & (width - 1)) >= (delta & 31) ? lane() - (delta & 31) : lane();
}
__CUDA_DEVICE unsigned source_above(unsigned delta, unsigned width) {
  return (lane() & (width - 1)) + (delta & 31) < width ? lane() + (delta & 31) : lane();
}
__CUDA_DEVICE unsigned source_across(unsigned bits, unsigned width) {
  unsigned source = lane() ^ (bits & 31);
  return source <= (lane() | (width - 1)) ? source : lane();
}

// The threads of `mask` whose `value` has the same bits as this thread's.
template <class Bits> __CUDA_DEVICE unsigned match(unsigned mask, Bits value) {
  unsigned peers = 0;
  for (unsigned left = mask & ballot(true); left != 0;) {
    bool is_same = read_lane(value, __builtin_ctz(left)) == value;
    unsigned same = ballot(is_same) & left;
    if (is_same) peers = same;
    left &= ~same;
  }
  return peers;
}

// Combines the `value` of each thread of `mask`, and gives all of them the result.
template <class Value, class Combine> __CUDA_DEVICE Value reduce(unsigned mask, Value value, Combine combine) {
  mask &= ballot(true);
  if (mask == ~0u) {
    for (unsigned bit = 16; bit != 0; bit /= 2) value = combine(value, read_lane(value, lane() ^ bit));
    return value;
  }
  Value total = read_lane(value, __builtin_ctz(mask));
  while (mask &= mask - 1) total = combine(total, read_lane(value, __builtin_ctz(mask)));
  return total;
}

}  // namespace __cuda_dialect

__CUDA_DEVICE void __syncwarp(unsigned = ~0u) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

// CUDA reads these with inline PTX, and a port puts HIP's names in its place. As templates, they yield to a
// program's own functions of the same names.
template <int = 0> __CUDA_DEVICE unsigned __lane_id() { return __cuda_dialect::lane(); }
template <int = 0> __CUDA_DEVICE unsigned __lanemask_eq() { return 1u << __cuda_dialect::lane(); }
template <int = 0> __CUDA_DEVICE unsigned __lanemask_lt() { return (1u << __cuda_dialect::lane()) - 1; }
template <int = 0> __CUDA_DEVICE unsigned __lanemask_le() { return (2u << __cuda_dialect::lane()) - 1; }
template <int = 0> __CUDA_DEVICE unsigned __lanemask_gt() { return ~1u << __cuda_dialect::lane(); }
template <int = 0> __CUDA_DEVICE unsigned __lanemask_ge() { return ~0u << __cuda_dialect::lane(); }

__CUDA_DEVICE unsigned __activemask() { return __cuda_dialect::ballot(true); }
__CUDA_DEVICE unsigned __ballot_sync(unsigned mask, int holds) { return __cuda_dialect::ballot(holds) & mask; }
__CUDA_DEVICE int __any_sync(unsigned mask, int holds) { return __ballot_sync(mask, holds) != 0; }
__CUDA_DEVICE int __all_sync(unsigned mask, int holds) { return __ballot_sync(mask, !holds) == 0; }
__CUDA_DEVICE int __uni_sync(unsigned mask, int holds) { return __all_sync(mask, holds) | !__any_sync(mask, holds); }
__CUDA_DEVICE unsigned __ballot(int holds) { return __ballot_sync(~0u, holds); }
__CUDA_DEVICE int __any(int holds) { return __any_sync(~0u, holds); }
__CUDA_DEVICE int __all(int holds) { return __all_sync(~0u, holds); }

// Overloads and not templates, so that a narrow argument is promoted as it is in CUDA.
#define __CUDA_SHUFFLE(Value, name, Argument, source)                                         \
  __CUDA_DEVICE Value name(Value value, Argument argument, int width = 32) {                  \
    return __cuda_dialect::read_lane(value, __cuda_dialect::source(argument, width));         \
  }                                                                                           \
  __CUDA_DEVICE Value name##_sync(unsigned, Value value, Argument argument, int width = 32) { \
    return name(value, argument, width);                                                      \
  }
#define __CUDA_SHUFFLES(Value)                               \
  __CUDA_SHUFFLE(Value, __shfl, int, source_at)              \
  __CUDA_SHUFFLE(Value, __shfl_up, unsigned, source_below)   \
  __CUDA_SHUFFLE(Value, __shfl_down, unsigned, source_above) \
  __CUDA_SHUFFLE(Value, __shfl_xor, int, source_across)

#define __CUDA_EXCHANGES(Value, Bits)                                                 \
  __CUDA_SHUFFLES(Value)                                                              \
  __CUDA_DEVICE unsigned __match_any_sync(unsigned mask, Value value) {               \
    return __cuda_dialect::match(mask, __builtin_bit_cast(Bits, value));              \
  }                                                                                   \
  __CUDA_DEVICE unsigned __match_all_sync(unsigned mask, Value value, int* is_same) { \
    mask &= __activemask();                                                           \
    *is_same = __match_any_sync(mask, value) == mask;                                 \
    return *is_same ? mask : 0;                                                       \
  }
__CUDA_EXCHANGES(int, int)
__CUDA_EXCHANGES(unsigned, int)
__CUDA_EXCHANGES(long, long)
__CUDA_EXCHANGES(unsigned long, long)
__CUDA_EXCHANGES(long long, long long)
__CUDA_EXCHANGES(unsigned long long, long long)
__CUDA_EXCHANGES(float, int)
__CUDA_EXCHANGES(double, long long)
#undef __CUDA_EXCHANGES

#define __CUDA_REDUCTION(Value, name, combined)                                                     \
  __CUDA_DEVICE Value __reduce_##name##_sync(unsigned mask, Value value) {                          \
    return __cuda_dialect::reduce(mask, value, [](Value a, Value b) -> Value { return combined; }); \
  }
__CUDA_REDUCTION(int, add, unsigned(a) + unsigned(b))
__CUDA_REDUCTION(int, min, a < b ? a : b)
__CUDA_REDUCTION(int, max, a > b ? a : b)
__CUDA_REDUCTION(unsigned, add, a + b)
__CUDA_REDUCTION(unsigned, min, a < b ? a : b)
__CUDA_REDUCTION(unsigned, max, a > b ? a : b)
__CUDA_REDUCTION(unsigned, and, a& b)
__CUDA_REDUCTION(unsigned, or, a | b)
__CUDA_REDUCTION(unsigned, xor, a ^ b)
#undef __CUDA_REDUCTION

// `s_sleep 1` lasts some 64 cycles. CUDA too promises only a rough time, of a millisecond at most.
__CUDA_DEVICE void __nanosleep(unsigned nanoseconds) {
  for (unsigned slept = 0; slept < nanoseconds && slept < 1000000; slept += 32) __builtin_amdgcn_s_sleep(1);
}
__CUDA_DEVICE __attribute__((noreturn)) void __trap() { __builtin_trap(); }
__CUDA_DEVICE void __brkpt() { __builtin_debugtrap(); }
// It counts an event for NVIDIA's profiler, and has no other effect.
__CUDA_DEVICE void __prof_trigger(int) {}

#define __CUDA_NO_NAMED_BARRIERS \
  __attribute__((unavailable("AMD's GPUs have one barrier for a block: use __syncthreads()")))
__device__ void __barrier_sync(unsigned) __CUDA_NO_NAMED_BARRIERS;
__device__ void __barrier_sync_count(unsigned, unsigned) __CUDA_NO_NAMED_BARRIERS;
#undef __CUDA_NO_NAMED_BARRIERS
