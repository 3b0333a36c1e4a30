//! Conversions. Like `as`, those to integers saturate and turn NaN into zero.

use std::mem::take;

use crate::decode::fields::Vector;
use crate::number::fp8::Fp8;
use crate::number::{F16, Pair, Value};
use crate::semantics::operation::{Operation, fast, plain};
use crate::wave::join;

/// The conversion called `name`, which is `to_from`.
pub(super) fn operation(name: &str, fields: &mut Vector) -> Option<Operation> {
    Some(match name {
        "f32_i32" => fast(|a: i32| a as f32),
        "f32_u32" => fast(|a: u32| a as f32),
        "f32_f16" => fast(F16::to_f32),
        "f32_f64" => fast(|a: f64| a as f32),
        "f64_i32" => fast(|a: i32| f64::from(a)),
        "f64_u32" => fast(|a: u32| f64::from(a)),
        "f64_f32" => fast(|a: f32| f64::from(a)),
        "f16_f32" => fast(F16::from_f32),
        "f16_u16" => plain(|a: u16| F16::from_f32(a.into())),
        "f16_i16" => plain(|a: i16| F16::from_f32(a.into())),
        "i32_f32" => fast(|a: f32| a as i32),
        "u32_f32" => fast(|a: f32| a as u32),
        "i32_f64" => plain(|a: f64| a as i32),
        "u32_f64" => plain(|a: f64| a as u32),
        "i16_f16" => plain(|a: F16| a.to_f32() as i16),
        "u16_f16" => plain(|a: F16| a.to_f32() as u16),
        "i32_i16" => plain(|a: i16| i32::from(a)),
        "u32_u16" => plain(|a: u16| u32::from(a)),
        "floor_i32_f32" => plain(|a: f32| a.floor() as i32),
        "nearest_i32_f32" => plain(|a: f32| (f64::from(a) + 0.5).floor() as i32),
        "off_f32_i4" => plain(|a: i32| (a << 28 >> 28) as f32 / 16.0),
        "f32_ubyte0" => byte_to_f32(0),
        "f32_ubyte1" => byte_to_f32(8),
        "f32_ubyte2" => byte_to_f32(16),
        "f32_ubyte3" => byte_to_f32(24),
        "norm_i16_f16" => plain(|a: F16| signed_normalized(a.to_f32())),
        "norm_u16_f16" => plain(|a: F16| normalized(a.to_f32())),
        "pk_rtz_f16_f32" => pack(F16::from_f32_toward_zero),
        "pk_i16_f32" => pack(|a: f32| a as i16),
        "pk_u16_f32" => pack(|a: f32| a as u16),
        "pk_i16_i32" => pack(|a: i32| a.clamp(i16::MIN.into(), i16::MAX.into()) as i16),
        "pk_u16_u32" => pack(|a: u32| a.min(u16::MAX.into()) as u16),
        "pk_norm_i16_f32" => pack(signed_normalized),
        "pk_norm_u16_f32" => pack(normalized),
        "pk_norm_i16_f16" => pack(|a: F16| signed_normalized(a.to_f32())),
        "pk_norm_u16_f16" => pack(|a: F16| normalized(a.to_f32())),
        "pk_u8_f32" => {
            plain(|a: f32, byte: u32, old: u32| with_byte(old, byte, a.round_ties_even() as u8))
        }
        _ => return eight_bit_float(name, fields),
    })
}

fn eight_bit_float(name: &str, fields: &mut Vector) -> Option<Operation> {
    let format = name.split('_').find_map(Fp8::from_name)?;
    Some(match name.replace("fnuz", "").as_str() {
        "f32_fp8" | "f32_bf8" => {
            // The two bits of the byte's number are encoded in reverse.
            let low = u32::from(take(&mut fields.op_sel).reverse_bits() >> 6) * 8;
            fast(
                #[inline(always)]
                move |a: u32| format.decode((a >> low) as u8),
            )
        }
        "pk_f32_fp8" | "pk_f32_bf8" => plain(move |a: u16| {
            let [low, high] = a.to_le_bytes().map(|byte| format.decode(byte).to_bits());
            join(low, high)
        }),
        "pk_fp8_f32" | "pk_bf8_f32" => {
            plain(move |a: f32, b: f32| u16::from_le_bytes([format.encode(a), format.encode(b)]))
        }
        "sr_fp8_f32" | "sr_bf8_f32" => {
            let byte = u32::from(take(&mut fields.op_sel) >> 2);
            plain(move |a: f32, random: u32, old: u32| {
                with_byte(old, byte, format.encode_stochastic(a, random))
            })
        }
        _ => return None,
    })
}

fn byte_to_f32(low: u32) -> Operation {
    fast(move |a: u32| f32::from((a >> low) as u8))
}

fn pack<A: Value, R: Value>(convert: impl Fn(A) -> R + Copy + Send + Sync + 'static) -> Operation {
    plain(move |a: A, b: A| Pair(convert(a), convert(b)))
}

fn with_byte(word: u32, index: u32, byte: u8) -> u32 {
    let mut bytes = word.to_le_bytes();
    bytes[index as usize % 4] = byte;
    u32::from_le_bytes(bytes)
}

fn normalized(a: f32) -> u16 {
    (f64::from(a) * 65535.0).round_ties_even() as u16
}

fn signed_normalized(a: f32) -> i16 {
    (f64::from(a).clamp(-1.0, 1.0) * 32767.0).round_ties_even() as i16
}
