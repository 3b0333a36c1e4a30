//! The bookkeeping of deferred destruction. Nothing here calls HIP or drops an object.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};

use super::janitor::Janitor;
use crate::HipContext;
use crate::order::{Access, History, Mark};

/// From this many entries or bytes, creating something wakes the janitor.
const LONG: usize = 32;
const LONG_BYTES: usize = 64 << 20;
/// From this many, entries that were held back for an idle moment wait for it no longer.
const MOST_HELD_BACK: usize = 64;

/// A kind of object of which any one serves as well as a new one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Spare {
    Stream { priority: i32 },
    Pinned { bytes: usize },
}

impl Spare {
    pub(super) fn bytes(self) -> usize {
        match self {
            Self::Stream { .. } => 0,
            Self::Pinned { bytes } => bytes,
        }
    }
}

/// When a spare is next looked at. Each look that finds it busy doubles the pause, so that those behind a
/// stalled stream neither hide the others nor cost every search a look.
#[derive(Clone, Copy)]
struct Ticket {
    kind: Spare,
    /// The number of a search.
    due: u64,
    pause: u64,
}

pub(super) struct Entry {
    pub(super) object: Box<dyn Any + Send + Sync>,
    bytes: usize,
    history: History,
    ticket: Option<Ticket>,
    /// Whether its destructor must not run during any capture.
    pub(super) spoils_captures: bool,
}

impl Entry {
    pub(super) fn new(object: Box<dyn Any + Send + Sync>, bytes: usize, history: History) -> Self {
        Self {
            object,
            // A foreign buffer's size is its owner's word, and must not overflow the total.
            bytes: bytes.min(LONG_BYTES),
            history,
            ticket: None,
            spoils_captures: false,
        }
    }

    fn pending_uses(&self) -> impl Iterator<Item = Mark> {
        let uses = self.history.conflicts(Access::Write);
        uses.filter(|(timeline, number)| !timeline.has_finished(*number))
            .map(|(timeline, number)| timeline.mark(number))
    }
}

#[derive(Default)]
pub(super) struct List {
    /// By number.
    entries: BTreeMap<u64, Entry>,
    next_number: u64,
    bytes: usize,
    /// The entries that may be reclaimed: their kind, when they are due, and their number.
    spares: BTreeSet<(Spare, u64, u64)>,
    searches: u64,
    /// Not yet numbered, so no horizon takes them in.
    held_back: Vec<Entry>,
    /// The entries whose destructors are running: one, unless a destructor collects in turn.
    in_flight: Vec<u64>,
    /// No work uses the entries below this number.
    pub(super) unused_below: u64,
    /// The janitor has been asked to destroy the entries below this number.
    pub(super) wanted: u64,
    /// The horizon just after a destructor last dropped something.
    pub(super) caused: u64,
    /// How often `unused_below` has grown.
    pub(super) rounds: u64,
    /// How many destructors have returned.
    pub(super) steps: u64,
    /// The step that someone has waited for in vain.
    pub(super) stuck_at: Option<u64>,
    pub(super) janitor: Janitor,
}

impl List {
    /// A number above that of every entry so far.
    pub(super) fn horizon(&self) -> u64 {
        self.next_number
    }

    pub(super) fn add(&mut self, mut entry: Entry, kind: Option<Spare>) {
        if let Some(kind) = kind {
            let due = self.searches;
            entry.ticket = Some(Ticket {
                kind,
                due,
                pause: 1,
            });
            self.spares.insert((kind, due, self.next_number));
        }
        self.bytes += entry.bytes;
        self.entries.insert(self.next_number, entry);
        self.next_number += 1;
    }

    pub(super) fn remove(&mut self, number: u64) -> Option<Entry> {
        let entry = self.entries.remove(&number)?;
        self.bytes -= entry.bytes;
        if let Some(ticket) = entry.ticket {
            self.spares.remove(&(ticket.kind, ticket.due, number));
        }
        Some(entry)
    }

    /// Returns the number of a new search for a spare.
    pub(super) fn begin_search(&mut self) -> u64 {
        self.searches += 1;
        self.searches
    }

    /// The number and the unfinished uses of a spare of `kind` that `search` should look at, once only.
    pub(super) fn next_spare(&mut self, kind: Spare, search: u64) -> Option<(u64, Vec<Mark>)> {
        let &key @ (_, _, number) = self
            .spares
            .range((kind, 0, 0)..(kind, search + 1, 0))
            .next()?;
        let entry = self.entries.get_mut(&number)?;
        let ticket = entry.ticket.as_mut()?;
        (ticket.due, ticket.pause) = (search + ticket.pause, 2 * ticket.pause);
        self.spares.remove(&key);
        self.spares.insert((kind, ticket.due, number));
        Some((number, entry.pending_uses().collect()))
    }

    pub(super) fn hold_back(&mut self, entry: Entry) {
        self.held_back.push(entry);
    }

    pub(super) fn release_held_back(&mut self) {
        for entry in std::mem::take(&mut self.held_back) {
            self.add(entry, None);
        }
    }

    pub(super) fn limit_held_back(&mut self) {
        if self.held_back.len() >= MOST_HELD_BACK {
            self.release_held_back();
        }
    }

    pub(super) fn is_long(&self) -> bool {
        self.entries.len() >= LONG || self.bytes >= LONG_BYTES
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.held_back.is_empty() && self.in_flight.is_empty()
    }

    pub(super) fn has_entry_below(&self, horizon: u64) -> bool {
        self.entries.range(..horizon).next().is_some()
    }

    /// Whether all entries below `horizon` are gone. To a destructor, those in flight count as gone.
    pub(super) fn is_clear_below(&self, horizon: u64, is_nested: bool) -> bool {
        let is_landed = is_nested || self.in_flight.iter().all(|&number| number >= horizon);
        is_landed && !self.has_entry_below(horizon)
    }

    /// Whether no thread is at work on the list.
    pub(super) fn is_unattended(&self) -> bool {
        !self.janitor.is_working() && self.in_flight.is_empty()
    }

    pub(super) fn note_unused_below(&mut self, horizon: u64) {
        if horizon > self.unused_below {
            self.unused_below = horizon;
            self.rounds += 1;
        }
    }

    /// The unfinished work on other devices than `context` that uses an entry.
    pub(super) fn uses_elsewhere(&self, context: &HipContext) -> Vec<Mark> {
        let unproven = self.entries.range(self.unused_below..);
        let uses = unproven.flat_map(|(_, entry)| entry.pending_uses());
        uses.filter(|used| **used.timeline.context != *context)
            .collect()
    }

    /// Takes the oldest entry to destroy it, unless it is another thread's turn.
    pub(super) fn begin_oldest(&mut self, is_nested: bool) -> Option<(u64, Entry)> {
        let (&number, _) = self.entries.first_key_value()?;
        (is_nested || self.in_flight.is_empty()).then(|| self.in_flight.push(number))?;
        Some((number, self.remove(number)?))
    }

    pub(super) fn end(&mut self, number: u64) {
        self.in_flight.retain(|&other| other != number);
        self.steps += 1;
    }
}
