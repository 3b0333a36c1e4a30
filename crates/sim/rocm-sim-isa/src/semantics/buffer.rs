//! Buffer instructions, which access memory through a descriptor that has a range.

use super::addressing::{ZEROS, can_fill_lds, registers_and_scratch};
use super::operand::Scalar;
use super::space::Global;
use super::transfer::{Addresses, Transfer, addresses};
use super::{Context, Step, control, lds, simd};
use crate::decode::Word;
use crate::decode::fields::{Buffer, File};
use crate::memory::Bounds;
use crate::number::Type;
use crate::wave::{Row, Wave, join, mask_where};
use crate::{Arch, FaultKind};

/// A buffer resource descriptor.
#[derive(Debug, Clone, Copy)]
pub(super) struct Resource {
    pub(super) base: u64,
    pub(super) stride: u32,
    pub(super) records: u32,
    /// Which range check applies.
    check: u32,
    /// Whether it is swizzled or indexed by lane, as only scratch memory before gfx11 was.
    is_interleaved: bool,
}

impl Resource {
    #[inline(always)]
    pub(super) fn read(wave: &Wave, first: u8) -> Self {
        let word = |index| Word(wave.sgprs[first.wrapping_add(index)]);
        let stride = word(1).bits(16, 14);
        Self {
            base: join(word(0).0, word(1).bits(0, 16)),
            stride,
            records: word(2).0,
            check: word(3).bits(28, 2),
            is_interleaved: word(1).bits(30, 2) != 0 && stride != 0 || word(3).flag(23),
        }
    }

    /// The descriptor of a buffer instruction. On CDNA the instruction chooses the range check.
    #[inline(always)]
    pub(super) fn of(arch: Arch, wave: &Wave, fields: &Buffer) -> Self {
        let resource = Self::read(wave, fields.resource);
        if !arch.is_cdna() {
            return resource;
        }
        let word = |index| Word(wave.sgprs[fields.resource.wrapping_add(index)]);
        Self {
            check: if fields.index.is_some() { 1 } else { 3 },
            is_interleaved: word(1).flag(31) || word(3).flag(23),
            ..resource
        }
    }

    /// The length of its range, if it is a plain array of bytes.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub(super) fn bytes(self) -> Option<u64> {
        (self.check == 3 && !self.is_interleaved).then_some(self.records.into())
    }
}

/// One half's accesses to a buffer.
pub(super) struct BufferAccess {
    resource: Resource,
    file: File,
    /// Zeros unless the buffer is structured.
    indices: Row,
    /// Without `scalar_offset`.
    offsets: Addresses,
    scalar_offset: u64,
}

impl BufferAccess {
    #[inline(always)]
    pub(super) fn new(
        arch: Arch,
        wave: &Wave,
        half: usize,
        fields: &Buffer,
        scalar_offset: Scalar,
    ) -> Self {
        let row =
            |register: Option<u8>| register.map_or(ZEROS, |register| &wave.vgprs[half][register]);
        let offsets = row(fields.vector_offset);
        Self {
            resource: Resource::of(arch, wave, fields),
            file: fields.file,
            indices: *row(fields.index),
            offsets: addresses(|lane| u64::from(offsets[lane]) + u64::from(fields.offset)),
            scalar_offset: scalar_offset.word(wave).into(),
        }
    }

    #[inline(always)]
    pub(super) fn is_interleaved(&self) -> bool {
        self.resource.is_interleaved
    }

    /// Where the bytes lie that are `skip` on from each lane's offset.
    #[inline(always)]
    pub(super) fn addresses(&self, skip: u64) -> Addresses {
        let base = self.resource.base + self.scalar_offset + skip;
        let stride = u64::from(self.resource.stride);
        addresses(|lane| {
            base.wrapping_add(u64::from(self.indices[lane]) * stride)
                .wrapping_add(self.offsets[lane])
        })
    }

    /// The addresses, if it is the buffer through which gfx90a reaches scratch memory. Its scalar offset
    /// counts the bytes of the whole wave, and its vector offset those of one lane.
    pub(super) fn in_scratch(&self, wave: &Wave) -> Addresses {
        let frame = self.scalar_offset / wave.lane_count() as u64;
        addresses(|lane| frame + self.offsets[lane])
    }

    /// The lanes for which `size` bytes, `skip` bytes on from their offset, are in range.
    #[inline(always)]
    pub(super) fn in_range(&self, skip: u64, size: u32) -> u32 {
        let Resource {
            stride,
            records,
            check,
            ..
        } = self.resource;
        let len = if check == 0 {
            stride.into()
        } else {
            u64::from(records).saturating_sub(self.scalar_offset)
        };
        let bounds = Bounds {
            start: skip.wrapping_neg(),
            len,
        };
        let by_offset = mask_where(|lane| bounds.contains(self.offsets[lane], size));
        match check {
            0 | 1 => {
                mask_where(|lane| self.indices[lane] < records)
                    & if check == 0 { by_offset } else { u32::MAX }
            }
            2 if records == 0 => 0,
            2 => u32::MAX,
            _ => by_offset,
        }
    }

    #[inline(always)]
    fn run(
        &self,
        transfer: &Transfer,
        skip: u64,
        in_range: u32,
        wave: &mut Wave,
        context: &mut Context<'_>,
        half: usize,
    ) -> Result<(), Box<FaultKind>> {
        let addresses = self.addresses(skip);
        let (active, vgprs) = (wave.active(half), &mut wave.file_mut(self.file)[half]);
        context.has_stored |= transfer.writes_memory();
        let global = Global::new(&mut context.memory);
        transfer.run(vgprs, global, &addresses, active & in_range)?;
        if active & !in_range != 0 {
            transfer.read_zeros(vgprs, active & !in_range);
        }
        Ok(())
    }

    #[inline(never)]
    fn run_on_scratch(
        &self,
        transfer: &Transfer,
        wave: &mut Wave,
        half: usize,
    ) -> Result<(), Box<FaultKind>> {
        let (addresses, lanes) = (self.in_scratch(wave), wave.active(half));
        let (registers, scratch) = registers_and_scratch(wave, self.file, half);
        transfer.run(registers, scratch, &addresses, lanes)
    }

    /// For an access that crosses the buffer's end, where each word is checked by itself.
    #[inline(never)]
    fn run_by_word(
        &self,
        transfer: &Transfer,
        wave: &mut Wave,
        context: &mut Context<'_>,
        half: usize,
    ) -> Result<(), Box<FaultKind>> {
        for (word, skip) in (0..)
            .map_while(|index| transfer.word(index))
            .zip((0..).step_by(4))
        {
            self.run(&word, skip, self.in_range(skip, 4), wave, context, half)?;
        }
        Ok(())
    }
}

pub(super) fn scalar_offset(fields: &Buffer) -> Option<Scalar> {
    Scalar::new(fields.scalar_offset, Type::B32, 0)
}

pub(super) fn compile(arch: Arch, name: &str, fields: Buffer) -> Option<Step> {
    if fields.to_lds {
        let into_a0 = Buffer {
            data: 0,
            file: File::Accumulation,
            to_lds: false,
            ..fields
        };
        let load = compile(arch, name, into_a0).filter(|_| can_fill_lds(name))?;
        return Some(lds::receive(load, fields.offset));
    }
    let name = name.strip_prefix("buffer_")?;
    if name.contains("inv") || name == "wbl2" {
        return Some(control::fence());
    }
    if fields.reports_residency {
        return None;
    }
    let transfer = Transfer::with_atomics(name, fields.data, fields.data, fields.returns)?.on(arch);
    let has_words = transfer.word(0).is_some();
    let scalar_offset = scalar_offset(&fields)?;
    Some(simd::step_by_half(
        #[inline(always)]
        move |wave, context, half| {
            let access = BufferAccess::new(arch, wave, half, &fields, scalar_offset);
            if access.is_interleaved() {
                let is_scratch =
                    arch.is_cdna() && access.resource.base == 0 && fields.index.is_none();
                return if is_scratch {
                    access.run_on_scratch(&transfer, wave, half)
                } else {
                    Err(FaultKind::UnknownInstruction.into())
                };
            }
            let in_range = access.in_range(0, transfer.size());
            let outside = wave.active(half) & !in_range;
            if has_words && outside != 0 && outside & access.in_range(0, 4) != 0 {
                access.run_by_word(&transfer, wave, context, half)?;
            } else {
                access.run(&transfer, 0, in_range, wave, context, half)?;
            }
            Ok(())
        },
    ))
}
