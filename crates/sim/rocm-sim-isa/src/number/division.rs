//! The three instructions around the Newton iteration by which the compiler divides.

use super::Float;

/// The power of two by which operands are moved away from overflow and underflow.
fn shift<F: Float>() -> i32 {
    if F::FRACTION_BITS > 23 { 128 } else { 64 }
}

/// Scales `value`, which is the numerator or the denominator, and says whether that changes the
/// quotient.
#[inline(always)]
pub(crate) fn scale<F: Float>(value: F, denominator: F, numerator: F) -> (F, bool) {
    if is_moderate(denominator) && is_moderate(numerator) {
        (value, false)
    } else {
        scale_extreme(value, denominator, numerator)
    }
}

/// Whether `value` is so near to 1 that dividing two of its kind needs no care.
#[inline(always)]
fn is_moderate<F: Float>(value: F) -> bool {
    value.exponent().abs_diff(F::SPECIAL_EXPONENT / 2) < 1 << (F::EXPONENT_BITS - 3)
}

#[cold]
fn scale_extreme<F: Float>(value: F, denominator: F, numerator: F) -> (F, bool) {
    let (top, bottom) = (numerator.to_f64(), denominator.to_f64());
    if top == 0.0 || bottom == 0.0 {
        return (F::from_f64(f64::NAN), false);
    }
    let is_tiny = |value: f64| F::from_f64(value).exponent() == 0;
    let scale_if = |wanted: bool, shift| if wanted { value.ldexp(shift) } else { value };
    let (up, down) = (shift::<F>(), -shift::<F>());
    let huge_quotient = 3 << (F::EXPONENT_BITS - 3);
    if numerator.exponent() - denominator.exponent() >= huge_quotient {
        return (scale_if(value == denominator, up), true);
    }
    if denominator.exponent() == 0 {
        return (value.ldexp(up), false);
    }
    match (is_tiny(bottom.recip()), is_tiny(top / bottom)) {
        (true, true) => (scale_if(value == denominator, down), true),
        (true, false) => (value.ldexp(down), false),
        (false, true) => (scale_if(value == numerator, up), true),
        (false, false) => (
            scale_if(numerator.exponent() <= F::FRACTION_BITS as i32 + 1, up),
            false,
        ),
    }
}

/// The last step of the iteration, which undoes [`scale`] and rounds once.
#[inline(always)]
pub(crate) fn fused_step<F: Float>(a: F, b: F, quotient: F, scaled: bool) -> F {
    if scaled {
        unscale(a, b, quotient)
    } else {
        a.fma(b, quotient)
    }
}

#[cold]
fn unscale<F: Float>(a: F, b: F, quotient: F) -> F {
    let sum = a.fma(b, quotient);
    if quotient.to_f64().abs() >= 1.0 {
        return sum.ldexp(shift::<F>());
    }
    let result = sum.ldexp(-shift::<F>());
    // If `sum` lies half way between two subnormals, what its own rounding lost decides.
    let dropped = sum - result.ldexp(shift::<F>());
    let is_tie = dropped.to_f64().abs() == F::from_raw(1).ldexp(shift::<F>() - 1).to_f64();
    let lost = a.fma(b, quotient - sum);
    if is_tie && lost.to_f64() != 0.0 && lost.is_negative() == dropped.is_negative() {
        (sum + dropped).ldexp(-shift::<F>())
    } else {
        result
    }
}

/// Gives the quotient its sign, and replaces it where the iteration cannot be right.
#[inline(always)]
pub(crate) fn fix_up<F: Float>(quotient: F, denominator: F, numerator: F) -> F {
    if is_moderate(denominator) && is_moderate(numerator) && !quotient.is_nan() {
        F::from_raw(quotient.raw() & !F::SIGN | (denominator.raw() ^ numerator.raw()) & F::SIGN)
    } else {
        fix_up_extreme(quotient, denominator, numerator)
    }
}

#[cold]
fn fix_up_extreme<F: Float>(quotient: F, denominator: F, numerator: F) -> F {
    let (top, bottom) = (numerator.to_f64(), denominator.to_f64());
    if [top, bottom]
        .iter()
        .any(|&operand| operand == 0.0 || !operand.is_finite())
    {
        return F::from_f64(top / bottom);
    }
    let vanishes = F::SPECIAL_EXPONENT / 2 + F::FRACTION_BITS as i32 + 1;
    let magnitude = if denominator.exponent() - numerator.exponent() > vanishes {
        0.0
    } else if quotient.is_nan() {
        f64::INFINITY
    } else {
        quotient.to_f64()
    };
    F::from_f64(magnitude.copysign(top.signum() * bottom.signum()))
}
