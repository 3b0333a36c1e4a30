//! Scalar integer arithmetic. An operation that reads its destination has it as a last source.

use super::integer::{
    add_with_carry, leading_sign_bits, mask_of, or_all_ones, subtract_with_borrow,
};
use crate::number::{F16, Pair, Value};
use crate::semantics::operation::{Operation, plain};

/// A result with the usual SCC: whether it is other than zero.
fn tested<T: Value>(value: T) -> (T, bool) {
    (value, value.raw() != 0)
}

/// The operations that exist alike for 32 and 64 bits.
macro_rules! bitwise {
    ($name:expr, $type:ty) => {
        match $name {
            "mov" => plain(|a: $type| a),
            "cmov" | "cselect" => plain(|a: $type, b: $type, scc: bool| if scc { a } else { b }),
            "not" => plain(|a: $type| tested(!a)),
            "and" => plain(|a: $type, b: $type| tested(a & b)),
            "or" => plain(|a: $type, b: $type| tested(a | b)),
            "xor" => plain(|a: $type, b: $type| tested(a ^ b)),
            "nand" => plain(|a: $type, b: $type| tested(!(a & b))),
            "nor" => plain(|a: $type, b: $type| tested(!(a | b))),
            "xnor" => plain(|a: $type, b: $type| tested(!(a ^ b))),
            "and_not1" => plain(|a: $type, b: $type| tested(a & !b)),
            "or_not1" => plain(|a: $type, b: $type| tested(a | !b)),
            "lshl" => plain(|a: $type, by: u32| tested(a.wrapping_shl(by))),
            "lshr" => plain(|a: $type, by: u32| tested(a.wrapping_shr(by))),
            "bfm" => plain(|width: u32, low: u32| {
                (<$type>::wrapping_shl(1, width) - 1).wrapping_shl(low)
            }),
            "brev" => plain(<$type>::reverse_bits),
            "bcnt0_i32" => plain(|a: $type| tested(a.count_zeros())),
            "bcnt1_i32" => plain(|a: $type| tested(a.count_ones())),
            "ctz_i32" => plain(|a: $type| or_all_ones(a != 0, a.trailing_zeros())),
            "ff0_i32" => plain(|a: $type| or_all_ones(!a != 0, a.trailing_ones())),
            "bitset0" => plain(|bit: u32, old: $type| old & !<$type>::wrapping_shl(1, bit)),
            "bitset1" => plain(|bit: u32, old: $type| old | <$type>::wrapping_shl(1, bit)),
            "bitcmp0" => plain(|a: $type, bit: u32| a.wrapping_shr(bit) & 1 == 0),
            "bitcmp1" => plain(|a: $type, bit: u32| a.wrapping_shr(bit) & 1 == 1),
            "quadmask" => plain(|a: $type| {
                tested(quads(a.into()).fold(0, |mask: $type, quad| mask | 1 << quad))
            }),
            "wqm" => plain(|a: $type| {
                tested(quads(a.into()).fold(0, |mask: $type, quad| mask | 15 << (4 * quad)))
            }),
            _ => return None,
        }
    };
}

pub(super) fn operation(name: &str) -> Option<Operation> {
    Some(match name {
        "add_u32" | "add_co_u32" => plain(u32::overflowing_add),
        "sub_u32" | "sub_co_u32" => plain(u32::overflowing_sub),
        "add_i32" | "add_co_i32" => plain(i32::overflowing_add),
        "sub_i32" | "sub_co_i32" => plain(i32::overflowing_sub),
        "addc_u32" | "add_co_ci_u32" => plain(add_with_carry),
        "subb_u32" | "sub_co_ci_u32" => plain(subtract_with_borrow),
        "add_nc_u64" => plain(u64::wrapping_add),
        "sub_nc_u64" => plain(u64::wrapping_sub),
        "mul_u64" => plain(u64::wrapping_mul),
        "mul_i32" => plain(u32::wrapping_mul),
        "mul_hi_u32" | "mul_hi_i32" => return super::integer::operation(name),
        "abs_i32" => plain(|a: i32| tested(a.wrapping_abs())),
        "absdiff_i32" => plain(|a: i32, b: i32| tested(a.wrapping_sub(b).wrapping_abs())),
        "min_i32" => plain(|a: i32, b: i32| (a.min(b), a < b)),
        "min_u32" => plain(|a: u32, b: u32| (a.min(b), a < b)),
        "max_i32" => plain(|a: i32, b: i32| (a.max(b), a >= b)),
        "max_u32" => plain(|a: u32, b: u32| (a.max(b), a >= b)),
        "ashr_i32" => plain(|a: i32, by: u32| tested(a.wrapping_shr(by))),
        "ashr_i64" => plain(|a: i64, by: u32| tested(a.wrapping_shr(by))),
        "lshl1_add_u32" => shift_and_add(1),
        "lshl2_add_u32" => shift_and_add(2),
        "lshl3_add_u32" => shift_and_add(3),
        "lshl4_add_u32" => shift_and_add(4),
        "bfe_u32" => plain(|a: u32, field: u32| {
            tested(extract(a.wrapping_shr(field).into(), field, false) as u32)
        }),
        "bfe_i32" => plain(|a: i32, field: u32| {
            tested(extract(a.wrapping_shr(field).into(), field, true) as i32)
        }),
        "bfe_u64" => plain(|a: u64, field: u32| {
            tested(extract(a.wrapping_shr(field).into(), field, false) as u64)
        }),
        "bfe_i64" => plain(|a: i64, field: u32| {
            tested(extract(a.wrapping_shr(field).into(), field, true) as i64)
        }),
        "clz_i32_u32" | "cls_i32" => return super::integer::operation(name),
        "clz_i32_u64" => plain(|a: u64| or_all_ones(a != 0, a.leading_zeros())),
        "cls_i32_i64" => plain(|a: i64| leading_sign_bits(a)),
        "sext_i32_i8" => plain(|a: u32| i32::from(a as i8)),
        "sext_i32_i16" => plain(|a: u32| i32::from(a as i16)),
        "bitreplicate_b64_b32" => plain(|a: u32| {
            (0..32).fold(0, |wide, bit| {
                wide | (u64::from(a >> bit & 1) * 3) << (2 * bit)
            })
        }),
        "pack_ll_b32_b16" => plain(|a: u32, b: u32| a & mask_of(16) | b << 16),
        "pack_lh_b32_b16" => plain(|a: u32, b: u32| a & mask_of(16) | b >> 16 << 16),
        "pack_hl_b32_b16" => plain(|a: u32, b: u32| a >> 16 | b << 16),
        "pack_hh_b32_b16" => plain(|a: u32, b: u32| a >> 16 | b >> 16 << 16),
        "cvt_hi_f32_f16" => plain(|a: Pair<F16>| a.1.to_f32()),
        _ => match name.rsplit_once('_')? {
            (verb, "b32") => bitwise!(verb, u32),
            (verb, "b64") => bitwise!(verb, u64),
            _ => return None,
        },
    })
}

fn shift_and_add(by: u32) -> Operation {
    plain(move |a: u32, b: u32| {
        let sum = (u64::from(a) << by) + u64::from(b);
        (sum as u32, sum >> 32 != 0)
    })
}

/// The low bits of `shifted`, as many as bits 16 to 22 of `field` say.
fn extract(shifted: i128, field: u32, signed: bool) -> i128 {
    let width = (field >> 16 & 0x7f).min(65);
    let sign = i128::from(signed) << width >> 1;
    (shifted & ((1 << width) - 1) ^ sign) - sign
}

/// The groups of four bits that are not all clear.
fn quads(mask: u64) -> impl Iterator<Item = u32> {
    (0..16).filter(move |quad| mask >> (4 * quad) & 15 != 0)
}
