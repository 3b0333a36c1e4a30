use std::any::Any;
use std::sync::Arc;

use crate::check::Shadow;
use crate::memory::Bounds;

/// What a running kernel needs from the rest of the GPU.
pub trait Device: Sync {
    /// The allocation that contains `address`, if any. Device addresses are host addresses.
    ///
    /// Each thread of a dispatch remembers the answers until the dispatch ends.
    fn region(&self, address: u64) -> Option<Region>;

    /// A wave raised an interrupt (`s_sendmsg`), as device code does after it changes a signal
    /// whose mailbox is set. `event` is the value of `m0`.
    fn interrupt(&self, event: u32) {
        let _ = event;
    }

    /// Whether a thread may load an aligned word in which an allocation ends. The rest reads as zeros.
    fn allows_cut_words(&self) -> bool {
        false
    }
}

/// Memory that kernels may access.
#[derive(Debug, Clone)]
pub struct Region {
    pub(crate) start: u64,
    pub(crate) len: u64,
    pub(crate) writable: bool,
    pub(crate) shadow: Option<Arc<Shadow>>,
    _owner: Option<Arc<dyn Any + Send + Sync>>,
}

impl Region {
    /// The `len` bytes at `start`. `owner` is held for as long as a kernel may access them.
    ///
    /// # Safety
    ///
    /// The bytes must be valid for reads and, unless the region is made
    /// [`read_only`](Self::read_only), for writes: while `owner` lives, or with no owner while
    /// any dispatch or [`Code`](crate::Code) that was given the region is in use.
    pub unsafe fn new(start: u64, len: u64, owner: Option<Arc<dyn Any + Send + Sync>>) -> Self {
        Self {
            start,
            len,
            writable: true,
            shadow: None,
            _owner: owner,
        }
    }

    pub(crate) fn bounds(&self) -> Bounds {
        Bounds {
            start: self.start,
            len: self.len,
        }
    }

    /// Has the [checker](crate::check) follow accesses to the region in `shadow`, which must cover it.
    #[must_use]
    pub fn with_shadow(self, shadow: Option<Arc<Shadow>>) -> Self {
        Self { shadow, ..self }
    }

    /// Makes a store to the region a fault.
    #[must_use]
    pub fn read_only(self) -> Self {
        Self {
            writable: false,
            ..self
        }
    }
}
