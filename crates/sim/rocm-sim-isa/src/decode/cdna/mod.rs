//! The encodings of GFX9, which CDNA has. They are read into the same fields as RDNA's.

mod memory;
mod vector;

use super::fields::{Fields, M0, NULL};
use super::{Decoded, Reader, Word};

pub(super) fn decode(reader: &mut Reader<'_>, first: Word) -> Decoded {
    match first.bits(26, 6) {
        0..=0b01_1111 => vector::short(reader, first),
        0b10_0000..=0b10_1111 => scalar(reader, first),
        0b11_0000 => memory::scalar(reader, first),
        0b11_0100 if first.bits(23, 3) == 0b111 => vector::packed(reader, first),
        0b11_0100 => vector::long(reader, first),
        0b11_0110 => memory::lds(reader, first),
        0b11_0111 => memory::flat(reader, first),
        0b11_1000 => memory::buffer(reader, first),
        _ => None,
    }
}

fn scalar(reader: &Reader<'_>, word: Word) -> Decoded {
    let (name, mut fields) = super::scalar(reader, word)?;
    match &mut fields {
        Fields::Scalar(fields) => {
            fields.dst = register(fields.dst);
            fields.src = fields.src.map(source);
        }
        Fields::Immediate(fields) => fields.register = register(fields.register),
        _ => {}
    }
    Some((name, fields))
}

/// RDNA's number for a scalar register. GFX9 has `m0` where RDNA has `null`.
fn register(number: u8) -> u8 {
    match number {
        NULL => M0,
        M0 => NULL,
        _ => number,
    }
}

/// RDNA's code for a source.
fn source(code: u16) -> u16 {
    u8::try_from(code).map_or(code, |number| register(number).into())
}
