//! Loads into scalar registers.

use super::addressing::Resource;
use super::operand::{Scalar, scalar_destination};
use super::transfer::Transfer;
use super::{Context, Flow, Step};
use crate::decode::fields::ScalarMemory;
use crate::wave::Wave;
use crate::{Access, FaultKind, memory};

pub(super) fn compile(name: &str, fields: ScalarMemory) -> Option<Step> {
    let is_buffer = name.starts_with("s_buffer_");
    let name = name.trim_start_matches("s_").trim_start_matches("buffer_");
    let Transfer::Load {
        dst, size, signed, ..
    } = Transfer::new(name, scalar_destination(fields.dst), 0)?
    else {
        return None;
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
        let offset = u64::from(scalar_offset.word(wave)).wrapping_add_signed(fields.offset.into());
        if is_buffer {
            let Resource {
                base,
                stride,
                records,
                ..
            } = Resource::read(wave, fields.base);
            let len = u64::from(records) * u64::from(stride.max(1));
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
            load.run(
                wave,
                context,
                wave.sgprs.pair(fields.base).wrapping_add(offset) & alignment,
                size,
                needed,
            )?;
        }
        Ok(Flow::Next)
    }))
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
