//! Keeps the numbers of a graph's nodes distinct.
//!
//! HIP numbers the nodes of all graphs from one counter, which it does not lock. A race can set the
//! counter back, and a launch silently leaves out a node whose number it has already seen
//! (rocm-systems#6888). This was read in HIP's source, and has not been seen in a run.
//!
//! So threads take turns to add nodes. A call that may wait for another thread cannot take a turn, and
//! neither can a raw call. Once those have been mixed with several threads, each new graph is checked.

use std::collections::HashSet;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, MutexGuard, OnceLock};

use super::Template;
use crate::interop::Fault;
use crate::sys::hipGraphDebugDotFlags;
use crate::thread::{self, lock};
use crate::{CaptureError, HipVersion, Result};

/// It came with 7.2.4, whose version we cannot tell from 7.2.0's.
const UNLOCKED_COUNTER: Fault =
    Fault::since(HipVersion::new(7, 2)).mended_in(HipVersion::new(7, 14));

const NO_DETAILS: hipGraphDebugDotFlags = hipGraphDebugDotFlags(0);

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
}

/// Fails if two nodes of `graph` have one number.
pub(super) fn check(graph: &Template) -> Result<()> {
    let may_have_raced = HAS_SEVERAL_THREADS.load(SeqCst) && HAS_ADDED_OUT_OF_TURN.load(SeqCst);
    if may_have_raced && repeats_a_node(&graph.to_dot(NO_DETAILS)?) {
        return Err(CaptureError::Misnumbered.into());
    }
    Ok(())
}

/// HIP shows the numbers only in a drawing, which declares each node as `"graph_1_node_7"[…]`.
fn repeats_a_node(dot: &str) -> bool {
    let declared = dot.lines().filter_map(|line| {
        let (name, rest) = line
            .trim_start()
            .strip_prefix("\"graph_")?
            .split_once('"')?;
        rest.starts_with('[').then_some(name)
    });
    let mut seen = HashSet::new();
    !declared.into_iter().all(|name| seen.insert(name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::HipContext;

    #[test]
    fn a_number_that_is_used_twice_shows_in_hips_drawing() -> Result<()> {
        let stream = HipContext::new(0)?.new_stream()?;
        let mut x = stream.alloc_zeros::<u32>(1)?;
        let graph = stream.capture(|| (0..3).try_for_each(|value| stream.fill(&mut x, value)))?;
        let dot = graph.template.to_dot(NO_DETAILS)?;
        assert!(!repeats_a_node(&dot), "{dot}");

        let edge = dot.lines().find_map(|line| line.trim().split_once(" -> "));
        let (from, to) = edge.expect("the fills depend on each other");
        let to = &to[..=to.rfind('"').unwrap()];
        assert!(repeats_a_node(&dot.replace(to, from)), "{dot}");
        Ok(())
    }
}
