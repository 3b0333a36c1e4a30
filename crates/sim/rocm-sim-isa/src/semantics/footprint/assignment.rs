//! Which registers an instruction writes, and from which.

use std::ops::Range;

use super::access::{Bank, Data};
use crate::Arch;
use crate::decode::Instruction;
use crate::decode::fields::{self, FIRST_AGPR, FIRST_VGPR, Fields, File, NULL, Vector};
use crate::number::Type;
use crate::semantics::vector::{self, Destination};
use crate::semantics::{alu, matrix};
use crate::wave::{Wave, ZERO};

/// The most registers that a matrix instruction writes.
const MATRIX_REGISTERS: u8 = 32;

/// A scalar or a vector register, by its source code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Register(u16);

impl Register {
    pub(crate) const COUNT: usize = FIRST_AGPR as usize;
    /// Stands for constants, and for sources that an instruction does not have.
    pub(crate) const NONE: Self = Self(ZERO as u16);

    pub(super) fn new(code: u16) -> Self {
        match code {
            0..128 | FIRST_VGPR..FIRST_AGPR if code != NULL.into() => Self(code),
            _ => Self::NONE,
        }
    }

    pub(crate) fn scalar(number: u8) -> Self {
        Self::new(number.into())
    }

    pub(crate) fn vector(number: u8) -> Self {
        Self(FIRST_VGPR + u16::from(number))
    }

    pub(crate) fn index(self) -> usize {
        usize::from(self.0) % Self::COUNT
    }

    pub(crate) fn is_vector(self) -> bool {
        self.0 >= FIRST_VGPR
    }

    /// The register `by` further on in the same file.
    pub(crate) fn plus(self, by: u8) -> Self {
        Self(self.0 & FIRST_VGPR | u16::from((self.0 as u8).wrapping_add(by)))
    }

    /// Its value in `lane`, which a scalar register ignores.
    pub(crate) fn read(self, wave: &Wave, lane: usize) -> u32 {
        if self.is_vector() {
            wave.lane(self.0 as u8, lane)
        } else {
            wave.sgprs[self.0 as u8]
        }
    }

    pub(crate) fn write(self, wave: &mut Wave, lane: usize, value: u32) {
        if self.is_vector() {
            *wave.lane_mut(self.0 as u8, lane) = value;
        } else {
            wave.sgprs[self.0 as u8] = value;
        }
    }
}

/// How a result comes from its sources.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Derivation {
    Copy,
    /// An integer sum, as of an address and an offset.
    Sum,
    /// Arithmetic on floats.
    Float,
    Other,
}

/// A write to consecutive registers.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Assignment {
    pub(crate) dst: Register,
    pub(crate) count: u8,
    /// Where a bit for each lane goes as well.
    pub(crate) flags: Option<Register>,
    /// The first register of each source.
    pub(crate) sources: [Register; 3],
    pub(crate) derivation: Derivation,
}

impl Assignment {
    fn of_nothing(dst: Register, count: u8) -> Self {
        Self {
            dst,
            count,
            flags: None,
            sources: [Register::NONE; 3],
            derivation: Derivation::Other,
        }
    }

    /// The [indices](Register::index) of `dst` and the registers after it that it writes.
    #[inline(always)]
    pub(crate) fn results(&self) -> Range<usize> {
        let first = self.dst.index();
        first..Register::COUNT.min(first + usize::from(self.count))
    }

    /// The first and the last register that `flags` takes.
    #[inline(always)]
    pub(crate) fn flag_registers(&self, is_wave64: bool) -> Option<[Register; 2]> {
        (self.flags).map(|first| [first, first.plus(is_wave64.into())])
    }

    pub(super) fn of_load(result: Data) -> Option<Self> {
        let dst = match result.bank {
            Bank::Scalar => Register::scalar(result.first),
            Bank::Lanes(File::Vector) => Register::vector(result.first),
            Bank::Lanes(File::Accumulation) => return None,
        };
        Some(Self::of_nothing(dst, result.words))
    }

    /// Those of an instruction that does not access memory.
    pub(super) fn all_of(instruction: &Instruction) -> (Option<Self>, Option<Self>) {
        let &Instruction { arch, name, .. } = instruction;
        let one = |dst, count| (Some(Self::of_nothing(dst, count)), None);
        let pair = |names: [&str; 2], [x, y]: [Vector; 2]| {
            (Self::of_alu(names[0], x), Self::of_alu(names[1], y))
        };
        match instruction.fields {
            Fields::Scalar(fields) => (Self::of_scalar(name, fields), None),
            Fields::Immediate(fields) if name == "s_call_b64" => {
                one(Register::scalar(fields.register), 2)
            }
            Fields::Immediate(fields) if name.contains("k_") || name == "s_getreg_b32" => {
                one(Register::scalar(fields.register), 1)
            }
            Fields::ScalarMemory(fields) => one(Register::scalar(fields.dst), 2),
            Fields::Lds(fields) => one(Register::vector(fields.dst), 1),
            Fields::Matrix(fields) if fields.dst < FIRST_AGPR => {
                one(Register::new(fields.dst), MATRIX_REGISTERS)
            }
            Fields::Dual(fields, second) => {
                pair([name, second].map(|name| &name["v_dual_".len()..]), fields)
            }
            Fields::Vector(fields) => match vector::unpack(&name["v_".len()..], &fields) {
                Some((name, fields)) => pair([name; 2], fields),
                None => Self::of_vector(arch, name, fields),
            },
            _ => (None, None),
        }
    }

    fn of_scalar(name: &str, fields: fields::Scalar) -> Option<Self> {
        let dst = Register::scalar(fields.dst);
        let name = name.strip_prefix("s_")?;
        let Some(operation) = alu::scalar(name) else {
            return Some(Self::of_nothing(dst, 1 + u8::from(name.ends_with("b64"))));
        };
        (operation.output != Type::None).then(|| Self {
            sources: sources(fields.src, operation.inputs),
            derivation: derivation(name, operation.inputs),
            ..Self::of_nothing(dst, 1 + u8::from(operation.output.is_wide()))
        })
    }

    fn of_vector(arch: Arch, name: &str, fields: Vector) -> (Option<Self>, Option<Self>) {
        let in_vector = |count| Self::of_nothing(Register::vector(fields.dst), count);
        let in_scalar = Self::of_nothing(Register::scalar(fields.dst % 128), 1);
        let first = match name {
            "v_readfirstlane_b32" => Self {
                sources: [Register::new(fields.src[0]), Register::NONE, Register::NONE],
                derivation: Derivation::Copy,
                ..in_scalar
            },
            "v_readlane_b32" => in_scalar,
            "v_swap_b32" | "v_swap_b16" => {
                // In the 16-bit form the top bit of a number chooses the half.
                let mask = if name.ends_with("16") { 127 } else { 255 };
                let swapped = |number| Some(Self::of_nothing(Register::vector(number & mask), 1));
                return (swapped(fields.dst), swapped(fields.src[0] as u8));
            }
            _ if name.starts_with("v_s_") => in_scalar,
            _ if name.starts_with("v_wmma_") => {
                let counts = matrix::register_counts(arch, name, &fields);
                in_vector(counts.map_or(MATRIX_REGISTERS, |[_, sums]| sums as u8))
            }
            _ => Self::of_alu(&name["v_".len()..], fields).unwrap_or(in_vector(1)),
        };
        (Some(first), None)
    }

    fn of_alu(name: &str, mut fields: Vector) -> Option<Self> {
        let operation = alu::vector(name, &mut fields)?;
        let (dst, count) = match Destination::new(&fields, operation.output) {
            Destination::None => (0, 0),
            Destination::Word(dst) | Destination::Part(dst, ..) => (dst, 1),
            Destination::Wide(dst) => (dst, 2),
        };
        let flags = if count == 0 {
            fields.dst % 128
        } else {
            fields.carry_dst
        };
        let is_plain = fields.dpp.is_none() && fields.sdwa.is_none() && count != 0;
        Some(Self {
            dst: Register::vector(dst),
            count,
            flags: operation.writes_flag.then(|| Register::scalar(flags)),
            sources: sources(fields.src, operation.inputs),
            derivation: if is_plain {
                derivation(name, operation.inputs)
            } else {
                Derivation::Other
            },
        })
    }
}

fn sources(codes: [u16; 3], types: [Type; 3]) -> [Register; 3] {
    [0, 1, 2].map(|index| match types[index] {
        // The number of a 16-bit source may also say which half it is.
        kind if matches!(kind, Type::None | Type::Flag) || kind.is_narrow() => Register::NONE,
        _ => Register::new(codes[index]),
    })
}

fn derivation(name: &str, [first, ..]: [Type; 3]) -> Derivation {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    match first {
        Type::F32 | Type::F64 => Derivation::Float,
        _ if matches!(name, "mov_b32" | "mov_b64") => Derivation::Copy,
        _ if starts(&["add_", "add3_", "lshl_add_", "mad_"]) => Derivation::Sum,
        _ => Derivation::Other,
    }
}
