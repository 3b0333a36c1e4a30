// What the operations of `Expr` mean. Each is defined for all operands, so no expression can fault.
#pragma once
#include "platform.h"

// The half types are for storage. An operation widens them, computes in f32, and rounds its result.
struct f16 {
    u16 bits;

    f16() = default;
    DEVICE explicit f16(f32 value) : bits(f32_to_f16(value)) {}
};

struct bf16 {
    u16 bits;

    bf16() = default;

    DEVICE explicit bf16(f32 value) {
        const u32 wide = bit_cast<u32>(value);
        // Rounding could carry a NaN's payload into the exponent, so a NaN is cut and made quiet.
        bits = value != value ? wide >> 16 | 0x40 : (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
    }
};

template <typename T> DEVICE T widen(T value) { return value; }
DEVICE f32 widen(f16 value) { return f16_to_f32(value.bits); }
DEVICE f32 widen(bf16 value) { return bit_cast<f32>(u32(value.bits) << 16); }

// The number whose bits are the low ones of `word`.
template <typename T> DEVICE T from_word(u64 word) { return bit_cast<T>(Bits<T>(word)); }

template <typename A, typename B> constexpr bool IS_SAME = false;
template <typename A> constexpr bool IS_SAME<A, A> = true;
template <typename T> constexpr bool IS_FLOAT = IS_SAME<T, f32> || IS_SAME<T, f64>;
template <typename T> constexpr bool IS_HALF = IS_SAME<T, f16> || IS_SAME<T, bf16>;
template <typename T> constexpr bool IS_SIGNED = T(-1) < T(1);
template <typename T> constexpr u32 WIDTH = 8 * sizeof(T);

namespace op {

// Where T's arithmetic wraps. C++ leaves signed overflow undefined, and makes small types signed.
template <typename T> using Wrapping = If<IS_FLOAT<T>, T, If<sizeof(T) == 8, u64, u32>>;

template <typename T> DEVICE T add(T a, T b) { return T(Wrapping<T>(a) + Wrapping<T>(b)); }
template <typename T> DEVICE T subtract(T a, T b) { return T(Wrapping<T>(a) - Wrapping<T>(b)); }
template <typename T> DEVICE T multiply(T a, T b) { return T(Wrapping<T>(a) * Wrapping<T>(b)); }

// A float's sign is changed in its bits, as some GPUs' instructions would drop that of a NaN.
template <typename T> constexpr Bits<T> SIGN = Bits<T>(1) << (WIDTH<T> - 1);

template <typename T> DEVICE T negate(T a) {
    if constexpr (IS_FLOAT<T>) return bit_cast<T>(bit_cast<Bits<T>>(a) ^ SIGN<T>);
    else return T(-Wrapping<T>(a));
}

template <typename T> DEVICE T abs(T a) {
    if constexpr (IS_FLOAT<T>) return bit_cast<T>(bit_cast<Bits<T>>(a) & ~SIGN<T>);
    else return a > 0 ? a : negate(a);
}

template <typename T> DEVICE T divide(T a, T b) {
    if constexpr (IS_FLOAT<T>) return a / b;
    else return b == 0 ? T(0) : IS_SIGNED<T> && b == T(-1) ? negate(a) : T(a / b);
}

template <typename T> DEVICE T remainder(T a, T b) { return subtract(a, multiply(divide(a, b), b)); }
DEVICE f32 remainder(f32 a, f32 b) { return fmodf(a, b); }
DEVICE f64 remainder(f64 a, f64 b) { return fmod(a, b); }

// As IEEE 754's `minimum` and `maximum`: a NaN wins, and -0 is less than +0.
template <typename T> DEVICE T minimum(T a, T b) {
    if constexpr (IS_FLOAT<T>) {
        if (a == b) return bit_cast<T>(bit_cast<Bits<T>>(a) | bit_cast<Bits<T>>(b));
    }
    return a < b || a != a ? a : b;
}

template <typename T> DEVICE T maximum(T a, T b) {
    if constexpr (IS_FLOAT<T>) {
        if (a == b) return bit_cast<T>(bit_cast<Bits<T>>(a) & bit_cast<Bits<T>>(b));
    }
    return a > b || a != a ? a : b;
}

// As Rust's `min` and `max`: a NaN loses.
template <typename T> DEVICE T min(T a, T b) { return a < b || b != b ? a : b; }
template <typename T> DEVICE T max(T a, T b) { return a > b || b != b ? a : b; }

template <typename T> DEVICE bool equal(T a, T b) { return a == b; }
template <typename T> DEVICE bool unequal(T a, T b) { return a != b; }
template <typename T> DEVICE bool less(T a, T b) { return a < b; }
template <typename T> DEVICE bool at_most(T a, T b) { return a <= b; }

template <typename T> DEVICE T bit_and(T a, T b) { return a & b; }
template <typename T> DEVICE T bit_or(T a, T b) { return a | b; }
template <typename T> DEVICE T bit_xor(T a, T b) { return a ^ b; }

template <typename T> DEVICE T shift_left(T a, u32 by) { return by < WIDTH<T> ? T(Wrapping<T>(a) << by) : T(0); }

template <typename T> DEVICE T shift_right(T a, u32 by) {
    return by < WIDTH<T> ? T(a >> by) : IS_SIGNED<T> ? T(a >> (WIDTH<T> - 1)) : T(0);
}

template <typename T> DEVICE u32 count_ones(T a) { return ::count_ones(Wrapping<T>(Bits<T>(a))); }
template <typename T> DEVICE u32 leading_zeros(T a) { return __clzll(u64(Bits<T>(a))) - (64 - WIDTH<T>); }

// Rounds an inexact value to the neighbour whose last bit is set. Rounding that to a half type then
// gives what rounding the value itself would.
DEVICE f32 round_to_odd(f64 value) {
    const f32 nearest = f32(value);
    if (f64(nearest) == value || value != value) return nearest;
    return bit_cast<f32>((bit_cast<u32>(nearest) - (fabs(f64(nearest)) > fabs(value))) | 1);
}

// As Rust's `as`.
template <typename To, typename From> DEVICE To cast(From value) {
    if constexpr (IS_HALF<To>) {
        if constexpr (IS_SAME<From, f32> || sizeof(From) < 4) return To(f32(value));
        else return To(round_to_odd(f64(value)));
    } else if constexpr (IS_FLOAT<From> && !IS_FLOAT<To>) {
        constexpr To MOST = To(~0ull >> (64 - WIDTH<To> + IS_SIGNED<To>)), LEAST = To(~MOST);
        return value != value ? To(0) : value <= From(LEAST) ? LEAST : value >= From(MOST) ? MOST : To(value);
    } else {
        return To(value);
    }
}

} // namespace op
