//! `ds_` instructions: LDS access, and the shuffles that use its crossbar.

use super::atomic::Atomic;
use super::cross_lane::write_lanes;
use super::space::{self, Space};
use super::transfer::{Transfer, addresses};
use super::{Step, effect, simd};
use crate::Arch;
use crate::decode::fields::{File, Lds, M0};
use crate::wave::{LANES, Wave, lanes_of};

pub(super) fn compile(arch: Arch, name: &str, fields: Lds) -> Option<Step> {
    let name = name
        .strip_prefix("ds_")
        .filter(|_| !fields.global_data_share)?;
    let Lds {
        dst,
        address,
        data,
        offset,
        ..
    } = fields;
    if fields.file == File::Accumulation && (name.contains("permute") || name == "swizzle_b32") {
        return None;
    }
    // On gfx11 each half of a wave permutes by itself.
    let reach = move |wave: &Wave| {
        if arch == Arch::Gfx1100 {
            LANES
        } else {
            wave.lane_count()
        }
    };
    let partner = move |wave: &Wave, lane: usize| {
        let target = wave.lane(address, lane).wrapping_add(offset.into()) as usize / 4;
        lane & !(reach(wave) - 1) | target & (reach(wave) - 1)
    };
    Some(match name {
        "swizzle_b32" => effect(move |wave| {
            write_lanes(wave, dst, |wave, lane| {
                if_active(
                    wave,
                    address,
                    lane & LANES | swizzle(offset.into(), lane % LANES),
                )
            });
        }),
        "bpermute_b32" => effect(move |wave| {
            write_lanes(wave, dst, |wave, lane| {
                if_active(wave, data[0], partner(wave, lane))
            })
        }),
        "bpermute_fi_b32" => effect(move |wave| {
            write_lanes(wave, dst, |wave, lane| {
                wave.lane(data[0], partner(wave, lane))
            })
        }),
        "permute_b32" => effect(move |wave| {
            let mut received = [0; 2 * LANES];
            for lane in (0..wave.lane_count()).filter(|lane| wave.exec() >> lane & 1 != 0) {
                received[partner(wave, lane)] = wave.lane(data[0], lane);
            }
            write_lanes(wave, dst, |_, lane| received[lane]);
        }),
        _ => access(arch, name, fields)?,
    })
}

fn if_active(wave: &Wave, register: u8, lane: usize) -> u32 {
    if wave.exec() >> lane & 1 != 0 {
        wave.lane(register, lane)
    } else {
        0
    }
}

/// The lane that `lane` reads under a `ds_swizzle` pattern.
fn swizzle(pattern: usize, lane: usize) -> usize {
    let [mask, middle, top] = [0, 5, 10].map(|low| pattern >> low & 31);
    let source = match pattern {
        ..0x8000 => (lane & mask | middle) ^ top,
        0x8000..0xc000 => lane & !3 | pattern >> (lane % 4 * 2) & 3,
        0xc000..0xe000 => {
            let rotated = if top & 1 == 0 {
                lane + middle
            } else {
                lane + LANES - middle
            };
            lane & mask | rotated & !mask
        }
        _ => usize::from((lane as u8).reverse_bits() >> 3) >> mask.count_ones() | lane & mask,
    };
    source % LANES
}

/// What the instruction `name` does at each of its addresses.
pub(super) fn transfer(name: &str, dst: u8, data: [u8; 2]) -> Option<Transfer> {
    let is_addressing = |part: &&str| matches!(*part, "rtn" | "2addr" | "stride64" | "addtid");
    let parts = name.split('_').filter(|part| !is_addressing(part));
    let plain_name = parts.collect::<Vec<_>>().join("_");
    Transfer::new(&plain_name, dst, data[0]).or_else(|| {
        Some(Transfer::Atomic {
            operation: Atomic::new(&plain_name)?,
            data,
            dst: name.contains("_rtn_").then_some(dst),
        })
    })
}

/// The transfer of a load, a store or an atomic with its offset, and the same for a second address.
pub(super) type Parts = ((Transfer, u32), Option<(Transfer, u32)>);

pub(super) fn parts(arch: Arch, name: &str, fields: Lds) -> Option<Parts> {
    let Lds {
        dst, data, offset, ..
    } = fields;
    let first = transfer(name, dst, data)?.on(arch);
    if !name.contains("2addr") {
        return Some(((first, offset.into()), None));
    }
    let second = transfer(name, dst.wrapping_add(first.size() as u8 / 4), [data[1]; 2])?;
    let unit = first.size() * if name.contains("stride64") { 64 } else { 1 };
    let [near, far] = offset.to_le_bytes().map(|offset| u32::from(offset) * unit);
    Some(((first, near), Some((second, far))))
}

fn access(arch: Arch, name: &str, fields: Lds) -> Option<Step> {
    let ((first, near), second) = parts(arch, name, fields)?;
    let second = second.map(|(second, far)| (second, far.wrapping_sub(near)));
    let (address, by_lane) = (fields.address, name.contains("addtid"));
    Some(simd::step_by_half(
        #[inline(always)]
        move |wave, context, half| {
            context.has_stored |= first.writes_memory();
            // LDS ignores the high half of an address, so these sums wrap.
            let mut addresses = if by_lane {
                let base = (wave.sgprs[M0] & 0xffff) + near;
                addresses(|lane| u64::from(base) + 4 * (half * LANES + lane) as u64)
            } else {
                addresses(|lane| u64::from(wave.vgprs[half][address][lane]) + u64::from(near))
            };
            let (lanes, vgprs) = (wave.active(half), &mut wave.file_mut(fields.file)[half]);
            first.run(vgprs, space::Lds(&mut context.lds.0), &addresses, lanes)?;
            if let Some((second, distance)) = &second {
                for address in &mut addresses {
                    *address += u64::from(*distance);
                }
                second.run(vgprs, space::Lds(&mut context.lds.0), &addresses, lanes)?;
            }
            Ok(())
        },
    ))
}

/// Makes `load`, which fills `a0`, fill a word of LDS for each lane instead, from `m0 + offset` on.
pub(super) fn receive(load: Step, offset: u32) -> Step {
    Box::new(move |wave, context| {
        let saved = wave.agprs.each_ref().map(|agprs| agprs[0]);
        let flow = load(wave, context)?;
        context.has_stored = true;
        let base = (wave.sgprs[M0] & 0xffff).wrapping_add(offset);
        for half in wave.halves() {
            let loaded = std::mem::replace(&mut wave.agprs[half][0], saved[half]);
            for lane in lanes_of(wave.active(half)) {
                let address = u64::from(base) + 4 * (half * LANES + lane) as u64;
                space::Lds(&mut context.lds.0).store::<4>(lane, address, [loaded[lane]; 4])?;
            }
        }
        Ok(flow)
    })
}
