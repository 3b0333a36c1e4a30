//! The memory formats of RDNA, which is where gfx11 and gfx12 differ.

use super::fields::{Buffer, Fields, File, Flat, Lds, NULL, ScalarMemory, Segment};
use super::{Decoded, Encoding, Reader, Word};
use crate::Arch;

pub(super) fn scalar(reader: &mut Reader<'_>, first: Word) -> Decoded {
    let second = reader.word()?;
    let (opcode, offset) = match reader.arch {
        Arch::Gfx1100 => (first.bits(18, 8), second.signed(0, 21)),
        _ => (first.bits(13, 6), second.signed(0, 24)),
    };
    let fields = ScalarMemory {
        dst: first.byte(6, 7),
        base: first.byte(0, 6) * 2,
        scalar_offset: second.byte(25, 7),
        offset,
        returns: false,
    };
    Some((
        reader.name(Encoding::Smem, opcode)?,
        Fields::ScalarMemory(fields),
    ))
}

pub(super) fn lds(reader: &mut Reader<'_>, first: Word) -> Decoded {
    let [address, data0, data1, dst] = reader.word()?.0.to_le_bytes();
    let fields = Lds {
        dst,
        address,
        data: [data0, data1],
        file: File::Vector,
        offset: first.source(0, 16),
        global_data_share: first.flag(17),
    };
    Some((
        reader.name(Encoding::Ds, first.bits(18, 8))?,
        Fields::Lds(fields),
    ))
}

pub(super) fn flat(reader: &mut Reader<'_>, first: Word) -> Decoded {
    let second = reader.word()?;
    let (opcode, segment) = match reader.arch {
        Arch::Gfx1100 => (first.bits(18, 7), first.bits(16, 2)),
        _ => (first.bits(14, 8), first.bits(24, 2)),
    };
    let (segment, encoding) = self::segment(segment)?;
    // Only a scratch access can do without a vector address.
    let address = |register, enabled| (enabled || segment != Segment::Scratch).then_some(register);
    let base = |register| (register != NULL && segment != Segment::Flat).then_some(register);
    let fields = match reader.arch {
        Arch::Gfx1100 => Flat {
            segment,
            dst: second.byte(24, 8),
            data: second.byte(8, 8),
            address: address(second.byte(0, 8), second.flag(23)),
            base: base(second.byte(16, 7)),
            offset: first.signed(0, 13),
            returns: first.flag(14),
            // `glc` or `dlc`. With `slc` they only ask for streaming.
            is_coherent: first.bits(13, 2) != 0 && !first.flag(15),
            file: File::Vector,
            to_lds: false,
        },
        _ => {
            let third = reader.word()?;
            Flat {
                segment,
                dst: second.byte(0, 8),
                data: second.byte(23, 8),
                address: address(third.byte(0, 8), second.flag(17)),
                base: base(first.byte(0, 7)),
                offset: third.signed(8, 24),
                returns: second.flag(20),
                // The scope.
                is_coherent: second.bits(18, 2) != 0,
                file: File::Vector,
                to_lds: false,
            }
        }
    };
    Some((reader.name(encoding, opcode)?, Fields::Flat(fields)))
}

pub(super) fn buffer(reader: &mut Reader<'_>, first: Word) -> Decoded {
    let second = reader.word()?;
    let (opcode, fields) = match reader.arch {
        Arch::Gfx1100 => {
            let (index, vector_offset) =
                buffer_registers(second.byte(0, 8), second.flag(23), second.flag(22));
            let fields = Buffer {
                data: second.byte(8, 8),
                resource: second.byte(16, 5) * 4,
                index,
                vector_offset,
                scalar_offset: second.source(24, 8),
                offset: first.bits(0, 12),
                returns: first.flag(14),
                reports_residency: second.flag(21),
                file: File::Vector,
                to_lds: false,
            };
            (first.bits(18, 8), fields)
        }
        _ => {
            let third = reader.word()?;
            let (index, vector_offset) =
                buffer_registers(third.byte(0, 8), second.flag(31), second.flag(30));
            let fields = Buffer {
                data: second.byte(0, 8),
                resource: second.byte(9, 7),
                index,
                vector_offset,
                scalar_offset: first.source(0, 7),
                offset: third.bits(8, 24),
                returns: second.flag(20),
                reports_residency: first.flag(22),
                file: File::Vector,
                to_lds: false,
            };
            (first.bits(14, 8), fields)
        }
    };
    Some((
        reader.name(Encoding::Buffer, opcode)?,
        Fields::Buffer(fields),
    ))
}

/// The address space that a flat instruction's field names, and its opcode space.
pub(super) fn segment(field: u32) -> Option<(Segment, Encoding)> {
    Some(match field {
        0 => (Segment::Flat, Encoding::Flat),
        1 => (Segment::Scratch, Encoding::Scratch),
        2 => (Segment::Global, Encoding::Global),
        _ => return None,
    })
}

/// The registers of a buffer access's index and offset. With both, the offset is in the second.
pub(super) fn buffer_registers(
    address: u8,
    has_index: bool,
    has_offset: bool,
) -> (Option<u8>, Option<u8>) {
    (
        has_index.then_some(address),
        has_offset.then(|| address.wrapping_add(has_index.into())),
    )
}
