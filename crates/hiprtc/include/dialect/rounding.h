// Rounding in a chosen direction, for every floating-point format.
//
// The hardware is left rounding to nearest. An operation takes that result and finds its *excess*: the
// sign of what the exact result has more. The result in any other direction is then the same number or
// its neighbour, whose bits differ by one.
#pragma once

// Keeps the compiler from fusing or reordering the arithmetic of a block, also under fast math.
#define __CUDA_AS_WRITTEN _Pragma("clang fp contract(off) reassociate(off) reciprocal(off)")

namespace __cuda_dialect {

// As CUDA's suffixes have them: to nearest, towards zero, down and up.
enum class Round { rn, rz, rd, ru };

template <class Value>
using BitsOf = std::conditional_t<sizeof(Value) == 2, unsigned short,
                                  std::conditional_t<sizeof(Value) == 4, unsigned, unsigned long long>>;

// 1, -1, or 0 for equal numbers and for NaN.
template <class Value> __CUDA_BOTH int compare(Value a, Value b) { return (a > b) - (a < b); }

template <class Float> __CUDA_BOTH Float redirect(Float nearest, int excess, Round round) {
  auto bits = __builtin_bit_cast(BitsOf<Float>, nearest);
  int sign = bits >> (8 * sizeof(Float) - 1) ? -1 : 1;
  int direction = round == Round::ru ? 1 : round == Round::rd ? -1 : -sign;
  if (round != Round::rn && excess == direction) bits += direction * sign;
  return __builtin_bit_cast(Float, bits);
}

// The excess of a number over `nearest`, which is that number as a `float` or `double`.
template <class Float> __CUDA_BOTH int excess_of(double exact, Float nearest) {
  return compare<double>(exact, nearest);
}
template <class Integer, class Float, std::enable_if_t<std::is_integral<Integer>::value, int> = 0>
__CUDA_BOTH int excess_of(Integer exact, Float nearest) {
  constexpr Float beyond = Float(std::numeric_limits<Integer>::max() / 2 + 1) * 2;
  return nearest >= beyond ? -1 : compare(exact, Integer(nearest));
}

template <class Float, class Number> __CUDA_BOTH Float to_float(Number exact, Round round) {
  return redirect(Float(exact), excess_of(exact, Float(exact)), round);
}

// A `float` that rounds to any narrower format as `exact` does: its last bit records whether any were lost.
template <class Number> __CUDA_BOTH float to_sticky_float(Number exact) {
  float cut = to_float<float>(exact, Round::rz);
  return __builtin_bit_cast(float, __builtin_bit_cast(unsigned, cut) | (excess_of(exact, float(exact)) != 0));
}
__CUDA_BOTH float to_sticky_float(float exact) { return exact; }

// Saturates. For NaN, CUDA gives zero, but only the top bit if either type has 64 bits.
template <class Integer, class Float> __CUDA_BOTH Integer to_integer(Float value, Round round) {
  using Limits = std::numeric_limits<Integer>;
  constexpr Float beyond = Float(Limits::max() / 2 + 1) * 2;
  if (value != value)
    return sizeof(Integer) == 8 || sizeof(Float) == 8 ? Integer(1ull << (8 * sizeof(Integer) - 1)) : 0;
  Float whole = round == Round::rn   ? __builtin_elementwise_roundeven(value)
                : round == Round::rd ? __builtin_elementwise_floor(value)
                : round == Round::ru ? __builtin_elementwise_ceil(value)
                                     : __builtin_elementwise_trunc(value);
  return whole >= beyond ? Limits::max() : whole <= Float(Limits::min()) ? Limits::min() : Integer(whole);
}

// The exact sign of `a * b + c - nearest`, for a finite `a`, `b` and `c`. `nearest` is zero, or close to the sum.
__device__ inline int excess_of_fma(double a, double b, double c, double nearest) {
  __CUDA_AS_WRITTEN
  if (__builtin_isinf(nearest)) return nearest > 0 ? -1 : 1;
  if (a == 0 || b == 0) return compare(c, nearest);
  // Scaled so that the product is near 1, nothing below overflows or underflows. A term that is smaller
  // than the other by this many bits can only break a tie.
  constexpr int far = 200;
  int a_exponent, b_exponent, c_exponent;
  a = __builtin_frexp(a, &a_exponent);
  b = __builtin_frexp(b, &b_exponent);
  double c_fraction = __builtin_frexp(c, &c_exponent);
  int scale = a_exponent + b_exponent;
  if (c != 0 && c_exponent - scale > far) return c != nearest ? compare(c, nearest) : compare(a * b, 0.0);
  c = __builtin_ldexp(c_fraction, c_exponent - scale < -far ? -far : c_exponent - scale);

  // Each term is added to those before it with no error, which leaves parts that grow and do not overlap.
  double parts[] = {__builtin_fma(a, b, -(a * b)), a * b, c, -__builtin_ldexp(nearest, -scale)};
  for (int next = 2; next < 4; next++) {
    for (int index = 0; index < next; index++) {
      double sum = parts[next] + parts[index], taken = sum - parts[next];
      parts[index] = (parts[next] - (sum - taken)) + (parts[index] - taken);
      parts[next] = sum;
    }
  }
  int sign = 0;
  for (double part : parts) sign = part != 0 ? compare(part, 0.0) : sign;
  return sign;
}

template <class... Floats> __CUDA_DEVICE bool are_finite(Floats... values) {
  bool all = true;
  for (bool is_finite : {bool(__builtin_isfinite(values))...}) all &= is_finite;
  return all;
}

template <class Float> __CUDA_DEVICE Float fused(Float a, Float b, Float c, Round round) {
  Float nearest = __builtin_elementwise_fma(a, b, c);
  if (round == Round::rn || !are_finite(a, b, c)) return nearest;
  int excess = excess_of_fma(a, b, c, nearest);
  // Terms that cancel give -0 when rounding down.
  if (round == Round::rd && nearest == 0 && excess == 0) {
    return __builtin_signbit(a) != __builtin_signbit(b) || __builtin_signbit(c) ? -Float(0) : Float(0);
  }
  return redirect(nearest, excess, round);
}

template <class Float> __CUDA_DEVICE Float sum(Float a, Float b, Round round) {
  __CUDA_AS_WRITTEN
  return round == Round::rn ? a + b : fused(a, Float(1), b, round);
}

template <class Float> __CUDA_DEVICE Float product(Float a, Float b, Round round) {
  __CUDA_AS_WRITTEN
  Float nearest = a * b;
  if (round == Round::rn || !are_finite(a, b)) return nearest;
  return redirect(nearest, excess_of_fma(a, b, 0, nearest), round);
}

template <class Float> __CUDA_DEVICE Float quotient(Float a, Float b, Round round) {
  __CUDA_AS_WRITTEN
  Float nearest = a / b;
  if (round == Round::rn || !are_finite(a, b) || b == 0) return nearest;
  if (__builtin_isinf(nearest)) return redirect(nearest, nearest > 0 ? -1 : 1, round);
  return redirect(nearest, excess_of_fma(-nearest, b, a, 0) * compare(b, Float(0)), round);
}

template <class Float> __CUDA_DEVICE Float root(Float a, Round round) {
  Float nearest = __builtin_elementwise_sqrt(a);
  if (round == Round::rn || !are_finite(nearest)) return nearest;
  return redirect(nearest, excess_of_fma(-nearest, nearest, a, 0), round);
}

}  // namespace __cuda_dialect
