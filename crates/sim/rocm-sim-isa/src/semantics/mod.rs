//! What instructions do.
//!
//! [`compile`] turns an instruction into a closure that holds its resolved operands, so that
//! nothing is decided twice. Meaning is attached to mnemonics, which lets all architectures and
//! all encodings of an operation share it.

mod accumulation;
mod addressing;
mod alu;
pub(crate) mod assembly;
mod atomic;
mod buffer;
mod control;
mod cross_lane;
mod dpp;
pub(crate) mod footprint;
mod lds;
mod matrix;
pub(crate) mod modes;
mod operand;
mod operation;
mod scalar;
mod scalar_memory;
#[cfg(target_arch = "x86_64")]
mod shortcut;
pub(crate) mod simd;
mod space;
mod transfer;
mod transpose;
mod vector;

use std::sync::atomic::AtomicU64;

use crate::decode::Instruction;
use crate::decode::fields::Fields;
use crate::memory::Memory;
use crate::wave::{LocalMemory, Wave};
use crate::{Arch, Device, FaultKind};

/// What the scheduler should do with a wave after an instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(usize)]
pub(crate) enum Flow {
    Next,
    Sleep,
    SignalBarrier,
    WaitForBarrier,
    /// Signal, then wait.
    Barrier,
    End,
}

/// Both sides are one word, so that an outcome is returned in registers.
pub(crate) type Outcome = Result<Flow, Box<FaultKind>>;

/// Runs one instruction.
pub(crate) type Step = Box<dyn Fn(&mut Wave, &mut Context<'_>) -> Outcome + Send + Sync>;

/// What an instruction comes to.
pub(crate) enum Meaning {
    /// Nothing: it only steers timing, caches, tracing or debugging.
    Hint,
    /// A step that leaves `pc` alone, and after which the wave goes on.
    Data(Step),
    /// Any other step. When it runs, `pc` must point past its instruction.
    Control(Step),
    /// A fault, as the interpreter cannot do what it asks.
    Unsupported(FaultKind),
}

/// What a thread's waves use besides their registers.
pub(crate) struct Context<'a> {
    /// The LDS of the running workgroup.
    pub(crate) lds: LocalMemory,
    pub(crate) instructions: u64,
    /// Set by each store to LDS or device memory.
    pub(crate) has_stored: bool,
    pub(crate) memory: Memory<'a>,
    /// How often a wave of the dispatch has reached the barrier of the whole grid.
    grid_arrivals: &'a AtomicU64,
    staging: [vector::Staging; 2],
    matrix: matrix::Staging,
    #[cfg(target_arch = "x86_64")]
    strides: shortcut::Strides,
}

impl<'a> Context<'a> {
    pub(crate) fn new(device: &'a dyn Device, grid_arrivals: &'a AtomicU64) -> Self {
        Self {
            lds: LocalMemory::default(),
            instructions: 0,
            has_stored: false,
            memory: Memory::new(device),
            grid_arrivals,
            staging: Default::default(),
            matrix: Default::default(),
            #[cfg(target_arch = "x86_64")]
            strides: Default::default(),
        }
    }
}

pub(crate) fn compile(instruction: &Instruction) -> Meaning {
    let &Instruction {
        arch,
        name,
        literal,
        fields,
        ..
    } = instruction;
    if control::is_hint(name) {
        return Meaning::Hint;
    }
    let control = match fields {
        Fields::Scalar(fields) => control::with_registers(name, fields, literal),
        Fields::Immediate(fields) if control::sets_unmodelled_mode(name, fields, literal) => {
            return Meaning::Unsupported(FaultKind::FloatMode);
        }
        Fields::Immediate(fields) => control::with_immediate(arch, name, fields, literal),
        Fields::Lds(fields) if name == "ds_gws_barrier" => control::grid_barrier(fields),
        _ => None,
    };
    control
        .or_else(|| modes::switch(name, fields, literal))
        .map(Meaning::Control)
        .or_else(|| {
            let step = data(arch, name, fields, literal)?;
            #[cfg(target_arch = "x86_64")]
            let step = shortcut::around(step, arch, name, fields, literal);
            Some(Meaning::Data(step))
        })
        .unwrap_or(Meaning::Unsupported(FaultKind::UnknownInstruction))
}

pub(crate) fn multiplies_matrices(instruction: &Instruction) -> bool {
    matches!(instruction.fields, Fields::Matrix(_)) || instruction.name.starts_with("v_wmma_")
}

fn data(arch: Arch, name: &str, fields: Fields, literal: u32) -> Option<Step> {
    match fields {
        Fields::Scalar(fields) => scalar::compile(name, fields, literal),
        Fields::Immediate(fields) => scalar::with_immediate(name, fields),
        Fields::ScalarMemory(fields) => scalar_memory::compile(name, fields),
        Fields::Vector(fields) if name.starts_with("v_wmma_") => matrix::wmma(arch, name, &fields),
        Fields::Vector(fields) if name.starts_with("v_s_") => {
            scalar::transcendental(name, &fields, literal)
        }
        Fields::Vector(fields) if name.starts_with("v_accvgpr_") => {
            accumulation::compile(name, &fields)
        }
        Fields::Matrix(fields) => matrix::mfma(arch, name, &fields),
        Fields::Vector(fields) => cross_lane::compile(name, &fields, literal)
            .or_else(|| vector::compile(arch, name, fields, literal)),
        Fields::Dual(pair, second) => vector::dual(arch, [name, second], pair, literal),
        Fields::Lds(fields) => lds::compile(arch, name, fields),
        Fields::Flat(fields) => addressing::flat(arch, name, fields),
        Fields::Buffer(fields) => buffer::compile(arch, name, fields),
    }
}

pub(crate) fn fault(kind: FaultKind) -> Step {
    Box::new(move |_, _| Err(kind.into()))
}

fn flow(flow: Flow) -> Step {
    Box::new(move |_, _| Ok(flow))
}

/// A step that only changes the wave.
fn effect(change: impl Fn(&mut Wave) + Send + Sync + 'static) -> Step {
    Box::new(move |wave, _| {
        change(wave);
        Ok(Flow::Next)
    })
}
