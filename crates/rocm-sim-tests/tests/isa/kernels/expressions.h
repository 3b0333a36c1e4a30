// What the lines of expressions.txt may use, on both sides.

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef _Float16 f16;
typedef float f32;
typedef double f64;
typedef u16 u16x2 __attribute__((vector_size(4)));
typedef i16 i16x2 __attribute__((vector_size(4)));

#ifdef __HIP__
#define HELPER __device__ inline
typedef f16 f16x2 __attribute__((ext_vector_type(2)));
HELPER f16 sum(f16x2 pair) {
    asm("" : "+v"(pair));  // Keeps the pair's arithmetic packed.
    return pair[0] + pair[1];
}
#else
#include <math.h>
#define HELPER inline
#endif

template <class To, class From> HELPER To bits(From value) {
    To result = {};
    __builtin_memcpy(&result, &value, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
    return result;
}

template <class T> HELPER T lesser(T a, T b) { return a < b ? a : b; }
template <class T> HELPER T greater(T a, T b) { return a > b ? a : b; }

template <class T, class Wide> HELPER T saturate(Wide value) {
    Wide limit = (Wide)1 << (8 * sizeof(T) - 1);
    return lesser<Wide>(greater<Wide>(value, -limit), limit - 1);
}

HELPER u32 bytes(u32 word, int index) { return word >> 8 * index & 0xff; }
HELPER u32 pick(u32 low, u32 high, u32 index) { return bytes(index & 4 ? high : low, index & 3); }

HELPER u32 toward_zero(f32 value) {
    f16 nearest = value;
    return bits<u16>(nearest) - (__builtin_fabsf(nearest) > __builtin_fabsf(value));
}

HELPER u32 reverse(u32 word) {
    u32 result = 0;
    for (int bit = 0; bit < 32; bit++) result = result << 1 | (word >> bit & 1);
    return result;
}

template <int width> HELPER i64 dot(u32 a, bool a_signed, u32 b, bool b_signed) {
    i64 total = 0;
    for (int left = 0; left < 32; left += width) {
        i64 x = a_signed ? (i64)((i32)(a << left) >> (32 - width)) : (i64)(a << left >> (32 - width));
        i64 y = b_signed ? (i64)((i32)(b << left) >> (32 - width)) : (i64)(b << left >> (32 - width));
        total += x * y;
    }
    return total;
}
