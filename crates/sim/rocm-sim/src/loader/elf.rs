//! Laying out and relocating a code object. HIP has already unbundled it and read its metadata.

use std::collections::HashMap;
use std::ffi::CString;

use object::LittleEndian as Le;
use object::elf::{self, FileHeader64};
use object::read::SymbolIndex;
use object::read::elf::{FileHeader, ProgramHeader, Rela, SectionHeader, Sym, SymbolTable};
use rocm_sim_isa::Arch;

use super::{Symbol, SymbolKind};
use crate::memory::Mapping;
use crate::processor::Processor;
use crate::status::Status;

const R_AMDGPU_NONE: u32 = 0;
const R_AMDGPU_ABS32_LO: u32 = 1;
const R_AMDGPU_ABS32_HI: u32 = 2;
const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_RELATIVE64: u32 = 13;

type Header = FileHeader64<Le>;

#[derive(Debug, thiserror::Error)]
pub(super) enum LoadError {
    #[error("{0}")]
    Elf(#[from] object::Error),
    #[error("{0}")]
    Malformed(&'static str),
    #[error("it is not for {0}")]
    WrongTarget(Arch),
    #[error("it uses the undefined symbol `{0}`")]
    Undefined(String),
    #[error("it has a relocation of the unknown type {0}")]
    Relocation(u32),
    #[error("there is no memory for it")]
    OutOfMemory,
}

impl LoadError {
    pub(super) fn status(&self) -> Status {
        match self {
            Self::Elf(_) | Self::Malformed(_) | Self::Relocation(_) => Status::INVALID_CODE_OBJECT,
            Self::WrongTarget(_) => Status::INCOMPATIBLE_ARGUMENTS,
            Self::Undefined(_) => Status::VARIABLE_UNDEFINED,
            Self::OutOfMemory => Status::OUT_OF_RESOURCES,
        }
    }
}

/// A code object in memory.
#[derive(Debug)]
pub(super) struct Image {
    pub(super) pages: Mapping,
    pub(super) symbols: Vec<Symbol>,
}

/// Loads `file`, whose undefined symbols are looked up in `externals`.
pub(super) fn load(
    file: &[u8],
    arch: Arch,
    externals: &HashMap<CString, u64>,
) -> Result<Image, LoadError> {
    let header = Header::parse(file)?;
    header.endian()?;
    let machine = header.e_flags(Le).0 as u8;
    if header.e_machine(Le) != elf::EM_AMDGPU || !Processor::of(arch).machines.contains(&machine) {
        return Err(LoadError::WrongTarget(arch));
    }

    let mut segments = Vec::from_iter(header.program_headers(Le, file)?);
    segments.retain(|segment| segment.p_type(Le) == elf::PT_LOAD);
    let ends = segments
        .iter()
        .map(|s| s.p_vaddr(Le).saturating_add(s.p_memsz(Le)));
    let len = ends
        .max()
        .ok_or(LoadError::Malformed("it has no segments"))?;
    // Compilers widen loads of constants, counting on the rest of the cache line.
    let len = len
        .checked_next_multiple_of(64)
        .ok_or(LoadError::OutOfMemory)?;
    let mut pages = Mapping::new(len).map_err(|_| LoadError::OutOfMemory)?;
    for segment in segments {
        let bytes = segment.data(Le, file);
        let bytes = bytes.map_err(|()| LoadError::Malformed("a segment is cut short"))?;
        write(&mut pages, segment.p_vaddr(Le), bytes)?;
    }

    let sections = header.sections(Le, file)?;
    let table = sections.symbols(Le, file, elf::SHT_DYNSYM)?;
    for section in sections.iter().filter(|section| section.sh_addr(Le) != 0) {
        for relocation in section.rela(Le, file)?.map_or(&[][..], |(all, _)| all) {
            relocate(&mut pages, relocation, &table, externals)?;
        }
    }

    let mut symbols = Vec::new();
    for symbol in table
        .iter()
        .filter(|s| s.st_type() == elf::STT_OBJECT && !s.is_undefined(Le))
    {
        let name = symbol_name(&table, symbol)?;
        let (offset, size) = (symbol.st_value(Le), symbol.st_size(Le));
        let bytes = range(&mut pages, offset, size as usize)?;
        let kind = match bytes
            .first_chunk()
            .filter(|_| name.to_bytes().ends_with(b".kd"))
        {
            Some(descriptor) => SymbolKind::kernel(descriptor),
            None => {
                let section = sections.section(object::SectionIndex(symbol.st_shndx(Le).0.into()));
                let constant = section.is_ok_and(|s| !s.sh_flags(Le).contains(elf::SHF_WRITE));
                SymbolKind::Variable { size, constant }
            }
        };
        let address = pages.start() + offset;
        symbols.push(Symbol {
            name,
            address,
            kind,
        });
    }
    symbols.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(Image { pages, symbols })
}

fn relocate(
    pages: &mut Mapping,
    relocation: &elf::Rela64<Le>,
    table: &SymbolTable<'_, Header>,
    externals: &HashMap<CString, u64>,
) -> Result<(), LoadError> {
    let base = pages.start();
    let target = || {
        let symbol = table.symbol(SymbolIndex(relocation.r_sym(Le, false) as usize))?;
        if !symbol.is_undefined(Le) {
            return Ok(base.wrapping_add(symbol.st_value(Le)));
        }
        let name = symbol_name(table, symbol)?;
        let address = externals
            .get(&name)
            .copied()
            .or(symbol.is_weak().then_some(0));
        address.ok_or_else(|| LoadError::Undefined(name.to_string_lossy().into_owned()))
    };
    let (address, bytes) = match relocation.r_type(Le, false).0 {
        R_AMDGPU_NONE => return Ok(()),
        R_AMDGPU_ABS32_LO => (target()?, 0..4),
        R_AMDGPU_ABS32_HI => (target()?, 4..8),
        R_AMDGPU_ABS64 => (target()?, 0..8),
        R_AMDGPU_RELATIVE64 => (base, 0..8),
        other => return Err(LoadError::Relocation(other)),
    };
    let value = address.wrapping_add_signed(relocation.r_addend(Le));
    write(pages, relocation.r_offset(Le), &value.to_le_bytes()[bytes])
}

fn symbol_name(
    table: &SymbolTable<'_, Header>,
    symbol: &elf::Sym64<Le>,
) -> Result<CString, LoadError> {
    let name = CString::new(table.symbol_name(Le, symbol)?);
    name.map_err(|_| LoadError::Malformed("a name contains a NUL"))
}

fn range(pages: &mut Mapping, offset: u64, len: usize) -> Result<&mut [u8], LoadError> {
    let tail = pages.bytes_mut().get_mut(offset as usize..);
    let bytes = tail.and_then(|tail| tail.get_mut(..len));
    bytes.ok_or(LoadError::Malformed(
        "it refers to an address outside its segments",
    ))
}

fn write(pages: &mut Mapping, offset: u64, bytes: &[u8]) -> Result<(), LoadError> {
    range(pages, offset, bytes.len())?.copy_from_slice(bytes);
    Ok(())
}
