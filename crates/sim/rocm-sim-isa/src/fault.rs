use std::fmt;

/// Why a dispatch stopped early, and where.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct Fault {
    /// What went wrong.
    pub kind: FaultKind,
    /// The address of the instruction, or 0 if no wave was running.
    pub pc: u64,
    /// The instruction's text and encoding, or empty if there is none.
    pub instruction: String,
    /// The workgroup that faulted.
    pub workgroup: [u32; 3],
}

impl From<FaultKind> for Fault {
    fn from(kind: FaultKind) -> Self {
        Self {
            kind,
            pc: 0,
            instruction: String::new(),
            workgroup: [0; 3],
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            kind,
            pc,
            instruction,
            workgroup,
        } = self;
        write!(f, "{kind}")?;
        if !instruction.is_empty() {
            write!(f, ": `{instruction}`")?;
        }
        if *pc != 0 {
            write!(f, " at pc {pc:#x} in workgroup {workgroup:?}")?;
        }
        Ok(())
    }
}

/// The cause of a [`Fault`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FaultKind {
    /// An access that no allocation contains whole, or a store to read-only memory.
    #[error("invalid {access} of {size} bytes at {address:#x}")]
    #[non_exhaustive]
    Memory {
        /// The first byte accessed.
        address: u64,
        /// How many bytes were accessed.
        size: u32,
        /// The kind of access.
        access: Access,
    },
    /// An access beyond the thread's private memory, as when its stack overflows.
    #[error("access at offset {offset} of a thread's {size} bytes of scratch memory")]
    #[non_exhaustive]
    Scratch {
        /// The first byte accessed.
        offset: u32,
        /// The size of a thread's scratch memory.
        size: u32,
    },
    /// An atomic operation on an address that is no multiple of its size.
    #[error("misaligned atomic access at {address:#x}")]
    #[non_exhaustive]
    MisalignedAtomic {
        /// The address.
        address: u64,
    },
    /// An instruction that is illegal or that the interpreter lacks.
    #[error("unknown instruction")]
    UnknownInstruction,
    /// The kernel asked for directed rounding or saturating 16-bit overflow, which are not modelled.
    #[error("unsupported floating-point mode")]
    FloatMode,
    /// Control left the code object.
    #[error("jump out of the code object")]
    InvalidJump,
    /// `s_trap`, which `abort`, `assert` and `__builtin_trap` end in, with its operand.
    #[error("trap {0}")]
    Trap(u8),
    /// The dispatch or the kernel's descriptor asks for the impossible.
    #[error("invalid dispatch: {0}")]
    InvalidDispatch(&'static str),
    /// The dispatch's cancel flag was set.
    #[error("cancelled")]
    Cancelled,
}

/// What an instruction does to memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Access {
    /// A load.
    Read,
    /// A store or an atomic operation.
    Write,
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Write => "write",
        })
    }
}
