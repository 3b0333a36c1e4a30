//! `global_load_tr`: loads that transpose a tile into the layout of WMMA's factors.

use super::addressing::flat_addresses;
use super::space::{Global, Space, Words};
use super::{Flow, Step};
use crate::FaultKind;
use crate::decode::fields::Flat;
use crate::wave::{LANES, Row};

/// Each lane loads eight elements, and receives one from each of eight lanes.
const ELEMENTS: usize = 8;

/// The load whose lanes each read `width`, such as `b128`.
pub(super) fn compile(width: &str, fields: Flat) -> Option<Step> {
    match width {
        "b128" => Some(step::<16>(fields, |lane, element| lane & !7 | element)),
        "b64" => Some(step::<8>(fields, |lane, element| {
            lane & 16 | (element & 4) << 1 | (lane & 8) >> 1 | element & 3
        })),
        _ => None,
    }
}

/// `source` says from which lane a lane gets each of its elements.
fn step<const SIZE: usize>(
    fields: Flat,
    source: impl Fn(usize, usize) -> usize + Send + Sync + 'static,
) -> Step {
    let bits = SIZE * 8 / ELEMENTS;
    Box::new(move |wave, context| {
        match (wave.exec(), wave.is_wave64) {
            (0, _) => return Ok(Flow::Next),
            (0xffff_ffff, false) => {}
            // With some lanes off the result is undefined, and 64 lanes are not modelled.
            _ => return Err(FaultKind::UnknownInstruction.into()),
        }
        let mut global = Global::new(&mut context.memory);
        let mut loaded = [Words::default(); LANES];
        for (lane, &address) in flat_addresses(wave, 0, &fields).iter().enumerate() {
            loaded[lane] = global.load::<SIZE>(lane, address)?;
        }
        let mut rows = [Row::default(); 4];
        for lane in 0..LANES {
            let from = lane % ELEMENTS * bits;
            for element in 0..ELEMENTS {
                let word = loaded[source(lane, element) % LANES][from / 32];
                let to = element * bits;
                rows[to / 32][lane] |= (word >> (from % 32) & ((1 << bits) - 1)) << (to % 32);
            }
        }
        for (row, index) in rows[..SIZE / 4].iter().zip(0..) {
            wave.vgprs[0][fields.dst.wrapping_add(index)] = *row;
        }
        Ok(Flow::Next)
    })
}
