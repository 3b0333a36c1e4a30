//! The operands of a comparison.

use super::{Assignment, Register};
use crate::decode::Instruction;
use crate::decode::fields::{Fields, VectorForm};
use crate::semantics::operand::Source;
use crate::wave::Wave;

/// A comparison of two operands.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Comparison {
    /// Each operand's register, and a way to read its first word even if it is a constant.
    operands: [(Register, Source); 2],
    /// Where a comparison of vectors puts its bit for each lane.
    flags: Option<Register>,
    pub(crate) words: u8,
    pub(crate) is_equality: bool,
}

impl Comparison {
    pub(super) fn of(instruction: &Instruction) -> Option<Self> {
        let (_, test) = instruction.name.split_once("_cmp")?.1.split_once('_')?;
        let (relation, kind) = test.split_once('_')?;
        let codes = match instruction.fields {
            Fields::Scalar(fields) => fields.src,
            Fields::Vector(fields) if fields.form == VectorForm::Short && kind.ends_with("16") => {
                fields.src.map(|code| code & !(code >> 1 & 128))
            }
            Fields::Vector(fields) => fields.src,
            _ => return None,
        };
        let operand = |code| {
            Some((
                Register::new(code),
                Source::word(code, instruction.literal)?,
            ))
        };
        Some(Self {
            operands: [operand(codes[0])?, operand(codes[1])?],
            flags: Assignment::all_of(instruction)
                .0
                .and_then(|assignment| assignment.flags),
            words: 1 + u8::from(kind.ends_with("64")),
            is_equality: matches!(relation, "eq" | "ne" | "lg" | "neq" | "nlg"),
        })
    }

    pub(crate) fn overwrites(&self, register: Register, wave: &Wave) -> bool {
        (self.flags)
            .is_some_and(|flags| [flags, flags.plus(wave.is_wave64.into())].contains(&register))
    }

    /// The register that holds the `word`th word of one of the two operands, unless that is a constant.
    pub(crate) fn register(&self, side: usize, word: u8) -> Option<Register> {
        let (first, _) = self.operands[side];
        (first != Register::NONE).then(|| first.plus(word))
    }

    /// The `word`th word of one of the two operands. That of a constant is exact for small integers.
    pub(crate) fn value(&self, side: usize, word: u8, wave: &Wave, lane: usize) -> u32 {
        let constant = self.operands[side].1.lane(wave, lane);
        match self.register(side, word) {
            Some(register) => register.read(wave, lane),
            None if word == 0 => constant,
            None => (constant.cast_signed() >> 31).cast_unsigned(),
        }
    }
}
