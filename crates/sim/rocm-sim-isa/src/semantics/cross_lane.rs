//! Vector instructions that move data between lanes or between registers.

use super::operand::{Scalar, Source, scalar_destination};
use super::{Step, effect};
use crate::decode::fields::{FIRST_VGPR, M0, Vector};
use crate::number::Type;
use crate::wave::{LANES, Row, Wave, lanes_of};

/// Sets each active lane of `dst` to `value(lane)`, after all have been computed.
#[inline(always)]
pub(super) fn write_lanes(wave: &mut Wave, dst: u8, value: impl Fn(&Wave, usize) -> u32) {
    let mut rows = [Row::default(); 2];
    for half in wave.halves() {
        for lane in lanes_of(wave.active(half)) {
            rows[half][lane] = value(wave, half * LANES + lane);
        }
    }
    for half in wave.halves() {
        let active = wave.active(half);
        wave.vgprs[half][dst].merge(&rows[half], active);
    }
}

pub(super) fn compile(name: &str, fields: &Vector, literal: u32) -> Option<Step> {
    if fields.dpp.is_some() || fields.sdwa.is_some() {
        return None;
    }
    let dst = fields.dst;
    let scalar_dst = scalar_destination(dst % 128);
    let source = |index: usize| Source::word(fields.src[index], literal);
    let scalar = |index: usize| Scalar::new(fields.src[index], Type::B32, literal);
    let vgpr = fields.src[0]
        .checked_sub(FIRST_VGPR)
        .map(|register| register as u8);
    Some(match name {
        "v_readfirstlane_b32" => {
            let source = source(0)?;
            // With no lane active it reads lane 0.
            effect(move |wave| {
                wave.sgprs[scalar_dst] =
                    source.lane(wave, wave.exec().trailing_zeros() as usize % 64)
            })
        }
        "v_readlane_b32" => {
            let (source, lane) = (source(0)?, scalar(1)?);
            effect(move |wave| {
                wave.sgprs[scalar_dst] =
                    source.lane(wave, lane.word(wave) as usize & (wave.lane_count() - 1))
            })
        }
        "v_writelane_b32" => {
            let (value, lane) = (scalar(0)?, scalar(1)?);
            effect(move |wave| {
                *wave.lane_mut(dst, lane.word(wave) as usize & (wave.lane_count() - 1)) =
                    value.word(wave)
            })
        }
        "v_mbcnt_lo_u32_b32" | "v_mbcnt_hi_u32_b32" => {
            let (mask, base) = (source(0)?, source(1)?);
            let shift = if name.contains("_hi_") { LANES } else { 0 };
            effect(move |wave| {
                write_lanes(wave, dst, |wave, lane| {
                    let below = (((1_u64 << lane) - 1) >> shift) as u32;
                    (mask.lane(wave, lane) & below)
                        .count_ones()
                        .wrapping_add(base.lane(wave, lane))
                });
            })
        }
        "v_permlane16_b32" | "v_permlanex16_b32" => {
            let selectors = [scalar(1)?, scalar(2)?];
            permute_rows(name, fields, vgpr?, move |wave, lane| {
                selectors[lane / 8 % 2].word(wave) >> (lane % 8 * 4)
            })
        }
        "v_permlane16_var_b32" | "v_permlanex16_var_b32" => {
            let selector = source(1)?;
            permute_rows(name, fields, vgpr?, move |wave, lane| {
                selector.lane(wave, lane)
            })
        }
        "v_permlane64_b32" => {
            let source = vgpr?;
            effect(move |wave| {
                if wave.is_wave64 {
                    write_lanes(wave, dst, |wave, lane| wave.lane(source, lane ^ LANES));
                }
            })
        }
        "v_swap_b32" => {
            let source = vgpr?;
            effect(move |wave| swap(wave, [(dst, 0), (source, 0)], u32::MAX))
        }
        "v_swap_b16" => {
            let halves = [dst, vgpr?].map(|register| (register % 128, register / 128 * 16));
            effect(move |wave| swap(wave, halves, 0xffff))
        }
        "v_swaprel_b32" => {
            let source = vgpr?;
            effect(move |wave| {
                let [low, _, high, _] = wave.sgprs[M0].to_le_bytes();
                swap(
                    wave,
                    [(dst.wrapping_add(high), 0), (source.wrapping_add(low), 0)],
                    u32::MAX,
                );
            })
        }
        "v_movreld_b32" => {
            let source = source(0)?;
            effect(move |wave| {
                write_lanes(
                    wave,
                    dst.wrapping_add(wave.sgprs[M0] as u8),
                    |wave, lane| source.lane(wave, lane),
                )
            })
        }
        "v_movrels_b32" => move_relative(dst, vgpr?, |_| 0),
        "v_movrelsd_b32" => move_relative(dst, vgpr?, |m0| m0 as u8),
        "v_movrelsd_2_b32" => move_relative(dst, vgpr?, |m0| (m0 >> 16) as u8),
        _ => return None,
    })
}

/// Each lane reads the lane that `select` names in its row of 16 or, for `permlanex`, in the
/// neighbouring row.
fn permute_rows(
    name: &str,
    fields: &Vector,
    source: u8,
    select: impl Fn(&Wave, usize) -> u32 + Send + Sync + 'static,
) -> Step {
    let other_row = if name.starts_with("v_permlanex") {
        16
    } else {
        0
    };
    let (dst, fetch_inactive, zero_fill) =
        (fields.dst, fields.op_sel & 1 != 0, fields.op_sel & 2 != 0);
    effect(move |wave| {
        write_lanes(wave, dst, |wave, lane| {
            let from = (lane & !15 ^ other_row) | select(wave, lane) as usize & 15;
            if fetch_inactive || wave.exec() >> from & 1 != 0 {
                wave.lane(source, from)
            } else if zero_fill {
                0
            } else {
                wave.lane(dst, lane)
            }
        });
    })
}

/// Exchanges two fields, each given by its register and its lowest bit.
fn swap(wave: &mut Wave, [(a, a_low), (b, b_low)]: [(u8, u8); 2], mask: u32) {
    for half in wave.halves() {
        for lane in lanes_of(wave.active(half)) {
            let vgprs = &mut wave.vgprs[half];
            let difference = (vgprs[a][lane] >> a_low ^ vgprs[b][lane] >> b_low) & mask;
            vgprs[a][lane] ^= difference << a_low;
            vgprs[b][lane] ^= difference << b_low;
        }
    }
}

fn move_relative(dst: u8, source: u8, dst_offset: fn(u32) -> u8) -> Step {
    effect(move |wave| {
        let m0 = wave.sgprs[M0];
        write_lanes(wave, dst.wrapping_add(dst_offset(m0)), |wave, lane| {
            wave.lane(source.wrapping_add(m0 as u8), lane)
        });
    })
}
