//! Applies an ALU operation to scalar registers.

use super::operand::{Scalar, scalar_destination};
use super::operation::{Operation, plain};
use super::{Step, alu, effect};
use crate::decode::fields::{self, EXEC, Immediate, M0, Vector};
use crate::number::{Type, Value, flush};
use crate::wave::{SCC, SINK};

pub(super) fn compile(name: &str, fields: fields::Scalar, literal: u32) -> Option<Step> {
    let name = name.strip_prefix("s_")?;
    if name.contains("exec_") {
        return change_exec(name, fields, literal);
    }
    if name.starts_with("movrel") {
        return move_relative(name, fields, literal);
    }
    let operation = alu::scalar(name)?;
    let [a, b, c] = [0, 1, 2].map(|index| match operation.inputs[index] {
        Type::Flag => Some(Scalar::constant(0)),
        kind => Scalar::new(fields.src[index], kind, literal),
    });
    Some(apply(operation, fields.dst, [a?, b?, c?]))
}

/// SOPK: an ordinary operation on the destination and a 16-bit constant.
pub(super) fn with_immediate(name: &str, Immediate { register, value }: Immediate) -> Option<Step> {
    let extended = if name.ends_with("_u32") {
        value.into()
    } else {
        i32::from(value.cast_signed()).raw()
    };
    let [old, constant] = [Scalar::register(register), Scalar::constant(extended)];
    let (operation, sources) = match name {
        "s_movk_i32" => (alu::scalar("mov_b32")?, [constant, old, old]),
        "s_cmovk_i32" => (alu::scalar("cmov_b32")?, [constant, old, old]),
        _ => {
            let (verb, rest) = name.strip_prefix("s_")?.split_once("k_")?;
            (
                alu::scalar(&format!("{verb}_{rest}"))?,
                [old, constant, old],
            )
        }
    };
    Some(apply(operation, register, sources))
}

/// `v_s_rcp_f32` and its like, which are encoded as vector instructions.
pub(super) fn transcendental(name: &str, fields: &Vector, literal: u32) -> Option<Step> {
    let Operation {
        inputs: [kind, ..],
        lane,
        ..
    } = alu::vector(name.strip_prefix("v_s_")?, &mut Vector::default())?;
    if fields.clamp || fields.output_scale != 0 {
        return None;
    }
    let sign = if kind.is_narrow() { 15 } else { 31 };
    let [clear, flip] = [fields.abs, fields.neg].map(|bits| u64::from(bits & 1) << sign);
    let source = Scalar::new(fields.src[0], kind, literal)?;
    let dst = scalar_destination(fields.dst % 128);
    Some(effect(move |wave| {
        wave.sgprs[dst] = lane(source.wide(wave) & !clear ^ flip, 0, 0, false).0 as u32
    }))
}

fn apply(operation: Operation, dst: u8, [a, b, c]: [Scalar; 3]) -> Step {
    let Operation {
        inputs,
        output,
        writes_flag,
        lane,
        ..
    } = operation;
    let dst = if output == Type::None {
        SINK
    } else {
        scalar_destination(dst)
    };
    let flag_dst = if writes_flag { SCC } else { SINK };
    let wide = output.is_wide();
    let uses_f32 = inputs[0] == Type::F32;
    effect(move |wave| {
        let (mut a, mut b, mut c) = (a.wide(wave), b.wide(wave), c.wide(wave));
        let flushes = uses_f32 && wave.flushes_f32_denormals();
        let flushed = |bits| flush(f32::from_raw(bits)).raw();
        if flushes {
            (a, b, c) = (flushed(a), flushed(b), flushed(c));
        }
        let (value, flag) = lane(a, b, c, wave.scc());
        wave.sgprs.write(
            dst,
            if flushes && output == Type::F32 {
                flushed(value)
            } else {
                value
            },
            wide,
        );
        wave.sgprs[flag_dst] = flag.into();
    })
}

/// `s_and_saveexec_b32` and its like.
fn change_exec(name: &str, fields: fields::Scalar, literal: u32) -> Option<Step> {
    let (name, width) = name.rsplit_once('_')?;
    let (logic, saved) = name.rsplit_once('_')?;
    let Operation { lane, .. } = match logic {
        "and_not0" => plain(|mask: u64, exec: u64| !mask & exec),
        "or_not0" => plain(|mask: u64, exec: u64| !mask | exec),
        _ => alu::scalar(&format!("{logic}_b64"))?,
    };
    let wide = width == "b64";
    let bits = if wide { u64::MAX } else { u32::MAX.into() };
    let saves_old = saved == "saveexec";
    let source = Scalar::new(
        fields.src[0],
        if wide { Type::U64 } else { Type::B32 },
        literal,
    )?;
    let dst = scalar_destination(fields.dst);
    Some(effect(move |wave| {
        let old = wave.sgprs.pair(EXEC);
        let new = lane(source.wide(wave), old, 0, false).0 & bits;
        wave.sgprs
            .write(dst, if saves_old { old } else { new }, wide);
        wave.sgprs.write(EXEC, new, wide);
        wave.sgprs[SCC] = (new != 0).into();
    }))
}

/// Moves in which `m0` is added to a register number.
fn move_relative(name: &str, fields: fields::Scalar, literal: u32) -> Option<Step> {
    let wide = name.ends_with("b64");
    let source = Scalar::new(
        fields.src[0],
        if wide { Type::U64 } else { Type::B32 },
        literal,
    )?;
    let indexed = |register: u8, index: u32| register.wrapping_add(index as u8) % 128;
    let (first, dst) = (fields.src[0] as u8, fields.dst);
    Some(match name.split_once('_')?.0 {
        "movrels" => effect(move |wave| {
            let value = wave.sgprs.pair(indexed(first, wave.sgprs[M0]));
            wave.sgprs.write(scalar_destination(dst), value, wide);
        }),
        "movreld" => effect(move |wave| {
            wave.sgprs
                .write(indexed(dst, wave.sgprs[M0]), source.wide(wave), wide)
        }),
        _ => effect(move |wave| {
            let index = wave.sgprs[M0];
            wave.sgprs[indexed(dst, index >> 16)] = wave.sgprs[indexed(first, index)];
        }),
    })
}
