//! Has an index outside a shared or private array trap, for a checker. Machine code does not say where such an array ends.

use std::ffi::{CStr, CString};

use hsaco::Hsaco;
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSymbol, SymbolKind};

use crate::job::Job;

const OPTIONS: [&CStr; 4] = [
    c"-Xclang",
    c"-fsanitize=local-bounds",
    c"-Xclang",
    c"-fsanitize-trap=local-bounds",
];

/// Each guard is a branch. With those in functions of 120 KB, LLVM 22 works for minutes and then crashes.
const LONGEST_FUNCTION: u64 = 32 << 10;

/// Whether the compiler can be trusted to add guards to the source of `unguarded`.
pub(crate) fn fit(unguarded: &Hsaco) -> bool {
    ElfFile64::<LittleEndian>::parse(unguarded.as_bytes()).is_ok_and(|elf| {
        let mut functions = elf.symbols().filter(|it| it.kind() == SymbolKind::Text);
        functions.all(|function| function.size() <= LONGEST_FUNCTION)
    })
}

pub(crate) fn add_to(job: &mut Job) {
    job.arguments.extend(OPTIONS.map(CString::from));
}
