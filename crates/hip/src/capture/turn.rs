//! Keeps the numbers of a graph's nodes distinct.
//!
//! HIP numbers the nodes of all graphs from one counter, which it does not lock. A race can set the
//! counter back, and a launch silently leaves out a node whose number it has already seen
//! (rocm-systems#6888). This was read in HIP's source, and has not been seen in a run.
//!
//! So threads take turns to add nodes. A call that may wait for another thread cannot take a turn, and
//! neither can a raw call. Once those have been mixed with several threads, each new graph is checked.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, MutexGuard, OnceLock};

use crate::HipVersion;
use crate::fault::Fault;
use crate::thread::{self, lock};

/// It came with 7.2.4, whose version we cannot tell from 7.2.0's.
const UNLOCKED_COUNTER: Fault =
    Fault::since(HipVersion::new(7, 2)).mended_in(HipVersion::new(7, 14));

static TURN: Mutex<()> = Mutex::new(());
static FIRST_THREAD: OnceLock<u64> = OnceLock::new();
static HAS_SEVERAL_THREADS: AtomicBool = AtomicBool::new(false);
static HAS_ADDED_OUT_OF_TURN: AtomicBool = AtomicBool::new(false);

/// The right to add nodes. Its lock comes after a stream's, and before a graph's.
pub(crate) struct Turn {
    _held: MutexGuard<'static, ()>,
}

impl Turn {
    /// `None` where HIP needs no turns.
    #[inline(never)]
    pub(crate) fn take() -> Option<Self> {
        UNLOCKED_COUNTER.is_present().then(|| {
            if *FIRST_THREAD.get_or_init(thread::id) != thread::id() {
                HAS_SEVERAL_THREADS.store(true, SeqCst);
            }
            Self { _held: lock(&TURN) }
        })
    }

    /// Gives up the turn before the nodes have been added.
    pub(crate) fn forgo(self) {
        HAS_ADDED_OUT_OF_TURN.store(true, SeqCst);
    }

    /// Whether two threads may ever have added nodes at once.
    pub(crate) fn may_have_raced() -> bool {
        HAS_SEVERAL_THREADS.load(SeqCst) && HAS_ADDED_OUT_OF_TURN.load(SeqCst)
    }
}
