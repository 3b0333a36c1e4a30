// Arithmetic on the four bytes or two halves of a word (`__vadd4`), and the fused minima and maxima
// (`__vimax3_s32`). Each is given by what it does to one element, which is computed as an `int`.
#pragma once

#include <dialect/integers.h>

namespace __cuda_dialect {

template <class Element, class Operation>
__CUDA_BOTH unsigned each(unsigned a, unsigned b, unsigned c, Operation operation) {
  unsigned word = 0;
  for (int index = 0; index < int(4 / sizeof(Element)); index++) {
    std::make_unsigned_t<Element> result =
        operation(element<Element>(a, index), element<Element>(b, index), element<Element>(c, index));
    word |= unsigned(result) << (8 * sizeof(Element) * index);
  }
  return word;
}

template <class Value> __CUDA_BOTH Value least(Value a, Value b) { return a < b ? a : b; }
template <class Value> __CUDA_BOTH Value most(Value a, Value b) { return a > b ? a : b; }
__CUDA_BOTH int distance(int a, int b) { return a > b ? a - b : b - a; }
template <class Element> __CUDA_BOTH int saturate(int value) {
  return least<int>(most<int>(value, std::numeric_limits<Element>::min()), std::numeric_limits<Element>::max());
}

}  // namespace __cuda_dialect

// The body of a function of the words `x`, `y` and `z`. Its `result` is written in terms of their
// elements `a`, `b` and `c`, whose type is `Element`.
#define __CUDA_EACH(Type, x, y, z, result)                                      \
  {                                                                             \
    using namespace __cuda_dialect;                                             \
    using Element = Type;                                                       \
    return each<Element>(x, y, z, [](int a, int b, int c) { return result; });  \
  }
#define __CUDA_UNARY(name, result)                                                    \
  __CUDA_DEVICE unsigned name##2(unsigned x) __CUDA_EACH(short, x, 0, 0, result)      \
  __CUDA_DEVICE unsigned name##4(unsigned x) __CUDA_EACH(signed char, x, 0, 0, result)
#define __CUDA_BINARY(name, sign, result)                                                         \
  __CUDA_DEVICE unsigned name##2(unsigned x, unsigned y) __CUDA_EACH(sign short, x, y, 0, result) \
  __CUDA_DEVICE unsigned name##4(unsigned x, unsigned y) __CUDA_EACH(sign char, x, y, 0, result)
#define __CUDA_EITHER_SIGN(name, result) \
  __CUDA_BINARY(name##s, signed, result) \
  __CUDA_BINARY(name##u, unsigned, result)

__CUDA_UNARY(__vabs, distance(a, 0))
__CUDA_UNARY(__vabsss, saturate<Element>(distance(a, 0)))
__CUDA_UNARY(__vneg, -a)
__CUDA_UNARY(__vnegss, saturate<Element>(-a))

__CUDA_BINARY(__vadd, unsigned, a + b)
__CUDA_BINARY(__vaddss, signed, saturate<Element>(a + b))
__CUDA_BINARY(__vaddus, unsigned, saturate<Element>(a + b))
__CUDA_BINARY(__vsub, unsigned, a - b)
__CUDA_BINARY(__vsubss, signed, saturate<Element>(a - b))
__CUDA_BINARY(__vsubus, unsigned, saturate<Element>(a - b))
__CUDA_BINARY(__vhaddu, unsigned, (a + b) >> 1)
// Half way between two integers, it rounds away from zero.
__CUDA_EITHER_SIGN(__vavg, (a + b + (a + b >= 0)) >> 1)
__CUDA_EITHER_SIGN(__vabsdiff, distance(a, b))
__CUDA_EITHER_SIGN(__vmin, least(a, b))
__CUDA_EITHER_SIGN(__vmax, most(a, b))

// Where a comparison holds, `__vset` gives 1 and `__vcmp` sets every bit.
__CUDA_BINARY(__vseteq, unsigned, a == b)
__CUDA_BINARY(__vsetne, unsigned, a != b)
__CUDA_EITHER_SIGN(__vsetlt, a < b)
__CUDA_EITHER_SIGN(__vsetle, a <= b)
__CUDA_EITHER_SIGN(__vsetgt, a > b)
__CUDA_EITHER_SIGN(__vsetge, a >= b)
__CUDA_BINARY(__vcmpeq, unsigned, -(a == b))
__CUDA_BINARY(__vcmpne, unsigned, -(a != b))
__CUDA_EITHER_SIGN(__vcmplt, -(a < b))
__CUDA_EITHER_SIGN(__vcmple, -(a <= b))
__CUDA_EITHER_SIGN(__vcmpgt, -(a > b))
__CUDA_EITHER_SIGN(__vcmpge, -(a >= b))

// The sums of the elements' distances.
__CUDA_DEVICE unsigned __vsads2(unsigned x, unsigned y) { return __dp2a_lo(__vabsdiffs2(x, y), 0x0101u, 0u); }
__CUDA_DEVICE unsigned __vsadu2(unsigned x, unsigned y) { return __dp2a_lo(__vabsdiffu2(x, y), 0x0101u, 0u); }
__CUDA_DEVICE unsigned __vsads4(unsigned x, unsigned y) { return __dp4a(__vabsdiffs4(x, y), 0x01010101u, 0u); }
__CUDA_DEVICE unsigned __vsadu4(unsigned x, unsigned y) { return __dp4a(__vabsdiffu4(x, y), 0x01010101u, 0u); }

// `pick` is `least` or `most`. A name that ends in `_relu` turns a negative result into zero.
#define __CUDA_FUSED_WORD(name, pick, suffix, Word)                                                       \
  __CUDA_BOTH Word __vi##name##3_##suffix(Word a, Word b, Word c) {                                       \
    return __cuda_dialect::pick(__cuda_dialect::pick(a, b), c);                                           \
  }                                                                                                       \
  __CUDA_BOTH Word __viadd##name##_##suffix(Word a, Word b, Word c) {                                     \
    return __cuda_dialect::pick(Word(unsigned(a) + unsigned(b)), c);                                      \
  }                                                                                                       \
  __CUDA_BOTH Word __vib##name##_##suffix(Word a, Word b, bool* is_first) {                               \
    Word picked = __cuda_dialect::pick(a, b);                                                             \
    *is_first = picked == a;                                                                              \
    return picked;                                                                                        \
  }
#define __CUDA_FUSED_HALVES(name, pick, suffix, Half)                                                     \
  __CUDA_BOTH unsigned __vi##name##3_##suffix(unsigned x, unsigned y, unsigned z)                         \
      __CUDA_EACH(Half, x, y, z, pick(pick(a, b), c))                                                     \
  __CUDA_BOTH unsigned __viadd##name##_##suffix(unsigned x, unsigned y, unsigned z)                       \
      __CUDA_EACH(Half, x, y, z, pick<int>(Element(a + b), c))                                            \
  __CUDA_BOTH unsigned __vib##name##_##suffix(unsigned x, unsigned y, bool* is_high_first, bool* is_low_first) { \
    unsigned picked = __vi##name##3_##suffix(x, y, y);                                                    \
    *is_high_first = (picked ^ x) >> 16 == 0;                                                             \
    *is_low_first = (picked ^ x) << 16 == 0;                                                              \
    return picked;                                                                                        \
  }
#define __CUDA_FUSED_RELU(name, suffix, Word)                                                             \
  __CUDA_BOTH Word __vi##name##3_##suffix##_relu(Word a, Word b, Word c) {                                \
    return __vimax3_##suffix(__vi##name##3_##suffix(a, b, c), 0, 0);                                      \
  }                                                                                                       \
  __CUDA_BOTH Word __viadd##name##_##suffix##_relu(Word a, Word b, Word c) {                              \
    return __vimax3_##suffix(__viadd##name##_##suffix(a, b, c), 0, 0);                                    \
  }                                                                                                       \
  __CUDA_BOTH Word __vi##name##_##suffix##_relu(Word a, Word b) { return __vi##name##3_##suffix##_relu(a, b, b); }
#define __CUDA_FUSED(name, pick)                          \
  __CUDA_FUSED_WORD(name, pick, s32, int)                 \
  __CUDA_FUSED_WORD(name, pick, u32, unsigned)            \
  __CUDA_FUSED_HALVES(name, pick, s16x2, short)           \
  __CUDA_FUSED_HALVES(name, pick, u16x2, unsigned short)  \
  __CUDA_FUSED_RELU(name, s32, int)                       \
  __CUDA_FUSED_RELU(name, s16x2, unsigned)
__CUDA_FUSED(max, most)
__CUDA_FUSED(min, least)

#undef __CUDA_FUSED
#undef __CUDA_FUSED_RELU
#undef __CUDA_FUSED_HALVES
#undef __CUDA_FUSED_WORD
#undef __CUDA_EITHER_SIGN
#undef __CUDA_BINARY
#undef __CUDA_UNARY
#undef __CUDA_EACH
