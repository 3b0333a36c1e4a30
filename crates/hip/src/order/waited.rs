//! What a stream has already waited for, so that it does not wait twice.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use super::timeline::{State, Timeline};

#[derive(Default)]
pub(super) struct Waited {
    /// By a timeline's id, the number up to which it has been waited for.
    up_to: BTreeMap<u64, (Weak<Timeline>, u64)>,
    /// At this length the waits that are over are forgotten. It doubles, which spreads the cost.
    prune_at: usize,
}

impl State {
    #[inline]
    pub(crate) fn has_waited(&self, other: &Arc<Timeline>, number: u64) -> bool {
        let wait = self.waited.up_to.get(&other.id);
        wait.is_some_and(|&(_, up_to)| up_to >= number)
    }

    pub(super) fn note_wait(&mut self, other: &Arc<Timeline>, number: u64) {
        let Waited { up_to, prune_at } = &mut self.waited;
        if up_to.len() >= *prune_at {
            up_to.retain(|_, (timeline, up_to)| {
                timeline
                    .upgrade()
                    .is_some_and(|it| !it.has_finished(*up_to))
            });
            *prune_at = 2 * up_to.len() + 2;
        }
        up_to.insert(other.id, (Arc::downgrade(other), number));
    }
}
