//! The two modes of CDNA that change what the instructions after them do: one adds an index to the
//! numbers of vector registers, and the other skips vector instructions.
//!
//! Both last for a few instructions, so a wave in either mode compiles each one as it reaches it.

use super::operand::Scalar;
use super::{Meaning, Step, effect};
use crate::decode::Instruction;
use crate::decode::fields::{FIRST_AGPR, FIRST_VGPR, Fields, M0};
use crate::number::Type;
use crate::wave::Wave;

/// Bits of `MODE`.
const INDEXES: u32 = 1 << 27;
const SKIPS: u32 = 1 << 28;

/// Fields of `m0`: the index, and a bit for each source and the destination that it applies to.
const INDEX: u32 = 0xff;
const OPERANDS: u32 = 0xf << OPERANDS_LOW;
const OPERANDS_LOW: u32 = 12;

/// Whether a wave of CDNA is in either mode.
#[inline(always)]
pub(crate) fn apply_to(wave: &Wave) -> bool {
    wave.mode & (INDEXES | SKIPS) != 0
}

/// What `instruction` comes to in the present modes of `wave`.
pub(crate) fn compile_for(wave: &Wave, instruction: &Instruction) -> Meaning {
    let mut instruction = *instruction;
    match &mut instruction.fields {
        Fields::Scalar(_) | Fields::Immediate(_) | Fields::ScalarMemory(_) => {}
        _ if wave.mode & SKIPS != 0 => return Meaning::Hint,
        Fields::Vector(fields) => {
            let m0 = wave.sgprs[M0];
            let index = |operand: u32| (m0 >> (OPERANDS_LOW + operand) & 1) as u8 * m0 as u8;
            for (code, operand) in fields.src.iter_mut().zip(0..) {
                if (FIRST_VGPR..FIRST_AGPR).contains(code) {
                    *code = FIRST_VGPR + u16::from((*code as u8).wrapping_add(index(operand)));
                }
            }
            let name = instruction.name;
            if !name.starts_with("v_cmp") && !name.starts_with("v_read") {
                fields.dst = fields.dst.wrapping_add(index(3));
            }
        }
        _ => {}
    }
    super::compile(&instruction)
}

/// The instructions that enter, change and leave the modes.
pub(super) fn switch(name: &str, fields: Fields, literal: u32) -> Option<Step> {
    let set = |word: &mut u32, mask: u32, value: u32| *word = *word & !mask | value & mask;
    let scalar = |code| Scalar::new(code, Type::B32, literal);
    Some(match (name, fields) {
        ("s_set_gpr_idx_on", Fields::Scalar(fields)) => {
            let (index, operands) = (scalar(fields.src[0])?, u32::from(fields.src[1]));
            effect(move |wave| {
                let value = index.word(wave) & INDEX | operands << OPERANDS_LOW;
                set(&mut wave.sgprs[M0], INDEX | OPERANDS, value);
                wave.mode |= INDEXES;
            })
        }
        ("s_set_gpr_idx_idx", Fields::Scalar(fields)) => {
            let index = scalar(fields.src[0])?;
            effect(move |wave| {
                let value = index.word(wave);
                set(&mut wave.sgprs[M0], INDEX, value);
            })
        }
        ("s_set_gpr_idx_mode", Fields::Immediate(fields)) => {
            let value = u32::from(fields.value) << OPERANDS_LOW;
            effect(move |wave| set(&mut wave.sgprs[M0], OPERANDS, value))
        }
        ("s_set_gpr_idx_off", _) => effect(|wave| wave.mode &= !INDEXES),
        ("s_setvskip", Fields::Scalar(fields)) => {
            let (bits, chosen) = (scalar(fields.src[0])?, scalar(fields.src[1])?);
            effect(move |wave| {
                let skips = bits.word(wave).wrapping_shr(chosen.word(wave)) & 1;
                set(&mut wave.mode, SKIPS, skips * SKIPS);
            })
        }
        _ => return None,
    })
}
