//! Raw events, which are reused since creating one is slow.

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::context::Context;
use super::per_device::per_device;
use crate::sys::{self, hipEvent_t};
use crate::thread::{RawHandle, is_forked, lock, relaxed};
use crate::{HipContext, Result, result};

/// What an event is for. Every kind can order work.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EventKind {
    /// Ordering alone, which is the cheapest.
    #[default]
    Ordering,
    /// Also notes the time, for [`HipEvent::elapsed`](crate::HipEvent::elapsed).
    Timing,
    /// Makes [`HipEvent::synchronize`](crate::HipEvent::synchronize) sleep rather than spin.
    Blocking,
}

impl EventKind {
    fn flags(self) -> u32 {
        match self {
            Self::Ordering => sys::hipEventDisableTiming,
            Self::Timing => sys::hipEventDefault,
            Self::Blocking => sys::hipEventDisableTiming | sys::hipEventBlockingSync,
        }
    }
}

/// How many unused events of one kind are kept.
const SPARE_EVENTS: usize = 256;

/// A device's unused raw events.
#[derive(Default)]
pub(crate) struct EventPool(Mutex<Lists>);

per_device!(pub(crate) events: EventPool);

#[derive(Default)]
struct Lists {
    by_kind: [Vec<RawHandle<hipEvent_t>>; 3],
    /// Events in a state that we do not know, to be destroyed.
    spoilt: Vec<RawHandle<hipEvent_t>>,
}

/// A raw event that returns to its pool, so that dropping it does not enter HIP.
pub(crate) struct PooledEvent {
    context: Context,
    kind: EventKind,
    raw: RawHandle<hipEvent_t>,
    /// Someone else may record it, so it proves nothing about our work.
    exposed: AtomicBool,
}

impl EventPool {
    pub(crate) fn shrink_to(&self, context: &HipContext, keep: usize) {
        let surplus = {
            let Lists { by_kind, spoilt } = &mut *lock(&self.0);
            for list in by_kind.iter_mut().filter(|list| list.len() > keep) {
                spoilt.extend(list.drain(keep..));
            }
            std::mem::take(spoilt)
        };
        for event in surplus {
            // SAFETY: nothing refers to the event, and HIP allows destroying a pending one.
            context.record_err(unsafe { result::event::destroy(event.0) });
        }
    }
}

impl PooledEvent {
    /// An event to record. The device must be current.
    pub(crate) fn take(context: Context, kind: EventKind) -> Result<Self> {
        context.events().shrink_to(context, SPARE_EVENTS);
        let spare = lock(&context.events().0).by_kind[kind as usize].pop();
        Self::reuse_or_create(context, kind, spare)
    }

    /// An event that has never been recorded. The device must be current.
    pub(crate) fn create(context: Context, kind: EventKind) -> Result<Self> {
        Self::reuse_or_create(context, kind, None)
    }

    fn reuse_or_create(
        context: Context,
        kind: EventKind,
        spare: Option<RawHandle<hipEvent_t>>,
    ) -> Result<Self> {
        let raw = spare.map_or_else(|| result::event::create(kind.flags()).map(RawHandle), Ok)?;
        Ok(Self {
            context,
            kind,
            raw,
            exposed: AtomicBool::new(false),
        })
    }

    pub(crate) fn raw(&self) -> hipEvent_t {
        self.raw.0
    }

    pub(crate) fn expose(&self) {
        self.exposed.store(true, Release);
    }

    pub(crate) fn is_exposed(&self) -> bool {
        self.exposed.load(Acquire)
    }

    pub(crate) fn query(&self) -> Result<bool> {
        // SAFETY: the event is alive.
        relaxed(|| unsafe { result::event::query(self.raw()) })
    }

    pub(crate) fn synchronize(&self) -> Result<()> {
        // SAFETY: the event is alive.
        relaxed(|| unsafe { result::event::synchronize(self.raw()) })
    }
}

impl Drop for PooledEvent {
    fn drop(&mut self) {
        if is_forked() {
            return;
        }
        let mut lists = lock(&self.context.events().0);
        if *self.exposed.get_mut() {
            lists.spoilt.push(self.raw);
        } else {
            lists.by_kind[self.kind as usize].push(self.raw);
        }
    }
}
