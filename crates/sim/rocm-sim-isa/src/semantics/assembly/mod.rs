//! Instructions as text, in LLVM's syntax for waves of 32 lanes or, on CDNA, of 64.
//!
//! The number and the width of the operands come from the same tables as their meaning, so
//! comparing the text with LLVM's checks those too. Cache policies and symbolic operands, such as
//! `hwreg(..)`, are left out.

mod cdna;
mod memory;
mod scalar;
mod vector;

use std::fmt;

use super::control;
use crate::decode::Instruction;
use crate::decode::fields::{
    EXEC, FIRST_AGPR, FIRST_VGPR, Fields, File, LITERAL, M0, NULL, TTMP0, VCC,
};
use crate::number::Type;
use crate::wave::SCC;

/// The inline float constants, from code 240.
const FLOATS: [&str; 9] = [
    "0.5",
    "-0.5",
    "1.0",
    "-1.0",
    "2.0",
    "-2.0",
    "4.0",
    "-4.0",
    "0.15915494",
];

/// Writes the instruction; only its mnemonic if the interpreter does not know its operands.
pub(crate) fn write(instruction: &Instruction, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let &Instruction {
        arch,
        mnemonic,
        name,
        fields,
        literal,
        ..
    } = instruction;
    let operands = match fields {
        _ if control::is_hint(name) => None,
        Fields::Scalar(fields) => scalar::with_registers(name, fields, literal),
        Fields::Immediate(fields) => scalar::with_immediate(name, fields, literal),
        Fields::ScalarMemory(fields) => memory::scalar(name, fields),
        Fields::Lds(fields) => memory::lds(name, fields),
        Fields::Flat(fields) => memory::flat(name, fields),
        Fields::Buffer(fields) => memory::buffer(arch, name, fields),
        Fields::Vector(fields) => vector::operands(arch, name, &fields, literal),
        Fields::Matrix(fields) => cdna::matrix(arch, name, fields),
        Fields::Dual([x, y], second) => {
            let [x, y] = [(name, x), (second, y)]
                .map(|(name, fields)| vector::operands(arch, name, &fields, literal))
                .map(Option::unwrap_or_default);
            return write!(f, "{name}{x} :: {second}{y}");
        }
    };
    write!(f, "{mnemonic}{}", operands.unwrap_or_default())
}

/// What follows a mnemonic.
#[derive(Debug, Default)]
struct Operands {
    listed: Vec<String>,
    modifiers: Vec<String>,
}

impl Operands {
    fn new(listed: impl IntoIterator<Item = Option<String>>) -> Self {
        Self {
            listed: listed.into_iter().flatten().collect(),
            modifiers: Vec::new(),
        }
    }

    fn with(mut self, is_present: bool, modifier: impl fmt::Display) -> Self {
        self.modifiers
            .extend(is_present.then(|| modifier.to_string()));
        self
    }

    /// Adds `name:value`, unless that is zero.
    fn with_number(self, name: &str, value: impl Into<i64>) -> Self {
        let value = value.into();
        self.with(value != 0, format_args!("{name}:{value}"))
    }
}

impl fmt::Display for Operands {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, operand) in self.listed.iter().enumerate() {
            write!(f, "{} {operand}", if index == 0 { "" } else { "," })?;
        }
        self.modifiers
            .iter()
            .try_for_each(|modifier| write!(f, " {modifier}"))
    }
}

/// How many registers an operand takes, if it is spelled out at all.
fn width(kind: Type) -> Option<u32> {
    (!matches!(kind, Type::None | Type::Flag)).then(|| 1 + u32::from(kind.is_wide()))
}

fn range(file: &str, first: u8, count: u32) -> String {
    if count > 1 {
        format!("{file}[{first}:{}]", u32::from(first) + count - 1)
    } else {
        format!("{file}{first}")
    }
}

fn vgprs(first: u8, count: u32) -> String {
    range("v", first, count)
}

fn in_file(file: File, first: u8, count: u32) -> String {
    range(if file == File::Vector { "v" } else { "a" }, first, count)
}

fn sgprs(first: u8, count: u32) -> String {
    let pair = |name: &str| match (count, first % 2) {
        (1, 0) => format!("{name}_lo"),
        (1, _) => format!("{name}_hi"),
        _ => name.to_owned(),
    };
    match first {
        ..VCC => range("s", first, count),
        VCC..TTMP0 => pair("vcc"),
        TTMP0..NULL => range("ttmp", first - TTMP0, count),
        NULL => "null".to_owned(),
        M0 => "m0".to_owned(),
        EXEC.. => pair("exec"),
    }
}

fn source(code: u16, count: u32, literal: u32) -> String {
    match code {
        ..128 => sgprs(code as u8, count),
        128..=192 => (code - 128).to_string(),
        193..=208 => format!("-{}", code - 192),
        235 => "src_shared_base".to_owned(),
        236 => "src_shared_limit".to_owned(),
        237 => "src_private_base".to_owned(),
        238 => "src_private_limit".to_owned(),
        240..=248 => FLOATS[usize::from(code - 240)].to_owned(),
        LITERAL => format!("{literal:#x}"),
        FIRST_AGPR.. => range("a", (code - FIRST_AGPR) as u8, count),
        FIRST_VGPR.. => vgprs((code - FIRST_VGPR) as u8, count),
        _ if code == SCC.into() => "src_scc".to_owned(),
        _ => format!("src_{code}"),
    }
}
