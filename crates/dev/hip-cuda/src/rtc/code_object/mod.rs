//! An AMDGPU code object that carries a cubin.
//!
//! It has no machine code of AMD's. Its variables lie in a `.bss` that nothing ever loads, and are
//! there for their names and sizes.

mod metadata;

use object::elf;

use super::kernel::{Kernel, Variable};

const HEADER_SIZE: u16 = 64;
const SEGMENT_SIZE: u16 = 56;
const SECTION_SIZE: u16 = 64;
const SYMBOL_SIZE: u64 = 24;

/// 64 bits, little-endian, version 1, ROCm's ABI, code object version 5.
const IDENTITY: [u8; 16] = *b"\x7fELF\x02\x01\x01\x40\x03\0\0\0\0\0\0\0";
const NT_AMDGPU_METADATA: u32 = 32;

/// What follows the one segment, so that a reader with no length can tell our images from AMD's.
const MARK: [u8; 8] = *b"hip-cuda";
const MARK_OFFSET: usize = (HEADER_SIZE + SEGMENT_SIZE) as usize;
const CUBIN_OFFSET: usize = MARK_OFFSET + MARK.len();

/// The indices of the sections that others refer to.
const STRINGS: u16 = 5;
const BSS: u16 = 2;

/// Appends numbers, least significant byte first.
macro_rules! append {
    ($out:expr, $($number:expr),*) => {{ $($out.extend($number.to_le_bytes());)* }};
}

#[derive(Default)]
struct Section<'a> {
    name: u32,
    kind: u32,
    flags: u64,
    contents: &'a [u8],
    /// For the section that has no contents.
    size: Option<u64>,
    link: u32,
    info: u32,
    alignment: u64,
    entry_size: u64,
}

struct Strings(Vec<u8>);

impl Strings {
    fn add(&mut self, name: &str) -> u32 {
        let offset = self.0.len() as u32;
        self.0.extend(name.bytes().chain([0]));
        offset
    }
}

pub(super) fn wrap(
    cubin: &[u8],
    target: &str,
    kernels: &[Kernel],
    variables: &[Variable],
) -> Vec<u8> {
    let mut strings = Strings(vec![0]);
    let (symbols, bss_size) = symbols(variables, &mut strings);
    let bss_alignment = variables
        .iter()
        .map(|variable| variable.alignment)
        .max()
        .unwrap_or(1);
    let note = note(&metadata::encode(target, kernels));
    let mut section = |name, kind: elf::SectionType, alignment, contents| Section {
        name: strings.add(name),
        kind: kind.0,
        alignment,
        contents,
        ..Section::default()
    };
    let mut sections = [
        Section::default(),
        section(".cubin", elf::SHT_PROGBITS, 8, cubin),
        Section {
            flags: elf::SHF_ALLOC.0 | elf::SHF_WRITE.0,
            size: Some(bss_size),
            ..section(".bss", elf::SHT_NOBITS, bss_alignment, &[])
        },
        section(".note", elf::SHT_NOTE, 4, &note),
        Section {
            link: STRINGS.into(),
            info: 1,
            entry_size: SYMBOL_SIZE,
            ..section(".dynsym", elf::SHT_DYNSYM, 8, &symbols)
        },
        section(".strtab", elf::SHT_STRTAB, 1, &[]),
    ];
    sections[usize::from(STRINGS)].contents = &strings.0;

    let (mut body, mut table) = (Vec::new(), Vec::new());
    for section in &sections {
        let offset = if section.kind == 0 {
            0
        } else {
            (CUBIN_OFFSET + body.len()) as u64
        };
        let size = section.size.unwrap_or(section.contents.len() as u64);
        append!(
            table,
            section.name,
            section.kind,
            section.flags,
            0u64,
            offset,
            size
        );
        append!(
            table,
            section.link,
            section.info,
            section.alignment,
            section.entry_size
        );
        body.extend(section.contents);
        body.resize(body.len().next_multiple_of(8), 0);
    }

    let mut image = IDENTITY.to_vec();
    let (segments_at, sections_at) = (u64::from(HEADER_SIZE), (CUBIN_OFFSET + body.len()) as u64);
    append!(
        image,
        elf::ET_DYN.0,
        elf::EM_AMDGPU.0,
        1u32,
        0u64,
        segments_at,
        sections_at,
        0u32
    );
    append!(
        image,
        HEADER_SIZE,
        SEGMENT_SIZE,
        1u16,
        SECTION_SIZE,
        sections.len() as u16,
        STRINGS
    );
    let access = elf::PF_R.0 | elf::PF_W.0;
    append!(
        image,
        elf::PT_LOAD.0,
        access,
        0u64,
        0u64,
        0u64,
        0u64,
        bss_size,
        bss_alignment
    );
    [&image, &MARK[..], &body, &table].concat()
}

/// The symbol table, and the size of the section that the variables fill.
fn symbols(variables: &[Variable], strings: &mut Strings) -> (Vec<u8>, u64) {
    let mut table = vec![0; SYMBOL_SIZE as usize];
    let mut end = 0u64;
    for variable in variables {
        // An odd multiple, as readers take an address's alignment for the variable's.
        let address = end.next_multiple_of(variable.alignment) | variable.alignment;
        let info = elf::STB_GLOBAL.0 << 4 | elf::STT_OBJECT.0;
        append!(
            table,
            strings.add(&variable.name),
            info,
            0u8,
            BSS,
            address,
            variable.size
        );
        end = address + variable.size;
    }
    (table, end)
}

fn note(metadata: &[u8]) -> Vec<u8> {
    let mut note = Vec::new();
    append!(note, 7u32, metadata.len() as u32, NT_AMDGPU_METADATA);
    note.extend(b"AMDGPU\0\0".iter().chain(metadata));
    note.resize(note.len().next_multiple_of(4), 0);
    note
}

/// The cubin in a code object that [`wrap`] made. `None` for any other image.
///
/// # Safety
///
/// `image` must point to a whole code object or bundle.
pub(crate) unsafe fn find_cubin(image: *const u8) -> Option<*const u8> {
    // SAFETY: every image is longer than an ELF header and one section header.
    let start = unsafe { std::slice::from_raw_parts(image, CUBIN_OFFSET) };
    let is_ours = start.starts_with(&IDENTITY) && start.ends_with(&MARK);
    is_ours.then(|| image.wrapping_add(CUBIN_OFFSET))
}

#[cfg(test)]
mod tests {
    use hsaco::{ArgumentKind, Hsaco};

    use super::*;
    use crate::rtc::ptx;

    #[test]
    fn hsaco_reads_back_what_went_in() {
        let mut kernels = ptx::kernels(
            ".entry k(.param .u16 a, .param .u64 .ptr .align 1 b, .param .u64 c) .maxntid 96, 1, 1 {}
             .entry none() {}",
        );
        kernels[0].shared_bytes = 70_000;
        let variables = [("flag", 1, 1), ("table", 4000, 16), ("counter", 4, 4)];
        let variables = variables.map(|(name, size, alignment)| Variable {
            name: name.into(),
            size,
            alignment,
        });
        let cubin = b"thirteen long";
        let image = Hsaco::from_binary(wrap(cubin, "sm_90", &kernels, &variables)).unwrap();
        let object = image.code_object_for(&"sm_90".parse().unwrap()).unwrap();

        let kernel = object.kernel("k").unwrap();
        let arguments = kernel
            .arguments()
            .iter()
            .map(|a| (a.offset(), a.size(), a.kind()));
        let expected = [
            (0, 2, ArgumentKind::Value),
            (8, 8, ArgumentKind::Pointer),
            (16, 8, ArgumentKind::Unknown),
        ];
        assert_eq!(arguments.collect::<Vec<_>>(), expected);
        assert_eq!(
            (kernel.max_workgroup_size(), kernel.lds_size()),
            (Some(96), 70_000)
        );
        assert!(object.kernel("none").unwrap().arguments().is_empty());
        for variable in &variables {
            let global = object.global(&variable.name).unwrap();
            assert_eq!(
                (global.size() as u64, global.alignment() as u64),
                (variable.size, variable.alignment)
            );
        }

        // SAFETY: the image is whole, and holds the cubin where `find_cubin` says.
        let found = unsafe {
            std::slice::from_raw_parts(find_cubin(object.as_bytes().as_ptr()).unwrap(), cubin.len())
        };
        assert_eq!(found, cubin);
    }

    #[test]
    fn an_empty_program_is_a_code_object_too() {
        let image = Hsaco::from_binary(wrap(b"", "sm_90", &[], &[])).unwrap();
        assert!(image.code_objects()[0].kernels().is_empty());
    }

    #[test]
    fn amds_code_has_no_cubin() {
        let image = include_bytes!("../../../../../hsaco/tests/fixtures/gfx1201.hsaco");
        // SAFETY: the image is whole.
        assert_eq!(unsafe { find_cubin(image.as_ptr()) }, None);
    }
}
