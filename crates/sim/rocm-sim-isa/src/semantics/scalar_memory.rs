//! Moves data between scalar registers and memory. Only CDNA can store them.

use super::buffer::Resource;
use super::operand::{Scalar, scalar_destination};
use super::space::{Global, Space};
use super::transfer::Transfer;
use super::{Context, Flow, Step, control, effect};
use crate::decode::fields::ScalarMemory;
use crate::wave::Wave;
use crate::{Access, FaultKind, memory};

pub(super) fn compile(name: &str, fields: ScalarMemory) -> Option<Step> {
    let is_buffer = name.starts_with("s_buffer_");
    let name = name.trim_start_matches("s_").trim_start_matches("buffer_");
    let dst = scalar_destination(fields.dst);
    if matches!(name, "memtime" | "memrealtime") {
        return Some(effect(move |wave| {
            wave.sgprs.write(dst, control::clock(), true)
        }));
    }
    let transfer = Transfer::with_atomics(name, dst, fields.dst, fields.returns)?;
    let Transfer::Load { size, signed, .. } = transfer else {
        return Some(write(transfer, fields, is_buffer));
    };
    let load = Load {
        dst,
        size,
        sign: if signed { 1 << (8 * size - 1) } else { 0 },
    };
    let scalar_offset = Scalar::register(fields.scalar_offset);
    // The low bits of the address are ignored.
    let alignment = !(u64::from(size.min(4)) - 1);
    Some(Box::new(move |wave, context| {
        if is_buffer {
            let offset =
                u64::from(scalar_offset.word(wave)).wrapping_add_signed(fields.offset.into());
            let (base, len) = buffer_range(wave, fields.base);
            let in_range = len.saturating_sub(offset & alignment).min(size.into()) & alignment;
            load.run(
                wave,
                context,
                base.wrapping_add(offset) & alignment,
                in_range as u32,
                in_range as u32,
            )?;
        } else {
            // The compiler widens a load to a whole word, or to a power of two, where alignment
            // shows that no page boundary is crossed. What it adds may lie outside the allocation.
            let needed = if size <= 8 {
                size.saturating_sub(4) + 1
            } else {
                size / 2 + 1
            };
            load.run(wave, context, address(wave, &fields, size), size, needed)?;
        }
        Ok(Flow::Next)
    }))
}

/// The address of an access of `size` bytes that is not to a buffer. Its low bits are ignored.
#[inline(always)]
pub(super) fn address(wave: &Wave, fields: &ScalarMemory, size: u32) -> u64 {
    let offset = u64::from(Scalar::register(fields.scalar_offset).word(wave));
    let sum = wave.sgprs.pair(fields.base).wrapping_add(offset);
    sum.wrapping_add_signed(fields.offset.into()) & !(u64::from(size.min(4)) - 1)
}

/// The start and the length of the buffer whose descriptor is in the registers from `first`.
fn buffer_range(wave: &Wave, first: u8) -> (u64, u64) {
    let resource = Resource::read(wave, first);
    (
        resource.base,
        u64::from(resource.records) * u64::from(resource.stride.max(1)),
    )
}

/// A store or an atomic.
fn write(transfer: Transfer, fields: ScalarMemory, is_buffer: bool) -> Step {
    let scalar_offset = Scalar::register(fields.scalar_offset);
    Box::new(move |wave, context| {
        let offset = u64::from(scalar_offset.word(wave)).wrapping_add_signed(fields.offset.into());
        let (base, room) = if is_buffer {
            let (base, len) = buffer_range(wave, fields.base);
            (base, len.saturating_sub(offset))
        } else {
            (wave.sgprs.pair(fields.base), u64::MAX)
        };
        let address = base.wrapping_add(offset) & !3;
        context.has_stored = true;
        let mut global = Global::new(&mut context.memory);
        if let Transfer::Atomic {
            operation,
            data,
            dst,
        } = transfer
        {
            let operands = data.map(|register| wave.sgprs.pair(register));
            let is_in_range = room >= transfer.size().into();
            let old = is_in_range
                .then(|| global.update(0, address, operation, operands))
                .transpose()?;
            if let Some(dst) = dst {
                wave.sgprs.write(dst, old.unwrap_or(0), operation.wide);
            }
        } else {
            for index in 0..room.min(transfer.size().into()) / 4 {
                let word = wave.sgprs[fields.dst + index as u8];
                global.store::<4>(0, address.wrapping_add(4 * index), [word; 4])?;
            }
        }
        Ok(Flow::Next)
    })
}

#[derive(Debug, Clone, Copy)]
struct Load {
    dst: u8,
    size: u32,
    sign: u32,
}

impl Load {
    /// Reads up to `wanted` bytes, of which `needed` must exist, and fills up with zeros.
    fn run(
        self,
        wave: &mut Wave,
        context: &mut Context<'_>,
        address: u64,
        wanted: u32,
        needed: u32,
    ) -> Result<(), FaultKind> {
        let readable = context.memory.accessible(address, wanted, Access::Read);
        if readable < needed {
            return Err(FaultKind::Memory {
                address,
                size: self.size,
                access: Access::Read,
            });
        }
        for start in (0..self.size).step_by(8) {
            let count = readable.saturating_sub(start).min(8);
            // SAFETY: these bytes are among those found readable, which `context` keeps alive.
            let value = unsafe { memory::load(address.wrapping_add(start.into()), count) };
            let extended = (value ^ u64::from(self.sign)).wrapping_sub(self.sign.into());
            wave.sgprs.write(
                self.dst + (start / 4) as u8,
                extended,
                self.size - start >= 8,
            );
        }
        Ok(())
    }
}
