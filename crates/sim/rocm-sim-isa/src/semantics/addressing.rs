//! Where flat, global and scratch instructions access memory.

use super::operand::Scalar;
use super::space::{self, Global, Lds, Scratch};
use super::transfer::{Addresses, Transfer, addresses};
use super::{Step, control, lds, simd, transpose};
use crate::Arch;
use crate::decode::fields::{File, Flat, NULL, Segment};
use crate::wave::{LANES, Registers, Row, Wave, join};

pub(super) const ZEROS: &Row = &Row([0; LANES]);

pub(super) fn flat(arch: Arch, name: &str, fields: Flat) -> Option<Step> {
    if fields.to_lds {
        let name = name.replace("_lds_", "_");
        let into_a0 = Flat {
            dst: 0,
            file: File::Accumulation,
            to_lds: false,
            ..fields
        };
        let load = flat(arch, &name, into_a0).filter(|_| can_fill_lds(&name))?;
        return Some(lds::receive(load, fields.offset.cast_unsigned()));
    }
    let name = name.split_once('_')?.1;
    if matches!(name, "inv" | "wb" | "wbinv") {
        return Some(control::fence());
    }
    if let Some(width) = name.strip_prefix("load_tr_") {
        return transpose::compile(width, fields);
    }
    let transfer = Transfer::with_atomics(name, fields.dst, fields.data, fields.returns)?.on(arch);
    let is_visible = transfer.writes_memory() && fields.segment != Segment::Scratch;
    Some(simd::step_by_half(
        #[inline(always)]
        move |wave, context, half| {
            context.has_stored |= is_visible;
            let (addresses, lanes) = (&flat_addresses(wave, half, &fields), wave.active(half));
            let (vgprs, scratch) = registers_and_scratch(wave, fields.file, half);
            let global = Global::new(&mut context.memory);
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

/// Whether it is a load of at most a word.
pub(super) fn can_fill_lds(name: &str) -> bool {
    let width = name.split_once("_load_").map(|(_, width)| width);
    matches!(width, Some("u8" | "i8" | "u16" | "i16" | "b32"))
}

#[inline(always)]
pub(super) fn registers_and_scratch(
    wave: &mut Wave,
    file: File,
    half: usize,
) -> (&mut Registers<Row>, Scratch<'_>) {
    let scratch = Scratch {
        bytes: &mut wave.scratch.0[half * LANES * wave.scratch_size as usize..],
        size: wave.scratch_size,
    };
    match file {
        File::Vector => (&mut wave.vgprs[half], scratch),
        File::Accumulation => (&mut wave.agprs[half], scratch),
    }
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
