//! How the janitor waits for the work queued so far, without disturbing the program.
//!
//! It polls, since HIP's waits spin, and a capture cannot begin while its stream is waited for. But it must
//! leave alone any stream whose raw handle is out: foreign code may be capturing that one, which a query
//! would invalidate. For those it frees a scrap of memory. HIP documents that this waits for all of the
//! device's streams, and it harms no capture.

use crate::device::{Context, free_for_all_devices};
use crate::order::Mark;
use crate::thread::{relaxed, wait_until};
use crate::{Result, result, sys};

/// Waits for the work queued on `context` and for `elsewhere`. Returns false if it `is_moot` before that.
pub(super) fn wait(
    context: Context,
    elsewhere: Vec<Mark>,
    is_moot: impl Fn() -> bool,
) -> Result<bool> {
    let mut marks = elsewhere;
    marks.extend(
        context
            .timelines()
            .all()
            .iter()
            .map(|each| each.last_issued()),
    );
    let mut devices = Vec::new();
    // Returns whether the mark needs no more polling.
    let mut is_dealt_with = |Mark { timeline, number }: &Mark| -> Result<bool> {
        if !timeline.is_exposed() {
            return timeline.poll(*number);
        }
        if !devices.contains(&timeline.context) {
            devices.push(timeline.context);
        }
        Ok(true)
    };
    // The first poll records an event, so each stream gets one now. A later one would cover later work too.
    let mut pending = Vec::new();
    for mark in marks {
        let timeline = &mark.timeline;
        let is_idle = timeline.is_known_idle() || !timeline.is_exposed() && timeline.poll_idle()?;
        if !is_idle && !is_dealt_with(&mark)? {
            pending.push(mark);
        }
    }
    for mark in pending {
        let mut outcome = Ok(false);
        wait_until(|| {
            outcome = is_dealt_with(&mark);
            !matches!(outcome, Ok(false)) || is_moot()
        });
        if !outcome? {
            return Ok(false);
        }
    }
    devices.into_iter().try_for_each(wait_for_every_stream)?;
    Ok(true)
}

fn wait_for_every_stream(context: Context) -> Result<()> {
    context.bind_to_thread()?;
    relaxed(|| {
        // Freeing the host's memory can harm a library's allocation, so that is only for a device that is full.
        if let Ok(scrap) = context.malloc(1) {
            // SAFETY: it was just allocated, and nothing else knows of it.
            return unsafe { result::memory::free(scrap.raw()) };
        }
        let scrap = result::memory::malloc_host(1, sys::hipHostMallocDefault)?;
        // SAFETY: it was just allocated, and nothing else knows of it.
        free_for_all_devices(scrap.into(), || unsafe { result::memory::free_host(scrap) })
    })?;
    // The wait also ends at a fault, which only the next call reports.
    context.bind_to_thread()
}
