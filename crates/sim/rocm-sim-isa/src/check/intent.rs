//! The kinds of access, and which of them conflict.

use crate::semantics::footprint::{Action, Update};

/// What an access is for, as far as its instruction shows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Intent {
    /// An ordinary load.
    #[default]
    Read,
    /// An ordinary store. On some processors an atomic store looks the same.
    Write,
    /// A store of what another thread has stored or read there too, so that their order does not matter.
    Rewrite,
    /// A volatile or atomic load.
    ReadFlag,
    /// A volatile or atomic store.
    WriteFlag,
    /// An atomic swap, with or without a comparison.
    Exchange,
    /// An atomic minimum, maximum, `and` or `or`.
    Bound,
    /// Any other atomic operation, such as a sum.
    Accumulate,
}

impl Intent {
    pub(super) fn new(action: Action, is_flag: bool) -> Self {
        match (action, is_flag) {
            (Action::Load, false) => Self::Read,
            (Action::Load, true) => Self::ReadFlag,
            (Action::Store, false) => Self::Write,
            (Action::Store, true) => Self::WriteFlag,
            (Action::Atomic(Update::Swap | Update::CompareAndSwap), _) => Self::Exchange,
            (Action::Atomic(Update::Bound), _) => Self::Bound,
            (Action::Atomic(Update::Accumulate), _) => Self::Accumulate,
        }
    }

    /// Whether it can change memory.
    pub fn writes(self) -> bool {
        !matches!(self, Self::Read | Self::ReadFlag)
    }

    /// Whether it is an atomic operation that both reads and writes.
    pub fn updates(self) -> bool {
        matches!(self, Self::Exchange | Self::Bound | Self::Accumulate)
    }

    /// Whether it is a store that others are meant to see while the kernel runs.
    pub(super) fn signals(self) -> bool {
        self.updates() || self == Self::WriteFlag
    }

    /// Whether two such accesses to one byte need an order.
    ///
    /// An ordinary load may precede an exchange or a bound, as a first guess. An ordinary store may be the
    /// atomic one that sets a flag or opens a lock.
    pub(super) fn conflicts_with(self, other: Self) -> bool {
        use Intent::{Accumulate, Bound, Read, Rewrite, Write, WriteFlag};
        let in_this_order = |first, second| match first {
            Write => matches!(
                second,
                Read | Write | Rewrite | WriteFlag | Bound | Accumulate
            ),
            Rewrite => matches!(second, Bound | Accumulate),
            Read => matches!(second, WriteFlag | Accumulate),
            _ => false,
        };
        in_this_order(self, other) || in_this_order(other, self)
    }
}
