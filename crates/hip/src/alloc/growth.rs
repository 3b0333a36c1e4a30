//! Takes more memory from the driver.

use std::sync::{Arc, MutexGuard};
use std::time::{Duration, Instant};

use super::allocator::Allocator;
use super::budget::{creeping_segment, pages_within, whole_pages, with_room_to_grow};
use super::heap::{Class, RangeId, Source};
use super::past::{Holder, is_ready_for};
use super::request::{Client, Request};
use super::store::{Block, Store};
use crate::device::Context;
use crate::order::{Access, Timeline};
use crate::thread::{Relaxed, lock, relaxed, wait_until};
use crate::{AllocationMode, DeviceAddress, Error, Result, result};

/// The longest that an allocation waits for a free. That waits for its stream, which may be waiting for the host.
const PATIENCE: Duration = Duration::from_secs(1);

/// Room for later buffers takes at most this part of the device's free memory, which others may need.
const SHARE_OF_FREE: usize = 8;

impl Allocator {
    /// A block of new memory, or if there is none, of any that can be found.
    pub(super) fn grow(&self, request: &Request<'_>) -> Result<Block> {
        let context = request.timeline.context;
        match request.may_wait() {
            true => context.deferred().relieve(context)?,
            false => result::device::set_current(context.hip_device())?,
        }
        context.recycler().get_or_init(|| context.allocator());
        let is_for_pool = (request.mode == AllocationMode::DriverPool)
            && matches!(request.client, Client::Stream)
            // A captured `hipMallocAsync` would become a node.
            && !request.timeline.is_capturing();
        let grow_by = |bytes| match request.class {
            Class::Paged => self.map_pages(request),
            _ if is_for_pool && pool_can_grow(context, bytes)? => self.take_from_pool(request),
            _ => self.add_segment(request, bytes),
        };
        let preferred = match request.class {
            Class::Small | Class::Large => Some(self.plan_segment(request)?),
            Class::Paged | Class::Exact => None,
        };
        let attempt = |is_last_resort| {
            let mut outcome = grow_by(preferred.unwrap_or(request.bytes));
            if let Err(Error::OutOfMemory { .. }) = outcome {
                let mut store = lock(&self.store);
                // A trim comes before a place in an idle segment that does not suit, which could then not go back.
                let found = match is_last_resort {
                    true => store.take_anything(request),
                    false => store.take_suitable(request),
                };
                drop(store);
                if let Some(block) = found {
                    return Ok(block);
                }
                if preferred.is_some_and(|bytes| bytes > request.bytes) {
                    outcome = grow_by(request.bytes);
                }
            }
            outcome
        };
        match request.may_wait() {
            true => self.insist(context, attempt),
            false => attempt(true),
        }
    }

    /// Chooses the size of a new segment, and makes way for it.
    fn plan_segment(&self, request: &Request<'_>) -> Result<usize> {
        let least = whole_pages(request.bytes);
        let most = match request.class {
            Class::Small => least,
            _ => least.saturating_add(pages_within(
                relaxed(result::memory::info)?.0 / SHARE_OF_FREE,
            )),
        };
        let mut store = lock(&self.store);
        let shared = store.budget(request.bytes).shared_segment(request.bytes);
        let roomy = with_room_to_grow(request.bytes);
        let nowhere = DeviceAddress::NULL..DeviceAddress::NULL;
        let has_outgrown = store.make_way(request, (least, shared.max(roomy).min(most)), nowhere);
        let (budget, spent) = store.spending(request);
        let wanted = match shared > roomy {
            true => shared,
            false if has_outgrown => roomy,
            false => least,
        };
        let room = budget.target(request.class).saturating_sub(spent);
        let bytes = match request.branch() {
            Some(branch) if branch.is_creeping => creeping_segment(request.bytes),
            _ => pages_within(wanted.min(room)),
        };
        let bytes = bytes.clamp(least, most);
        self.see_off(store, request, bytes, budget.ceiling());
        Ok(bytes)
    }

    /// Has the memory that is leaving freed. If `bytes` more would pass `ceiling` before then, it waits for
    /// that, but only while the wait is for no other stream's work.
    pub(super) fn see_off(
        &self,
        store: MutexGuard<'_, Store>,
        request: &Request<'_>,
        bytes: usize,
        ceiling: usize,
    ) {
        let room = (ceiling.saturating_sub(store.spending(request).1)).saturating_sub(bytes);
        let (timeline, context) = (request.timeline, request.timeline.context);
        let (is_any_leaving, frees) = (store.counts.leaving > 0, store.counts.driver_frees);
        let may_wait = store.may_await_frees(request);
        drop(store);
        if !is_any_leaving {
            return;
        }
        context.deferred().hurry(context);
        let (mut seen, mut since) = (frees, Instant::now());
        wait_until(|| {
            let mut store = lock(&self.store);
            if !may_wait || store.counts.leaving <= room {
                return true;
            }
            if store.counts.driver_frees != seen {
                (seen, since) = (store.counts.driver_frees, Instant::now());
            } else if since.elapsed() > PATIENCE {
                store.gave_up_at = Some(seen);
                return true;
            }
            drop(store);
            !is_alone(timeline)
        });
    }

    /// Allocates a segment of `bytes`, and takes the request from its start.
    fn add_segment(&self, request: &Request<'_>, bytes: usize) -> Result<Block> {
        let context = request.timeline.context;
        let malloc = || relaxed(|| self.headroom.leave(bytes, || context.malloc(bytes)));
        self.obtain(bytes, malloc, |store, address| {
            let (class, holder) = (request.class, Holder::Nobody);
            let id = (store.heap).add_segment((address, bytes), class, Source::Malloc, holder);
            store.take(id, request)
        })
    }

    /// Makes a `call` that takes `bytes` from the driver, within the limit, and lets `enter` tell the store.
    pub(super) fn obtain<T, R>(
        &self,
        bytes: usize,
        call: impl FnOnce() -> Result<T>,
        enter: impl FnOnce(&mut Store, T) -> R,
    ) -> Result<R> {
        let growing = lock(&self.growing);
        let store = lock(&self.store);
        let limit = store.limit.unwrap_or(usize::MAX).min(isize::MAX as usize);
        if store.counts.reserved.saturating_add(bytes) > limit {
            return Err(Error::out_of_memory("the allocator, at its limit,", None));
        }
        drop(store);
        let obtained = call()?;
        let mut store = lock(&self.store);
        store.counts.driver_allocations += 1;
        store.count_reserved(bytes);
        let entered = enter(&mut store, obtained);
        // A subscriber may allocate, or ask for the statistics.
        drop((store, growing));
        tracing::trace!(bytes, "allocated device memory");
        Ok(entered)
    }

    fn take_from_pool(&self, request: &Request<'_>) -> Result<Block> {
        let (timeline, bytes) = (request.timeline, request.bytes);
        let slot = timeline.begin_aside(Some("allocating from the driver's pool"))?;
        let _relaxed = Relaxed::enter()?;
        let returned = std::mem::take(&mut lock(&self.store).for_pool);
        for Block { memory, past } in returned {
            let (id, mut store) = (RangeId(memory.range), lock(&self.store));
            let segment = store.heap.range(id).segment;
            if is_ready_for(&past.work, Some(timeline.id)) {
                store.heap.remove_segment(segment);
                store.counts.reserved -= memory.bytes;
                store.counts.driver_frees += 1;
                drop(store);
                // SAFETY: the memory is ours, and its remaining uses are earlier on this stream.
                let freed = unsafe { result::memory::free_async(memory.address.raw(), slot.raw()) };
                timeline.context.record_err(freed);
            } else {
                store.heap.give_back(id, Holder::Streams, past);
                store.release_segment(timeline.context, segment);
            }
        }
        // SAFETY: the slot keeps the stream alive.
        let malloc = || unsafe { result::memory::malloc_async(bytes, slot.raw()) };
        let mut block = self.obtain(bytes, malloc, |store, pointer| {
            let place = (DeviceAddress::from(pointer), bytes);
            let id =
                (store.heap).add_segment(place, Class::Exact, Source::DriverPool, Holder::Nobody);
            store.take(id, request)
        })?;
        // The memory is ours only from this point of the stream.
        let mark = slot.mark();
        (block.past.work).add(&mark.timeline, mark.number, Access::Write);
        Ok(block)
    }
}

/// Whether waiting for the device would be waiting for no other party than `timeline`.
pub(super) fn is_alone(timeline: &Arc<Timeline>) -> bool {
    let is_idle = |stream: &Arc<Timeline>| {
        // Foreign code may be capturing a stream whose handle is out, and a query would spoil that.
        let may_ask = !stream.is_exposed() || stream.raw().is_null() || stream == timeline;
        stream.is_known_idle()
            || may_ask && stream.is_free_soon() && stream.poll_idle().unwrap_or(false)
    };
    let streams = timeline.context.timelines().all();
    (streams.iter()).all(|stream| (stream == timeline && !stream.may_stall()) || is_idle(stream))
}

/// Whether the driver's pool is sure to find `bytes`. If it runs out halfway it keeps what it has
/// taken, and crashes at exit (rocm-systems#11642), whereas `hipMalloc` fails cleanly.
fn pool_can_grow(context: Context, bytes: usize) -> Result<bool> {
    /// The pool grows in chunks of 128 MiB, and a block may straddle one at each end.
    const ROUNDING: usize = 256 << 20;
    Ok(context.mem_get_info()?.0 >= bytes.saturating_add(ROUNDING))
}
