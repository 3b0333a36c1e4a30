// Integers, and the elements of a word.

#define UNARY(name) CASE(name, u32, name(a))
#define BINARY(name) CASE(name, u32, name(a, b))
#define TERNARY(name) CASE(name, u32, name(a, b, c))
UNARY(__vabs2) UNARY(__vabs4) UNARY(__vabsss2) UNARY(__vabsss4) UNARY(__vneg2) UNARY(__vneg4) UNARY(__vnegss2)
UNARY(__vnegss4) UNARY(__brev) UNARY(__clz) UNARY(__ffs) UNARY(__popc)
BINARY(__vabsdiffs2) BINARY(__vabsdiffs4) BINARY(__vabsdiffu2) BINARY(__vabsdiffu4) BINARY(__vadd2) BINARY(__vadd4)
BINARY(__vaddss2) BINARY(__vaddss4) BINARY(__vaddus2) BINARY(__vaddus4) BINARY(__vavgs2) BINARY(__vavgs4)
BINARY(__vavgu2) BINARY(__vavgu4) BINARY(__vcmpeq2) BINARY(__vcmpeq4) BINARY(__vcmpges2) BINARY(__vcmpges4)
BINARY(__vcmpgeu2) BINARY(__vcmpgeu4) BINARY(__vcmpgts2) BINARY(__vcmpgts4) BINARY(__vcmpgtu2) BINARY(__vcmpgtu4)
BINARY(__vcmples2) BINARY(__vcmples4) BINARY(__vcmpleu2) BINARY(__vcmpleu4) BINARY(__vcmplts2) BINARY(__vcmplts4)
BINARY(__vcmpltu2) BINARY(__vcmpltu4) BINARY(__vcmpne2) BINARY(__vcmpne4) BINARY(__vhaddu2) BINARY(__vhaddu4)
BINARY(__vmaxs2) BINARY(__vmaxs4) BINARY(__vmaxu2) BINARY(__vmaxu4) BINARY(__vmins2) BINARY(__vmins4) BINARY(__vminu2)
BINARY(__vminu4) BINARY(__vsads2) BINARY(__vsads4) BINARY(__vsadu2) BINARY(__vsadu4) BINARY(__vseteq2)
BINARY(__vseteq4) BINARY(__vsetges2) BINARY(__vsetges4) BINARY(__vsetgeu2) BINARY(__vsetgeu4) BINARY(__vsetgts2)
BINARY(__vsetgts4) BINARY(__vsetgtu2) BINARY(__vsetgtu4) BINARY(__vsetles2) BINARY(__vsetles4) BINARY(__vsetleu2)
BINARY(__vsetleu4) BINARY(__vsetlts2) BINARY(__vsetlts4) BINARY(__vsetltu2) BINARY(__vsetltu4) BINARY(__vsetne2)
BINARY(__vsetne4) BINARY(__vsub2) BINARY(__vsub4) BINARY(__vsubss2) BINARY(__vsubss4) BINARY(__vsubus2)
BINARY(__vsubus4) BINARY(__vimax_s16x2_relu) BINARY(__vimax_s32_relu) BINARY(__vimin_s16x2_relu)
BINARY(__vimin_s32_relu) BINARY(__rhadd) BINARY(__uhadd) BINARY(__urhadd) BINARY(__mul24) BINARY(__umul24)
BINARY(__mulhi) BINARY(__umulhi) BINARY(umin) BINARY(umax)
TERNARY(__viaddmax_s16x2) TERNARY(__viaddmax_s16x2_relu) TERNARY(__viaddmax_s32) TERNARY(__viaddmax_s32_relu)
TERNARY(__viaddmax_u16x2) TERNARY(__viaddmax_u32) TERNARY(__viaddmin_s16x2) TERNARY(__viaddmin_s16x2_relu)
TERNARY(__viaddmin_s32) TERNARY(__viaddmin_s32_relu) TERNARY(__viaddmin_u16x2) TERNARY(__viaddmin_u32)
TERNARY(__vimax3_s16x2) TERNARY(__vimax3_s16x2_relu) TERNARY(__vimax3_s32) TERNARY(__vimax3_s32_relu)
TERNARY(__vimax3_u16x2) TERNARY(__vimax3_u32) TERNARY(__vimin3_s16x2) TERNARY(__vimin3_s16x2_relu)
TERNARY(__vimin3_s32) TERNARY(__vimin3_s32_relu) TERNARY(__vimin3_u16x2) TERNARY(__vimin3_u32) TERNARY(__sad)
TERNARY(__usad) TERNARY(__byte_perm) TERNARY(__funnelshift_l) TERNARY(__funnelshift_lc) TERNARY(__funnelshift_r)
TERNARY(__funnelshift_rc)
#undef UNARY
#undef BINARY
#undef TERNARY

#define PICK(name) STEPS(name, u32, bool is_first; u32 picked = name(a, b, &is_first); return bits(picked, is_first))
#define PICK_HALVES(name) STEPS(name, u32, bool high, low; u32 picked = name(a, b, &high, &low); return bits(picked, high, low))
PICK(__vibmax_s32) PICK(__vibmax_u32) PICK(__vibmin_s32) PICK(__vibmin_u32)
PICK_HALVES(__vibmax_s16x2) PICK_HALVES(__vibmax_u16x2) PICK_HALVES(__vibmin_s16x2) PICK_HALVES(__vibmin_u16x2)

#define DOT(name, Signed, Unsigned)                                                                   \
  CASE(name##_signed, int, name(a, b, c), name(as<Signed>(a), as<char4>(b), c))                       \
  CASE(name##_unsigned, u32, name(a, b, c), name(as<Unsigned>(a), as<uchar4>(b), c))
DOT(__dp4a, char4, uchar4) DOT(__dp2a_lo, short2, ushort2) DOT(__dp2a_hi, short2, ushort2)

CASE(__hadd_int, int, __hadd(a, b))
CASE(__fns, u32, __fns(a, b % 32, int(c % 33) - 16))
CASE(bits_of_64, u64, __brevll(a), __clzll(a), __ffsll(a), __popcll(a), __mul64hi(a, b), __umul64hi(a, b))
CASE(__nv_bswap, u64, __nv_bswap16(a), __nv_bswap32(a), __nv_bswap64(a))
CASE(llmin_llmax, u64, llmin(a, b), llmax(a, b), ullmin(a, b), ullmax(a, b))
CASE(min_max_mixed, u64, min(int(a), u32(b)), max(u32(a), int(b)), min(i64(a), b), max(a, i64(b)), min(long(a), size_t(b)))
CASE(min_max_alike, u64, min(u32(a), u32(b)), max(a, b), min(long(a), long(b)), max(size_t(a), size_t(b)), min(short(a), short(b)))

#define LAYOUT(name) sizeof(name##1), alignof(name##1), sizeof(name##2), alignof(name##2), sizeof(name##3), alignof(name##3), sizeof(name##4), alignof(name##4)
CASE(layouts, int, LAYOUT(char), LAYOUT(ushort), LAYOUT(int), LAYOUT(long), LAYOUT(ulonglong), LAYOUT(float), LAYOUT(double))
STEPS(one_initialiser, float, float4 v = {a}; return bits(v))
