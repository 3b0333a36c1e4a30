//! Vector integer arithmetic and bit manipulation.

use super::packed::{pairs, triples};
use crate::number::Pair;
use crate::semantics::operation::{Operation, fast, plain};

pub(super) fn operation(name: &str) -> Option<Operation> {
    arithmetic(name)
        .or_else(|| bitwise(name))
        .or_else(|| narrow(name))
        .or_else(|| ordering(name))
}

fn arithmetic(name: &str) -> Option<Operation> {
    Some(match name {
        "add_nc_u32" | "add_nc_i32" => fast(u32::wrapping_add),
        "sub_nc_u32" | "sub_nc_i32" => fast(u32::wrapping_sub),
        "subrev_nc_u32" => fast(|a: u32, b: u32| b.wrapping_sub(a)),
        "add3_u32" => fast(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c)),
        "add_co_u32" => fast(|a: u32, b: u32| add_with_carry(a, b, false)),
        "sub_co_u32" => fast(|a: u32, b: u32| subtract_with_borrow(a, b, false)),
        "subrev_co_u32" => fast(|a: u32, b: u32| subtract_with_borrow(b, a, false)),
        "add_co_ci_u32" => fast(add_with_carry),
        "sub_co_ci_u32" => fast(subtract_with_borrow),
        "subrev_co_ci_u32" => {
            fast(|a: u32, b: u32, borrow: bool| subtract_with_borrow(b, a, borrow))
        }
        "mul_lo_u32" => fast(u32::wrapping_mul),
        "mul_hi_u32" => fast(|a: u32, b: u32| (wide_product(a, b) >> 32) as u32),
        "mul_hi_i32" => fast(|a: i32, b: i32| (signed_product(a, b) >> 32) as i32),
        "mul_u32_u24" => fast(|a: u32, b: u32| u24(a).wrapping_mul(u24(b))),
        "mul_i32_i24" => fast(|a: i32, b: i32| i24(a).wrapping_mul(i24(b))),
        "mul_hi_u32_u24" => plain(|a: u32, b: u32| (wide_product(u24(a), u24(b)) >> 32) as u32),
        "mul_hi_i32_i24" => plain(|a: i32, b: i32| (signed_product(i24(a), i24(b)) >> 32) as i32),
        "mad_u32_u24" => fast(|a: u32, b: u32, c: u32| u24(a).wrapping_mul(u24(b)).wrapping_add(c)),
        "mad_i32_i24" => fast(|a: i32, b: i32, c: i32| i24(a).wrapping_mul(i24(b)).wrapping_add(c)),
        "mad_u32_u16" => {
            plain(|a: u16, b: u16, c: u32| (u32::from(a) * u32::from(b)).wrapping_add(c))
        }
        "mad_i32_i16" => {
            fast(|a: i16, b: i16, c: i32| (i32::from(a) * i32::from(b)).wrapping_add(c))
        }
        "mad_u64_u32" | "mad_co_u64_u32" => fast(|a: u32, b: u32, c: u64| {
            let sum = wide_product(a, b).wrapping_add(c);
            (sum, sum < c)
        }),
        // The flag is bit 64 of the exact sum.
        "mad_i64_i32" | "mad_co_i64_i32" => fast(|a: i32, b: i32, c: i64| {
            (
                signed_product(a, b).wrapping_add(c),
                c < -signed_product(a, b),
            )
        }),
        "lshl_add_u32" => fast(|a: u32, by: u32, c: u32| a.wrapping_shl(by).wrapping_add(c)),
        "lshl_add_u64" => fast(|a: u64, by: u32, c: u64| (a << (by % 8)).wrapping_add(c)),
        "add_lshl_u32" => fast(|a: u32, b: u32, by: u32| a.wrapping_add(b).wrapping_shl(by)),
        "xad_u32" => fast(|a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c)),
        "sad_u32" => plain(|a: u32, b: u32, c: u32| a.abs_diff(b).wrapping_add(c)),
        "sad_u16" => plain(|a: u32, b: u32, c: u32| differences(a, b, 16, false).wrapping_add(c)),
        "sad_u8" => plain(|a: u32, b: u32, c: u32| differences(a, b, 8, false).wrapping_add(c)),
        "sad_hi_u8" => {
            plain(|a: u32, b: u32, c: u32| (differences(a, b, 8, false) << 16).wrapping_add(c))
        }
        "msad_u8" => plain(|a: u32, b: u32, c: u32| differences(a, b, 8, true).wrapping_add(c)),
        "lerp_u8" => plain(|a: u32, b: u32, c: u32| {
            bytes(|low| ((a >> low & 0xff) + (b >> low & 0xff) + (c >> low & 1)) >> 1)
        }),
        _ => return None,
    })
}

fn bitwise(name: &str) -> Option<Operation> {
    Some(match name {
        "mov_b32" => fast(|a: u32| a),
        "mov_b64" => fast(|a: u64| a),
        "cndmask_b32" => fast(|a: u32, b: u32, second: bool| if second { b } else { a }),
        "not_b32" => fast(|a: u32| !a),
        "and_b32" => fast(|a: u32, b: u32| a & b),
        "or_b32" => fast(|a: u32, b: u32| a | b),
        "xor_b32" => fast(|a: u32, b: u32| a ^ b),
        "xnor_b32" => fast(|a: u32, b: u32| !(a ^ b)),
        "or3_b32" => fast(|a: u32, b: u32, c: u32| a | b | c),
        "xor3_b32" => fast(|a: u32, b: u32, c: u32| a ^ b ^ c),
        "and_or_b32" => fast(|a: u32, b: u32, c: u32| a & b | c),
        "lshl_or_b32" => fast(|a: u32, by: u32, c: u32| a.wrapping_shl(by) | c),
        "lshlrev_b32" => fast(|by: u32, a: u32| a.wrapping_shl(by)),
        "lshrrev_b32" => fast(|by: u32, a: u32| a.wrapping_shr(by)),
        "ashrrev_i32" => fast(|by: u32, a: i32| a.wrapping_shr(by)),
        "lshlrev_b64" => fast(|by: u32, a: u64| a.wrapping_shl(by)),
        "lshrrev_b64" => fast(|by: u32, a: u64| a.wrapping_shr(by)),
        "ashrrev_i64" => fast(|by: u32, a: i64| a.wrapping_shr(by)),
        "bfe_u32" => fast(|a: u32, low: u32, width: u32| a.wrapping_shr(low) & mask_of(width)),
        "bfe_i32" => fast(|a: i32, low: u32, width: u32| {
            let sign = 1_u32.wrapping_shl(width) >> 1;
            (a.wrapping_shr(low).cast_unsigned() & mask_of(width) ^ sign).wrapping_sub(sign)
        }),
        "bfi_b32" => fast(|mask: u32, a: u32, b: u32| mask & a | !mask & b),
        "bfm_b32" => plain(|width: u32, low: u32| mask_of(width).wrapping_shl(low)),
        "alignbit_b32" => fast(|high: u32, low: u32, by: u16| funnel_shift(high, low, by.into())),
        "alignbyte_b32" => {
            plain(|high: u32, low: u32, by: u16| funnel_shift(high, low, u32::from(by) << 3))
        }
        "perm_b32" => fast(permute_bytes),
        "bfrev_b32" => plain(u32::reverse_bits),
        "bcnt_u32_b32" => plain(|a: u32, b: u32| a.count_ones().wrapping_add(b)),
        "clz_i32_u32" => fast(|a: u32| or_all_ones(a != 0, a.leading_zeros())),
        "ctz_i32_b32" => plain(|a: u32| or_all_ones(a != 0, a.trailing_zeros())),
        "cls_i32" => plain(|a: i32| {
            or_all_ones(
                a != 0 && a != -1,
                leading_sign_bits(a.into()).wrapping_sub(32),
            )
        }),
        _ => return None,
    })
}

/// Operations on 16 bits.
fn narrow(name: &str) -> Option<Operation> {
    let mad = |a: u16, b: u16, c: u16| a.wrapping_mul(b).wrapping_add(c);
    let shift_left = |by: u16, a: u16| a.wrapping_shl(by.into());
    let shift_right = |by: u16, a: u16| a.wrapping_shr(by.into());
    let shift_signed = |by: i16, a: i16| a.wrapping_shr(by.cast_unsigned().into());
    Some(match name {
        "mov_b16" => fast(|a: u16| a),
        "cndmask_b16" => fast(|a: u16, b: u16, second: bool| if second { b } else { a }),
        "not_b16" => plain(|a: u16| !a),
        "and_b16" => fast(|a: u16, b: u16| a & b),
        "or_b16" => fast(|a: u16, b: u16| a | b),
        "xor_b16" => plain(|a: u16, b: u16| a ^ b),
        "add_nc_u16" | "add_nc_i16" => fast(u16::wrapping_add),
        "sub_nc_u16" | "sub_nc_i16" => fast(u16::wrapping_sub),
        "subrev_nc_u16" => fast(|a: u16, b: u16| b.wrapping_sub(a)),
        "mul_lo_u16" => fast(u16::wrapping_mul),
        "mad_u16" | "mad_i16" => plain(mad),
        "lshlrev_b16" => fast(shift_left),
        "lshrrev_b16" => fast(shift_right),
        "ashrrev_i16" => plain(shift_signed),
        "pk_add_u16" | "pk_add_i16" => plain(pairs(u16::wrapping_add)),
        "pk_sub_u16" | "pk_sub_i16" => plain(pairs(u16::wrapping_sub)),
        "pk_mul_lo_u16" => plain(pairs(u16::wrapping_mul)),
        "pk_mad_u16" | "pk_mad_i16" => plain(triples(mad)),
        "pk_lshlrev_b16" => plain(pairs(shift_left)),
        "pk_lshrrev_b16" => plain(pairs(shift_right)),
        "pk_ashrrev_i16" => plain(pairs(shift_signed)),
        "sat_pk_u8_i16" => plain(|a: Pair<i16>| {
            u16::from_le_bytes([a.0, a.1].map(|half| half.clamp(0, 255) as u8))
        }),
        _ => return None,
    })
}

/// Minima, maxima and medians.
fn ordering(name: &str) -> Option<Operation> {
    macro_rules! order {
        ($verb:expr, $type:ty, $speed:ident) => {
            match $verb {
                "min" => $speed(<$type>::min),
                "max" => $speed(<$type>::max),
                "min3" => plain(|a: $type, b: $type, c: $type| a.min(b).min(c)),
                "max3" => plain(|a: $type, b: $type, c: $type| a.max(b).max(c)),
                "minmax" => plain(|a: $type, b: $type, c: $type| a.min(b).max(c)),
                "maxmin" => plain(|a: $type, b: $type, c: $type| a.max(b).min(c)),
                "med3" => $speed(|a: $type, b: $type, c: $type| a.min(b).max(a.max(b).min(c))),
                _ => return None,
            }
        };
    }
    Some(match name.rsplit_once('_')? {
        ("pk_min", "u16") => plain(pairs(u16::min)),
        ("pk_max", "u16") => plain(pairs(u16::max)),
        ("pk_min", "i16") => plain(pairs(i16::min)),
        ("pk_max", "i16") => plain(pairs(i16::max)),
        (verb, "u32") => order!(verb, u32, fast),
        (verb, "i32") => order!(verb, i32, fast),
        (verb, "u16") => order!(verb, u16, plain),
        (verb, "i16") => order!(verb, i16, plain),
        _ => return None,
    })
}

/// What an operation does when `clamp` is set.
pub(super) fn saturating(name: &str) -> Option<Operation> {
    let mad_unsigned = |a: u16, b: u16, c: u16| a.saturating_mul(b).saturating_add(c);
    let mad_signed = |a: i16, b: i16, c: i16| {
        (i32::from(a) * i32::from(b) + i32::from(c)).clamp(i16::MIN.into(), i16::MAX.into()) as i16
    };
    Some(match name {
        "add_nc_u32" => plain(u32::saturating_add),
        "sub_nc_u32" => plain(u32::saturating_sub),
        "subrev_nc_u32" => plain(|a: u32, b: u32| b.saturating_sub(a)),
        "add_nc_i32" => plain(i32::saturating_add),
        "sub_nc_i32" => plain(i32::saturating_sub),
        "add_co_u32" => plain(|a: u32, b: u32| (a.saturating_add(b), a > !b)),
        "sub_co_u32" => plain(|a: u32, b: u32| (a.saturating_sub(b), a < b)),
        "subrev_co_u32" => plain(|a: u32, b: u32| (b.saturating_sub(a), b < a)),
        "add_nc_u16" => plain(u16::saturating_add),
        "sub_nc_u16" => plain(u16::saturating_sub),
        "subrev_nc_u16" => plain(|a: u16, b: u16| b.saturating_sub(a)),
        "add_nc_i16" => plain(i16::saturating_add),
        "sub_nc_i16" => plain(i16::saturating_sub),
        "mad_u16" => plain(mad_unsigned),
        "mad_i16" => plain(mad_signed),
        "pk_add_u16" => plain(pairs(u16::saturating_add)),
        "pk_sub_u16" => plain(pairs(u16::saturating_sub)),
        "pk_add_i16" => plain(pairs(i16::saturating_add)),
        "pk_sub_i16" => plain(pairs(i16::saturating_sub)),
        "pk_mad_u16" => plain(triples(mad_unsigned)),
        "pk_mad_i16" => plain(triples(mad_signed)),
        _ => return None,
    })
}

#[inline(always)]
pub(super) fn add_with_carry(a: u32, b: u32, carry: bool) -> (u32, bool) {
    let sum = a.wrapping_add(b).wrapping_add(carry.into());
    (sum, (sum < a) | (carry & (sum == a)))
}

#[inline(always)]
pub(super) fn subtract_with_borrow(a: u32, b: u32, borrow: bool) -> (u32, bool) {
    (
        a.wrapping_sub(b).wrapping_sub(borrow.into()),
        (a < b) | (borrow & (a == b)),
    )
}

/// `width % 32` low bits.
#[inline(always)]
pub(super) fn mask_of(width: u32) -> u32 {
    !u32::MAX.wrapping_shl(width)
}

/// A bit count, which is -1 where the bit sought does not exist.
pub(super) fn or_all_ones(found: bool, count: u32) -> u32 {
    if found { count } else { u32::MAX }
}

pub(super) fn leading_sign_bits(a: i64) -> u32 {
    let magnitude = a ^ a >> 63;
    or_all_ones(magnitude != 0, magnitude.leading_zeros())
}

#[inline(always)]
fn wide_product(a: u32, b: u32) -> u64 {
    u64::from(a) * u64::from(b)
}

#[inline(always)]
fn signed_product(a: i32, b: i32) -> i64 {
    i64::from(a) * i64::from(b)
}

#[inline(always)]
fn u24(a: u32) -> u32 {
    a & 0xff_ffff
}

#[inline(always)]
fn i24(a: i32) -> i32 {
    a << 8 >> 8
}

#[inline(always)]
fn funnel_shift(high: u32, low: u32, by: u32) -> u32 {
    low.wrapping_shr(by) | (high << 1).wrapping_shl(!by)
}

/// A word whose byte at each bit position is `byte` of that position.
#[inline(always)]
fn bytes(byte: impl Fn(u32) -> u32) -> u32 {
    byte(0) | byte(8) << 8 | byte(16) << 16 | byte(24) << 24
}

#[inline(always)]
fn permute_bytes(high: u32, low: u32, selectors: u32) -> u32 {
    bytes(
        #[inline(always)]
        |position| {
            let selector = selectors >> position & 0xff;
            let byte = if selector & 4 == 0 { low } else { high } >> (selector % 4 * 8);
            // Selectors 8 to 11 spread the sign of one 16-bit half.
            let sign = if selector & 2 == 0 { low } else { high } >> (selector % 2 * 16 + 15) & 1;
            let fill = if selector < 12 {
                sign
            } else {
                u32::from(selector > 12)
            };
            0xff & if selector < 8 {
                byte
            } else {
                fill.wrapping_neg()
            }
        },
    )
}

/// The sum of the absolute differences of fields of `width` bits; if `masked`, of those where `b`
/// is not zero.
fn differences(a: u32, b: u32, width: u32, masked: bool) -> u32 {
    let fields = (0..32)
        .step_by(width as usize)
        .map(|low| [a, b].map(|word| word >> low & mask_of(width)));
    fields
        .filter(|&[_, b]| !masked || b != 0)
        .map(|[a, b]| a.abs_diff(b))
        .sum()
}
