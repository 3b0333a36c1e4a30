// The integer intrinsics that HIP lacks, or computes otherwise for some arguments.
#pragma once

__CUDA_DEVICE int __clz(int a) { return a == 0 ? 32 : __builtin_clz(a); }
__CUDA_DEVICE int __clzll(long long a) { return a == 0 ? 64 : __builtin_clzll(a); }
__CUDA_DEVICE int __ffs(int a) { return __builtin_ffs(a); }
__CUDA_DEVICE int __ffsll(long long a) { return __builtin_ffsll(a); }
__CUDA_DEVICE int __popc(unsigned a) { return __builtin_popcount(a); }
__CUDA_DEVICE int __popcll(unsigned long long a) { return __builtin_popcountll(a); }
__CUDA_DEVICE unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }

__CUDA_DEVICE int __hadd(int a, int b) { return ((long long)a + b) >> 1; }
__CUDA_DEVICE int __rhadd(int a, int b) { return ((long long)a + b + 1) >> 1; }
__CUDA_DEVICE unsigned __uhadd(unsigned a, unsigned b) { return ((unsigned long long)a + b) >> 1; }
__CUDA_DEVICE unsigned __urhadd(unsigned a, unsigned b) { return ((unsigned long long)a + b + 1) >> 1; }
__CUDA_DEVICE unsigned __usad(unsigned a, unsigned b, unsigned sum) { return (a > b ? a - b : b - a) + sum; }
__CUDA_DEVICE unsigned __sad(int a, int b, unsigned sum) { return (a > b ? unsigned(a) - b : unsigned(b) - a) + sum; }

// Each of the selector's four low nibbles picks one of the eight bytes. AMD's instruction has a byte for each.
__CUDA_DEVICE unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  unsigned spread = (selector & 0x7) | (selector & 0x70) << 4 | (selector & 0x700) << 8 | (selector & 0x7000) << 12;
  return __builtin_amdgcn_perm(high, low, spread);
}

// The place of the `offset`th set bit of `mask`, counted up or down from `base`.
__CUDA_DEVICE unsigned __fns(unsigned mask, unsigned base, int offset) {
  if (offset == 0) return base < 32 && (mask >> base & 1) ? base : ~0u;
  int direction = offset > 0 ? 1 : -1;
  for (unsigned place = base; place < 32; place += direction) {
    if ((mask >> place & 1) && (offset -= direction) == 0) return place;
  }
  return ~0u;
}

__CUDA_BOTH unsigned short __nv_bswap16(unsigned short bits) { return __builtin_bswap16(bits); }
__CUDA_BOTH unsigned __nv_bswap32(unsigned bits) { return __builtin_bswap32(bits); }
__CUDA_BOTH unsigned long long __nv_bswap64(unsigned long long bits) { return __builtin_bswap64(bits); }

__CUDA_BOTH unsigned umin(unsigned a, unsigned b) { return a < b ? a : b; }
__CUDA_BOTH unsigned umax(unsigned a, unsigned b) { return a > b ? a : b; }
__CUDA_BOTH long long llmin(long long a, long long b) { return a < b ? a : b; }
__CUDA_BOTH long long llmax(long long a, long long b) { return a > b ? a : b; }
__CUDA_BOTH unsigned long long ullmin(unsigned long long a, unsigned long long b) { return a < b ? a : b; }
__CUDA_BOTH unsigned long long ullmax(unsigned long long a, unsigned long long b) { return a > b ? a : b; }

// CUDA has `min` and `max` on both sides, and for signed with unsigned. Without these, HIP would compare
// such a pair as `int`, or find the call ambiguous. As templates, they yield to any that HIP does have.
#define __CUDA_MIN_MAX(First, Second, Result)                    \
  template <int = 0> __CUDA_BOTH Result min(First a, Second b) { \
    return __builtin_elementwise_min((Result)a, (Result)b);      \
  }                                                              \
  template <int = 0> __CUDA_BOTH Result max(First a, Second b) { \
    return __builtin_elementwise_max((Result)a, (Result)b);      \
  }
#define __CUDA_MIN_MAX_PAIRS(Narrow, Wide) \
  __CUDA_MIN_MAX(Narrow, Narrow, Narrow)   \
  __CUDA_MIN_MAX(Wide, Wide, Wide)         \
  __CUDA_MIN_MAX(Narrow, Wide, Wide)       \
  __CUDA_MIN_MAX(Wide, Narrow, Wide)
__CUDA_MIN_MAX_PAIRS(int, unsigned)
__CUDA_MIN_MAX_PAIRS(long, unsigned long)
__CUDA_MIN_MAX_PAIRS(long long, unsigned long long)
__CUDA_MIN_MAX_PAIRS(float, double)
#undef __CUDA_MIN_MAX_PAIRS
#undef __CUDA_MIN_MAX

namespace __cuda_dialect {

// Element `index` of a word that holds several.
template <class Element> __CUDA_BOTH int element(unsigned word, int index) {
  return Element(word >> (8 * sizeof(Element) * index));
}

// `sum` plus the products of the elements of `a` with the bytes of `b`, from byte `first` on.
template <class Element, class Byte> __CUDA_DEVICE unsigned dot(unsigned a, unsigned b, int first, unsigned sum) {
  for (int index = 0; index < int(4 / sizeof(Element)); index++)
    sum += element<Element>(a, index) * element<Byte>(b, first + index);
  return sum;
}

}  // namespace __cuda_dialect

__CUDA_DEVICE int __dp4a(int a, int b, int sum) {
#if defined(__HIP_DEVICE_COMPILE__) && __has_builtin(__builtin_amdgcn_sudot4)
  return __builtin_amdgcn_sudot4(true, a, true, b, sum, false);
#elif defined(__HIP_DEVICE_COMPILE__) && __has_builtin(__builtin_amdgcn_sdot4)
  return __builtin_amdgcn_sdot4(a, b, sum, false);
#else
  return __cuda_dialect::dot<signed char, signed char>(a, b, 0, sum);
#endif
}
__CUDA_DEVICE unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
#if defined(__HIP_DEVICE_COMPILE__) && __has_builtin(__builtin_amdgcn_udot4)
  return __builtin_amdgcn_udot4(a, b, sum, false);
#else
  return __cuda_dialect::dot<unsigned char, unsigned char>(a, b, 0, sum);
#endif
}
__CUDA_DEVICE int __dp4a(char4 a, char4 b, int sum) {
  return __dp4a(__builtin_bit_cast(int, a), __builtin_bit_cast(int, b), sum);
}
__CUDA_DEVICE unsigned __dp4a(uchar4 a, uchar4 b, unsigned sum) {
  return __dp4a(__builtin_bit_cast(unsigned, a), __builtin_bit_cast(unsigned, b), sum);
}

#define __CUDA_DP2A(name, first, Sum, Pair, Bytes, sign)                      \
  __CUDA_DEVICE Sum name(Sum a, Sum b, Sum sum) {                             \
    return __cuda_dialect::dot<sign short, sign char>(a, b, first, sum);      \
  }                                                                           \
  __CUDA_DEVICE Sum name(Pair a, Bytes b, Sum sum) {                          \
    return name(__builtin_bit_cast(Sum, a), __builtin_bit_cast(Sum, b), sum); \
  }
__CUDA_DP2A(__dp2a_lo, 0, int, short2, char4, signed)
__CUDA_DP2A(__dp2a_hi, 2, int, short2, char4, signed)
__CUDA_DP2A(__dp2a_lo, 0, unsigned, ushort2, uchar4, unsigned)
__CUDA_DP2A(__dp2a_hi, 2, unsigned, ushort2, uchar4, unsigned)
#undef __CUDA_DP2A
