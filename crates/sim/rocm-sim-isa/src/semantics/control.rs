//! Branches, calls, barriers, messages and hardware registers.

use std::sync::LazyLock;
use std::sync::atomic::{self, Ordering};
use std::time::Instant;

use super::operand::{Scalar, scalar_destination};
use super::{Flow, Step, effect, fault, flow};
use crate::decode::Word;
use crate::decode::fields::{self, File, Immediate, M0};
use crate::number::Type;
use crate::wave::Wave;
use crate::{Arch, CLOCK_HZ, FaultKind, GROUP_APERTURE_HI, PRIVATE_APERTURE_HI};

/// The barrier of the whole workgroup, as an operand and as an immediate.
const WORKGROUP_BARRIER: (u16, u16) = (193, 0xffff);
/// The trap that is a breakpoint, and does nothing without a debugger.
const DEBUG_TRAP: u16 = 3;
const ABORT_TRAP: u8 = 2;

const MESSAGE_INTERRUPT: u16 = 1;
const MESSAGE_DEALLOCATE_VGPRS: u16 = 3;
const MESSAGE_GET_DOORBELL: u16 = 128;
const MESSAGE_GET_REALTIME: u16 = 131;

const REGISTER_MODE: u32 = 1;
const REGISTER_APERTURES: u32 = 15;
const REGISTER_CYCLES_LOW: u32 = 29;
const REGISTER_CYCLES_HIGH: u32 = 30;

/// Instructions that only steer timing, caches, tracing or debugging.
const HINTS: [&str; 23] = [
    "s_nop",
    "s_clause",
    "s_delay_alu",
    "s_wait",
    "s_setprio",
    "s_set_inst_prefetch",
    "s_icache_inv",
    "s_version",
    "s_incperflevel",
    "s_decperflevel",
    "s_ttracedata",
    "s_wakeup",
    "s_cbranch_cdbg",
    "s_prefetch",
    "s_buffer_prefetch",
    "s_atc_probe",
    "s_dcache_",
    "s_gl1_inv",
    "v_nop",
    "v_pipeflush",
    "v_clrexcp",
    "ds_nop",
    // The barrier that it prepares starts afresh with each dispatch.
    "ds_gws_init",
];

pub(super) fn is_hint(name: &str) -> bool {
    HINTS.iter().any(|prefix| name.starts_with(prefix))
}

/// What cache write-backs and invalidations come to on coherent memory.
pub(super) fn fence() -> Step {
    effect(|_| atomic::fence(Ordering::SeqCst))
}

/// `ds_gws_barrier`, at which gfx90a has one wave of each workgroup wait for the others. Its operand
/// is one less than their number.
pub(super) fn grid_barrier(fields: fields::Lds) -> Option<Step> {
    const SIZE: u64 = 8;
    if fields.file != File::Vector {
        return None;
    }
    Some(Box::new(move |wave, context| {
        let first_lane = wave.exec().trailing_zeros() as usize;
        let waves = u64::from(wave.lane(fields.address, first_lane)) + 1;
        let arrivals = context.grid_arrivals;
        let arrive = || (arrivals.fetch_add(1, Ordering::SeqCst) / waves + 1) * waves;
        let awaited = wave.awaited_arrivals.take().unwrap_or_else(arrive);
        if arrivals.load(Ordering::SeqCst) >= awaited {
            return Ok(Flow::Next);
        }
        wave.awaited_arrivals = Some(awaited);
        wave.pc -= SIZE;
        Ok(Flow::Sleep)
    }))
}

pub(super) fn clock() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    (START.elapsed().as_nanos() * u128::from(CLOCK_HZ) / 1_000_000_000) as u64
}

/// Whether a constant turns on a floating-point mode that is not modelled.
pub(super) fn sets_unmodelled_mode(name: &str, fields: Immediate, literal: u32) -> bool {
    let bits = match (name, register_field(fields.value)) {
        ("s_round_mode", _) => u32::from(fields.value & 0xf),
        ("s_setreg_imm32_b32", (REGISTER_MODE, low, mask)) => literal << low & mask,
        _ => 0,
    };
    bits & Wave::UNMODELLED_MODES != 0
}

pub(super) fn with_immediate(
    arch: Arch,
    name: &str,
    fields: Immediate,
    literal: u32,
) -> Option<Step> {
    let Immediate { register, value } = fields;
    let dst = scalar_destination(register);
    let distance = i64::from(value.cast_signed()) * 4;
    let field = |low: u16, width: u16| low << 6 | (width - 1) << 11 | REGISTER_MODE as u16;
    Some(match name {
        "s_endpgm" => flow(Flow::End),
        "s_sleep" => flow(Flow::Sleep),
        "s_barrier" => flow(Flow::Barrier),
        "s_barrier_wait" if value == WORKGROUP_BARRIER.1 => flow(Flow::WaitForBarrier),
        "s_trap" if value == DEBUG_TRAP => flow(Flow::Next),
        "s_trap" => fault(FaultKind::Trap(value as u8)),
        // Nothing would wake the wave. On gfx1100 the compiler puts this after a trap.
        "s_sethalt" if value & 1 != 0 => fault(FaultKind::Trap(ABORT_TRAP)),
        "s_sethalt" => flow(Flow::Next),
        "s_branch" => branch(distance, |_| true),
        "s_cbranch_scc0" => branch(distance, |wave| !wave.scc()),
        "s_cbranch_scc1" => branch(distance, Wave::scc),
        "s_cbranch_vccz" => branch(distance, |wave| wave.vcc() == 0),
        "s_cbranch_vccnz" => branch(distance, |wave| wave.vcc() != 0),
        "s_cbranch_execz" => branch(distance, |wave| wave.exec() == 0),
        "s_cbranch_execnz" => branch(distance, |wave| wave.exec() != 0),
        "s_call_b64" => effect(move |wave| {
            wave.sgprs.write(dst, wave.pc, true);
            wave.pc = wave.pc.wrapping_add_signed(distance);
        }),
        "s_sendmsg" if value == MESSAGE_DEALLOCATE_VGPRS => flow(Flow::Next),
        "s_sendmsg" if value == MESSAGE_INTERRUPT => Box::new(|wave, context| {
            context.memory.device.interrupt(wave.sgprs[M0]);
            Ok(Flow::Next)
        }),
        "s_getreg_b32" => {
            let (id, low, mask) = register_field(value);
            effect(move |wave| wave.sgprs[dst] = (read_register(arch, wave, id) & mask) >> low)
        }
        "s_setreg_b32" => write_register(value, Scalar::register(register)),
        "s_setreg_imm32_b32" => write_register(value, Scalar::constant(literal.into())),
        "s_round_mode" => write_register(field(0, 4), Scalar::constant(value.into())),
        "s_denorm_mode" => write_register(field(4, 4), Scalar::constant(value.into())),
        _ => return None,
    })
}

pub(super) fn with_registers(name: &str, fields: fields::Scalar, literal: u32) -> Option<Step> {
    let dst = scalar_destination(fields.dst);
    let [operand, ..] = fields.src;
    let target = Scalar::new(operand, Type::U64, literal);
    Some(match name {
        "s_getpc_b64" => effect(move |wave| wave.sgprs.write(dst, wave.pc, true)),
        "s_setpc_b64" => {
            let target = target?;
            effect(move |wave| wave.pc = target.wide(wave))
        }
        "s_swappc_b64" => {
            let target = target?;
            effect(move |wave| {
                let target = target.wide(wave);
                wave.sgprs
                    .write(dst, std::mem::replace(&mut wave.pc, target), true);
            })
        }
        "s_sendmsg_rtn_b32" | "s_sendmsg_rtn_b64" if operand == MESSAGE_GET_REALTIME => {
            let wide = name.ends_with("b64");
            effect(move |wave| wave.sgprs.write(dst, clock(), wide))
        }
        "s_sendmsg_rtn_b32" if operand == MESSAGE_GET_DOORBELL => {
            effect(move |wave| wave.sgprs[dst] = 0)
        }
        "s_barrier_signal" if operand == WORKGROUP_BARRIER.0 => flow(Flow::SignalBarrier),
        "s_sleep_var" => flow(Flow::Sleep),
        _ => return None,
    })
}

fn branch(distance: i64, taken: impl Fn(&Wave) -> bool + Send + Sync + 'static) -> Step {
    effect(move |wave| {
        if taken(wave) {
            wave.pc = wave.pc.wrapping_add_signed(distance);
        }
    })
}

/// The hardware register that an immediate names, and the lowest bit and the mask of its field.
fn register_field(immediate: u16) -> (u32, u32, u32) {
    let word = Word(immediate.into());
    let low = word.bits(6, 5);
    (
        word.bits(0, 6),
        low,
        u32::MAX >> (31 - word.bits(11, 5)) << low,
    )
}

/// Registers that place the wave in the chip, or report exceptions, read as zero.
fn read_register(arch: Arch, wave: &Wave, id: u32) -> u32 {
    match (id, arch) {
        (REGISTER_MODE, _) => wave.mode,
        (REGISTER_APERTURES, _) if arch.is_cdna() => GROUP_APERTURE_HI | PRIVATE_APERTURE_HI >> 16,
        (REGISTER_CYCLES_LOW, Arch::Gfx1100) => clock() as u32 & 0xf_ffff,
        (REGISTER_CYCLES_LOW, Arch::Gfx1201) => clock() as u32,
        (REGISTER_CYCLES_HIGH, Arch::Gfx1201) => (clock() >> 32) as u32,
        _ => 0,
    }
}

fn write_register(immediate: u16, value: Scalar) -> Step {
    let (id, low, mask) = register_field(immediate);
    if id != REGISTER_MODE {
        return flow(Flow::Next);
    }
    Box::new(move |wave, _| {
        wave.mode = wave.mode & !mask | value.word(wave) << low & mask;
        if wave.mode & Wave::UNMODELLED_MODES == 0 {
            Ok(Flow::Next)
        } else {
            Err(FaultKind::FloatMode.into())
        }
    })
}
