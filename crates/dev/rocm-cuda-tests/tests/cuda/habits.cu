// What CUDA programs commonly do, and HIP refuses or takes otherwise.
#include <assert.h>
#include <cooperative_groups.h>
#include <cuComplex.h>
#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <device_launch_parameters.h>
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>

#include <algorithm>
#include <cmath>
#include <cuda/std/array>
#include <cuda/std/cstdint>
#include <cuda/std/limits>
#include <cuda/std/tuple>
#include <cuda/std/type_traits>
#include <vector>

// Their own operators and atomics.
__device__ void operator+=(float3& a, float3 b) { a.x += b.x, a.y += b.y, a.z += b.z; }
__device__ float2 operator*(float2 a, float2 b) { return cuCmulf(a, b); }
__device__ float atomicMax(float* address, float value) { return __int_as_float(atomicMax((int*)address, __float_as_int(value))); }

template <int rows, int columns> struct Tile { static constexpr int threads = rows * columns; };
struct Scale { float by; };
union Packed { uint4 words; half2 halves[4]; };
__constant__ float2 turn = {0, 1};

static_assert(cuda::std::is_same<decltype(__ffs(0)), int>::value && cuda::std::is_same<decltype(__popc(0)), int>::value, "");
static_assert(cuda::std::numeric_limits<cuda::std::int16_t>::max() == 32767, "");

template <class Real> __device__ float widen(Real x) { return x > Real(0) ? static_cast<float>(x * x + Real(1)) : double(x); }

extern "C" __global__ void __launch_bounds__(Tile<2, 32>::threads, 16) habits(float* x) {
  assert(blockDim.x == 64);
  const int narrowed[] = {threadIdx.x, blockDim.x};
  uint3 index = threadIdx;
  dim3 size = blockDim;

  // The last steps of a reduction, which trust a warp to move in step.
  __shared__ volatile float partial[64];
  partial[threadIdx.x] = threadIdx.x;
  __syncthreads();
  for (int step = 16; step > 0; step /= 2) {
    if (threadIdx.x % warpSize < step) partial[threadIdx.x] += partial[threadIdx.x + step];
    __syncwarp();
  }
  atomicMax(&x[0], partial[threadIdx.x / warpSize * warpSize]);
  if (threadIdx.x != 33) return;

  float3 sum = {1};
  sum += make_float3(1, 2, 3);
  Packed packed = {};
  packed.halves[1] = __floats2half2_rn(1, 2);
  cuda::std::array<float, 2> pair = {widen(half(3)), widen(__nv_bfloat16(-4))};
  x[1] = sum.x * 100 + sum.y * 10 + sum.z;
  x[2] = packed.words.y == 0x40003c00;
  x[3] = pair[0] + pair[1];
  x[4] = (turn * turn).x + cuCabsf(cuCdivf(make_cuComplex(0, 1e30f), make_cuComplex(5e29f, 0)));
  x[5] = narrowed[0] + index.x + size.x + std::max(1, 2) + std::sqrt(16.0f);
}

extern "C" __global__ void scaled(float* x, const __grid_constant__ Scale scale) { *x *= scale.by; }

// What a port writes for PTX's `%laneid` and `%lanemask_lt`. Each thread has four results.
extern "C" __global__ void lanes(unsigned* x) {
  x += 4 * threadIdx.x;
  x[0] = __lane_id();
  x[1] = __popc(__ballot_sync(~0u, threadIdx.x % 2 == 0) & __lanemask_lt());
  x[2] = __lanemask_gt();
  if (threadIdx.x % 2 == 0) return;
  auto four = cooperative_groups::tiled_partition(cooperative_groups::coalesced_threads(), 4);
  unsigned last = four.shfl(threadIdx.x, 3);
  cooperative_groups::invoke_one(four, [&](unsigned value) { x[3] = value; }, last);
}
// A program may also define those names itself.
__device__ inline unsigned __lanemask_eq() { return 1u << threadIdx.x % 32; }

extern "C" __global__ void in_float(float* x) {
  static_assert(sizeof(rsqrt(*x) + exp10(*x) + erfinv(*x) + normcdf(*x) + sinpi(*x) + jn(2, *x)) == 4, "");
  static_assert(sizeof(rsqrt(4)) == 8 && sizeof(rsqrt(4.0)) == 8, "");
  sincos(x[0], &x[0], &x[1]);
  x[2] = rsqrt(x[2]);
}

// A launcher beside the kernels does no harm.
cudaError_t launch(float* x, cudaStream_t stream) {
  std::vector<int> unused(1);
  cudaFuncSetAttribute(habits, cudaFuncAttributeMaxDynamicSharedMemorySize, 1024);
  habits<<<1, 64, 0, stream>>>(x);
  return cudaGetLastError();
}
