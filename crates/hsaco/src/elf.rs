//! Checks that every offset, size and index in an ELF image stays inside it.
//!
//! The work and the memory that this takes are proportional to the image, whatever it claims.

use std::ffi::CStr;

use object::elf::{self, FileHeader64, ProgramHeader64, Rela64, SectionHeader64, Sym64};
use object::read::elf::NoteIterator;
use object::{LittleEndian, Pod, pod};

use crate::error::{ensure, slice};
use crate::{Error, Global, Result};

const LE: LittleEndian = LittleEndian;
pub(crate) const MAGIC: &[u8] = b"\x7fELF";
/// `EI_ABIVERSION` of code object version 4, the oldest that ROCm 6 loads.
const OLDEST_ABI: u8 = 2;
const NT_AMDGPU_METADATA: u32 = 32;
/// The older kinds of note that ROCm also takes kernels from: YAML, and PAL's MessagePack.
const NT_OLDER_METADATA: [u32; 2] = [10, 13];
const ELFOSABI_AMDGPU_HSA: elf::OsAbi = elf::OsAbi(64);

type Header = FileHeader64<LittleEndian>;
type Section = SectionHeader64<LittleEndian>;
type Segment = ProgramHeader64<LittleEndian>;
type Symbol = Sym64<LittleEndian>;
type Relocation = Rela64<LittleEndian>;

/// A validated image.
pub(crate) struct Elf<'a> {
    bytes: &'a [u8],
    header: &'a Header,
    sections: &'a [Section],
    segments: &'a [Segment],
    /// The loaded segments, by rising address.
    loads: Vec<&'a Segment>,
}

impl<'a> Elf<'a> {
    /// Validates the image at the start of `bytes`.
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self> {
        let header = header(bytes)?;
        let bytes = slice(
            bytes,
            0,
            image_len(header, sections(header, bytes)?),
            "last section",
        )?;
        let (offset, count) = (header.e_phoff.get(LE), header.e_phnum.get(LE));
        let segments: &[Segment] = table(
            bytes,
            offset,
            count,
            header.e_phentsize.get(LE),
            "program header table",
        )?;
        let loads = segments
            .iter()
            .filter(|segment| segment.p_type.get(LE) == elf::PT_LOAD)
            .collect();
        let elf = Self {
            bytes,
            header,
            sections: sections(header, bytes)?,
            segments,
            loads,
        };
        elf.check_segments()?;
        elf.check_sections()?;
        elf.check_note_segments()?;
        elf.check_tables()?;
        Ok(elf)
    }

    pub(crate) fn len(&self) -> usize {
        self.bytes.len()
    }

    pub(crate) fn flags(&self) -> u32 {
        self.header.e_flags.get(LE).0
    }

    pub(crate) fn has_init_arrays(&self) -> bool {
        [
            elf::SHT_INIT_ARRAY,
            elf::SHT_FINI_ARRAY,
            elf::SHT_PREINIT_ARRAY,
        ]
        .into_iter()
        .any(|kind| {
            self.sections_of(kind)
                .any(|section| section.sh_size.get(LE) != 0)
        })
    }

    /// The contents of the metadata notes.
    pub(crate) fn metadata_notes(&self) -> Result<Vec<&'a [u8]>> {
        let damaged = |_| Error::malformed("a note runs past the end of its section");
        let mut found = Vec::new();
        for section in self.sections_of(elf::SHT_NOTE) {
            let alignment = section.sh_addralign.get(LE);
            let mut notes = NoteIterator::<Header>::new(LE, alignment, self.contents(section)?)
                .map_err(damaged)?;
            while let Some(note) = notes.next().map_err(damaged)? {
                let (name, kind) = (note.name_bytes(), note.n_type(LE).0);
                if name == b"AMDGPU\0" && kind == NT_AMDGPU_METADATA {
                    found.push(note.desc());
                } else if name.starts_with(b"AMD")
                    && (kind == NT_AMDGPU_METADATA || NT_OLDER_METADATA.contains(&kind))
                {
                    // ROCm may read it, and run an initialiser that we have not seen.
                    return Err(Error::unsupported(
                        "it has a metadata note of a form other than that of code object version 4",
                    ));
                }
            }
        }
        Ok(found)
    }

    /// The exported data symbols: variables and kernel descriptors.
    pub(crate) fn data_symbols(&self) -> Result<Vec<Global>> {
        let Some(table) = self.sections_of(elf::SHT_DYNSYM).next() else {
            return Ok(Vec::new());
        };
        let strings = self.strings(table.sh_link.get(LE))?;
        // Names can share their tails, so their sum is not bounded by the table's size.
        let mut name_bytes = 0;
        let mut found = Vec::new();
        for symbol in self.entries::<Symbol>(table)? {
            let exported =
                symbol.st_type() == elf::STT_OBJECT && symbol.st_bind() != elf::STB_LOCAL;
            let Some(section) = self.section_of(symbol)?.filter(|_| exported) else {
                continue;
            };
            let (address, size) = (symbol.st_value.get(LE), symbol.st_size.get(LE));
            ensure(
                within(
                    (address, size),
                    (section.sh_addr.get(LE), section.sh_size.get(LE)),
                ) && is_loaded(section),
                "a variable lies outside its section",
            )?;
            let name = strings
                .get(symbol.st_name.get(LE) as usize..)
                .and_then(|tail| CStr::from_bytes_until_nul(tail).ok()?.to_str().ok())
                .ok_or_else(|| Error::malformed("a variable's name is not UTF-8"))?;
            name_bytes += name.len();
            ensure(name_bytes / 4 <= self.len(), "its symbols' names overlap")?;
            let alignment = (address | section.sh_addralign.get(LE).max(1)).trailing_zeros();
            found.push(Global {
                name: name.into(),
                address,
                size: usize::try_from(size)
                    .map_err(|_| Error::unsupported("a variable is too large for this host"))?,
                alignment: 1 << alignment.min(usize::BITS - 1),
                writable: section.sh_flags.get(LE).0 & elf::SHF_WRITE.0 != 0,
            });
        }
        Ok(found)
    }

    /// The contents of the local variables whose names contain `marker`.
    pub(crate) fn local_data(&self, marker: &[u8]) -> Result<Vec<&'a [u8]>> {
        /// How far into a name the marker may start, as after `_ZL20`.
        const MAX_PREFIX: usize = 8;
        let Some(table) = self.sections_of(elf::SHT_SYMTAB).next() else {
            return Ok(Vec::new());
        };
        let strings = self.strings(table.sh_link.get(LE))?;
        let (mut found, mut total) = (Vec::new(), 0);
        for symbol in self.entries::<Symbol>(table)? {
            let name = strings
                .get(symbol.st_name.get(LE) as usize..)
                .unwrap_or_default();
            let is_marked = (0..MAX_PREFIX.min(name.len()))
                .take_while(|&at| name[at] != 0)
                .any(|at| name[at..].starts_with(marker));
            if !is_marked || symbol.st_type() != elf::STT_OBJECT {
                continue;
            }
            let outside = || Error::malformed("a variable lies outside its section");
            let section = self.section_of(symbol)?.ok_or_else(outside)?;
            let offset = symbol.st_value.get(LE).checked_sub(section.sh_addr.get(LE));
            let (offset, size) = (offset.ok_or_else(outside)?, symbol.st_size.get(LE));
            let data = slice(self.contents(section)?, offset, size, "").map_err(|_| outside())?;
            total += data.len();
            ensure(total <= self.len(), "its variables overlap")?;
            found.push(data);
        }
        Ok(found)
    }

    fn check_segments(&self) -> Result<()> {
        for segment in self.segments {
            slice(
                self.bytes,
                segment.p_offset.get(LE),
                segment.p_filesz.get(LE),
                "segment",
            )?;
        }
        let mut end = 0;
        for load in &self.loads {
            let (start, size) = (load.p_vaddr.get(LE), load.p_memsz.get(LE));
            ensure(
                load.p_filesz.get(LE) <= size,
                "a segment holds more than it has room for",
            )?;
            ensure(start >= end, "its segments overlap or are out of order")?;
            // Far above any GPU's address space, and far enough below 2^64 for rounding up.
            end = start.saturating_add(size);
            ensure(end < 1 << 56, "a segment lies outside the address space")?;
        }
        Ok(())
    }

    fn check_sections(&self) -> Result<()> {
        let mut spans = Vec::new();
        for section in self.sections {
            let len = self.contents(section)?.len() as u64;
            if len != 0 {
                spans.push((section.sh_offset.get(LE), len));
            }
            let size = section.sh_size.get(LE);
            let placed =
                size == 0 || !is_loaded(section) || self.is_mapped(section.sh_addr.get(LE), size);
            ensure(placed, "a section lies outside every segment")?;
            ensure(
                (section.sh_link.get(LE) as usize) < self.sections.len(),
                "a section refers to one that is missing",
            )?;
        }
        spans.sort_unstable();
        ensure(
            spans
                .windows(2)
                .all(|pair| pair[0].0 + pair[0].1 <= pair[1].0),
            "its sections overlap",
        )?;

        let names = self.strings(self.header.e_shstrndx.get(LE).0.into())?;
        let named = |section: &Section| (section.sh_name.get(LE) as usize) < names.len();
        ensure(
            self.sections.iter().all(named),
            "a section's name lies outside its string table",
        )?;
        // HIP looks this section up by name. Without it 7.2 fails and 6.4 crashes.
        let is_strtab =
            |section: &Section| names[section.sh_name.get(LE) as usize..].starts_with(b".strtab\0");
        if !self.sections_of(elf::SHT_STRTAB).any(is_strtab) {
            return Err(Error::unsupported(
                "it has been stripped of `.strtab`, without which HIP cannot load it",
            ));
        }
        Ok(())
    }

    /// ROCm reads notes through the segments where there are any, and must see what we see.
    fn check_note_segments(&self) -> Result<()> {
        let mut notes = self
            .sections_of(elf::SHT_NOTE)
            .map(|section| {
                (
                    section.sh_offset.get(LE),
                    section.sh_size.get(LE),
                    section.sh_addralign.get(LE),
                )
            })
            .filter(|note| note.1 != 0);
        for segment in self
            .segments
            .iter()
            .filter(|segment| segment.p_type.get(LE) == elf::PT_NOTE)
        {
            let mut at = segment.p_offset.get(LE);
            let end = at + segment.p_filesz.get(LE);
            while at < end {
                let note = notes
                    .next()
                    .filter(|note| note.0 == at && note.1 <= end - at)
                    // The alignment decides where each note ends.
                    .filter(|note| note.2.max(4) == segment.p_align.get(LE).max(4));
                at += note
                    .ok_or_else(|| Error::malformed("its note segments and note sections differ"))?
                    .1;
            }
        }
        Ok(())
    }

    fn check_tables(&self) -> Result<()> {
        for table in self
            .sections_of(elf::SHT_SYMTAB)
            .chain(self.sections_of(elf::SHT_DYNSYM))
        {
            let strings = self.strings(table.sh_link.get(LE))?;
            for symbol in self.entries::<Symbol>(table)? {
                ensure(
                    (symbol.st_name.get(LE) as usize) < strings.len(),
                    "a symbol's name lies outside its string table",
                )?;
                self.section_of(symbol)?;
            }
        }
        for table in self.sections_of(elf::SHT_RELA) {
            let symbols = self.section(table.sh_link.get(LE))?;
            ensure(
                matches!(symbols.sh_type.get(LE), elf::SHT_SYMTAB | elf::SHT_DYNSYM),
                "a relocation table has no symbol table",
            )?;
            let symbol_count = self.entries::<Symbol>(symbols)?.len();
            let applies_to = table.sh_info.get(LE);
            self.section(applies_to)?;
            for relocation in self.entries::<Relocation>(table)? {
                ensure(
                    (relocation.r_sym(LE, false) as usize) < symbol_count,
                    "a relocation's symbol is missing",
                )?;
                // Types 1, 2 and 6 are the absolute ones of 32 bits.
                let width = if matches!(relocation.r_type(LE, false).0, 1 | 2 | 6) {
                    4
                } else {
                    8
                };
                // Only a table that names no section is applied when loading.
                let placed = applies_to != 0 || self.is_mapped(relocation.r_offset.get(LE), width);
                ensure(placed, "a relocation lies outside every segment")?;
            }
        }
        Ok(())
    }

    fn is_mapped(&self, address: u64, size: u64) -> bool {
        let after = self
            .loads
            .partition_point(|load| load.p_vaddr.get(LE) <= address);
        self.loads[..after].last().is_some_and(|load| {
            within(
                (address, size),
                (load.p_vaddr.get(LE), load.p_memsz.get(LE)),
            )
        })
    }

    fn sections_of(&self, kind: elf::SectionType) -> impl Iterator<Item = &'a Section> + use<'a> {
        self.sections
            .iter()
            .filter(move |section| section.sh_type.get(LE) == kind)
    }

    fn section(&self, index: u32) -> Result<&'a Section> {
        self.sections
            .get(index as usize)
            .ok_or_else(|| Error::malformed(format!("it has no section {index}")))
    }

    /// The section that defines `symbol`, unless it is undefined or absolute.
    fn section_of(&self, symbol: &Symbol) -> Result<Option<&'a Section>> {
        match symbol.st_shndx.get(LE) {
            elf::SHN_UNDEF | elf::SHN_ABS => Ok(None),
            index => self.section(index.0.into()).map(Some),
        }
    }

    fn contents(&self, section: &Section) -> Result<&'a [u8]> {
        slice(
            self.bytes,
            section.sh_offset.get(LE),
            file_size(section),
            "section",
        )
    }

    fn entries<T: Pod>(&self, section: &Section) -> Result<&'a [T]> {
        let sized = section.sh_entsize.get(LE) == size_of::<T>() as u64;
        pod::slice_from_all_bytes(self.contents(section)?)
            .ok()
            .filter(|_| sized)
            .ok_or_else(|| Error::malformed("a table's entries have the wrong size"))
    }

    /// A string table. It ends in a NUL, so every string that starts in it ends in it.
    fn strings(&self, index: u32) -> Result<&'a [u8]> {
        let section = self.section(index)?;
        let strings = self.contents(section)?;
        ensure(
            section.sh_type.get(LE) == elf::SHT_STRTAB && strings.last() == Some(&0),
            "a string table is missing or unterminated",
        )?;
        Ok(strings)
    }
}

fn header(bytes: &[u8]) -> Result<&Header> {
    let size = size_of::<Header>() as u16;
    let header: &Header = &table(bytes, 0, 1, size, "ELF header")?[0];
    let ident = &header.e_ident;
    if ident.class != elf::ELFCLASS64
        || ident.data != elf::ELFDATA2LSB
        || header.e_machine.get(LE) != elf::EM_AMDGPU
    {
        return Err(Error::NotACodeObject {
            found: "an ELF file for another kind of processor, such as the host's",
        });
    }
    if header.e_type.get(LE) != elf::ET_DYN {
        return Err(Error::NotACodeObject {
            found: "an object file that has not been linked",
        });
    }
    if ident.os_abi != ELFOSABI_AMDGPU_HSA {
        return Err(Error::NotACodeObject {
            found: "GPU code for a runtime other than ROCm",
        });
    }
    if ident.abi_version < OLDEST_ABI {
        return Err(Error::unsupported(
            "its format is older than code object version 4; compile it again",
        ));
    }
    ensure(
        header.e_ehsize.get(LE) == size,
        "its ELF header has the wrong size",
    )?;
    Ok(header)
}

fn sections<'a>(header: &Header, bytes: &'a [u8]) -> Result<&'a [Section]> {
    let (offset, count) = (header.e_shoff.get(LE), header.e_shnum.get(LE));
    ensure(
        count != 0 && offset >= size_of::<Header>() as u64,
        "it has no section table",
    )?;
    table(
        bytes,
        offset,
        count,
        header.e_shentsize.get(LE),
        "section header table",
    )
}

/// The length that ROCm works out for an image: up to the end of whichever starts last, the
/// section table or a section. Every other part has to fit in that.
fn image_len(header: &Header, sections: &[Section]) -> u64 {
    let table = (header.e_shoff.get(LE), size_of_val(sections) as u64);
    let (offset, size) = sections
        .iter()
        .map(|section| (section.sh_offset.get(LE), file_size(section)))
        .fold(
            table,
            |last, next| if next.0 > last.0 { next } else { last },
        );
    offset.saturating_add(size)
}

fn table<'a, T: Pod>(
    bytes: &'a [u8],
    offset: u64,
    count: u16,
    entry_size: u16,
    part: &'static str,
) -> Result<&'a [T]> {
    let contents = slice(
        bytes,
        offset,
        u64::from(count) * size_of::<T>() as u64,
        part,
    )?;
    let regular =
        count == 0 || (usize::from(entry_size) == size_of::<T>() && offset.is_multiple_of(8));
    pod::slice_from_all_bytes(contents)
        .ok()
        .filter(|_| regular)
        .ok_or_else(|| {
            Error::malformed(format!(
                "its {part} is misaligned or has entries of the wrong size"
            ))
        })
}

fn file_size(section: &Section) -> u64 {
    if section.sh_type.get(LE) == elf::SHT_NOBITS {
        0
    } else {
        section.sh_size.get(LE)
    }
}

fn is_loaded(section: &Section) -> bool {
    section.sh_flags.get(LE).0 & elf::SHF_ALLOC.0 != 0
}

/// Whether one (start, size) range lies inside another.
fn within(inner: (u64, u64), outer: (u64, u64)) -> bool {
    let end = inner
        .0
        .checked_sub(outer.0)
        .and_then(|offset| offset.checked_add(inner.1));
    end.is_some_and(|end| end <= outer.1)
}
