//! Which instruction each opcode stands for.

use std::sync::LazyLock;

use crate::Arch;

/// An opcode space.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Encoding {
    Sop1,
    Sop2,
    Sopc,
    Sopk,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    Vopd,
    Ds,
    Flat,
    Scratch,
    Global,
    Buffer,
}

/// The headings in `rdna.txt` and `cdna.txt`, in the order of [`Encoding`].
const HEADINGS: [&str; 17] = [
    "[sop1]",
    "[sop2]",
    "[sopc]",
    "[sopk]",
    "[sopp]",
    "[smem]",
    "[vop1]",
    "[vop2]",
    "[vopc]",
    "[vop3]",
    "[vop3p]",
    "[vopd]",
    "[ds]",
    "[flat]",
    "[scratch]",
    "[global]",
    "[buffer]",
];

/// What an opcode is called.
#[derive(Debug, Clone, Copy)]
pub(super) struct Name {
    /// As LLVM spells it for the processor.
    pub(super) mnemonic: &'static str,
    /// The name to which a meaning is attached, on whichever processor.
    pub(super) operation: &'static str,
}

/// Names by encoding and opcode, for the older and the newer processor of a family.
type Table = [Vec<[Option<Name>; 2]>; HEADINGS.len()];

static RDNA: LazyLock<Table> = LazyLock::new(|| parse(include_str!("rdna.txt")));
static CDNA: LazyLock<Table> = LazyLock::new(|| parse(include_str!("cdna.txt")));

fn parse(text: &'static str) -> Table {
    let name = |entry: Option<&'static str>| {
        let entry = entry.filter(|&entry| entry != "-")?;
        let (mnemonic, operation) = entry.split_once('=').unwrap_or((entry, entry));
        Some(Name {
            mnemonic,
            operation,
        })
    };
    let mut table = Table::default();
    let mut encoding = 0;
    for line in text.lines() {
        let mut columns = line.split(' ');
        let first = columns.next().unwrap_or_default();
        if let Ok(opcode) = first.parse::<usize>() {
            let older = columns.next();
            // Opcodes ascend.
            table[encoding].resize(opcode, [None; 2]);
            table[encoding].push([older, columns.next().or(older)].map(name));
        } else if let Some(index) = HEADINGS.iter().position(|&heading| heading == first) {
            encoding = index;
        }
    }
    table
}

pub(super) fn name(arch: Arch, encoding: Encoding, opcode: u32) -> Option<Name> {
    let (table, column) = match arch {
        Arch::Gfx1100 => (&RDNA, 0),
        Arch::Gfx1201 => (&RDNA, 1),
        Arch::Gfx90a => (&CDNA, 0),
        Arch::Gfx942 => (&CDNA, 1),
    };
    table[encoding as usize].get(opcode as usize)?[column]
}
