//! Applies an ALU operation to a wave: operand fetch, modifiers, and masked write-back.

use super::dpp::Permutation;
use super::operand::{Modifier, Scalar, Source, scalar_destination};
use super::operation::{Inputs, Operation};
use super::{Flow, Step, alu, simd};
use crate::decode::fields::{EXEC, FIRST_VGPR, LITERAL, VCC, Vector, VectorForm};
use crate::number::{F16, Float, Pair, Type, Value, flush};
use crate::wave::{LANES, Row, Wave, join};

/// Room for the operands that are not in registers, and for results until they are written.
#[derive(Debug, Default)]
pub(super) struct Staging {
    sources: [[Row; 2]; 3],
    result: [Row; 2],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Destination {
    None,
    Word,
    Wide,
    LowHalf,
    HighHalf,
}

struct VectorOp {
    operation: Operation,
    sources: [Source; 3],
    flags: Scalar,
    dst: u8,
    destination: Destination,
    flag_dst: Option<u8>,
    /// Whether the mode for `f32` denormals matters.
    has_f32: bool,
    /// Whether any of the following applies, which takes the slower path.
    is_modified: bool,
    permutation: Option<Box<Permutation>>,
    output_scale: u8,
    clamp: bool,
}

pub(super) fn compile(name: &str, fields: Vector, literal: u32) -> Option<Step> {
    let op = VectorOp::new(name.strip_prefix("v_")?, fields, literal)?;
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
            if let Some(register) = op.flag_dst {
                wave.sgprs.write(register, flags, wave.is_wave64);
            }
            Ok(Flow::Next)
        },
    ))
}

/// Both operations read before either writes.
pub(super) fn dual(names: [&str; 2], fields: [Vector; 2], literal: u32) -> Option<Step> {
    let [x, y] = [0, 1]
        .map(|slot| VectorOp::new(names[slot].strip_prefix("v_dual_")?, fields[slot], literal));
    let (x, y) = (x?, y?);
    Some(simd::step(
        #[inline(always)]
        move |wave, context| {
            let [first, second] = &mut context.staging;
            let (active, _) = x.compute(wave, 0, first);
            y.compute(wave, 0, second);
            wave.vgprs[0][x.dst].merge(&first.result[0], active);
            wave.vgprs[0][y.dst].merge(&second.result[0], active);
            Ok(Flow::Next)
        },
    ))
}

impl VectorOp {
    fn new(name: &str, mut fields: Vector, literal: u32) -> Option<Self> {
        let operation = alu::vector(name, &mut fields)?;
        let has_carry = operation.writes_flag && operation.output != Type::None;
        if has_carry && fields.form == VectorForm::Long {
            (fields.abs, fields.op_sel) = (0, 0);
        }
        let [a, b, c] = [0, 1, 2].map(|index| {
            if name.starts_with("fma_mix") {
                mixed_source(&fields, index, literal)
            } else {
                source(&fields, index, operation.inputs[index], literal)
            }
        });
        let flags = if operation.inputs[2] == Type::Flag && fields.form == VectorForm::Long {
            Scalar::new(fields.src[2], Type::U64, literal)?
        } else {
            Scalar::register(VCC)
        };
        let (dst, destination) = match (operation.output, fields.form) {
            (Type::None, _) => (0, Destination::None),
            (kind, _) if kind.is_wide() => (fields.dst, Destination::Wide),
            (kind, _) if !kind.is_narrow() => (fields.dst, Destination::Word),
            (_, VectorForm::Short) if fields.dst >= 128 => {
                (fields.dst - 128, Destination::HighHalf)
            }
            _ if fields.op_sel & 8 != 0 => (fields.dst, Destination::HighHalf),
            _ => (fields.dst, Destination::LowHalf),
        };
        let flag_dst = if name.starts_with("cmpx_") {
            EXEC
        } else {
            scalar_destination(if has_carry {
                fields.carry_dst
            } else {
                fields.dst % 128
            })
        };
        // On a comparison, `clamp` only asks for exceptions.
        let clamp = fields.clamp && destination != Destination::None;
        let is_scaled = clamp || fields.output_scale != 0;
        if is_scaled
            && !matches!(
                operation.output,
                Type::F16 | Type::F32 | Type::F64 | Type::PackedF16
            )
        {
            return None;
        }
        let permutation = match fields.dpp {
            Some(dpp) => Some(Box::new(Permutation::new(dpp)?)),
            None => None,
        };
        Some(Self {
            sources: [a?, b?, c?],
            flags,
            dst,
            destination,
            flag_dst: operation.writes_flag.then_some(flag_dst),
            has_f32: operation.output == Type::F32 || operation.inputs.contains(&Type::F32),
            is_modified: is_scaled || permutation.is_some(),
            permutation,
            output_scale: fields.output_scale,
            clamp,
            operation,
        })
    }

    /// Runs one half, and returns its flags.
    #[inline(always)]
    fn run(&self, wave: &mut Wave, half: usize, staging: &mut Staging) -> u32 {
        if wave.active(half) == 0 {
            return 0;
        }
        let (written, flags) = self.compute(wave, half, staging);
        self.write(wave, half, &mut staging.result, written);
        flags & written
    }

    /// Leaves one half's results in `staging`; returns the lanes to write, and the flags.
    #[inline(always)]
    fn compute(&self, wave: &Wave, half: usize, staging: &mut Staging) -> (u32, u32) {
        let [a, b, c] = &mut staging.sources;
        let inputs = Inputs {
            rows: [
                self.sources[0].rows(wave, half, a),
                self.sources[1].rows(wave, half, b),
                self.sources[2].rows(wave, half, c),
            ],
            flags: (self.flags.wide(wave) >> (half * LANES)) as u32,
        };
        if self.is_modified || self.has_f32 && wave.flushes_f32_denormals() {
            return simd::outlined(
                #[inline(always)]
                || self.compute_modified(wave, half, &inputs, &mut staging.result),
            );
        }
        let active = wave.active(half);
        (
            active,
            self.operation.apply(&inputs, &mut staging.result, active),
        )
    }

    #[inline(always)]
    fn compute_modified(
        &self,
        wave: &Wave,
        half: usize,
        inputs: &Inputs<'_>,
        result: &mut [Row; 2],
    ) -> (u32, u32) {
        let mut written = wave.active(half);
        let [[a, _], [b, _], [c, _]] = inputs.rows;
        let mut low_rows = [*a, *b, *c];
        if let Some(permutation) = &self.permutation {
            written = permutation.apply(a, &mut low_rows[0], half, written);
        }
        let flushes = wave.flushes_f32_denormals();
        for (row, kind) in low_rows.iter_mut().zip(self.operation.inputs) {
            if flushes && kind == Type::F32 {
                flush_row(row);
            }
        }
        let rows = [0, 1, 2].map(|index| [&low_rows[index], inputs.rows[index][1]]);
        let flags = self.operation.apply(
            &Inputs {
                rows,
                flags: inputs.flags,
            },
            result,
            written,
        );
        if self.clamp || self.output_scale != 0 {
            let [low, high] = result;
            for (low, high) in low.iter_mut().zip(high.iter_mut()) {
                let bits = self.scale_bits(join(*low, *high));
                (*low, *high) = (bits as u32, (bits >> 32) as u32);
            }
        }
        if flushes && self.operation.output == Type::F32 {
            flush_row(&mut result[0]);
        }
        (written, flags)
    }

    fn scale_bits(&self, bits: u64) -> u64 {
        match self.operation.output {
            Type::F64 => self.scale(f64::from_raw(bits)).raw(),
            Type::F32 => self.scale(f32::from_raw(bits)).raw(),
            _ => {
                let Pair::<F16>(low, high) = Pair::from_raw(bits);
                Pair(self.scale(low), self.scale(high)).raw()
            }
        }
    }

    fn scale<F: Float>(&self, value: F) -> F {
        let scaled = value.to_f64() * [1.0, 2.0, 4.0, 0.5][usize::from(self.output_scale % 4)];
        F::from_f64(if self.clamp {
            scaled.max_num(0.0).min_num(1.0)
        } else {
            scaled
        })
    }

    #[inline(always)]
    fn write(&self, wave: &mut Wave, half: usize, result: &mut [Row; 2], lanes: u32) {
        let vgprs = &mut wave.vgprs[half % 2];
        match self.destination {
            Destination::Word => vgprs[self.dst].merge(&result[0], lanes),
            Destination::None => {}
            Destination::Wide => {
                vgprs[self.dst].merge(&result[0], lanes);
                vgprs[self.dst.wrapping_add(1)].merge(&result[1], lanes);
            }
            Destination::LowHalf => vgprs[self.dst].merge_bits(&result[0], lanes, 0xffff),
            Destination::HighHalf => {
                for word in result[0].iter_mut() {
                    *word <<= 16;
                }
                vgprs[self.dst].merge_bits(&result[0], lanes, 0xffff_0000);
            }
        }
    }
}

#[inline(always)]
fn flush_row(row: &mut Row) {
    for word in row.iter_mut() {
        *word = flush(f32::from_bits(*word)).to_bits();
    }
}

fn source(fields: &Vector, index: usize, kind: Type, literal: u32) -> Option<Source> {
    let bits = |mask: u8, value: u32| if mask >> index & 1 != 0 { value } else { 0 };
    let half = |mask| bits(mask, 16) as u8;
    let sign = if kind.is_narrow() { 1 << 15 } else { 1 << 31 };
    let mut code = fields.src[index];
    let mut modifier = Modifier {
        clear: bits(fields.abs, sign),
        flip: bits(fields.neg, sign),
        ..Modifier::NONE
    };
    match fields.form {
        VectorForm::Short if kind.is_narrow() && code >= FIRST_VGPR + 128 => {
            code -= 128;
            modifier.halves[0] = 16;
        }
        VectorForm::Long if kind.is_narrow() => modifier.halves[0] = half(fields.op_sel),
        VectorForm::Packed if kind.is_packed() => {
            modifier.halves = [half(fields.op_sel), half(fields.op_sel_hi)];
            modifier.clear = 0;
            modifier.flip = bits(fields.neg, 1 << 15) | bits(fields.abs, 1 << 31);
        }
        VectorForm::Short | VectorForm::Long if kind.is_packed() => {
            modifier.clear |= modifier.clear >> 16;
            modifier.flip |= modifier.flip >> 16;
            // With no `op_sel_hi` to choose, an inline constant serves both halves.
            if (128..LITERAL).contains(&code) {
                modifier.halves = [0, 0];
            }
        }
        _ => {}
    }
    Source::new(code, kind, literal, modifier)
}

/// A source of `v_fma_mix`: an `f32`, or with `op_sel_hi` either half as an `f16`.
fn mixed_source(fields: &Vector, index: usize, literal: u32) -> Option<Source> {
    let has = |mask: u8| mask >> index & 1 != 0;
    let widen = has(fields.op_sel_hi);
    let modifier = Modifier {
        halves: [if widen && has(fields.op_sel) { 16 } else { 0 }, 16],
        widen,
        clear: u32::from(has(fields.abs)) << 31,
        flip: u32::from(has(fields.neg)) << 31,
    };
    Source::new(
        fields.src[index],
        if widen { Type::F16 } else { Type::F32 },
        literal,
        modifier,
    )
}
