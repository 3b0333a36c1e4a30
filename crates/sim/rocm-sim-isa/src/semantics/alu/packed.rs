//! Packed floats, mixed precision and dot products.

use std::mem::take;
use std::ops::{Add, Mul};

use crate::decode::fields::Vector;
use crate::number::fp8::Fp8;
use crate::number::{Bf16, F16, Float, Pair, Value, flush};
use crate::semantics::operation::{Function, Operation, fast, plain};

/// Applies a binary function to both halves.
pub(super) fn pairs<T: Value>(
    f: impl Fn(T, T) -> T + Copy + Send + Sync + 'static,
) -> impl Function<(Pair<T>, Pair<T>)> {
    std::convert::identity(
        #[inline(always)]
        move |a: Pair<T>, b: Pair<T>| Pair(f(a.0, b.0), f(a.1, b.1)),
    )
}

/// Applies a ternary function to both halves.
pub(super) fn triples<T: Value>(
    f: impl Fn(T, T, T) -> T + Copy + Send + Sync + 'static,
) -> impl Function<(Pair<T>, Pair<T>, Pair<T>)> {
    std::convert::identity(
        #[inline(always)]
        move |a: Pair<T>, b: Pair<T>, c: Pair<T>| Pair(f(a.0, b.0, c.0), f(a.1, b.1, c.1)),
    )
}

pub(super) fn operation(name: &str, fields: &mut Vector) -> Option<Operation> {
    Some(match name {
        "pk_add_f16" => fast(pairs(F16::add)),
        "pk_mul_f16" => fast(pairs(F16::mul)),
        "pk_fma_f16" | "pk_fmac_f16" => fast(triples(F16::fma)),
        "pk_min_f16" | "pk_min_num_f16" => plain(pairs(F16::min_num)),
        "pk_max_f16" | "pk_max_num_f16" => plain(pairs(F16::max_num)),
        "pk_minimum_f16" => plain(pairs(F16::min_or_nan)),
        "pk_maximum_f16" => plain(pairs(F16::max_or_nan)),
        "fma_mix_f32" => fast(f32::fma),
        "fma_mixlo_f16" | "fma_mixhi_f16" => {
            fields.op_sel |= u8::from(name == "fma_mixhi_f16") << 3;
            fast(
                #[inline(always)]
                |a: f32, b: f32, c: f32| F16::from_f32(a.mul_add(b, c)),
            )
        }
        "dot2_f32_f16" | "dot2acc_f32_f16" => fast(dot_f16),
        // As gfx90a has them.
        "dot2_flushed_f32_f16" | "dot2acc_flushed_f32_f16" => fast(flushed_dot_f16),
        "dot2_f32_bf16" | "dot2acc_f32_bf16" => fast(dot_bf16),
        "dot2_f16_f16" => plain(|a, b, c: F16| F16::from_f32(dot_f16(a, b, c.to_f32()))),
        "dot2_bf16_bf16" => plain(|a, b, c: Bf16| Bf16::from_f32(dot_bf16(a, b, c.to_f32()))),
        "dot2_i32_i16" | "dot2acc_i32_i16" | "dot2_u32_u16" => halves_dot(name, fields),
        "dot4_i32_iu8" | "dot4_i32_i8" | "dot4acc_i32_i8" | "dot4_u32_u8" => {
            integer_dot::<8>(name, fields)
        }
        "dot8_i32_iu4" | "dot8_i32_i4" | "dot8acc_i32_i4" | "dot8_u32_u4" => {
            integer_dot::<4>(name, fields)
        }
        _ => {
            let (first, second) = name.strip_prefix("dot4_f32_")?.split_once('_')?;
            let (first, second) = (Fp8::from_name(first)?, Fp8::from_name(second)?);
            plain(move |a: u32, b: u32, c: f32| {
                let pairs = a.to_le_bytes().into_iter().zip(b.to_le_bytes());
                pairs.fold(c, |sum, (a, b)| sum + first.decode(a) * second.decode(b))
            })
        }
    })
}

#[inline(always)]
fn dot_f16(a: Pair<F16>, b: Pair<F16>, c: f32) -> f32 {
    a.1.to_f32()
        .mul_add(b.1.to_f32(), a.0.to_f32().mul_add(b.0.to_f32(), c))
}

#[inline(always)]
fn flushed_dot_f16(a: Pair<F16>, b: Pair<F16>, c: f32) -> f32 {
    let normal = |F16(bits)| F16(bits & if bits & 0x7c00 == 0 { 0x8000 } else { !0 });
    let [a, b] = [a, b].map(|Pair(low, high)| Pair(normal(low), normal(high)));
    flush(dot_f16(a, b, flush(c)))
}

#[inline(always)]
fn dot_bf16(a: Pair<Bf16>, b: Pair<Bf16>, c: f32) -> f32 {
    a.1.to_f32()
        .mul_add(b.1.to_f32(), a.0.to_f32().mul_add(b.0.to_f32(), c))
}

fn halves_dot(name: &str, fields: &mut Vector) -> Operation {
    let saturates = take(&mut fields.clamp);
    let narrow = move |sum: i64, min: i64, max: i64| {
        (if saturates { sum.clamp(min, max) } else { sum }) as u32
    };
    if name.ends_with("_i16") {
        plain(move |a: Pair<i16>, b: Pair<i16>, c: i32| {
            let sum = i64::from(a.0) * i64::from(b.0) + i64::from(a.1) * i64::from(b.1);
            narrow(sum + i64::from(c), i32::MIN.into(), i32::MAX.into())
        })
    } else {
        plain(move |a: Pair<u16>, b: Pair<u16>, c: u32| {
            let sum = i64::from(a.0) * i64::from(b.0) + i64::from(a.1) * i64::from(b.1);
            narrow(sum + i64::from(c), 0, u32::MAX.into())
        })
    }
}

/// A dot product of fields of `BITS` bits. Unless the name says which sources are signed, `neg` does.
fn integer_dot<const BITS: u32>(name: &str, fields: &mut Vector) -> Operation {
    let always_signed = name.ends_with("_i8") || name.ends_with("_i4");
    let signed = take(&mut fields.neg) | if always_signed { 0b11 } else { 0 };
    let [a_sign, b_sign] = [0, 1].map(|source| i32::from(signed >> source & 1) << (BITS - 1));
    let products = move |a: i32, b: i32| {
        let field = |word: i32, index: u32, sign: i32| {
            (word >> (index * BITS) & ((1 << BITS) - 1) ^ sign).wrapping_sub(sign)
        };
        (0..32 / BITS).fold(0_i32, |sum, index| {
            sum.wrapping_add(field(a, index, a_sign).wrapping_mul(field(b, index, b_sign)))
        })
    };
    if !take(&mut fields.clamp) {
        fast(move |a: i32, b: i32, c: i32| c.wrapping_add(products(a, b)))
    } else if name.contains("_i32_") {
        plain(move |a: i32, b: i32, c: i32| c.saturating_add(products(a, b)))
    } else {
        plain(move |a: i32, b: i32, c: u32| c.saturating_add_signed(products(a, b)))
    }
}
