//! Applies ALU operations to a whole wave.

mod op;
mod operands;

pub(super) use self::op::Staging;
use self::op::VectorOp;
pub(super) use self::operands::{Destination, unpack};
use super::{Flow, Step, simd};
use crate::Arch;
use crate::decode::fields::Vector;
use crate::wave::{LANES, join};

pub(super) fn compile(arch: Arch, name: &str, fields: Vector, literal: u32) -> Option<Step> {
    let name = name.strip_prefix("v_")?;
    if let Some((name, pair)) = unpack(name, &fields) {
        return together(arch, [name; 2], pair, literal);
    }
    let op = VectorOp::new(arch, name, fields, literal)?;
    if op.permutation.is_some() {
        return Some(permuting(op));
    }
    Some(simd::step(
        #[inline(always)]
        move |wave, context| {
            let staging = &mut context.staging[0];
            let mut flags = op.run(wave, 0, staging).into();
            // Not a loop, for the reason given at `step_by_half`.
            if wave.is_wave64 {
                let high = simd::outlined(
                    #[inline(always)]
                    || op.run(wave, 1, staging),
                );
                flags |= u64::from(high) << LANES;
            }
            // Only now, as the second half may read the register that takes the first one's flags.
            op.write_flags(wave, flags);
            Ok(Flow::Next)
        },
    ))
}

/// Both halves read before either writes, as a lane may read one of the other half.
fn permuting(op: VectorOp) -> Step {
    simd::step(
        #[inline(always)]
        move |wave, context| {
            let (mut written, mut flags) = ([0; 2], [0; 2]);
            for half in wave.halves() {
                (written[half], flags[half]) = op.compute(wave, half, &mut context.staging[half]);
            }
            for half in wave.halves() {
                let result = &mut context.staging[half].result;
                op.destination
                    .write(&mut wave.vgprs[half], result, written[half]);
            }
            op.write_flags(wave, join(flags[0] & written[0], flags[1] & written[1]));
            Ok(Flow::Next)
        },
    )
}

/// RDNA's dual issue.
pub(super) fn dual(
    arch: Arch,
    names: [&str; 2],
    fields: [Vector; 2],
    literal: u32,
) -> Option<Step> {
    let [x, y] = names.map(|name| name.strip_prefix("v_dual_"));
    together(arch, [x?, y?], fields, literal)
}

/// Two operations with 32-bit results. Both read before either writes.
fn together(arch: Arch, names: [&str; 2], fields: [Vector; 2], literal: u32) -> Option<Step> {
    let [x, y] = [0, 1].map(|slot| VectorOp::new(arch, names[slot], fields[slot], literal));
    let (x, y) = (x?, y?);
    let [x_dst, y_dst] = fields.map(|fields| fields.dst);
    Some(simd::step_by_half(
        #[inline(always)]
        move |wave, context, half| {
            let [first, second] = &mut context.staging;
            let (active, _) = x.compute(wave, half, first);
            y.compute(wave, half, second);
            wave.vgprs[half][x_dst].merge(&first.result[0], active);
            wave.vgprs[half][y_dst].merge(&second.result[0], active);
            Ok(())
        },
    ))
}
