//! From machine code to mnemonics and operand fields.

mod cdna;
pub(crate) mod fields;
mod memory;
mod opcodes;
mod vector;

use std::fmt;

use self::fields::{Fields, Immediate, LITERAL, Scalar};
use self::opcodes::{Encoding, Name};
use crate::Arch;
use crate::semantics::{self, Meaning};

/// The length of the longest instruction, in bytes.
pub(crate) const MAX_SIZE: usize = 12;

/// One decoded instruction.
///
/// ```
/// use rocm_sim_isa::{Arch, Instruction};
///
/// let add = Instruction::decode(Arch::Gfx1201, &[0xf2, 0x04, 0x02, 0x06]).unwrap();
/// assert_eq!(format!("{add}"), "v_add_f32");
/// assert_eq!(format!("{add:#}"), "v_add_f32 v1, 1.0, v2");
/// assert_eq!(add.size(), 4);
/// assert!(add.is_implemented());
/// ```
#[derive(Debug, Clone, Copy)]
pub struct Instruction {
    pub(crate) arch: Arch,
    pub(crate) mnemonic: &'static str,
    /// The operation's name, which differs from the mnemonic where CDNA has another word for it.
    pub(crate) name: &'static str,
    pub(crate) fields: Fields,
    pub(crate) literal: u32,
    words: usize,
}

impl Instruction {
    /// The instruction at the start of `code`, or `None` if that is cut short, is illegal, or is
    /// an image, export or interpolation instruction.
    pub fn decode(arch: Arch, code: &[u8]) -> Option<Self> {
        let mut reader = Reader {
            arch,
            code,
            words: 0,
        };
        let first = reader.word()?;
        let (name, fields) = if arch.is_cdna() {
            cdna::decode(&mut reader, first)?
        } else {
            rdna(&mut reader, first)?
        };
        let Name {
            mnemonic,
            operation: name,
        } = name;
        let has_literal = match &fields {
            Fields::Scalar(scalar) => scalar.src.contains(&LITERAL),
            Fields::Immediate(_) => name == "s_setreg_imm32_b32",
            Fields::Vector(vector) => vector.src.contains(&LITERAL),
            Fields::Dual(pair, _) => pair.iter().any(|vector| vector.src.contains(&LITERAL)),
            _ => false,
        };
        let literal = if has_literal { reader.word()?.0 } else { 0 };
        Some(Self {
            arch,
            mnemonic,
            name,
            fields,
            literal,
            words: reader.words,
        })
    }

    /// The length of the encoding in bytes.
    pub fn size(&self) -> usize {
        self.words * 4
    }

    /// Whether the interpreter can run the instruction, with its operands and modifiers.
    pub fn is_implemented(&self) -> bool {
        !matches!(semantics::compile(self), Meaning::Unsupported(_))
    }
}

/// The mnemonic as LLVM spells it, less any suffix for the encoding; `x :: y` for a dual issue.
///
/// `{:#}` adds the operands, as they are for the processor's usual waves, but no cache policy.
impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.fields {
            _ if f.alternate() => semantics::assembly::write(self, f),
            Fields::Dual(_, second) => write!(f, "{} :: {second}", self.mnemonic),
            _ => f.write_str(self.mnemonic),
        }
    }
}

type Decoded = Option<(Name, Fields)>;

fn rdna(reader: &mut Reader<'_>, first: Word) -> Decoded {
    match (first.bits(26, 6), reader.arch) {
        (0..=0b01_1111, _) => vector::short(reader, first),
        (0b10_0000..=0b10_1111, _) => scalar(reader, first),
        (0b11_0010, _) => vector::dual(reader, first),
        (0b11_0011, _) if first.bits(24, 2) == 0 => vector::packed(reader, first),
        (0b11_0101, _) => vector::long(reader, first),
        (0b11_0110, _) => memory::lds(reader, first),
        (0b11_1101, _) => memory::scalar(reader, first),
        (0b11_0111, Arch::Gfx1100) | (0b11_1011, Arch::Gfx1201) => memory::flat(reader, first),
        (0b11_1000, Arch::Gfx1100) | (0b11_0001, Arch::Gfx1201) => memory::buffer(reader, first),
        _ => None,
    }
}

struct Reader<'a> {
    arch: Arch,
    code: &'a [u8],
    words: usize,
}

impl Reader<'_> {
    fn word(&mut self) -> Option<Word> {
        let (word, rest) = self.code.split_first_chunk()?;
        self.code = rest;
        self.words += 1;
        Some(Word(u32::from_le_bytes(*word)))
    }

    fn name(&self, encoding: Encoding, opcode: u32) -> Option<Name> {
        opcodes::name(self.arch, encoding, opcode)
    }
}

/// A word of bit fields, each named by its lowest bit and its width.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Word(pub(crate) u32);

impl Word {
    pub(crate) fn bits(self, low: u32, width: u32) -> u32 {
        (self.0 >> low) & ((1 << width) - 1)
    }

    pub(crate) fn flag(self, bit: u32) -> bool {
        self.bits(bit, 1) != 0
    }

    fn byte(self, low: u32, width: u32) -> u8 {
        self.bits(low, width) as u8
    }

    fn source(self, low: u32, width: u32) -> u16 {
        self.bits(low, width) as u16
    }

    fn signed(self, low: u32, width: u32) -> i32 {
        (self.0 << (32 - low - width)).cast_signed() >> (32 - width)
    }
}

/// The three sources of a format that encodes two: the third is the destination, or a literal.
fn implicit_sources(name: &str, [a, b]: [u16; 2], dst: u16) -> [u16; 3] {
    if name.contains("_fmaak_") || name.contains("_madak_") {
        [a, b, LITERAL]
    } else if name.contains("_fmamk_") || name.contains("_madmk_") {
        [a, LITERAL, b]
    } else {
        [a, b, dst]
    }
}

fn scalar(reader: &Reader<'_>, word: Word) -> Decoded {
    let dst = word.byte(16, 7);
    let [a, b] = [word.source(0, 8), word.source(8, 8)];
    let alu = |src, encoded| Fields::Scalar(Scalar { dst, src, encoded });
    let immediate = Fields::Immediate(Immediate {
        register: dst,
        value: word.source(0, 16),
    });
    Some(match word.bits(23, 7) {
        0x7f => (reader.name(Encoding::Sopp, word.bits(16, 7))?, immediate),
        0x7e => (
            reader.name(Encoding::Sopc, word.bits(16, 7))?,
            alu([a, b, 0], 2),
        ),
        0x7d => (
            reader.name(Encoding::Sop1, word.bits(8, 8))?,
            alu([a, dst.into(), 0], 1),
        ),
        0x60.. => (reader.name(Encoding::Sopk, word.bits(23, 5))?, immediate),
        opcode => {
            let name = reader.name(Encoding::Sop2, opcode)?;
            let encoded = 2 + usize::from(name.operation.contains("k_f"));
            (
                name,
                alu(
                    implicit_sources(name.operation, [a, b], dst.into()),
                    encoded,
                ),
            )
        }
    })
}
