//! Large copies of ordinary memory, each by the faster of two routes.
//!
//! Some runtimes pass ordinary memory through a pinned buffer on one thread, at a fraction of the bus's
//! speed. Others pin it where it is, which may beat any staging. So the routes are [measured](choice).
//!
//! Whatever its routes, a copy is one operation on its stream, made inside `copy_blocking`. Earlier work has
//! finished by then, so no time includes waiting for it, and neither conflicting work nor a capture can come
//! between two parts. No other stream is used, and no code of the user's runs.

mod choice;
mod staged;

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use rocm_loader::__private::is_exiting;

pub(super) use self::choice::Kind;
use self::choice::{Records, Route, SMALLEST, Step};
use self::staged::Team;
use super::ask_for_huge_pages;
use crate::device::{Context, EventKind, PooledEvent, per_device};
use crate::order::Resource;
use crate::sys::{hipMemoryType, hipStream_t};
use crate::thread::{RawHandle, lock};
use crate::{DeviceAddress, Result, result};

per_device!(copy_records: Mutex<Records>);

/// The route that the user has chosen for every large copy.
static FORCED: LazyLock<Option<Route>> =
    LazyLock::new(|| match std::env::var("ROCM_RS_LARGE_COPIES").as_deref() {
        Ok("runtime") => Some(Route::Runtime),
        Ok("staged") => Some(Route::Staged),
        _ => None,
    });

/// The ordinary memory of a copy.
pub(super) enum Host<'a> {
    Source(&'a [u8]),
    /// Every byte of it is written, and only with initialised ones.
    Destination(&'a mut [MaybeUninit<u8>], Kind),
}

impl Host<'_> {
    fn describe(&self) -> (*const u8, usize, Kind) {
        match self {
            Self::Source(bytes) => (bytes.as_ptr(), bytes.len(), Kind::Upload),
            Self::Destination(bytes, kind) => (bytes.as_ptr().cast(), bytes.len(), *kind),
        }
    }

    fn part(&mut self, range: Range<usize>) -> Host<'_> {
        match self {
            Self::Source(bytes) => Host::Source(&bytes[range]),
            Self::Destination(bytes, kind) => Host::Destination(&mut bytes[range], *kind),
        }
    }
}

/// The device's end of a copy, which the caller of [`copy`] has vouched for.
#[derive(Clone, Copy)]
struct Device {
    context: Context,
    stream: RawHandle<hipStream_t>,
    address: DeviceAddress,
}

impl Device {
    fn at(self, offset: usize) -> Self {
        let address = self.address.byte_add(offset);
        Self { address, ..self }
    }

    /// Gives the copy to the runtime, which may only queue it.
    ///
    /// # Safety
    ///
    /// The device's end must hold as many bytes as `host`, which must be left alone until the copy has run.
    unsafe fn queue(self, host: Host<'_>) -> Result<()> {
        let device = self.address.raw();
        let (to, from, bytes) = match host {
            Host::Source(src) => (device, src.as_ptr().cast(), src.len()),
            Host::Destination(dst, _) => (dst.as_mut_ptr().cast(), device.cast_const(), dst.len()),
        };
        // SAFETY: the caller's promise, and that of the caller of `copy`.
        unsafe { result::memory::copy_async(to, from, bytes, self.stream.0) }
    }

    /// Makes `event` complete after what has been queued so far.
    fn record(self, event: &PooledEvent) -> Result<()> {
        // SAFETY: the event is ours, and the stream is alive for the whole copy.
        unsafe { result::event::record(event.raw(), self.stream.0) }
    }
}

/// Copies between `host` and `address`, which is inside `resource`. The end may only have been queued.
///
/// # Safety
///
/// `address` must hold as many bytes as `host`, and be reserved for this operation on `stream`, a stream of
/// `context` that no capture can begin on. The caller must wait for the stream before it gives `host` back.
pub(super) unsafe fn copy(
    (context, stream): (Context, hipStream_t),
    mut host: Host<'_>,
    resource: &Resource,
    address: DeviceAddress,
) -> Result<()> {
    let (start, total, kind) = host.describe();
    let device = Device {
        context,
        stream: RawHandle(stream),
        address,
    };
    let crosses_the_bus = resource.context == context && !resource.is_host_visible();
    // During exit, no other thread may call HIP.
    if total < SMALLEST || !crosses_the_bus || is_exiting() || !is_ordinary(start) {
        // SAFETY: the caller's promise.
        return unsafe { device.queue(host) };
    }
    let (records, mut done) = (context.copy_records(), 0);
    while done < total {
        let remaining = total - done;
        let mut step = match *FORCED {
            Some(route) => Step::rest(route, remaining),
            None => lock(records).of(kind, total).next_step(remaining),
        };
        let team = match step.route {
            Route::Staged => Team::gather(context, step.bytes)?,
            Route::Runtime => None,
        };
        if step.route == Route::Staged && team.is_none() {
            step = Step::rest(Route::Runtime, remaining);
        }
        let part = host.part(done..done + step.bytes);
        // SAFETY: the caller's promise covers each part.
        let time = unsafe { make(step, team, part, device.at(done)) }?;
        lock(records).of(kind, total).note(step, time);
        done += step.bytes;
    }
    Ok(())
}

/// Makes one step, and returns its time unless that would take a wait of its own that no trial needs.
///
/// # Safety
///
/// As [`Device::queue`].
unsafe fn make(
    step: Step,
    team: Option<Team>,
    mut host: Host<'_>,
    device: Device,
) -> Result<Option<Duration>> {
    let start = Instant::now();
    if let Some(team) = team {
        // The advice is not always a gain, so it is part of what is measured.
        if let Host::Destination(bytes, Kind::DownloadToNew) = &mut host {
            ask_for_huge_pages(bytes);
        }
        // SAFETY: the caller's promise.
        unsafe { team.copy(host, device) }?;
    } else {
        // SAFETY: the caller's promise.
        unsafe { device.queue(host) }?;
        if !step.is_trial {
            return Ok(None);
        }
        let end = PooledEvent::take(device.context, EventKind::Ordering)?;
        device.record(&end)?;
        end.synchronize()?;
    }
    Ok(Some(start.elapsed()))
}

/// Whether HIP knows nothing of the memory. If it is pinned or unified, staging could only lose, and
/// the runtime's time would say nothing of other copies.
fn is_ordinary(start: *const u8) -> bool {
    // SAFETY: HIP only looks the address up.
    let found = unsafe { result::memory::pointer_attributes(start.cast()) };
    found.is_ok_and(|found| found.type_ == hipMemoryType::hipMemoryTypeUnregistered)
}
