//! Keeps one thread's [`take_kernel_panic`](crate::take_kernel_panic) from hiding a panic from another.
//!
//! The report does not say which stream its kernel ran on, and has no room for a second panic. So each stream
//! remembers the launches that may panic until the host has looked at their outcome. If a report is taken
//! before that, the stream's next wait fails with it, once.

use std::sync::Mutex;

use super::{Mark, Resource, Timeline};
use crate::device::{can_panic, check_no_kernel_panicked, taken_since, takes};
use crate::thread::{self, lock};
use crate::{Error, HipContext, Result};

/// A stream's launches that may have panicked without the host's knowing.
#[derive(Default)]
pub(crate) struct UncheckedLaunches(Mutex<Option<Launches>>);

#[derive(Clone, Copy)]
struct Launches {
    /// The number of the last.
    last: u64,
    /// The [thread](thread::id) that made it.
    thread: u64,
    /// [`takes`] before the first.
    takes: u64,
    /// The same, but for the reports that a wait for the whole device has returned.
    takes_for_device: u64,
}

impl Timeline {
    /// Runs `launch`, which queues work that may panic.
    #[inline]
    pub(crate) fn watching_for_panics(&self, launch: impl FnOnce() -> Result<()>) -> Result<()> {
        let takes = can_panic().then(takes);
        let launched = launch();
        if let Some(takes) = takes {
            let mut unchecked = lock(&self.unchecked.0);
            *unchecked = Some(Launches {
                last: self.last_number(),
                thread: thread::id(),
                takes: unchecked.map_or(takes, |it| it.takes.min(takes)),
                takes_for_device: unchecked.map_or(takes, |it| it.takes_for_device.min(takes)),
            });
        }
        launched
    }

    /// Fails if a kernel has panicked, or if one of this stream may have before a report was taken.
    #[inline]
    pub(crate) fn check_panics(&self) -> Result<()> {
        match can_panic() {
            true => self.check_panics_after(0),
            false => Ok(()),
        }
    }

    /// The same, for a caller who knows that work `finished` has.
    fn check_panics_after(&self, finished: u64) -> Result<()> {
        let mut unchecked = lock(&self.unchecked.0);
        let Some(launches) = *unchecked else {
            return check_no_kernel_panicked();
        };
        // In this order, a report is seen either in its place or as taken.
        let is_over = finished >= launches.last || self.has_finished(launches.last);
        let (current, takes) = (check_no_kernel_panicked(), takes());
        let missed = taken_since(launches.takes);
        *unchecked = (!is_over).then_some(Launches { takes, ..launches });
        missed.map_or(current, |panic| Err(Error::KernelPanicked(panic.into())))
    }

    /// Like [`Self::check_panics`], but another thread's launches stay unchecked after an error, for it to see too.
    fn check_panics_for_device(&self) -> Result<()> {
        let mut unchecked = lock(&self.unchecked.0);
        let Some(launches) = *unchecked else {
            return Ok(());
        };
        let is_over = self.has_finished(launches.last);
        let (current, takes_for_device) = (check_no_kernel_panicked(), takes());
        let missed = taken_since(launches.takes_for_device);
        let is_clean = current.is_ok() && taken_since(launches.takes).is_none();
        let is_checked = is_over && (is_clean || launches.thread == thread::id());
        *unchecked = (!is_checked).then_some(Launches {
            takes_for_device,
            ..launches
        });
        missed.map_or(current, |panic| Err(Error::KernelPanicked(panic.into())))
    }
}

impl HipContext {
    /// [`Timeline::check_panics`] for all of the device's streams.
    pub(crate) fn check_panics(&self) -> Result<()> {
        if !can_panic() {
            return Ok(());
        }
        let timelines = self.timelines().all();
        let checks = timelines.iter().map(|it| it.check_panics_for_device());
        // Each check must run, whatever the others find.
        Result::from_iter(Vec::from_iter(checks)).and_then(|()| check_no_kernel_panicked())
    }
}

/// The work that last wrote a resource which the host is about to read.
pub(crate) struct Writers(Vec<Mark>);

impl Writers {
    /// Ask before using the resource, which may make it forget those that have finished.
    #[inline]
    pub(crate) fn of(resource: &Resource) -> Self {
        Self(match can_panic() {
            true => resource.writers(),
            false => Vec::new(),
        })
    }

    /// [`Timeline::check_panics`] for their streams and the `reader`'s, once they have been waited for.
    #[inline]
    pub(crate) fn check_panics(self, reader: Option<&Timeline>) -> Result<()> {
        let mut checked = reader.map_or_else(check_no_kernel_panicked, Timeline::check_panics);
        for Mark { timeline, number } in self.0 {
            checked = checked.and(timeline.check_panics_after(number));
        }
        checked
    }
}
