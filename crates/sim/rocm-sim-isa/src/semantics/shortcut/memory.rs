//! Loads from buffers, and loads and stores of LDS, with one check for the whole wave.

use super::prefetch::prefetch;
use super::{Avx2, Chosen, General};
use crate::decode::fields::{Buffer, File, Lds};
use crate::number::Type;
use crate::semantics::buffer::Resource;
use crate::semantics::operand::Scalar;
use crate::semantics::transfer::Transfer;
use crate::semantics::{Context, Step, lds};
use crate::wave::{LANES, Registers, Row, Wave};
use crate::{Access, Arch, memory};

/// A copy of the register that has each lane's offset, which a load may overwrite.
struct Offsets {
    rows: [Row; 2],
    least: u32,
    greatest: u32,
    /// The bits that are set in any of them.
    any: u32,
}

impl Offsets {
    #[inline(always)]
    fn read(wave: &Wave, register: u8) -> Self {
        let rows = [0, usize::from(wave.is_wave64)].map(|half| wave.vgprs[half][register]);
        let (mut least, mut greatest, mut any) = (u32::MAX, 0, 0);
        for (&low, &high) in rows[0].iter().zip(rows[1].iter()) {
            least = least.min(low.min(high));
            greatest = greatest.max(low.max(high));
            any |= low | high;
        }
        Self {
            rows,
            least,
            greatest,
            any,
        }
    }
}

pub(super) fn lds(general: General, arch: Arch, name: &str, fields: Lds) -> Chosen {
    let name = name.strip_prefix("ds_").unwrap_or(name);
    let parts = lds::parts(arch, name, fields);
    let Some(parts) = parts.filter(|_| !name.contains("addtid") && !fields.global_data_share)
    else {
        return Err(general);
    };
    let access = LdsAccess {
        address: fields.address,
        file: fields.file,
        parts,
    };
    Ok(match parts.0.0 {
        Transfer::Load { size: 2, .. } => access.step::<2>(general, load_half),
        Transfer::Load { size: 4, .. } => access.step::<4>(general, load::<1, _>),
        Transfer::Load { size: 8, .. } => access.step::<8>(general, load::<2, _>),
        Transfer::Load { size: 16, .. } => access.step::<16>(general, load::<4, _>),
        Transfer::Store { size: 2, .. } => access.step::<2>(general, store_half),
        Transfer::Store { size: 4, .. } => access.step::<4>(general, store::<1, _>),
        Transfer::Store { size: 8, .. } => access.step::<8>(general, store::<2, _>),
        Transfer::Store { size: 16, .. } => access.step::<16>(general, store::<4, _>),
        _ => return Err(general),
    })
}

struct LdsAccess {
    address: u8,
    file: File,
    parts: lds::Parts,
}

/// LDS as the lanes of one half see it, each of which has `SIZE` bytes at its offset.
struct Cells<'a, const SIZE: usize> {
    bytes: &'a mut [u8],
    offsets: &'a Row,
}

impl<const SIZE: usize> Cells<'_, SIZE> {
    #[inline(always)]
    fn get(&self, lane: usize) -> &[u8] {
        let start = self.offsets[lane] as usize;
        // SAFETY: `LdsAccess::step` makes cells only where the greatest offset has room.
        unsafe { self.bytes.get_unchecked(start..start + SIZE) }
    }

    #[inline(always)]
    fn get_mut(&mut self, lane: usize) -> &mut [u8] {
        let start = self.offsets[lane] as usize;
        // SAFETY: `LdsAccess::step` makes cells only where the greatest offset has room.
        unsafe { self.bytes.get_unchecked_mut(start..start + SIZE) }
    }
}

impl LdsAccess {
    fn step<const SIZE: usize>(
        self,
        general: General,
        run: impl Fn(Avx2, &Transfer, &mut Registers<Row>, Cells<'_, SIZE>) + Send + Sync + 'static,
    ) -> Step {
        let parts = Vec::from_iter([self.parts.0].into_iter().chain(self.parts.1));
        let reach = parts.iter().map(|part| part.1).max().unwrap_or(0) as usize + SIZE;
        let writes = self.parts.0.0.writes_memory();
        general.unless(
            #[inline(always)]
            move |avx2, wave, context| {
                let offsets = Offsets::read(wave, self.address);
                (offsets.greatest as usize + reach <= context.lds.0.len()).then_some(())?;
                context.has_stored |= writes;
                for half in wave.halves() {
                    let registers = &mut wave.file_mut(self.file)[half];
                    for (transfer, offset) in &parts {
                        let bytes = &mut context.lds.0[*offset as usize..];
                        let offsets = &offsets.rows[half];
                        avx2.outlined(
                            #[inline(always)]
                            || run(avx2, transfer, registers, Cells { bytes, offsets }),
                        );
                    }
                }
                Some(())
            },
        )
    }
}

#[inline(always)]
fn load<const WORDS: usize, const SIZE: usize>(
    avx2: Avx2,
    transfer: &Transfer,
    registers: &mut Registers<Row>,
    cells: Cells<'_, SIZE>,
) {
    if let Transfer::Load { dst, .. } = *transfer {
        avx2.gather::<WORDS>(
            registers,
            dst,
            #[inline(always)]
            |lane| bytemuck::pod_read_unaligned(cells.get(lane)),
        );
    }
}

#[inline(always)]
fn load_half(_: Avx2, transfer: &Transfer, registers: &mut Registers<Row>, cells: Cells<'_, 2>) {
    if let Transfer::Load {
        dst, signed, part, ..
    } = *transfer
    {
        let mut halves = [0_u16; LANES];
        for (lane, half) in halves.iter_mut().enumerate() {
            *half = bytemuck::pod_read_unaligned(cells.get(lane));
        }
        for (word, half) in registers[dst].iter_mut().zip(halves) {
            *word = part.insert::<2>(*word, half.into(), signed);
        }
    }
}

#[inline(always)]
fn store<const WORDS: usize, const SIZE: usize>(
    avx2: Avx2,
    transfer: &Transfer,
    registers: &mut Registers<Row>,
    mut cells: Cells<'_, SIZE>,
) {
    if let Transfer::Store { data, .. } = *transfer {
        avx2.scatter::<WORDS>(
            registers,
            data,
            #[inline(always)]
            |lane, words| {
                cells
                    .get_mut(lane)
                    .copy_from_slice(bytemuck::bytes_of(&words))
            },
        );
    }
}

#[inline(always)]
fn store_half(
    _: Avx2,
    transfer: &Transfer,
    registers: &mut Registers<Row>,
    mut cells: Cells<'_, 2>,
) {
    if let Transfer::Store { data, part, .. } = *transfer {
        for (lane, word) in registers[data].iter().enumerate() {
            let half = (word >> part.shift()) as u16;
            cells.get_mut(lane).copy_from_slice(&half.to_le_bytes());
        }
    }
}

pub(super) fn buffer(general: General, arch: Arch, name: &str, fields: Buffer) -> Chosen {
    let scalar_offset = Scalar::new(fields.scalar_offset, Type::B32, 0);
    let (Some(scalar_offset), Some(vector_offset), None, false) = (
        scalar_offset,
        fields.vector_offset,
        fields.index,
        fields.to_lds,
    ) else {
        return Err(general);
    };
    let load = BufferLoad {
        arch,
        fields,
        scalar_offset,
        vector_offset,
    };
    Ok(match name {
        "buffer_load_b32" => load.step::<1>(general),
        "buffer_load_b64" => load.step::<2>(general),
        "buffer_load_b128" => load.step::<4>(general),
        _ => return Err(general),
    })
}

struct BufferLoad {
    arch: Arch,
    fields: Buffer,
    scalar_offset: Scalar,
    vector_offset: u8,
}

impl BufferLoad {
    fn step<const WORDS: usize>(self, general: General) -> Step {
        general.unless(
            #[inline(always)]
            move |avx2, wave, context| self.run::<WORDS>(avx2, wave, context),
        )
    }

    #[inline(always)]
    fn run<const WORDS: usize>(
        &self,
        avx2: Avx2,
        wave: &mut Wave,
        context: &mut Context<'_>,
    ) -> Option<()> {
        let resource = Resource::of(self.arch, wave, &self.fields);
        let offsets = Offsets::read(wave, self.vector_offset);
        let skipped = u64::from(self.scalar_offset.word(wave)) + u64::from(self.fields.offset);
        let (base, size) = (resource.base + skipped, 4 * WORDS as u32);
        let [first, last] =
            [offsets.least, offsets.greatest].map(|offset| base + u64::from(offset));
        let low_bits = if WORDS == 1 { 3 } else { 7 };
        let is_plain = last + u64::from(size) <= resource.base + resource.bytes()?
            && (base | u64::from(offsets.any)) & low_bits == 0
            && (context.memory.bounds(first, Access::Read)).contains(last, size);
        is_plain.then_some(())?;
        let step = context.strides.follow(self.fields.resource, resource.base);
        for half in wave.halves() {
            let (registers, offsets) = (
                &mut wave.file_mut(self.fields.file)[half],
                &offsets.rows[half],
            );
            prefetch(base.wrapping_add(step), offsets);
            // SAFETY: all accesses are aligned, and the lowest and the highest are in one allocation,
            // which `context.memory` keeps alive.
            unsafe { load_device::<WORDS>(avx2, base, offsets, registers, self.fields.data) };
        }
        Some(())
    }
}

/// # Safety
///
/// At each of `offsets` from `base`, `WORDS` words must be readable, and aligned to two if there are several.
#[inline(never)]
#[target_feature(enable = "avx2")]
unsafe fn load_device<const WORDS: usize>(
    avx2: Avx2,
    base: u64,
    offsets: &Row,
    registers: &mut Registers<Row>,
    first: u8,
) {
    avx2.gather::<WORDS>(
        registers,
        first,
        #[inline(always)]
        |lane| {
            // The mask changes nothing, but tells the compiler the alignment.
            let address = (base + u64::from(offsets[lane])) & if WORDS == 1 { !3 } else { !7 };
            let mut words = [0; WORDS];
            for (index, pair) in words.chunks_mut(2).enumerate() {
                let start = address + 8 * index as u64;
                // SAFETY: the caller vouches for the words.
                let value = unsafe { memory::load(start, size_of_val(pair) as u32) };
                pair.copy_from_slice(&[value as u32, (value >> 32) as u32][..pair.len()]);
            }
            words
        },
    );
}
