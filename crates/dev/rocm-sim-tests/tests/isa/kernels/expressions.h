// What the lines of expressions.txt may use, on both sides.

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef _Float16 f16;
typedef float f32;
typedef double f64;
typedef u16 u16x2 __attribute__((vector_size(4)));
typedef i16 i16x2 __attribute__((vector_size(4)));
struct alignas(16) Cell { u8 bytes[16]; };

#define FORGET_MEMORY asm volatile("" ::: "memory")

#ifdef __HIP__
#define HELPER __device__ inline __attribute__((always_inline))
#define HIDDEN_ZERO blockIdx.y
extern "C" __device__ f16 __ocml_cvtrtn_f16_f32(f32), __ocml_cvtrtp_f16_f32(f32), __ocml_cvtrtz_f16_f32(f32);
typedef f16 f16x2 __attribute__((ext_vector_type(2)));
HELPER f16 sum(f16x2 pair) {
    asm("" : "+v"(pair));  // Keeps the pair's arithmetic packed.
    return pair[0] + pair[1];
}

// Assembly that the compiler seldom chooses. %0 starts as c, %1 is a and %2 is b.
#define VECTOR(text) ({ auto result = c; asm(text : "+&v"(result) : "v"(a), "v"(b) : "vcc"); result; })
// The same on the scalar unit, for one lane after the other.
#define SCALAR(text) ({                                                                  \
    u32 result = 0;                                                                      \
    _Pragma("nounroll") for (u32 lane = 0; lane < LANES; lane++) {                       \
        u32 value = __builtin_amdgcn_readlane((u32)c, lane);                             \
        asm(text : "+&s"(value) : "s"(__builtin_amdgcn_readlane((u32)a, lane)),          \
            "s"(__builtin_amdgcn_readlane((u32)b, lane)) : "scc");                       \
        if (lane == threadIdx.x % LANES) result = value;                                 \
    }                                                                                    \
    result;                                                                              \
})
#define SCC(text) SCALAR(text "\ns_cselect_b32 %0, 1, 0")
#ifdef __GFX12__
#define COMPARE_SHORT(text) "s_cmp_" text
#else
#define COMPARE_SHORT(text) "s_cmpk_" text
#endif

// Memory for one thread, in each address space.
__device__ Cell global_cells[4096];
__shared__ Cell shared_cells[128];
#define GLOBAL_CELL (global_cells + blockIdx.x * blockDim.x + threadIdx.x)
#define SHARED_CELL (shared_cells + threadIdx.x)
#define FLAT_CELL ({ Cell* cell = threadIdx.x % 2 ? GLOBAL_CELL : SHARED_CELL; asm("" : "+v"(cell)); cell; })

// One buffer instruction or two on a thread's memory, which starts with a. %0 starts as c.
#ifdef __GFX9__
#define NO_OFFSET "0"
#else
#define NO_OFFSET "null"
#endif
#define AT(offset) ", %1, s[40:43], " NO_OFFSET " offen offset:" #offset "\n"
#define BUFFER(text) ({                                                                 \
    auto result = c;                                                                    \
    *(decltype(a)*)GLOBAL_CELL = a;                                                     \
    u64 base = (u64)global_cells;                                                       \
    u32 offset = (u64)GLOBAL_CELL - base;                                               \
    asm volatile("v_readfirstlane_b32 s40, %2\nv_readfirstlane_b32 s41, %3\n"           \
                 "s_mov_b32 s42, 0x10000\ns_mov_b32 s43, 0x31004000\n" text             \
                 : "+&v"(result) : "v"(offset), "v"((u32)base), "v"((u32)(base >> 32))  \
                 : "s40", "s41", "s42", "s43", "memory");                               \
    result;                                                                             \
})
#ifdef __GFX12__
#define RETURNING ", %1, s[40:43], null offen th:TH_ATOMIC_RETURN"
#elif defined(__gfx942__)
#define RETURNING ", %1, s[40:43], 0 offen sc0"
#else
#define RETURNING ", %1, s[40:43], " NO_OFFSET " offen glc"
#endif

// Assembly that may use a3 and a7. %1 is a, and %2 and %3 are the thread's LDS and global memory.
#define ACCUMULATED(text) ({                                                                        \
    auto result = c;                                                                                \
    auto shared = (__attribute__((address_space(3))) Cell*)SHARED_CELL;                             \
    asm volatile(text : "+&v"(result) : "v"(a), "v"(shared), "v"(GLOBAL_CELL) : "a3", "a7", "memory"); \
    result;                                                                                         \
})

// One element of a packed result. %0 starts as (c, a), %1 is (a, b) and %2 is (b, c).
typedef f32 f32x2 __attribute__((ext_vector_type(2)));
#define PAIRS(text, element) ({                                          \
    f32x2 result = {c, a};                                               \
    asm(text : "+&v"(result) : "v"(f32x2{a, b}), "v"(f32x2{b, c}));      \
    result[element];                                                     \
})

// Two elements of LDS that one instruction can reach.
template <class T, int distance> HELPER T apart(T a, T b) {
    __shared__ T shared[distance + 128];
    shared[threadIdx.x] = a;
    shared[threadIdx.x + distance] = b;
    FORGET_MEMORY;
    return shared[threadIdx.x] - shared[threadIdx.x + distance];
}
#else
#include <fenv.h>
#include <math.h>
#define HELPER inline
#define HIDDEN_ZERO 0

template <class To, class From> To rounded(From value, int direction) {
    fesetround(direction);
    volatile From operand = value;
    volatile To result = operand;
    fesetround(FE_TONEAREST);
    return result;
}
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

HELPER f32 flushed(f32 value) { return __builtin_fabsf(value) < 0x1p-126f ? value * 0 : value; }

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

template <class T> HELPER T load(const Cell* cell, int offset) {
    FORGET_MEMORY;
    return *(const T*)(cell->bytes + offset);
}

template <class T> HELPER void store(Cell* cell, int offset, T value) {
    *(T*)(cell->bytes + offset) = value;
    FORGET_MEMORY;
}

HELPER u32 with_half(u32 word, int index, u16 half) {
    u16x2 pair = bits<u16x2>(word);
    pair[index] = half;
    return bits<u32>(pair);
}

// A hash of loads and stores of each width, and of each half of a register.
HELPER u32 moves(Cell* cell, u32 a, u32 b, u32 c) {
    u32* words = (u32*)cell;
    words[0] = a, words[1] = b, words[2] = c;
    FORGET_MEMORY;
    store<u8>(cell, 12, a);
    store<u8>(cell, 13, c >> 16);
    store<u16>(cell, 14, b >> 16);
    store<u16>(cell, 4, c);
    u32 hash = words[0] + 3 * words[1] + 5 * words[2];
    hash = hash * 31 + load<u8>(cell, 12);
    hash = hash * 31 + load<i8>(cell, 13);
    hash = hash * 31 + load<u16>(cell, 14);
    hash = hash * 31 + load<i16>(cell, 6);
    hash = with_half(hash * 31, 0, load<u8>(cell, 1)) + hash;
    hash = with_half(hash * 31, 1, load<u8>(cell, 2)) + hash;
    hash = with_half(hash * 31, 0, load<i8>(cell, 3)) + hash;
    hash = with_half(hash * 31, 1, load<i8>(cell, 9)) + hash;
    hash = with_half(hash * 31, 0, load<u16>(cell, 10)) + hash;
    return with_half(hash * 31, 1, load<u16>(cell, 4)) + hash;
}

HELPER u32 private_moves(u32 a, u32 b, u32 c) {
    Cell cells[8];
    Cell* cell = cells + HIDDEN_ZERO;
#ifdef __HIP__
    asm volatile("" :: "v"((__attribute__((address_space(5))) Cell*)cell));  // Keeps it in memory.
#endif
    return moves(cell, a, b, c);
}

// Keeps the compiler from merging one comparison with the next.
template <class T> HELPER T hidden(T value) { return bits<T>(bits<u64>(value) + HIDDEN_ZERO); }

#define EACH_RELATION(test)                                                                       \
    test(a < b) test(a <= b) test(a == b) test(a != b) test(a >= b) test(a > b) test(!(a < b))    \
    test(!(a <= b)) test(!(a >= b)) test(!(a > b)) test(a < b || a > b) test(!(a < b || a > b))   \
    test(a == a && b == b) test(a != a || b != b)

template <class T> HELPER u32 relations(T a, T b) {
    u32 found = 0;
#define SHIFT_IN(holds) a = hidden(a), found = 2 * found + (holds);
    EACH_RELATION(SHIFT_IN)
    return found;
}

// A comparison that decides a branch writes the mask of active lanes.
template <class T> HELPER u32 branches(T a, T b) {
    u32 found = 0;
#define BRANCH(holds) a = hidden(a), found *= 2; if (holds) { asm volatile(""); found++; }
    EACH_RELATION(BRANCH)
    return found;
}

// A hash of what atomic operations find and leave.
template <class T> HELPER T atomics(Cell* cell, T a, T b, T c) {
    T* word = (T*)cell;
    store(cell, 0, a);
    T hash = __atomic_fetch_add(word, b, __ATOMIC_RELAXED);
    __atomic_fetch_add(word, c, __ATOMIC_RELAXED);
    hash = hash * 31 + __atomic_fetch_and(word, a | c, __ATOMIC_RELAXED);
    hash = hash * 31 + __atomic_exchange_n(word, b, __ATOMIC_RELAXED);
    __atomic_compare_exchange_n(word, &a, c, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return (hash * 31 + a) * 31 + load<T>(cell, 0);
}

#ifndef __HIP__
static Cell host_cell;
#endif
