//! Loads and stores of LDS, with one check for the whole wave.

use super::offsets::Offsets;
use super::{Avx2, Chosen, General, window};
use crate::Arch;
use crate::decode::fields::{File, Lds};
use crate::semantics::transfer::Transfer;
use crate::semantics::{Step, lds};
use crate::wave::{LANES, Registers, Row};

pub(super) fn shortcut(general: General, arch: Arch, name: &str, fields: Lds) -> Chosen {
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
        Transfer::Load { size: 4, .. } => {
            let parts = [parts.0].into_iter().chain(parts.1);
            let parts = Vec::from_iter(parts.filter_map(|(transfer, offset)| match transfer {
                Transfer::Load { dst, .. } => Some((dst, offset)),
                _ => None,
            }));
            let apart = access.step::<4>(general, load::<1, _>);
            window::load(apart, fields.address, fields.file, parts)
        }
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
                        let offsets = offsets.half(half);
                        run(avx2, transfer, registers, Cells { bytes, offsets });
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
