//! Finds mistakes that a GPU lets pass: races, values that were never written, barriers that only some
//! threads reach, and accesses that leave their buffer for another.
//!
//! Give a [`Dispatch`](crate::Dispatch) a [`Work`], and each [`Region`](crate::Region) a [`Shadow`].
//! The checker then runs beside the interpreter, changes no result, and hands each [`Finding`] to the
//! work's [`Observer`]. Where it cannot tell a right program from a wrong one, it says nothing.
//!
//! | Module | Follows |
//! |---|---|
//! | `global` | who accessed each line of device memory, and which bytes were never written |
//! | `lds`, `unknown` | the same for a workgroup's LDS, and the second for scratch memory |
//! | `twins`, `detour` | what a value that was never written goes on to change |
//! | `registers` | which buffer each address derives from, and which registers were never written |
//! | `barriers` | which threads have missed a barrier |

mod barriers;
mod checker;
mod detour;
mod finding;
mod global;
mod intent;
mod lds;
mod memory;
mod registers;
mod state;
mod storing;
mod twins;
mod unknown;

use std::fmt;
use std::sync::atomic::AtomicBool;

pub(crate) use self::checker::Checker;
pub use self::finding::{Finding, Party, Place, Usage};
pub use self::global::{Shadow, Side};
pub use self::intent::Intent;
pub(crate) use self::state::{GridState, GroupState};

/// Which kinds of mistake to look for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Checks {
    /// Accesses outside LDS, and accesses that stray from one buffer into another.
    pub bounds: bool,
    /// Values that were never written.
    pub unwritten: bool,
    /// Races between the threads of one kernel.
    pub races: bool,
    /// Races between kernels or copies that are not ordered.
    pub streams: bool,
    /// Barriers that only part of a workgroup reaches.
    pub barriers: bool,
}

impl Checks {
    /// Every check.
    pub const ALL: Self = Self {
        bounds: true,
        unwritten: true,
        races: true,
        streams: true,
        barriers: true,
    };
}

/// Is told what the checker finds.
pub trait Observer: Sync {
    /// A mistake. The same one may come several times.
    fn found(&self, finding: &Finding);

    /// The work has set a flag that the host can see, and may act on before the work ends.
    fn signals_host(&self) {}
}

/// A kernel or a copy, and its place among all the others.
///
/// Work is sorted into *chains*, in each of which one piece ends before the next begins. So what precedes
/// a piece of work is described by the last piece of each chain that does.
pub struct Work<'a> {
    /// Which checks apply.
    pub checks: Checks,
    /// Its number, from 1. Numbers rise along a chain.
    pub number: u32,
    /// Its chain.
    pub chain: u8,
    /// For each chain, the number of the last work that is known to have ended before this began.
    pub after: &'a [u32],
    /// Set once it has read a flag that other work or the host may have set. From then on it may follow anything.
    pub has_synchronised: AtomicBool,
    /// Receives the findings.
    pub observer: &'a dyn Observer,
}

impl fmt::Debug for Work<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Work")
            .field("number", &self.number)
            .field("chain", &self.chain)
            .field("after", &self.after)
            .finish_non_exhaustive()
    }
}
