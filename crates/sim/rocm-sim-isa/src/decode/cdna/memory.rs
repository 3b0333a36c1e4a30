//! The memory formats of CDNA.

use super::{register, source};
use crate::Arch;
use crate::decode::fields::{Buffer, Fields, File, Flat, Lds, NULL, ScalarMemory, Segment};
use crate::decode::memory::{buffer_registers, segment};
use crate::decode::{Decoded, Encoding, Reader, Word};

/// The scalar address that stands for none.
const OFF: u8 = 0x7f;

pub(super) fn scalar(reader: &mut Reader<'_>, first: Word) -> Decoded {
    let second = reader.word()?;
    let (has_register, has_constant) = (first.flag(14), first.flag(17));
    let fields = ScalarMemory {
        dst: register(first.byte(6, 7)),
        base: first.byte(0, 6) * 2,
        scalar_offset: match (has_register, has_constant) {
            (true, _) => register(second.byte(25, 7)),
            (false, false) => register(second.byte(0, 7)),
            (false, true) => NULL,
        },
        offset: if has_constant {
            second.signed(0, 21)
        } else {
            0
        },
        returns: first.flag(16),
    };
    let name = reader.name(Encoding::Smem, first.bits(18, 8))?;
    Some((name, Fields::ScalarMemory(fields)))
}

pub(super) fn lds(reader: &mut Reader<'_>, first: Word) -> Decoded {
    let [address, data0, data1, dst] = reader.word()?.0.to_le_bytes();
    let fields = Lds {
        dst,
        address,
        data: [data0, data1],
        file: File::new(first.flag(25)),
        offset: first.source(0, 16),
        global_data_share: first.flag(16),
    };
    let name = reader.name(Encoding::Ds, first.bits(17, 8))?;
    Some((name, Fields::Lds(fields)))
}

pub(super) fn flat(reader: &mut Reader<'_>, first: Word) -> Decoded {
    let second = reader.word()?;
    let (segment, encoding) = segment(first.bits(14, 2))?;
    let name = reader.name(encoding, first.bits(18, 7))?;
    let base = Some(second.byte(16, 7)).filter(|&base| base != OFF && segment != Segment::Flat);
    // gfx942 has opcodes for loads into LDS, and uses the bit for the vector address of scratch.
    let (has_scratch_address, to_lds) = match reader.arch {
        Arch::Gfx942 => (first.flag(13), name.operation.contains("_lds_")),
        _ => (base.is_none(), first.flag(13)),
    };
    let fields = Flat {
        segment,
        dst: second.byte(24, 8),
        data: second.byte(8, 8),
        file: File::new(second.flag(23)),
        address: (segment != Segment::Scratch || has_scratch_address).then(|| second.byte(0, 8)),
        base: base.map(register),
        offset: match segment {
            Segment::Flat => first.bits(0, 12).cast_signed(),
            _ => first.signed(0, 13),
        },
        returns: first.flag(16),
        // `sc0` or `sc1`; on gfx90a `glc`, which with `slc` only asks for streaming.
        is_coherent: match reader.arch {
            Arch::Gfx942 => first.flag(16) || first.flag(25),
            _ => first.flag(16) && !first.flag(17),
        },
        to_lds,
    };
    Some((name, Fields::Flat(fields)))
}

pub(super) fn buffer(reader: &mut Reader<'_>, first: Word) -> Decoded {
    let second = reader.word()?;
    let (index, vector_offset) =
        buffer_registers(second.byte(0, 8), first.flag(13), first.flag(12));
    let fields = Buffer {
        data: second.byte(8, 8),
        file: File::new(second.flag(23)),
        resource: second.byte(16, 5) * 4,
        index,
        vector_offset,
        scalar_offset: source(second.source(24, 8)),
        offset: first.bits(0, 12),
        returns: first.flag(14),
        reports_residency: false,
        to_lds: first.flag(16),
    };
    let name = reader.name(Encoding::Buffer, first.bits(18, 7))?;
    Some((name, Fields::Buffer(fields)))
}
