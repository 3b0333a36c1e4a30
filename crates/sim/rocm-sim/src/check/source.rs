//! From an instruction to its place in the source, by a code object's line tables.

use std::borrow::Cow;
use std::path::Path;
use std::{env, fmt};

use addr2line::gimli::{self, EndianSlice, LittleEndian};
use object::read::elf::ElfFile64;
use object::{Object, ObjectSection};

/// Parts of the paths of headers that come with the compiler, with HIP or with Rust.
const SYSTEM_FILES: [&str; 6] = [
    "hiprtc_runtime.h",
    "/include/hip/",
    "/lib/clang/",
    "__clang_",
    "/library/core/",
    "/include/c++/",
];
/// How far before an instruction of no line to look for one that has a line.
const REACH: u64 = 256;

/// A code object's file, if it has line tables.
#[derive(Debug, Default)]
pub(crate) struct Lines(Option<Box<[u8]>>);

/// Where an instruction comes from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Location {
    pc: u64,
    /// Each file and line, from the instruction's own out through the calls that were inlined.
    frames: Vec<(String, u32)>,
    /// Whether it is a neighbour's, as the compiler has merged or invented the instruction.
    is_borrowed: bool,
}

impl Lines {
    pub(crate) fn of(file: &[u8]) -> Self {
        let elf = ElfFile64::<object::LittleEndian>::parse(file);
        let has_lines = elf.is_ok_and(|elf| elf.section_by_name(".debug_line").is_some());
        Self(has_lines.then(|| file.into()))
    }

    /// That of the instruction at offset `pc`.
    pub(crate) fn locate(&self, pc: u64) -> Location {
        let (frames, at) = self
            .0
            .as_deref()
            .and_then(|file| frames(file, pc))
            .unwrap_or_default();
        Location {
            pc,
            frames,
            is_borrowed: at != pc,
        }
    }
}

/// The frames of the nearest instruction at or before `pc` that has a line, and its offset.
fn frames(file: &[u8], pc: u64) -> Option<(Vec<(String, u32)>, u64)> {
    let elf = ElfFile64::<object::LittleEndian>::parse(file).ok()?;
    let section = |id: gimli::SectionId| {
        let data = elf.section_by_name(id.name()).map(|section| section.data());
        data.unwrap_or(Ok(&[]))
            .map(|data| EndianSlice::new(data, LittleEndian))
    };
    let context = addr2line::Context::from_dwarf(gimli::Dwarf::load(section).ok()?).ok()?;
    let frames_at = |at| {
        let mut found = context.find_frames(at).skip_all_loads().ok()?;
        let mut frames = Vec::new();
        while let Some(frame) = found.next().ok()? {
            let location = frame.location?;
            frames.push((location.file?, location.line.unwrap_or(0)));
        }
        let is_system =
            |(file, _): &(&str, u32)| SYSTEM_FILES.iter().any(|part| file.contains(part));
        // A function that was not inlined has no others.
        if !frames.iter().all(is_system) {
            frames.retain(|frame| !is_system(frame));
        }
        let frames = frames
            .into_iter()
            .map(|(file, line)| (line != 0).then(|| (shortened(file).to_owned(), line)));
        let frames: Vec<_> = frames.collect::<Option<_>>()?;
        (!frames.is_empty()).then_some((frames, at))
    };
    (pc.saturating_sub(REACH)..=pc)
        .rev()
        .step_by(4)
        .find_map(frames_at)
}

/// A path without the working directory, or the folder in which the compiler kept a header from memory.
fn shortened(path: &str) -> &str {
    let in_memory = path
        .split_once("/comgr-")
        .and_then(|(_, rest)| rest.splitn(3, '/').nth(2));
    let relative = || {
        Path::new(path)
            .strip_prefix(env::current_dir().ok()?)
            .ok()?
            .to_str()
    };
    let path = in_memory.or_else(relative).unwrap_or(path);
    path.trim_start_matches("./")
}

impl Location {
    /// Whether the instruction itself has a line.
    pub(super) fn is_exact(&self) -> bool {
        !self.frames.is_empty() && !self.is_borrowed
    }

    pub(crate) fn is_known(&self) -> bool {
        !self.frames.is_empty()
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(((file, line), callers)) = self.frames.split_first() else {
            return write!(f, "at {:#x} in a code object with no line table", self.pc);
        };
        write!(
            f,
            "{} {file}:{line}",
            if self.is_borrowed { "near" } else { "at" }
        )?;
        (callers.iter()).try_for_each(|(file, line)| write!(f, ", called from {file}:{line}"))
    }
}

/// A kernel's name as it is written in the source.
pub(crate) fn demangled(name: &str) -> Cow<'_, str> {
    addr2line::demangle_auto(name.into(), None)
}
