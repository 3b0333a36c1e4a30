// D = A * B + C for row-major 16 x 16 matrices of small integers, by each kind of WMMA.

template <class T, int n> using Vector = T __attribute__((ext_vector_type(n)));

constexpr int GROUPS = LANES / 16, SUMS = 16 / GROUPS;
#ifdef __GFX12__
constexpr int FACTORS = 16 / GROUPS;
__device__ int depth(int i) { return threadIdx.x / 16 * FACTORS + i; }
__device__ int row(int i) { return threadIdx.x / 16 % 2 * 8 + threadIdx.x / 32 * 4 + i; }
#define SUFFIX(name) name##_gfx12
#else
constexpr int FACTORS = 16;
__device__ int depth(int i) { return i; }
__device__ int row(int i) { return i * GROUPS + threadIdx.x / 16; }
#define SUFFIX(name) name
#endif
#define APPLY(macro, name) macro(name)
#if LANES == 32
#define WMMA(name) APPLY(SUFFIX, __builtin_amdgcn_wmma_##name##_w32)
#else
#define WMMA(name) APPLY(SUFFIX, __builtin_amdgcn_wmma_##name##_w64)
#endif

template <class Factor, class Sum, class Encode, class Multiply>
__device__ void product(const int* in, int* out, Encode encode, Multiply multiply) {
    int column = threadIdx.x % 16;
    Vector<Factor, FACTORS> a, b;
    Vector<Sum, SUMS> c;
    for (int i = 0; i < FACTORS; i++) {
        a[i] = encode(in[column * 16 + depth(i)]);
        b[i] = encode(in[256 + depth(i) * 16 + column]);
    }
    for (int i = 0; i < SUMS; i++) c[i] = in[512 + row(i) * 16 + column];
    auto d = multiply(a, b, c);
    for (int i = 0; i < SUMS; i++) out[row(i) * 16 + column] = d[i];
}

template <class T> __device__ auto words(T bytes) {
    if constexpr (sizeof(T) == 4) return __builtin_bit_cast(int, bytes);
    else return __builtin_bit_cast(Vector<int, sizeof(T) / 4>, bytes);
}

extern "C" __global__ void products(const int* in, int* out) {
    auto same = [](int x) { return x; };
    product<_Float16, float>(in, out, same, [](auto a, auto b, auto c) { return WMMA(f32_16x16x16_f16)(a, b, c); });
    product<short, float>(in, out + 256, [](float x) { return __float_as_uint(x) >> 16; },
                          [](auto a, auto b, auto c) { return WMMA(f32_16x16x16_bf16)(a, b, c); });
    product<char, int>(in, out + 512, same, [](auto a, auto b, auto c) {
        return WMMA(i32_16x16x16_iu8)(true, words(a), true, words(b), c, false);
    });
    product<_Float16, _Float16>(in, out + 768, same, [](auto a, auto b, auto c) {
#ifdef __GFX12__
        return WMMA(f16_16x16x16_f16)(a, b, c);
#else
        Vector<_Float16, 2 * SUMS> spread = {};
        for (int i = 0; i < SUMS; i++) spread[2 * i + 1] = c[i];
        spread = WMMA(f16_16x16x16_f16)(a, b, spread, true);
        return spread.odd;
#endif
    });
#ifdef __GFX12__
    product<char, float>(in, out + 1024, [](float x) { return __builtin_amdgcn_cvt_pk_fp8_f32(x, x, 0, false); },
                         [](auto a, auto b, auto c) { return WMMA(f32_16x16x16_fp8_fp8)(words(a), words(b), c); });
    product<char, float>(in, out + 1280, [](float x) { return __builtin_amdgcn_cvt_pk_bf8_f32(x, x, 0, false); },
                         [](auto a, auto b, auto c) { return WMMA(f32_16x16x16_bf8_bf8)(words(a), words(b), c); });
    // Both encodings of each value, of which each factor keeps one.
    auto both = [](float x) { return __builtin_amdgcn_cvt_pk_bf8_f32(x, x, __builtin_amdgcn_cvt_pk_fp8_f32(x, x, 0, false), true); };
    auto fp8 = [](auto pairs) { return words(__builtin_convertvector(pairs, Vector<char, FACTORS>)); };
    auto bf8 = [=](auto pairs) { return fp8(pairs >> 16); };
    product<int, float>(in, out + 1536, both, [=](auto a, auto b, auto c) { return WMMA(f32_16x16x16_fp8_bf8)(fp8(a), bf8(b), c); });
    product<int, float>(in, out + 1792, both, [=](auto a, auto b, auto c) { return WMMA(f32_16x16x16_bf8_fp8)(bf8(a), fp8(b), c); });
#endif
}
