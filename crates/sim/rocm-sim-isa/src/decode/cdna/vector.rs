//! The vector ALU formats of CDNA.
//!
//! The short ones come out as [`VectorForm::Long`], with `vcc` spelled out: unlike RDNA's, they
//! cannot name half a register.

use super::{register, source};
use crate::decode::fields::{
    BitField, FIRST_AGPR, FIRST_VGPR, Fields, LITERAL, Matrix, Sdwa, Unused, VCC, Vector,
    VectorForm,
};
use crate::decode::vector::{
    DPP16, dpp16, long_operands, packed_operands, short_name, short_operands,
};
use crate::decode::{Decoded, Encoding, Name, Reader, Word};

const SDWA: u16 = 249;

/// The operations whose third source is their destination.
const ACCUMULATING: [&str; 5] = ["v_mac_", "v_fmac_", "v_pk_fmac_", "acc_", "v_cvt_sr_"];

/// VOP1, VOP2 and VOPC.
pub(super) fn short(reader: &mut Reader<'_>, word: Word) -> Decoded {
    let (name, dst) = short_name(reader, word)?;
    let mut vector = Vector {
        form: VectorForm::Long,
        clears_high_half: clears_high_half(name),
        ..short_operands(name.operation, word, dst)
    };
    if name.operation == "v_cndmask_b32" || name.operation.contains("_ci_") {
        vector.src[2] = VCC.into();
    }
    match vector.src[0] {
        SDWA => sdwa(&mut vector, name, reader.word()?)?,
        DPP16 => {
            let word = reader.word()?;
            vector.src[0] = FIRST_VGPR + word.source(0, 8);
            dpp16(&mut vector, word, true);
            // The bit is RDNA's.
            vector.dpp.as_mut()?.fetch_inactive = false;
        }
        _ => {}
    }
    finish(name, vector)
}

/// VOP3, which also holds the long form of each short instruction.
pub(super) fn long(reader: &mut Reader<'_>, first: Word) -> Decoded {
    let second = reader.word()?;
    let opcode = first.bits(16, 10);
    let name = match opcode {
        ..256 => reader.name(Encoding::Vopc, opcode),
        256..320 => reader.name(Encoding::Vop2, opcode - 256),
        320..448 => reader.name(Encoding::Vop1, opcode - 320),
        _ => reader.name(Encoding::Vop3, opcode),
    }?;
    let only_short = ["ak_", "mk_", "v_swap", "v_accvgpr", "v_readfirstlane"];
    if only_short.iter().any(|part| name.operation.contains(part)) {
        return None;
    }
    let is_older_than_op_sel = opcode < 448 || name.mnemonic.contains("_legacy_");
    let mut vector = Vector {
        form: VectorForm::Long,
        carry_dst: register(first.byte(8, 7)),
        op_sel: first.byte(11, 4),
        output_scale: second.byte(27, 2),
        clears_high_half: is_older_than_op_sel && clears_high_half(name),
        ..long_operands(first, second)
    };
    if ACCUMULATING
        .iter()
        .any(|part| name.operation.contains(part))
    {
        vector.src[2] = FIRST_VGPR + u16::from(vector.dst);
    }
    without_literal(name, vector)
}

/// VOP3P, and its variant for matrices.
pub(super) fn packed(reader: &mut Reader<'_>, first: Word) -> Decoded {
    let second = reader.word()?;
    let name = reader.name(Encoding::Vop3p, first.bits(16, 7))?;
    if name.operation.contains("mfma") {
        return Some((name, Fields::Matrix(matrix(name, first, second))));
    }
    without_literal(name, packed_operands(first, second))
}

fn matrix(name: Name, first: Word, second: Word) -> Matrix {
    let operand = |code: u16, accumulates: bool| match code.checked_sub(FIRST_VGPR) {
        Some(number) if accumulates => FIRST_AGPR + number,
        _ => source(code),
    };
    // A sparse product has indices in the place of the addend, and those are in a vector register.
    let is_sparse = name.operation.starts_with("v_smfmac");
    Matrix {
        dst: operand(FIRST_VGPR + first.source(0, 8), first.flag(15)),
        src: [
            operand(second.source(0, 9), second.flag(27)),
            operand(second.source(9, 9), second.flag(28)),
            operand(second.source(18, 9), first.flag(15) && !is_sparse),
        ],
        cbsz: first.byte(8, 3),
        abid: first.byte(11, 4),
        blgp: second.byte(29, 3),
    }
}

/// Of the operations that GFX8 had, the multiply-adds alone came to keep the high half.
fn clears_high_half(name: Name) -> bool {
    !matches!(name.operation, "v_mac_f16" | "v_madak_f16" | "v_madmk_f16")
}

fn sdwa(vector: &mut Vector, name: Name, word: Word) -> Option<()> {
    let field = |low: u32| {
        let (low_bit, width) = match word.byte(low, 3) {
            byte @ 0..4 => (8 * byte, 8),
            half @ 4..6 => (16 * (half - 4), 16),
            6 => (0, 32),
            _ => return None,
        };
        Some(BitField {
            low: low_bit,
            width,
        })
    };
    let first_code = |is_scalar: bool| if is_scalar { 0 } else { FIRST_VGPR };
    vector.src[0] = first_code(word.flag(23)) + word.source(0, 8);
    vector.src[1] = first_code(word.flag(31)) + vector.src[1] % FIRST_VGPR;
    vector.neg = word.byte(20, 1) | word.byte(28, 1) << 1;
    vector.abs = word.byte(21, 1) | word.byte(29, 1) << 1;
    let mut sdwa = Sdwa {
        sources: [field(16)?, field(24)?],
        sign_extends: word.byte(19, 1) | word.byte(27, 1) << 1,
        dst: BitField::WHOLE,
        unused: Unused::Zeros,
    };
    if !name.operation.starts_with("v_cmp") {
        sdwa.dst = field(8)?;
        let choices = [Unused::Zeros, Unused::Sign, Unused::Kept];
        sdwa.unused = *choices.get(word.bits(11, 2) as usize)?;
        (vector.clamp, vector.output_scale) = (word.flag(13), word.byte(14, 2));
    } else if word.flag(15) {
        vector.dst = word.byte(8, 7);
    }
    vector.sdwa = Some(sdwa);
    takes_no_literal(vector).then_some(())
}

/// Only an instruction of one word can be followed by a literal.
fn takes_no_literal(vector: &Vector) -> bool {
    !vector.src.contains(&LITERAL)
}

fn without_literal(name: Name, vector: Vector) -> Decoded {
    finish(name, vector).filter(|_| takes_no_literal(&vector))
}

fn finish(name: Name, mut vector: Vector) -> Decoded {
    vector.src = vector.src.map(source);
    if name.operation.starts_with("v_read") || name.operation.starts_with("v_cmp") {
        vector.dst = register(vector.dst);
    }
    if matches!(name.operation, "v_accvgpr_read_b32" | "v_accvgpr_mov_b32") {
        vector.src[0] = FIRST_AGPR + vector.src[0].checked_sub(FIRST_VGPR)?;
    }
    Some((name, Fields::Vector(vector)))
}
