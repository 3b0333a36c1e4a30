//! What the checker needs to know of an instruction: which registers it writes, from which, and
//! which memory it accesses.

mod access;
mod assignment;
mod comparison;
mod memory;
mod polling;
mod stretch;
mod usage;

pub(crate) use self::access::{Accesses, Action, Bank, Data, Space, Update};
pub(crate) use self::assignment::{Assignment, Derivation, Register};
pub(crate) use self::comparison::Comparison;
pub(crate) use self::memory::{LdsLoad, MemoryInstruction};
pub(crate) use self::stretch::{GROUP_LEN, Group, Stretch};
use crate::Code;
use crate::decode::Instruction;
use crate::decode::fields::Fields;

/// See the module.
pub(crate) struct Footprint {
    pub(crate) role: Role,
    /// Both read before either writes. A footprint may name more registers than are written, never fewer.
    pub(crate) assignments: (Option<Assignment>, Option<Assignment>),
}

/// What an instruction depends on and changes, beside the wave's registers.
pub(crate) enum Role {
    /// Nothing, so it can be repeated on a copy of the wave.
    Pure,
    /// As `Pure`.
    Compares(Box<Comparison>),
    /// As `Pure`, but the registers that it writes are only known when it runs.
    Indexes,
    /// It reads a clock or a hardware register into scalar registers: the first, and how many.
    ReadsHardware(u8, u8),
    Memory(Box<MemoryInstruction>),
    /// The wave arrives at its workgroup's barrier.
    Barrier,
    /// The wave arrives at the barrier of the whole grid.
    GridBarrier,
    /// It tells the scheduler or the host something, and writes no register.
    Message,
}

impl Role {
    /// Whether it is `Pure`, or a comparison.
    #[inline(always)]
    pub(crate) fn only_computes(&self) -> bool {
        matches!(self, Self::Pure | Self::Compares(_))
    }
}

impl Footprint {
    /// That of the instruction at `pc`.
    pub(crate) fn at(code: &Code, pc: u64) -> Self {
        let Some(instruction) = code.instruction(pc) else {
            return Self {
                role: Role::Message,
                assignments: (None, None),
            };
        };
        if let Some(mut memory) = MemoryInstruction::new(&instruction) {
            memory.polls = memory.loads() && polling::is_polling(code, pc, &instruction);
            memory.guesses = memory.loads() && polling::is_guess(code, pc);
            if let Some(Data {
                bank: Bank::Scalar,
                first,
                words: words @ 3..,
                ..
            }) = memory.result
            {
                memory.used_words = usage::used_words(code, pc, first, words);
            }
            return Self {
                assignments: (memory.result.and_then(Assignment::of_load), None),
                role: Role::Memory(Box::new(memory)),
            };
        }
        Self {
            role: role(&instruction),
            assignments: Assignment::all_of(&instruction),
        }
    }
}

/// The instructions that lie one after the other from `start` on, with their addresses.
fn instructions_from(code: &Code, start: u64) -> impl Iterator<Item = (u64, Instruction)> {
    let at = move |pc| Some((pc, code.instruction(pc)?));
    std::iter::successors(at(start), move |(pc, last)| at(pc + last.size() as u64))
}

fn role(instruction: &Instruction) -> Role {
    let name = instruction.name;
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    match instruction.fields {
        _ if matches!(name, "s_barrier" | "s_barrier_signal") => Role::Barrier,
        _ if name == "ds_gws_barrier" => Role::GridBarrier,
        _ if has(&["movrel", "swaprel", "gpr_idx"]) => Role::Indexes,
        Fields::Scalar(fields) if has(&["sendmsg_rtn"]) => {
            Role::ReadsHardware(fields.dst, 1 + u8::from(has(&["b64"])))
        }
        Fields::Immediate(fields) if has(&["getreg"]) => Role::ReadsHardware(fields.register, 1),
        Fields::ScalarMemory(fields) => Role::ReadsHardware(fields.dst, 2),
        Fields::Flat(_) | Fields::Buffer(_) => Role::Message,
        _ if has(&["sendmsg", "s_endpgm", "s_trap", "s_sethalt"]) => Role::Message,
        _ => Comparison::of(instruction).map_or(Role::Pure, |test| Role::Compares(Box::new(test))),
    }
}
