//! Loads from device memory, with one check for the whole wave.

use super::offsets::Offsets;
use super::prefetch::prefetch;
use super::{Avx2, Chosen, General};
use crate::decode::fields::{Buffer, File, Flat, Segment};
use crate::number::Type;
use crate::semantics::buffer::Resource;
use crate::semantics::operand::Scalar;
use crate::semantics::{Context, Step};
use crate::wave::{Wave, join};
use crate::{Access, Arch, memory};

/// A load that fills whole registers.
struct Load<L> {
    locate: L,
    file: File,
    dst: u8,
}

/// Finds an address and each lane's offset from it. It is given the bytes that a lane loads.
trait Locate:
    Fn(&Wave, &mut Context<'_>, u32) -> Option<(u64, Offsets)> + Send + Sync + 'static
{
}

impl<L> Locate for L where
    L: Fn(&Wave, &mut Context<'_>, u32) -> Option<(u64, Offsets)> + Send + Sync + 'static
{
}

pub(super) fn buffer(general: General, arch: Arch, name: &str, fields: Buffer) -> Chosen {
    let scalar_offset = Scalar::new(fields.scalar_offset, Type::B32, 0);
    let is_plain = fields.index.is_none() && !fields.to_lds;
    let (Some(scalar_offset), Some(register), true) =
        (scalar_offset, fields.vector_offset, is_plain)
    else {
        return Err(general);
    };
    let load = Load::new(
        fields.file,
        fields.data,
        #[inline(always)]
        move |wave, context, size| {
            let (resource, offsets) = (
                Resource::of(arch, wave, &fields),
                Offsets::read(wave, register),
            );
            let skipped = u64::from(scalar_offset.word(wave)) + u64::from(fields.offset);
            let end = skipped + u64::from(offsets.greatest) + u64::from(size);
            (end <= resource.bytes()?).then_some(())?;
            let base = resource.base + skipped;
            let step = context.strides.follow(fields.resource, resource.base);
            for half in wave.halves() {
                prefetch(base.wrapping_add(step), offsets.half(half));
            }
            Some((base, offsets))
        },
    );
    load.shortcut(general, name.strip_prefix("buffer_load_"))
}

pub(super) fn global(general: General, name: &str, fields: Flat) -> Chosen {
    let is_plain = fields.segment == Segment::Global && !fields.to_lds;
    let Some(low) = fields.address.filter(|_| is_plain) else {
        return Err(general);
    };
    let load = Load::new(
        fields.file,
        fields.dst,
        #[inline(always)]
        move |wave, _, _| {
            let base = match fields.base {
                Some(base) => Scalar::register(base).wide(wave),
                None => {
                    let high = Offsets::read(wave, low.wrapping_add(1));
                    (high.least == high.greatest).then_some(join(0, high.least))?
                }
            };
            Some((
                base.wrapping_add_signed(fields.offset.into()),
                Offsets::read(wave, low),
            ))
        },
    );
    load.shortcut(general, name.strip_prefix("global_load_"))
}

impl<L: Locate> Load<L> {
    fn new(file: File, dst: u8, locate: L) -> Self {
        Self { locate, file, dst }
    }

    fn shortcut(self, general: General, width: Option<&str>) -> Chosen {
        Ok(match width {
            Some("u16") => self.step::<2, 1>(general),
            Some("b32") => self.step::<4, 1>(general),
            Some("b64") => self.step::<8, 2>(general),
            Some("b128") => self.step::<16, 4>(general),
            _ => return Err(general),
        })
    }

    fn step<const SIZE: u32, const WORDS: usize>(self, general: General) -> Step {
        general.unless(
            #[inline(always)]
            move |avx2, wave, context| self.run::<SIZE, WORDS>(avx2, wave, context),
        )
    }

    #[inline(always)]
    fn run<const SIZE: u32, const WORDS: usize>(
        &self,
        avx2: Avx2,
        wave: &mut Wave,
        context: &mut Context<'_>,
    ) -> Option<()> {
        let (base, offsets) = (self.locate)(wave, context, SIZE)?;
        let (first, last) = (
            base.checked_add(offsets.least.into())?,
            base.checked_add(offsets.greatest.into())?,
        );
        // The bytes that are read at once.
        let piece = SIZE.min(8);
        let low_bits = u64::from(piece - 1);
        let is_plain = (base | u64::from(offsets.any)) & low_bits == 0
            && (context.memory.bounds(first, Access::Read)).contains(last, SIZE);
        is_plain.then_some(())?;
        for half in wave.halves() {
            let offsets = offsets.half(half);
            avx2.gather::<WORDS>(
                &mut wave.file_mut(self.file)[half],
                self.dst,
                #[inline(always)]
                |lane| {
                    // The mask changes nothing, but tells the compiler the alignment.
                    let address = (base + u64::from(offsets[lane])) & !low_bits;
                    let mut words = [0; WORDS];
                    for (index, pair) in words.chunks_mut(2).enumerate() {
                        // SAFETY: the lowest and the highest access are in one allocation, which
                        // `context.memory` keeps alive.
                        let value = unsafe { memory::load(address + 8 * index as u64, piece) };
                        pair.copy_from_slice(&[value as u32, (value >> 32) as u32][..pair.len()]);
                    }
                    words
                },
            );
        }
        Some(())
    }
}
