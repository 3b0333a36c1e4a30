//! Moves to, from and between the accumulation registers of CDNA.

use super::operand::Source;
use super::{Step, simd};
use crate::decode::fields::{FIRST_AGPR, File, Vector};
use crate::wave::Row;

pub(super) fn compile(name: &str, fields: &Vector) -> Option<Step> {
    let (dst, [code, ..]) = (fields.dst, fields.src);
    let to = File::new(name != "v_accvgpr_read_b32");
    let agpr = code.checked_sub(FIRST_AGPR).map(|number| number as u8);
    let other = Source::word(code, 0).filter(|_| fields.dpp.is_none() && fields.sdwa.is_none())?;
    Some(simd::step_by_half(
        #[inline(always)]
        move |wave, _, half| {
            let row = match agpr {
                Some(register) => wave.agprs[half][register],
                None => *other.rows(wave, half, &mut [Row::default(); 2])[0],
            };
            let active = wave.active(half);
            wave.file_mut(to)[half][dst].merge(&row, active);
            Ok(())
        },
    ))
}
