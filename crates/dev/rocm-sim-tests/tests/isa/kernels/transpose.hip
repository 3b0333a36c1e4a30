// D = A * B for row-major 16 x 16 matrices, with B fetched by the transposing loads.

template <class T, int n> using Vector = T __attribute__((ext_vector_type(n)));
template <class T> using Global = T __attribute__((address_space(1)))*;

extern "C" __global__ void halves(const _Float16* in, int* out) {
    int lane = threadIdx.x, row = lane / 16 * 8 + lane % 8, column = lane / 8 % 2 * 8;
    auto a = *(const Vector<_Float16, 8>*)(in + lane % 16 * 16 + lane / 16 * 8);
    auto b = __builtin_amdgcn_global_load_tr_b128_v8i16((Global<Vector<short, 8>>)(in + 256 + row * 16 + column));
    auto d = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(a, __builtin_bit_cast(Vector<_Float16, 8>, b), Vector<float, 8>(0));
    for (int i = 0; i < 8; i++) out[(lane / 16 * 8 + i) * 16 + lane % 16] = d[i];
}

extern "C" __global__ void bytes(const signed char* in, int* out) {
    int lane = threadIdx.x, row = lane / 8 * 4 + lane % 4, column = lane / 4 % 2 * 8;
    auto a = *(const Vector<int, 2>*)(in + lane % 16 * 16 + lane / 16 * 8);
    auto b = __builtin_amdgcn_global_load_tr_b64_v2i32((Global<Vector<int, 2>>)(in + 256 + row * 16 + column));
    auto d = __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(true, a, true, b, Vector<int, 8>(0), false);
    for (int i = 0; i < 8; i++) out[(lane / 16 * 8 + i) * 16 + lane % 16] = d[i];
}
