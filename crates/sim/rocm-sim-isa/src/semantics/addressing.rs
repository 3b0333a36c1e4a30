//! Where flat, global, scratch and buffer instructions access memory.

use super::operand::Scalar;
use super::space::{self, Global, Lds, Scratch};
use super::transfer::{Addresses, Transfer, addresses};
use super::{Context, Step, control, simd, transpose};
use crate::FaultKind;
use crate::decode::Word;
use crate::decode::fields::{Buffer, Flat, NULL, Segment};
use crate::memory::Bounds;
use crate::number::Type;
use crate::wave::{LANES, Row, Wave, join, mask_where};

const ZEROS: &Row = &Row([0; LANES]);

pub(super) fn flat(name: &str, fields: Flat) -> Option<Step> {
    let name = name.split_once('_')?.1;
    if matches!(name, "inv" | "wb" | "wbinv") {
        return Some(control::fence());
    }
    if let Some(width) = name.strip_prefix("load_tr_") {
        return transpose::compile(width, fields);
    }
    let transfer = Transfer::with_atomics(name, fields.dst, fields.data, fields.returns)?;
    let is_visible = transfer.writes_memory() && fields.segment != Segment::Scratch;
    Some(simd::step_by_half(
        #[inline(always)]
        move |wave, context, half| {
            context.has_stored |= is_visible;
            let (addresses, lanes) = (&flat_addresses(wave, half, &fields), wave.active(half));
            let vgprs = &mut wave.vgprs[half];
            let global = Global::new(&mut context.memory);
            let scratch = Scratch {
                bytes: &mut wave.scratch.0[half * LANES * wave.scratch_size as usize..],
                size: wave.scratch_size,
            };
            match fields.segment {
                Segment::Global => transfer.run(vgprs, global, addresses, lanes)?,
                Segment::Scratch => transfer.run(vgprs, scratch, addresses, lanes)?,
                Segment::Flat => {
                    let lds = Lds(&mut context.lds.0);
                    let any = space::Flat {
                        global,
                        lds,
                        scratch,
                    };
                    transfer.run(vgprs, any, addresses, lanes)?;
                }
            }
            Ok(())
        },
    ))
}

#[inline(always)]
pub(super) fn flat_addresses(wave: &Wave, half: usize, fields: &Flat) -> Addresses {
    let row = |register: Option<u8>| register.map_or(ZEROS, |register| &wave.vgprs[half][register]);
    let base = Scalar::register(fields.base.unwrap_or(NULL))
        .wide(wave)
        .wrapping_add_signed(fields.offset.into());
    // With a scalar base the vector address is a 32-bit offset. Scratch ignores the high half.
    let high = fields
        .address
        .filter(|_| fields.base.is_none())
        .map(|register| register.wrapping_add(1));
    let (low, high) = (row(fields.address), row(high));
    addresses(|lane| base.wrapping_add(join(low[lane], high[lane])))
}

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
}

/// One half's accesses to a buffer.
struct BufferAccess {
    resource: Resource,
    /// Zeros unless the buffer is structured.
    indices: Row,
    /// Without `scalar_offset`.
    offsets: Addresses,
    scalar_offset: u64,
}

impl BufferAccess {
    /// The lanes for which `size` bytes, `skip` bytes on from their offset, are in range.
    #[inline(always)]
    fn in_range(&self, skip: u64, size: u32) -> u32 {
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
        let base = self.resource.base + self.scalar_offset + skip;
        let stride = u64::from(self.resource.stride);
        let addresses = addresses(|lane| {
            base.wrapping_add(u64::from(self.indices[lane]) * stride)
                .wrapping_add(self.offsets[lane])
        });
        let (active, vgprs) = (wave.active(half), &mut wave.vgprs[half]);
        context.has_stored |= transfer.writes_memory();
        let global = Global::new(&mut context.memory);
        transfer.run(vgprs, global, &addresses, active & in_range)?;
        if active & !in_range != 0 {
            transfer.read_zeros(vgprs, active & !in_range);
        }
        Ok(())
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

pub(super) fn buffer(name: &str, fields: Buffer) -> Option<Step> {
    let name = name.strip_prefix("buffer_")?;
    if matches!(name, "gl0_inv" | "gl1_inv") {
        return Some(control::fence());
    }
    if fields.reports_residency {
        return None;
    }
    let transfer = Transfer::with_atomics(name, fields.data, fields.data, fields.returns)?;
    let has_words = transfer.word(0).is_some();
    let scalar_offset = Scalar::new(fields.scalar_offset, Type::B32, 0)?;
    Some(simd::step_by_half(
        #[inline(always)]
        move |wave, context, half| {
            let resource = Resource::read(wave, fields.resource);
            if resource.is_interleaved {
                return Err(FaultKind::UnknownInstruction.into());
            }
            let row = |register: Option<u8>| {
                register.map_or(ZEROS, |register| &wave.vgprs[half][register])
            };
            let offsets = row(fields.vector_offset);
            let access = BufferAccess {
                resource,
                indices: *row(fields.index),
                offsets: addresses(|lane| u64::from(offsets[lane]) + u64::from(fields.offset)),
                scalar_offset: scalar_offset.word(wave).into(),
            };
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
