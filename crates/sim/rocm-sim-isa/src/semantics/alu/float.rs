//! Floating-point arithmetic.
//!
//! Functions that hardware approximates to about one unit in the last place are rounded correctly.

use std::f64::consts::TAU;

use crate::number::{F16, Float, Pair, division, flush};
use crate::semantics::operation::{Operation, fast, plain};

/// The first 1216 bits of the fraction of 2/π.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529,
    0xfc2757d1f534ddc0,
    0xdb6295993c439041,
    0xfe5163abdebbc561,
    0xb7246e3a424dd2e0,
    0x06492eea09d1921c,
    0xfe1deb1cb129a73e,
    0xe88235f52ebb4484,
    0xe99c7026b45f7e41,
    0x3991d639835339f4,
    0x9c845f8bbdf9283b,
    0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f,
    0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea,
    0x6bfb5fb11f8d5d08,
    0x56033046fc7b6bab,
];

pub(super) fn operation(name: &str) -> Option<Operation> {
    let (verb, kind) = name.rsplit_once('_')?;
    // gfx12 says `min_num` for what gfx11 calls `min`.
    let verb = verb.trim_end_matches("_num");
    Some(match (verb, kind) {
        ("rcp" | "rcp_iflag", "f32") => fast(|a: f32| flush(flush(a).recip())),
        ("sqrt", "f32") => fast(|a: f32| flush(a).sqrt()),
        ("rsq", "f32") => fast(|a: f32| flush(a).map(|a| a.sqrt().recip())),
        ("exp", "f32") => plain(|a: f32| flush(a.map(f64::exp2))),
        ("log", "f32") => plain(|a: f32| flush(a).map(f64::log2)),
        ("mul_dx9_zero", "f32") => {
            plain(|a: f32, b: f32| if a == 0.0 || b == 0.0 { 0.0 } else { a * b })
        }
        ("fma_dx9_zero" | "fmac_dx9_zero", "f32") => plain(|a: f32, b: f32, c: f32| {
            if a == 0.0 || b == 0.0 {
                c + 0.0
            } else {
                a.mul_add(b, c)
            }
        }),
        // These round the product, and know no subnormals.
        ("mad" | "mac" | "madak" | "madmk", "f32") => fast(unfused),
        ("mad_dx9_zero", "f32") => plain(|a: f32, b: f32, c: f32| {
            if flush(a) == 0.0 || flush(b) == 0.0 {
                flush(c) + 0.0
            } else {
                unfused(a, b, c)
            }
        }),
        ("mad" | "mac" | "madak" | "madmk", "f16") => plain(|a: F16, b: F16, c: F16| {
            let flush = |x: F16| {
                if x.exponent() == 0 {
                    F16(x.0 & 0x8000)
                } else {
                    x
                }
            };
            flush(flush(flush(a) * flush(b)) + flush(c))
        }),
        ("ldexp", "f16") => plain(|a: F16, exponent: i16| a.ldexp(exponent.into())),
        ("ldexp", "f32") => {
            fast(|a: f32, exponent: i32| a.map(|a| a * power_of_two(exponent.clamp(-300, 300))))
        }
        ("frexp_exp_i16", "f16") => plain(|a: F16| frexp(a).1 as i16),
        ("pack_b32", "f16") => fast(|a: F16, b: F16| Pair(a, b)),
        ("trig_preop", "f64") => plain(two_over_pi_segment),
        (_, "f16") => return common::<F16>(verb),
        (_, "f32") => return common::<f32>(verb),
        (_, "f64") => return common::<f64>(verb),
        _ => return None,
    })
}

fn common<F: Float>(verb: &str) -> Option<Operation> {
    Some(match verb {
        "add" => fast(F::add),
        "sub" => fast(F::sub),
        "subrev" => fast(
            #[inline(always)]
            |a: F, b: F| b - a,
        ),
        "mul" => fast(F::mul),
        "fma" | "fmac" | "fmaak" | "fmamk" => fast(F::fma),
        "min" => fast(F::min_num),
        "max" => fast(F::max_num),
        "min3" => plain(|a: F, b: F, c: F| a.min_num(b).min_num(c)),
        "max3" => plain(|a: F, b: F, c: F| a.max_num(b).max_num(c)),
        "minmax" => plain(|a: F, b: F, c: F| a.min_num(b).max_num(c)),
        "maxmin" => plain(|a: F, b: F, c: F| a.max_num(b).min_num(c)),
        "med3" => plain(median::<F>),
        "minimum" => plain(F::min_or_nan),
        "maximum" => plain(F::max_or_nan),
        "minimum3" => plain(|a: F, b: F, c: F| a.min_or_nan(b).min_or_nan(c)),
        "maximum3" => plain(|a: F, b: F, c: F| a.max_or_nan(b).max_or_nan(c)),
        "minimummaximum" => plain(|a: F, b: F, c: F| a.min_or_nan(b).max_or_nan(c)),
        "maximumminimum" => plain(|a: F, b: F, c: F| a.max_or_nan(b).min_or_nan(c)),
        "floor" => fast(|a: F| a.map(f64::floor)),
        "ceil" => plain(|a: F| a.map(f64::ceil)),
        "trunc" => fast(|a: F| a.map(f64::trunc)),
        "rndne" => fast(|a: F| a.map(f64::round_ties_even)),
        "fract" => plain(fraction::<F>),
        "rcp" => fast(|a: F| a.map(f64::recip)),
        "sqrt" => plain(|a: F| a.map(f64::sqrt)),
        "rsq" => plain(|a: F| a.map(|a| a.sqrt().recip())),
        "exp" => plain(|a: F| a.map(f64::exp2)),
        "log" => plain(|a: F| a.map(f64::log2)),
        "sin" => plain(|turns: F| turns.map(sine)),
        "cos" => plain(|turns: F| turns.map(|turns| sine(0.25 - (turns % 1.0).abs()))),
        "ldexp" => plain(F::ldexp),
        "frexp_mant" => plain(|a: F| frexp(a).0),
        "frexp_exp_i32" => plain(|a: F| frexp(a).1),
        "div_scale" => fast(division::scale::<F>),
        "div_fmas" => fast(division::fused_step::<F>),
        "div_fixup" => fast(division::fix_up::<F>),
        _ => return None,
    })
}

#[inline(always)]
fn unfused(a: f32, b: f32, c: f32) -> f32 {
    flush(flush(flush(a) * flush(b)) + flush(c))
}

#[inline(always)]
fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(u64::from((exponent + 1023).cast_unsigned()) << 52)
}

fn median<F: Float>(a: F, b: F, c: F) -> F {
    if a.is_nan() || b.is_nan() || c.is_nan() {
        a.min_num(b).min_num(c)
    } else {
        a.min_num(b).max_num(a.max_num(b).min_num(c))
    }
}

/// `a - floor(a)`, kept below 1.
fn fraction<F: Float>(a: F) -> F {
    let fraction = a - a.map(f64::floor);
    if fraction.to_f64() == 1.0 {
        F::from_raw(fraction.raw() - 1)
    } else {
        fraction
    }
}

fn frexp<F: Float>(a: F) -> (F, i32) {
    let (fraction, exponent) = libm::frexp(a.to_f64());
    (F::from_f64(fraction), exponent)
}

/// The sine of an angle in whole turns, reduced exactly.
fn sine(turns: f64) -> f64 {
    let turns = if turns.abs() > 0.5 {
        turns - turns.round()
    } else {
        turns
    };
    let folded = if turns.abs() > 0.25 {
        0.5_f64.copysign(turns) - turns
    } else {
        turns
    };
    (folded * TAU).sin()
}

/// The `segment`th 53 bits of 2/π that matter when `angle` is reduced.
fn two_over_pi_segment(angle: f64, segment: u32) -> f64 {
    let skipped = (segment % 32).cast_signed() * 53 + (angle.exponent() - 1077).max(0);
    let word = |index| {
        u128::from(
            TWO_OVER_PI
                .get(skipped as usize / 64 + index)
                .copied()
                .unwrap_or(0),
        )
    };
    let bits = (word(0) << 64 | word(1)) << (skipped % 64) >> (128 - 53);
    // The caller scales a huge angle down by as much.
    let rescue = if angle.exponent() >= 1968 { 128 } else { 0 };
    (bits as f64).ldexp(rescue - 53 - skipped)
}
