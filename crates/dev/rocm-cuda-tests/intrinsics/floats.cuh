// `float` and `double`.

#define ARITHMETIC(Float, letter, fma, mode)                         \
  CASE(__##letter##add_##mode, Float, __##letter##add_##mode(a, b))  \
  CASE(__##letter##sub_##mode, Float, __##letter##sub_##mode(a, b))  \
  CASE(__##letter##mul_##mode, Float, __##letter##mul_##mode(a, b))  \
  CASE(__##letter##div_##mode, Float, __##letter##div_##mode(a, b))  \
  CASE(__##letter##rcp_##mode, Float, __##letter##rcp_##mode(a))     \
  CASE(__##letter##sqrt_##mode, Float, __##letter##sqrt_##mode(a))   \
  CASE(fma##_##mode, Float, fma##_##mode(a, b, c), fma##_##mode(a, b, -__##letter##mul_rn(a, b)))
#define ROUNDED(mode) ARITHMETIC(float, f, __fmaf, mode) ARITHMETIC(double, d, __fma, mode)
ROUNDED(rn) ROUNDED(rz) ROUNDED(rd) ROUNDED(ru)
#undef ROUNDED
#undef ARITHMETIC

// All four directions in one case.
#define CONVERSION(name, From) CASE(name, From, name##_rn(a), name##_rz(a), name##_rd(a), name##_ru(a))
CONVERSION(__float2int, float) CONVERSION(__float2uint, float) CONVERSION(__float2ll, float) CONVERSION(__float2ull, float)
CONVERSION(__double2int, double) CONVERSION(__double2uint, double) CONVERSION(__double2ll, double)
CONVERSION(__double2ull, double) CONVERSION(__double2float, double)
CONVERSION(__int2float, int) CONVERSION(__uint2float, u32) CONVERSION(__ll2float, i64) CONVERSION(__ull2float, u64)
CONVERSION(__ll2double, i64) CONVERSION(__ull2double, u64)

CASE(__fmaf_ieee, float, __fmaf_ieee_rn(a, b, c), __fmaf_ieee_rz(a, b, c), __fmaf_ieee_rd(a, b, c), __fmaf_ieee_ru(a, b, c))
CASE(never_fused, float, __fadd_rn(__fmul_rn(a, b), c), __fmul_rn(a, b) + c, __dmul_rn(a, __drcp_rn(b)) + c)
CASE(__frsqrt_rn, float, __frsqrt_rn(a))
CASE(__saturatef, float, __saturatef(a))
CASE(__tanhf, float, __tanhf(a))
CASE(fdivide, double, fdivide(a, b))
CASE(min_max_float, float, min(a, b), max(a, b), min(a, double(b)), max(double(a), b))
CASE(halves_of_double, double, __double2hiint(a), __double2loint(a), __hiloint2double(__double2loint(a), __double2hiint(b)))
CASE(constants, int, CUDART_INF_F, CUDART_NAN_F, CUDART_INF, CUDART_NAN, CUDART_PI_F, CUDART_PI, CUDART_PIO2, CUDART_L2E_F,
     CUDART_LN2, CUDART_SQRT_HALF_F, CUDART_SQRT_2_OVER_PI_F, CUDART_MAX_NORMAL_F, CUDART_MIN_DENORM_F, CUDART_NEG_ZERO_F)
