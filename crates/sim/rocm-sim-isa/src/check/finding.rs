//! What the checker reports.

use super::Intent;

/// A thread at an instruction. A copy has zeros for all but `work`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Party {
    /// The [number](super::Work::number) of its kernel or copy.
    pub work: u32,
    /// Its workgroup's index in the grid, along x first.
    pub workgroup: u32,
    /// Its index in the workgroup, along x first.
    pub thread: u16,
    /// The instruction's offset in its code object.
    pub pc: u32,
}

/// Where a value is kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// At this address of device memory.
    Global(u64),
    /// At an offset in the workgroup's LDS, which has `len` bytes.
    Lds {
        /// It is negative for an underrun.
        offset: i32,
        /// The bytes of LDS.
        len: u32,
    },
    /// At this offset in the thread's scratch memory.
    Scratch(u32),
    /// In a register.
    Register,
}

/// What a value that was never written has come to decide.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    /// What is stored at this address.
    Output(u64),
    /// Where memory is accessed.
    Address,
    /// Which way a thread goes.
    Branch,
}

/// A mistake.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Finding {
    /// An access lies in another allocation than the kernel's argument from which its address derives.
    Strayed {
        /// Who accessed it, and how.
        by: (Party, Intent),
        /// The first byte accessed.
        address: u64,
        /// The argument.
        pointer: u64,
    },
    /// An access lies outside the workgroup's LDS.
    OutsideLds {
        /// Who accessed it, and how.
        by: (Party, Intent),
        /// The first byte accessed.
        place: Place,
    },
    /// A value that was never written matters.
    Unwritten {
        /// The thread to which it matters.
        by: Party,
        /// What it decides.
        usage: Usage,
        /// The instruction that last read such a value for that thread or its wave, and from where.
        source: (u32, Place),
    },
    /// Nothing orders two accesses that conflict.
    Race {
        /// In the order in which they happened to run.
        accesses: [(Party, Intent); 2],
        /// A byte that both accessed.
        place: Place,
    },
    /// One thread waited at a barrier that another of its workgroup went round.
    Barrier {
        /// A thread at the barrier.
        waiting: Party,
        /// The other, at an instruction beyond the barrier.
        absent: Party,
        /// Whether that instruction is a barrier too.
        is_at_barrier: bool,
    },
}
