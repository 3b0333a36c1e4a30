// A 16-bit type and its pair: `ONE` and `TWO`. `NAME` puts the format's name between two parts.

#define NAMED(name, ...) CASE(name, __VA_ARGS__)
#define NAMED_STEPS(name, ...) STEPS(name, __VA_ARGS__)
#define NAMED_EXHAUSTIVE(name, ...) EXHAUSTIVE(name, __VA_ARGS__)
// The function of one number is given the low halves, and then the function of a pair all of them.
#define UNARY(one, two) NAMED(NAME(one##_, ), TWO, one(a.x), two(a))
#define BINARY(one, two) NAMED(NAME(one##_, ), TWO, one(a.x, b.x), two(a, b))
#define TERNARY(one, two) NAMED(NAME(one##_, ), TWO, one(a.x, b.x, c.x), two(a, b, c))
#define ARITHMETIC(name) BINARY(name, name##2) BINARY(name##_rn, name##2_rn) BINARY(name##_sat, name##2_sat)
ARITHMETIC(__hadd) ARITHMETIC(__hsub) ARITHMETIC(__hmul) BINARY(__hdiv, __h2div)
BINARY(__hmax, __hmax2) BINARY(__hmin, __hmin2) BINARY(__hmax_nan, __hmax2_nan) BINARY(__hmin_nan, __hmin2_nan)
UNARY(__habs, __habs2) UNARY(__hneg, __hneg2) UNARY(__hisnan, __hisnan2)
TERNARY(__hfma, __hfma2) TERNARY(__hfma_sat, __hfma2_sat) TERNARY(__hfma_relu, __hfma2_relu)
NAMED(NAME(__hisinf_, ), ONE, __hisinf(a))
NAMED(NAME(__hcmadd_, ), TWO, __hcmadd(a, b, c))
NAMED(NAME(never_fused_, ), ONE, __hadd_rn(__hmul_rn(a, b), c), __hmul_rn(a, b) + c)

#define COMPARISON(name) NAMED(NAME(__h##name##_, ), TWO, __h##name(a.x, b.x), __h##name##2(a, b), __h##name##2_mask(a, b), __hb##name##2(a, b))
COMPARISON(eq) COMPARISON(ne) COMPARISON(lt) COMPARISON(le) COMPARISON(gt) COMPARISON(ge) COMPARISON(equ)
COMPARISON(neu) COMPARISON(ltu) COMPARISON(leu) COMPARISON(gtu) COMPARISON(geu)

#define OPERATORS(name, Type)                                                                          \
  NAMED(NAME(name##_arithmetic_, ), Type, a + b, a - b, a * c, +a, -a)                                 \
  NAMED(NAME(name##_quotient_, ), Type, a / b)                                                         \
  NAMED(NAME(name##_relations_, ), Type, a == b, a != b, a < b, a <= b, a > b, a >= b)                 \
  NAMED_STEPS(NAME(name##_updates_, ), Type, Type before = a++; --b; c -= a; b *= c; return bits(before, a, b, c))
OPERATORS(one, ONE) OPERATORS(two, TWO)

#define FUNCTION(name)                                   \
  NAMED_EXHAUSTIVE(NAME(h##name##_, ), ONE, h##name(a))  \
  NAMED(NAME(h2##name##_, ), TWO, bits(h2##name(a)) ^ bits(TWO(h##name(a.x), h##name(a.y))))
FUNCTION(ceil) FUNCTION(floor) FUNCTION(rint) FUNCTION(trunc) FUNCTION(rcp) FUNCTION(sqrt) FUNCTION(rsqrt)
FUNCTION(exp) FUNCTION(exp2) FUNCTION(exp10) FUNCTION(log) FUNCTION(log2) FUNCTION(log10) FUNCTION(sin) FUNCTION(cos)
FUNCTION(tanh) FUNCTION(tanh_approx)

#define DIRECTIONS(name, From) CONVERSION(name, From)
#define INTEGER(name, Integer) DIRECTIONS(NAME(__##name##2, ), Integer) DIRECTIONS(NAME(__, 2##name), ONE)
INTEGER(short, short) INTEGER(ushort, u16) INTEGER(int, int) INTEGER(uint, u32) INTEGER(ll, i64) INTEGER(ull, u64)
DIRECTIONS(NAME(__float2, ), float)
NAMED(NAME(__double2, ), double, NAME(__double2, )(a), ONE(a))
NAMED(NAME(__, 2char), ONE, NAME(__, 2char_rz)(a), NAME(__, 2uchar_rz)(a))
NAMED(NAME(from_numbers_, ), i64, ONE(a), ONE(u64(a)), ONE(long(a)), ONE(int(a)), ONE(u32(a)), ONE(short(a)), ONE(u16(a)))
NAMED(NAME(to_integers_, ), ONE, i64(a), u64(a), long(a), int(a), u32(a), short(a), u16(a), char(a), (unsigned char)a, bool(a))
NAMED(NAME(to_floats_, ), ONE, NAME(__, 2float)(a), float(a), double(a), half(a), bfloat16(a))
NAMED(NAME(as_bits_, ), u16, NAME(__, _as_ushort)(NAME(__short_as_, )(a)), NAME(__, _as_short)(NAME(__ushort_as_, )(a)))
NAMED(NAME(from_floats_, ), float2, NAME(__float2, )(a.x), NAME(__float2, 2_rn)(a.x), NAME(__floats2, 2_rn)(a.x, b.y), NAME(__float22, 2_rn)(a))
NAMED(NAME(parts_, ), TWO, __low2float(a), __high2float(a), NAME(__, 22float2)(a), NAME(__low2, )(a), NAME(__high2, )(a),
      NAME(__low2, 2)(a), NAME(__high2, 2)(a), NAME(__lows2, 2)(a, b), NAME(__highs2, 2)(a, b), __lowhigh2highlow(a),
      NAME(__halves2, 2)(a.y, b.x), NAME(make_, 2)(b.y, a.x))

NAMED(NAME(shuffles_, ), TWO, __shfl_sync(~0u, a.x, 3), __shfl_up_sync(~0u, a, 2), __shfl_down_sync(~0u, a.y, 5, 8), __shfl_xor_sync(~0u, a, 9))
NAMED_STEPS(NAME(atomicAdd_, ), TWO, *cell = a; ONE old = atomicAdd(&cell->y, b.x); return bits(old, __ldcv(cell)))
NAMED_STEPS(NAME(atomicAdd_, 2), TWO, *cell = a; TWO old = atomicAdd(cell, b); return bits(old, __ldcv(cell)))
#define LIMITS cuda::std::numeric_limits<ONE>
NAMED(NAME(limits_, ), int, LIMITS::min(), LIMITS::max(), LIMITS::lowest(), LIMITS::epsilon(), LIMITS::round_error(),
      LIMITS::denorm_min(), LIMITS::infinity(), LIMITS::quiet_NaN(), LIMITS::digits, LIMITS::digits10, LIMITS::max_digits10,
      LIMITS::min_exponent, LIMITS::max_exponent, LIMITS::min_exponent10, LIMITS::max_exponent10)

#undef UNARY
#undef BINARY
#undef TERNARY
#undef ONE
#undef TWO
#undef NAME
