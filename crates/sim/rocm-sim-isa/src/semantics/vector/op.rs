//! One ALU operation on one half of a wave: operand fetch, modifiers, and masked write-back.

use super::operands::{Destination, mixed_source, source};
use crate::Arch;
use crate::decode::fields::{EXEC, NULL, VCC, Vector, VectorForm};
use crate::number::{F16, Float, Pair, Type, Value, flush};
use crate::semantics::dpp::Permutation;
use crate::semantics::operand::{Scalar, Source, scalar_destination};
use crate::semantics::operation::{Inputs, Operation};
use crate::semantics::{alu, simd};
use crate::wave::{LANES, Row, Wave, join};

/// Room for the operands that are not in registers, and for results until they are written.
#[derive(Debug, Default)]
pub(in crate::semantics) struct Staging {
    sources: [[Row; 2]; 3],
    pub(super) result: [Row; 2],
}

pub(super) struct VectorOp {
    operation: Operation,
    sources: [Source; 3],
    flags: Scalar,
    pub(super) destination: Destination,
    flag_dst: Option<u8>,
    writes_exec: bool,
    /// Whether the mode for `f32` denormals matters.
    has_f32: bool,
    /// Whether any of the following applies, which takes the slower path.
    is_modified: bool,
    pub(super) permutation: Option<Box<Permutation>>,
    output_scale: u8,
    clamp: bool,
}

impl VectorOp {
    pub(super) fn new(arch: Arch, name: &str, mut fields: Vector, literal: u32) -> Option<Self> {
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
        let destination = Destination::new(&fields, operation.output);
        let writes_exec = name.starts_with("cmpx_");
        let flag_dst = scalar_destination(if writes_exec && !arch.is_cdna() {
            NULL
        } else if has_carry {
            fields.carry_dst
        } else {
            fields.dst % 128
        });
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
            Some(dpp) => Some(Box::new(Permutation::new(arch, dpp)?)),
            None => None,
        };
        Some(Self {
            sources: [a?, b?, c?],
            flags,
            destination,
            writes_exec,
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
    pub(super) fn run(&self, wave: &mut Wave, half: usize, staging: &mut Staging) -> u32 {
        if wave.active(half) == 0 {
            return 0;
        }
        let (written, flags) = self.compute(wave, half, staging);
        self.destination
            .write(&mut wave.vgprs[half % 2], &mut staging.result, written);
        flags & written
    }

    /// Leaves one half's results in `staging`; returns the lanes to write, and the flags.
    #[inline(always)]
    pub(super) fn compute(&self, wave: &Wave, half: usize, staging: &mut Staging) -> (u32, u32) {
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
        let mut high_rows = inputs.rows.map(|[_, high]| high);
        let mut permuted_high = Row::default();
        if let Some(permutation) = &self.permutation {
            let [first, second] = &mut [[Row::default(); 2]; 2];
            let [first, second] = [
                self.sources[0].rows(wave, 0, first),
                self.sources[0].rows(wave, 1, second),
            ];
            let exec = wave.exec();
            written = permutation.apply([first[0], second[0]], &mut low_rows[0], half, exec);
            if self.operation.inputs[0].is_wide() {
                permutation.apply([first[1], second[1]], &mut permuted_high, half, exec);
                high_rows[0] = &permuted_high;
            }
        }
        let flushes = wave.flushes_f32_denormals();
        for (row, kind) in low_rows.iter_mut().zip(self.operation.inputs) {
            if flushes && kind == Type::F32 {
                flush_row(row);
            }
        }
        let rows = [0, 1, 2].map(|index| [&low_rows[index], high_rows[index]]);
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
    pub(super) fn write_flags(&self, wave: &mut Wave, flags: u64) {
        if let Some(register) = self.flag_dst {
            wave.sgprs.write(register, flags, wave.is_wave64);
            if self.writes_exec {
                wave.sgprs.write(EXEC, flags, wave.is_wave64);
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
