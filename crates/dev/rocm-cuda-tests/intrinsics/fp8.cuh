// The 8-bit formats.

#define TO_FP8(name, format, saturation)                                                                         \
  CASE(float_to_##name, float, __nv_cvt_float_to_fp8(a, saturation, format))                                     \
  CASE(double_to_##name, double, __nv_cvt_double_to_fp8(a, saturation, format))                                  \
  EXHAUSTIVE(half_to_##name, half, __nv_cvt_halfraw_to_fp8(a, saturation, format))                               \
  EXHAUSTIVE(bfloat16_to_##name, bfloat16, __nv_cvt_bfloat16raw_to_fp8(a, saturation, format))                   \
  CASE(pairs_to_##name, float2, __nv_cvt_float2_to_fp8x2(a, saturation, format),                                 \
       __nv_cvt_double2_to_fp8x2(double2{a.y, b.x}, saturation, format),                                         \
       __nv_cvt_halfraw2_to_fp8x2(__float22half2_rn(a), saturation, format),                                     \
       __nv_cvt_bfloat16raw2_to_fp8x2(__float22bfloat162_rn(a), saturation, format))

#define FP8(name, format)                                                                                        \
  TO_FP8(name, format, __NV_SATFINITE)                                                                           \
  TO_FP8(name##_unsaturated, format, __NV_NOSAT)                                                                 \
  CASE(name##_to_half, int, half(__nv_cvt_fp8_to_halfraw(thread, format)), half2(__nv_cvt_fp8x2_to_halfraw2(a, format))) \
  STEPS(name##_to_floats, int, auto x = as<__nv_fp8_##name>(thread); return bits(float(x), double(x), half(x), bfloat16(x))) \
  STEPS(name##_to_integers, int, auto x = as<__nv_fp8_##name>(thread);                                           \
        return bits(bool(x), char(x), (unsigned char)x, short(x), u16(x), int(x), u32(x), long(x), i64(x), u64(x))) \
  CASE(name##_from_floats, double, __nv_fp8_##name(a).__x, __nv_fp8_##name(float(a)).__x,                        \
       __nv_fp8_##name(half(a)).__x, __nv_fp8_##name(bfloat16(a)).__x)                                           \
  CASE(name##_from_integers, i64, __nv_fp8_##name(a).__x, __nv_fp8_##name(u64(a)).__x, __nv_fp8_##name(int(a)).__x, \
       __nv_fp8_##name(u32(a)).__x, __nv_fp8_##name(short(a)).__x, __nv_fp8_##name(u16(a)).__x)                  \
  CASE(name##_vectors_from, float2, __nv_fp8x2_##name(a).__x, __nv_fp8x2_##name(__float22half2_rn(a)).__x,       \
       __nv_fp8x4_##name(float4{a.x, a.y, b.x, b.y}).__x,                                                        \
       __nv_fp8x4_##name(__float22bfloat162_rn(a), __float22bfloat162_rn(b)).__x)                                \
  CASE(name##_vectors_to, u32, float2(as<__nv_fp8x2_##name>(a)), half2(as<__nv_fp8x2_##name>(a)), float4(as<__nv_fp8x4_##name>(a)))
FP8(e4m3, __NV_E4M3)
FP8(e5m2, __NV_E5M2)
