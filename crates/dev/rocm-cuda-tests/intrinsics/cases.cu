// Every intrinsic of the CUDA dialect on edge inputs. nvcc makes a program of this file, and the dialect
// a module with the same kernels. ../README.md says how their results are compared.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_pipeline.h>
#include <math_constants.h>

#include <cuda/std/limits>

#include "harness.cuh"

#include "floats.cuh"
#include "fp8.cuh"
#include "integers.cuh"
#include "threads.cuh"

#define ONE half
#define TWO half2
#define NAME(before, after) before##half##after
#include "float16.cuh"

#define ONE bfloat16
#define TWO nv_bfloat162
#define NAME(before, after) before##bfloat16##after
#include "float16.cuh"

CASE(doubled, half, __half2half2(a), __bfloat162bfloat162(as<bfloat16>(a)))
