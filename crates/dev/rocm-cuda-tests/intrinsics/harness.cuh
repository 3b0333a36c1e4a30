// What turns an expression into a kernel: its inputs, and its result as bits.
//
// A case is a kernel of that name, and each thread writes one result. The first threads take every pair
// of 32 edge values, and the rest take random ones. Only integer arithmetic makes them, so that every
// compiler and GPU has the same.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

typedef unsigned long long u64;
typedef long long i64;
typedef unsigned u32;
typedef unsigned short u16;
typedef __nv_bfloat16 bfloat16;

// A case whose name begins with `all_` has a thread for every 16-bit number.
constexpr u32 BLOCK = 128, THREADS = 4096, ALL_THREADS = 65536;

__device__ __noinline__ u64 mix(u64 x) {
  x = (x + 0x9e3779b97f4a7c15) * 0xd6e8feb86659fd93;
  x = (x ^ x >> 32) * 0xd6e8feb86659fd93;
  return x ^ x >> 32;
}

// Which edge value the thread takes for an operand, or 32 and more for none.
__device__ __noinline__ u32 edge(u32 thread, u32 operand) {
  return thread >= 1024 ? 32 : (operand == 0 ? thread : operand == 1 ? thread / 32 : u32(mix(thread))) % 32;
}

__device__ __noinline__ u64 float_bits(u32 thread, u32 operand, u32 exponent_bits, u32 digits) {
  const u64 unit = 1ull << digits, bias = (1ull << (exponent_bits - 1)) - 1, one = bias * unit;
  const u64 infinity = (2 * bias + 1) * unit, sign = unit << exponent_bits;
  if (u32 index = edge(thread, operand); index < 32) {
    // Where an integer type ends, if the format reaches so far.
    const u64 int_end = one + (bias > 31 ? 31 : 7) * unit, long_end = one + (bias > 63 ? 63 : 15) * unit;
    const u64 sizes[] = {0, 1, unit - 1, unit, one - unit, one - 1, one, one + 1, one + unit / 2,
                         one + unit + unit / 4, int_end, int_end + unit, long_end, infinity - 1, infinity, infinity + unit / 2};
    return sizes[index / 2] | (index % 2 ? sign : 0);
  }
  const u64 random = mix(thread * 4 + operand), choice = mix(random);
  // Few digits make ties, and like exponents make terms cancel.
  const u64 cleared = choice & 1 ? (choice >> 8 & 255) % digits : 0;
  const u64 fraction = (random & (unit - 1)) >> cleared << cleared;
  const u64 spread = thread % 4 == 0 ? bias : thread % 4 == 1 ? 2 : thread % 4 == 2 || bias < 70 ? 12 : 70;
  const u64 exponent = bias - spread + u32(choice >> 16) % u32(2 * spread + 1);
  return fraction | exponent * unit | (choice & 2 ? sign : 0);
}

__device__ __noinline__ u64 integer_bits(u32 thread, u32 operand, u32 width) {
  if (u32 index = edge(thread, operand); index < 32) {
    const u64 top = 1ull << (width - 1);
    const u64 values[] = {0, 1, 2, 31, 32, top, top + 1, 0x7f, 0x80, 0x8000, 65520, 0x1000001,
                          0x807f01ff807f01ff, 0x8080808080808080, 0x80007fff80007fff, 0x0020000000800001};
    return index % 2 ? ~values[index / 2] : values[index / 2];
  }
  const u64 random = mix(thread * 4 + operand), choice = mix(random);
  return choice & 1 ? random : u64(i64(random) >> (choice >> 8 & 63)) << (choice >> 16 & 15);
}

template <class To, class From> __device__ To as(From from) {
  To to;
  memcpy((void*)&to, &from, sizeof to);
  return to;
}

template <class Value> __device__ Value input(u32 thread, u32 operand) {
  return as<Value>(integer_bits(thread, operand, 8 * sizeof(Value)));
}
template <> __device__ float input(u32 thread, u32 operand) { return as<float>(float_bits(thread, operand, 8, 23)); }
template <> __device__ double input(u32 thread, u32 operand) { return as<double>(float_bits(thread, operand, 11, 52)); }
template <> __device__ half input(u32 thread, u32 operand) { return as<half>(float_bits(thread, operand, 5, 10)); }
template <> __device__ bfloat16 input(u32 thread, u32 operand) { return as<bfloat16>(float_bits(thread, operand, 8, 7)); }
#define PAIR_INPUT(Pair, Value)                                                                       \
  template <> __device__ Pair input(u32 thread, u32 operand) {                                        \
    return {input<Value>(thread, operand), input<Value>(thread % 3 ? thread * 37 % THREADS : thread, operand)}; \
  }
PAIR_INPUT(half2, half)
PAIR_INPUT(nv_bfloat162, bfloat16)
PAIR_INPUT(float2, float)
PAIR_INPUT(double2, double)

// Every NaN counts as the same one: the two makers' hardware gives them different signs and payloads.
__device__ u64 tidy(u64 bits, u64 magnitude, u64 infinity) { return (bits & magnitude) > infinity ? magnitude : bits; }
template <class Integer> __device__ u64 bits(Integer value) { return u64(value); }
__device__ u64 bits(float value) { return tidy(as<u32>(value), 0x7fffffff, 0x7f800000); }
__device__ u64 bits(double value) { return tidy(as<u64>(value), ~0ull >> 1, 0x7ffull << 52); }
__device__ u64 bits(half value) { return tidy(as<u16>(value), 0x7fff, 0x7c00); }
__device__ u64 bits(bfloat16 value) { return tidy(as<u16>(value), 0x7fff, 0x7f80); }
__device__ u64 bits(half2 value) { return bits(value.x) | bits(value.y) << 16; }
__device__ u64 bits(nv_bfloat162 value) { return bits(value.x) | bits(value.y) << 16; }
__device__ u64 bits(float2 value) { return bits(value.x) | bits(value.y) << 32; }
__device__ u64 bits(float4 value) { return mix(bits(float2{value.x, value.y})) ^ bits(float2{value.z, value.w}); }
// Several results as one.
template <class First, class... Rest> __device__ u64 bits(First first, Rest... rest) {
  u64 all = bits(first);
  ((all = mix(all) ^ bits(rest)), ...);
  return all;
}

#ifdef __NVCC__
#include <stdio.h>

#include <map>
#include <string>
#include <vector>

static std::map<std::string, void (*)(u64*)> cases;
#define REGISTER(name) static bool name##_is_listed = cases.emplace(#name, name).second;

// Writes each case's name, a line break and its results to standard output.
int main() {
  u64* out;
  cudaMalloc(&out, ALL_THREADS * sizeof(u64));
  for (auto& [name, kernel] : cases) {
    std::vector<u64> results(name.rfind("all_", 0) == 0 ? ALL_THREADS : THREADS);
    kernel<<<results.size() / BLOCK, BLOCK>>>(out);
    cudaMemcpy(results.data(), out, results.size() * sizeof(u64), cudaMemcpyDeviceToHost);
    if (cudaError_t error = cudaGetLastError()) return fprintf(stderr, "%s: %s\n", name.c_str(), cudaGetErrorString(error)), 1;
    puts(name.c_str());
    fwrite(results.data(), sizeof(u64), results.size(), stdout);
  }
}
#else
#define REGISTER(name)
#endif

// The statements see the operands `a`, `b` and `c`, `thread` and `lane`, and a `cell` of global memory.
#define KERNEL(name, Operand, ...)                                                       \
  extern "C" __global__ void name(u64* out) {                                            \
    const u32 thread = blockIdx.x * BLOCK + threadIdx.x, lane = thread % 32;             \
    Operand a = input<Operand>(thread, 0), b = input<Operand>(thread, 1), c = input<Operand>(thread, 2); \
    Operand* cell = (Operand*)&out[thread];                                              \
    u64 result = [&]() -> u64 { __VA_ARGS__; }();                                        \
    memcpy(&out[thread], &result, sizeof result);                                        \
  }                                                                                      \
  REGISTER(name)
#define CASE(name, Operand, ...) KERNEL(of_##name, Operand, return bits(__VA_ARGS__))
#define STEPS(name, Operand, ...) KERNEL(of_##name, Operand, __VA_ARGS__)
#define EXHAUSTIVE(name, Operand, ...) KERNEL(all_##name, Operand, a = as<Operand>(u16(thread)); return bits(__VA_ARGS__))
