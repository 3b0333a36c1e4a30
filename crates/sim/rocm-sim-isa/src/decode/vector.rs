//! The vector ALU formats of RDNA, and the parts that CDNA shares.

use super::fields::{Dpp, DppPattern, FIRST_VGPR, Fields, VCC, Vector, VectorForm};
use super::{Decoded, Encoding, Name, Reader, Word, implicit_sources};

const DPP8: u16 = 233;
const DPP8_FETCH_INACTIVE: u16 = 234;
pub(super) const DPP16: u16 = 250;

/// VOP1, VOP2 and VOPC.
pub(super) fn short(reader: &mut Reader<'_>, word: Word) -> Decoded {
    let (name, dst) = short_name(reader, word)?;
    Some((
        name,
        with_dpp(reader, short_operands(name.operation, word, dst))?,
    ))
}

/// The name and the destination of a short instruction.
pub(super) fn short_name(reader: &Reader<'_>, word: Word) -> Option<(Name, u8)> {
    Some(match word.bits(25, 6) {
        0x3f => (
            reader.name(Encoding::Vop1, word.bits(9, 8))?,
            word.byte(17, 8),
        ),
        0x3e => (reader.name(Encoding::Vopc, word.bits(17, 8))?, VCC),
        opcode => (reader.name(Encoding::Vop2, opcode)?, word.byte(17, 8)),
    })
}

pub(super) fn short_operands(name: &str, word: Word, dst: u8) -> Vector {
    let encoded = [word.source(0, 9), FIRST_VGPR + word.source(9, 8)];
    let src = implicit_sources(name, encoded, FIRST_VGPR + u16::from(dst));
    Vector {
        dst,
        carry_dst: VCC,
        src,
        ..Vector::default()
    }
}

/// VOPD.
pub(super) fn dual(reader: &mut Reader<'_>, first: Word) -> Decoded {
    let second = reader.word()?;
    let x = reader.name(Encoding::Vopd, first.bits(22, 4))?;
    let y = reader.name(Encoding::Vopd, first.bits(17, 5))?;
    let x_dst = second.byte(24, 8);
    // One destination is even and the other odd.
    let y_dst = second.byte(17, 7) << 1 | !x_dst & 1;
    let pair = [
        short_operands(x.operation, first, x_dst),
        short_operands(y.operation, second, y_dst),
    ];
    Some((x, Fields::Dual(pair, y.operation)))
}

/// VOP3, which also holds the long form of each short instruction.
pub(super) fn long(reader: &mut Reader<'_>, first: Word) -> Decoded {
    let second = reader.word()?;
    let name = match first.bits(16, 10) {
        opcode @ ..256 => reader.name(Encoding::Vopc, opcode),
        opcode @ 256..384 => reader.name(Encoding::Vop2, opcode - 256),
        opcode @ 384..512 => reader.name(Encoding::Vop1, opcode - 384),
        opcode => reader.name(Encoding::Vop3, opcode),
    }?;
    let only_short = [
        "v_fmaak",
        "v_fmamk",
        "v_swap",
        "v_pk_fmac",
        "v_dot2acc",
        "v_permlane64",
        "v_readfirstlane",
    ];
    if only_short
        .iter()
        .any(|prefix| name.operation.starts_with(prefix))
    {
        return None;
    }
    let mut vector = Vector {
        form: VectorForm::Long,
        carry_dst: first.byte(8, 7),
        op_sel: first.byte(11, 4),
        output_scale: second.byte(27, 2),
        ..long_operands(first, second)
    };
    if name.operation.starts_with("v_fmac_") || name.operation.starts_with("v_cvt_sr_") {
        vector.src[2] = FIRST_VGPR + u16::from(vector.dst);
    }
    if name.operation == "v_fmac_f16" {
        vector.op_sel = vector.op_sel & 0b1011 | vector.op_sel >> 3 << 2;
    }
    Some((name, with_dpp(reader, vector)?))
}

/// VOP3P.
pub(super) fn packed(reader: &mut Reader<'_>, first: Word) -> Decoded {
    let second = reader.word()?;
    let name = reader.name(Encoding::Vop3p, first.bits(16, 8))?;
    Some((name, with_dpp(reader, packed_operands(first, second))?))
}

pub(super) fn packed_operands(first: Word, second: Word) -> Vector {
    Vector {
        form: VectorForm::Packed,
        op_sel: first.byte(11, 3),
        op_sel_hi: second.byte(27, 2) | first.byte(14, 1) << 2,
        ..long_operands(first, second)
    }
}

pub(super) fn long_operands(first: Word, second: Word) -> Vector {
    Vector {
        dst: first.byte(0, 8),
        abs: first.byte(8, 3),
        clamp: first.flag(15),
        src: [0, 9, 18].map(|low| second.source(low, 9)),
        neg: second.byte(29, 3),
        ..Vector::default()
    }
}

/// Reads the DPP word, if the first source announces one.
fn with_dpp(reader: &mut Reader<'_>, mut vector: Vector) -> Option<Fields> {
    let marker = vector.src[0];
    if !matches!(marker, DPP8 | DPP8_FETCH_INACTIVE | DPP16) {
        return Some(Fields::Vector(vector));
    }
    let word = reader.word()?;
    vector.src[0] = FIRST_VGPR + word.source(0, 8);
    if marker == DPP16 {
        let has_modifiers = vector.form == VectorForm::Short;
        dpp16(&mut vector, word, has_modifiers);
    } else {
        vector.dpp = Some(Dpp {
            pattern: DppPattern::Octet(word.bits(8, 24)),
            fetch_inactive: marker == DPP8_FETCH_INACTIVE,
            zero_fill: true,
            bank_mask: 0xf,
            row_mask: 0xf,
        });
    }
    Some(Fields::Vector(vector))
}

/// Takes in a DPP16 word, which for a short instruction also `has_modifiers`.
pub(super) fn dpp16(vector: &mut Vector, word: Word, has_modifiers: bool) {
    if has_modifiers {
        vector.neg = word.byte(20, 1) | word.byte(22, 1) << 1;
        vector.abs = word.byte(21, 1) | word.byte(23, 1) << 1;
    }
    vector.dpp = Some(Dpp {
        pattern: DppPattern::Row(word.bits(8, 9)),
        fetch_inactive: word.flag(18),
        zero_fill: word.flag(19),
        bank_mask: word.byte(24, 4),
        row_mask: word.byte(28, 4),
    });
}
