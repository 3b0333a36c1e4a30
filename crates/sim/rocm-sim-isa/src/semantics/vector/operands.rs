//! What the fields of a vector instruction say of its sources and its destination.

use crate::decode::fields::{BitField, FIRST_VGPR, LITERAL, Unused, Vector, VectorForm};
use crate::number::Type;
use crate::semantics::operand::{Modifier, Source};
use crate::wave::{Registers, Row};

/// The source codes of the constants 0 and -1.
const ZERO: u16 = 128;
const MINUS_ONE: u16 = 193;

/// The registers, or the part of one, that take a result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::semantics) enum Destination {
    None,
    Word(u8),
    Wide(u8),
    Part(u8, BitField, Unused),
}

impl Destination {
    pub(in crate::semantics) fn new(fields: &Vector, kind: Type) -> Self {
        let dst = fields.dst;
        let half = |dst, low| Self::Part(dst, BitField { low, width: 16 }, Unused::Kept);
        match fields.sdwa {
            _ if kind == Type::None => Self::None,
            _ if kind.is_wide() => Self::Wide(dst),
            Some(sdwa) if sdwa.dst != BitField::WHOLE => Self::Part(dst, sdwa.dst, sdwa.unused),
            _ if !kind.is_narrow() || fields.clears_high_half => Self::Word(dst),
            _ if fields.form == VectorForm::Short && dst >= 128 => half(dst - 128, 16),
            _ if fields.op_sel & 8 != 0 => half(dst, 16),
            _ => half(dst, 0),
        }
    }

    #[inline(always)]
    pub(super) fn write(self, vgprs: &mut Registers<Row>, result: &mut [Row; 2], lanes: u32) {
        match self {
            Self::Word(dst) => vgprs[dst].merge(&result[0], lanes),
            Self::None => {}
            Self::Wide(dst) => {
                vgprs[dst].merge(&result[0], lanes);
                vgprs[dst.wrapping_add(1)].merge(&result[1], lanes);
            }
            Self::Part(dst, BitField { low, width }, unused) => {
                let mask = u32::MAX >> (32 - width);
                let sign = u32::from(unused == Unused::Sign) << (width - 1);
                for word in result[0].iter_mut() {
                    *word = (*word & mask ^ sign).wrapping_sub(sign) << low;
                }
                let changed = if unused == Unused::Kept {
                    mask << low
                } else {
                    u32::MAX
                };
                vgprs[dst].merge_bits(&result[0], lanes, changed);
            }
        }
    }
}

pub(super) fn source(fields: &Vector, index: usize, kind: Type, literal: u32) -> Option<Source> {
    let bits = |mask: u8, value: u32| if mask >> index & 1 != 0 { value } else { 0 };
    let half = |mask| bits(mask, 16) as u8;
    let sign = if kind.is_narrow() { 1 << 15 } else { 1 << 31 };
    let mut code = fields.src[index];
    let mut modifier = Modifier {
        clear: bits(fields.abs, sign),
        flip: bits(fields.neg, sign),
        ..Modifier::NONE
    };
    if let Some(sdwa) = fields.sdwa {
        let field = sdwa
            .sources
            .get(index)
            .filter(|&&field| field != BitField::WHOLE);
        modifier.field = field.map(|&field| (field, bits(sdwa.sign_extends, 1) != 0));
    }
    match fields.form {
        VectorForm::Short if kind.is_narrow() && code >= FIRST_VGPR + 128 => {
            code -= 128;
            modifier.halves[0] = 16;
        }
        VectorForm::Long if kind.is_narrow() => modifier.halves[0] = half(fields.op_sel),
        VectorForm::Packed if kind.is_packed() => {
            modifier.halves = [half(fields.op_sel), half(fields.op_sel_hi)];
            modifier.clear = 0;
            modifier.flip = bits(fields.neg, 1 << 15) | bits(fields.abs, 1 << 31);
        }
        VectorForm::Short | VectorForm::Long if kind.is_packed() => {
            modifier.clear |= modifier.clear >> 16;
            modifier.flip |= modifier.flip >> 16;
            // With no `op_sel_hi` to choose, an inline constant serves both halves.
            if (128..LITERAL).contains(&code) {
                modifier.halves = [0, 0];
            }
        }
        _ => {}
    }
    Source::new(code, kind, literal, modifier)
}

/// A source of `v_fma_mix`: an `f32`, or with `op_sel_hi` either half as an `f16`.
pub(super) fn mixed_source(fields: &Vector, index: usize, literal: u32) -> Option<Source> {
    let has = |mask: u8| mask >> index & 1 != 0;
    let widen = has(fields.op_sel_hi);
    let modifier = Modifier {
        halves: [if widen && has(fields.op_sel) { 16 } else { 0 }, 16],
        widen,
        field: None,
        clear: u32::from(has(fields.abs)) << 31,
        flip: u32::from(has(fields.neg)) << 31,
    };
    Source::new(
        fields.src[index],
        if widen { Type::F16 } else { Type::F32 },
        literal,
        modifier,
    )
}

/// An operation of CDNA on pairs of 32-bit values, as two on single ones: their name and fields.
pub(in crate::semantics) fn unpack<'a>(
    name: &'a str,
    fields: &Vector,
) -> Option<(&'a str, [Vector; 2])> {
    let name = name
        .strip_prefix("pk_")
        .filter(|name| name.ends_with("32"))?;
    let word = |index: usize, choices: u8| match (fields.src[index], choices >> index & 1) {
        (code, 0) => code,
        (code @ ..ZERO, _) => (code + 1) % ZERO,
        (code @ FIRST_VGPR.., _) => FIRST_VGPR + (code + 1) % FIRST_VGPR,
        // The high word of a constant.
        (MINUS_ONE..=208, _) => MINUS_ONE,
        _ => ZERO,
    };
    let single = |offset: u8, choices: u8, neg: u8| Vector {
        form: VectorForm::Long,
        dst: fields.dst.wrapping_add(offset),
        src: match name {
            // It takes one word from each source.
            "mov_b32" => [word(offset.into(), fields.op_sel); 3],
            _ => [0, 1, 2].map(|index| word(index, choices)),
        },
        neg,
        clamp: fields.clamp,
        ..Vector::default()
    };
    let low = single(0, fields.op_sel, fields.neg);
    Some((name, [low, single(1, fields.op_sel_hi, fields.abs)]))
}
