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

/// The headings in `opcodes.txt`, in the order of [`Encoding`].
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

/// Mnemonics by encoding, opcode and architecture.
type Table = [Vec<[Option<&'static str>; 2]>; HEADINGS.len()];

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table::default();
    let mut encoding = 0;
    for line in include_str!("opcodes.txt").lines() {
        let mut columns = line.split(' ');
        let first = columns.next().unwrap_or_default();
        if let Ok(opcode) = first.parse::<usize>() {
            let gfx1100 = columns.next();
            let names = [gfx1100, columns.next().or(gfx1100)];
            // Opcodes ascend.
            table[encoding].resize(opcode, [None; 2]);
            table[encoding].push(names.map(|name| name.filter(|&name| name != "-")));
        } else if let Some(index) = HEADINGS.iter().position(|&heading| heading == first) {
            encoding = index;
        }
    }
    table
});

pub(super) fn mnemonic(arch: Arch, encoding: Encoding, opcode: u32) -> Option<&'static str> {
    let names = TABLE[encoding as usize].get(opcode as usize)?;
    match arch {
        Arch::Gfx1100 => names[0],
        Arch::Gfx1201 => names[1],
    }
}
