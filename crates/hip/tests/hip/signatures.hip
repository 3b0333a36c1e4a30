#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>
#include <hip/hip_fp8.h>

#define KERNEL extern "C" __global__ void

KERNEL scale(float factor, const float *x, float *out) { *out = factor * *x; }
KERNEL scale_restricted(float factor, const float *__restrict__ x, float *__restrict__ out) { *out = factor * *x; }
KERNEL scale_careless(float factor, float *x, float *out) { *out = factor * *x; }
template <class T> __global__ void scale_any(T factor, const T *x, T *out) { *out = factor * *x; }

struct Particle {
    float x, y, z;
};
struct Wrapped {
    float *pointer;
};
enum Mode { Plain, Fancy };

#define TAKES(name, type) KERNEL name(type) {}
TAKES(a_bool, bool)
TAKES(a_byte, unsigned char)
TAKES(a_short, short)
TAKES(an_int, int)
TAKES(a_size, size_t)
TAKES(a_half, __half)
TAKES(a_bfloat, __hip_bfloat16)
TAKES(a_float, float)
TAKES(a_double, double)
TAKES(a_half2, __half2)
TAKES(a_float2, float2)
TAKES(a_mode, Mode)
TAKES(a_particle, Particle)
TAKES(a_wrapped, Wrapped)
TAKES(to_void, void *)
TAKES(to_bytes, const char *)
TAKES(to_bools, bool *)
TAKES(to_shorts, unsigned short *)
TAKES(to_ints, const int *)
TAKES(to_sizes, const size_t *)
#ifdef __gfx942__
// hipRTC gives this processor only the FNUZ types. A signature knows a type by its name.
struct __hip_fp8_e4m3 { unsigned char bits; };
#endif
TAKES(to_e4m3, __hip_fp8_e4m3 *)
TAKES(to_halves, __half *)
TAKES(to_bfloats, __hip_bfloat16 *)
TAKES(to_floats, float *)
TAKES(to_doubles, double *)
TAKES(to_half2s, __half2 *)
TAKES(to_float4s, float4 *)
TAKES(to_int4s, const int4 *)
TAKES(to_particles, Particle *)
TAKES(to_pointers, float **)
